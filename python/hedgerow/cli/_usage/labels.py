"""The command that fills in labels."""

import math
from typing import Annotated

from typer import Argument, Option, Typer

from hedgerow.cli._choices import Input, LabelMethod, Output, Roles, Scale
from hedgerow.cli._console import BadInput
from hedgerow.cli._usage import options as o

app = Typer()
_TREE = "On a tree"


@app.command(
    epilog=o.examples(
        "label plants.csv --target species -o labeled.csv",
        "label plants.csv --target species --suggest 10 -o labeled.csv",
        "label traits.csv --tree fish.nwk --plot fish.png",
    )
)
def label(
    table: Annotated[
        str,
        Argument(
            metavar="TABLE",
            help="Rows of features, or with --tree names and labels.",
            show_default=False,
        ),
    ] = "-",
    target: Annotated[
        str | None, Option("--target", metavar="COLUMN", help="The column of labels.")
    ] = None,
    output: o.Out = None,
    method: Annotated[
        LabelMethod, Option("--method", help="Tree-Based Bayes, or the nearest label on the tree.")
    ] = LabelMethod.BAYES,
    rate: Annotated[
        str, Option("--rate", metavar="R", help="How fast labels change along the branches.")
    ] = "auto",
    suggest: Annotated[
        int | None, Option("--suggest", metavar="N", min=1, help="Mark the N rows to label next.")
    ] = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    escape_formulas: o.EscapeFormulas = None,
    seed: o.Seed = 0,
    tree: Annotated[
        str | None, Option("--tree", metavar="FILE", help="Newick or NEXUS.", rich_help_panel=_TREE)
    ] = None,
    plot: o.Plot = None,
    all_nodes: Annotated[
        bool, Option("--all-nodes", help="List the inner nodes too.", rich_help_panel=_TREE)
    ] = False,
    clamp_negative: Annotated[
        bool, Option("--clamp-negative", help="Take negative lengths as 0.", rich_help_panel=_TREE)
    ] = False,
    default_length: Annotated[
        float | None,
        Option(
            "--default-length",
            metavar="L",
            min=0,
            help="For branches without a length.",
            rich_help_panel=_TREE,
        ),
    ] = None,
    id: o.Id = None,
    ignore: o.Ignore = None,
    category: o.Category = None,
    scale: o.Scale = Scale.AUTO,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """From a few labels, fill in the empty cells of a column, or the other leaves of a tree."""
    source = Input(table, separator, decimal, dates, encoding, sheet)
    roles = Roles(target, id, tuple(ignore or ()), tuple(category or ()), scale)
    results, fixed = Output(output, escape_formulas), _rate(rate, method)
    if tree is not None:
        scaled = scale is not Scale.AUTO
        _refuse(
            "is for a table of features, not for --tree",
            suggest=suggest,
            ignore=ignore,
            category=category,
            scale=scaled,
        )
        _refuse("with --tree needs --method bayes", proba=proba and method is LabelMethod.NEAREST)
        from hedgerow.cli._commands import label_tree

        settings = label_tree.TreeSettings(
            tree, method, fixed, clamp_negative, default_length, all_nodes, plot
        )
        label_tree.run(source, roles, results, settings)
        return
    _refuse(
        "needs --tree",
        plot=plot,
        all_nodes=all_nodes,
        clamp_negative=clamp_negative,
        default_length=default_length is not None,
    )
    if target is None:
        raise BadInput("name the column to fill in with --target, or a tree to label with --tree")
    from hedgerow.cli._commands import label

    label.run(source, roles, results, method, fixed, suggest, proba, seed)


def _refuse(cause: str, **options: object) -> None:
    for name, given in options.items():
        if given:
            raise BadInput(f"--{name.replace('_', '-')} {cause}")


def _rate(text: str, method: LabelMethod) -> float | None:
    if text == "auto":
        return None
    _refuse("is for --method bayes", rate=method is LabelMethod.NEAREST)
    try:
        rate = float(text)
    except ValueError:
        rate = math.nan
    if not 0 < rate < math.inf:
        raise BadInput(f"--rate must be auto or a positive number, got '{text}'")
    return rate
