"""The commands and their help. Each imports what does the work only when it runs."""

import math
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from hedgerow import __version__
from hedgerow.cli import _options as o
from hedgerow.cli._choices import Input, LabelMethod, Method, Output, Roles, Scale, Task
from hedgerow.cli._console import BadInput

app = Typer(
    name="hedgerow",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _examples(*lines: str) -> str:
    return "\n\n".join(["Examples:", *(f"hedgerow {line}" for line in lines)])


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"hedgerow {__version__}")
        raise Exit


@app.callback(
    epilog=_examples(
        "demo", "fit plants.xlsx --target species -o plants.model", "predict plants.model new.csv"
    )
)
def hedgerow(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Predictions for a table or a phylogeny, and the examples behind them."""


@app.command(epilog=_examples("demo", "demo --pictures pictures"))
def demo(
    pictures: Annotated[
        str | None, Option("--pictures", metavar="FOLDER", help="Also draw what was learned.")
    ] = None,
    seed: o.Seed = 0,
) -> None:
    """Show all three methods on handwritten digits."""
    from hedgerow.cli._commands import demo

    demo.run(pictures, seed)


@app.command(
    epilog=_examples(
        "fit plants.xlsx --target species --id tag -o plants.model",
        "fit houses.csv --target price --ignore agent -o houses.model",
        "fit digits.csv.gz --target digit --method learned -o digits.model",
    )
)
def fit(
    table: o.Table = "-",
    *,
    target: Annotated[str, Option("--target", metavar="COLUMN", help="The column to predict.")],
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    method: Annotated[
        Method,
        Option("--method", help="learned trains a network and a small tree; it needs torch."),
    ] = Method.FOREST,
    task: Annotated[Task, Option("--task", help="auto looks at the target's values.")] = Task.AUTO,
    holdout: Annotated[
        float, Option("--holdout", metavar="SHARE", help="Rows to measure on; 5,000 at most.")
    ] = 0.2,
    clean: Annotated[
        bool | None,
        Option(
            "--clean/--no-clean",
            help="Drop rows whose label looks wrong. By default the held-out rows decide.",
            show_default=False,
        ),
    ] = None,
    trees: Annotated[
        int | None, Option("--trees", metavar="N", min=1, help="By default 50, or 1 if learned.")
    ] = None,
    max_nodes: Annotated[
        int | None, Option("--max-nodes", metavar="N", min=2, help="Limit the size of each tree.")
    ] = None,
    epochs: Annotated[
        int | None, Option("--epochs", metavar="N", min=1, help="Passes of --method learned.")
    ] = None,
    seed: o.Seed = 0,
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
    """Learn one column of a table from the others, and report the error on held-out rows."""
    from hedgerow.cli._commands import fit

    fit.run(
        Input(table, separator, decimal, dates, encoding, sheet),
        Roles(target, id, tuple(ignore or ()), tuple(category or ()), scale),
        output,
        fit.Settings(method, task, holdout, clean, trees, max_nodes, epochs, seed),
    )


@app.command(
    epilog=_examples("update plants.model more.csv", "update old.model more.csv -o new.model")
)
def update(
    model: o.Model,
    table: o.Table = "-",
    output: Annotated[
        str | None, Option("--output", "-o", metavar="MODEL", help="Leave the old file as it is.")
    ] = None,
    target: Annotated[
        list[str] | None,
        Option("--target", metavar="COLUMN", help="If it is not the one that fit was given."),
    ] = None,
    id: o.Id = None,
    ignore: o.Ignore = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Teach a model more rows, in the order given. They may bring new classes."""
    from hedgerow.cli._commands import update

    source = Input(table, separator, decimal, dates, encoding, sheet)
    update.run(model, source, Roles(id=id, ignore=tuple(ignore or ())), target or [], output)


@app.command(
    epilog=_examples(
        "predict plants.model new.csv",
        "predict plants.model new.xlsx --proba --keep-all -o answers.xlsx",
        "predict plants.model < new.csv > answers.csv",
    )
)
def predict(
    model: o.Model,
    table: o.Table = "-",
    output: o.Out = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    unknown: Annotated[
        bool, Option("--unknown", help="Add whether the row is unlike all that the model knows.")
    ] = False,
    escape_formulas: o.EscapeFormulas = None,
    keep: Annotated[
        list[str] | None,
        Option(
            "--keep",
            metavar="COLUMN",
            help="Copy a column to the results. May be repeated.",
            rich_help_panel=o.COLUMNS,
        ),
    ] = None,
    keep_all: Annotated[
        bool, Option("--keep-all", help="Copy every column.", rich_help_panel=o.COLUMNS)
    ] = False,
    id: o.Id = None,
    ignore: o.Ignore = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Answer each row of a table, of any length."""
    from hedgerow.cli._commands import predict

    predict.run(
        model,
        Input(table, separator, decimal, dates, encoding, sheet),
        Roles(id=id, ignore=tuple(ignore or ())),
        Output(output, escape_formulas),
        predict.Extras(proba, unknown, keep or [], keep_all),
    )


@app.command(
    epilog=_examples(
        "explain plants.model new.csv --row 3",
        "explain plants.model new.csv --row 3 --plot why.png",
    )
)
def explain(
    model: o.Model,
    table: o.Table = "-",
    *,
    row: Annotated[int, Option("--row", metavar="N", help="1 is the first row under the header.")],
    top: Annotated[
        int, Option("--top", metavar="N", min=1, max=1000, help="Examples to show.")
    ] = 5,
    plot: o.Plot = None,
    output: o.Out = None,
    escape_formulas: o.EscapeFormulas = None,
    id: o.Id = None,
    ignore: o.Ignore = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Show the stored examples behind the answer for one row."""
    from hedgerow.cli._commands import explain

    source = Input(table, separator, decimal, dates, encoding, sheet)
    roles = Roles(id=id, ignore=tuple(ignore or ()))
    explain.run(model, source, roles, Output(output, escape_formulas), row, top, plot)


_TREE = "On a tree"


@app.command(
    epilog=_examples(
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


@app.command(epilog=_examples("info plants.model"))
def info(model: o.Model, output: o.Out = None, escape_formulas: o.EscapeFormulas = None) -> None:
    """Describe a model: its task, size, error and columns."""
    from hedgerow.cli._commands import info

    info.run(model, Output(output, escape_formulas))
