"""The command that fills in labels."""

import csv
import math
import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from hedgerow.cli._choices import Input, LabelMethod, Output, Roles, Scale, Task
from hedgerow.cli._console import BadInput, quoted, warn
from hedgerow.cli._usage import options as o

app = Typer()
_TREE = "On a tree"
_TREE_FILES = (".nex", ".nexus", ".tree", ".nwk", ".newick", ".nhx", ".tre", ".json")
_OTHER_TREE_FILES = (".trees", ".treefile", ".nxs", ".nw", ".nh", ".xml", ".phyloxml", ".nexml")


class Model(StrEnum):
    ER = "ER"
    SYM = "SYM"
    ARD = "ARD"
    AUTO = "auto"


def _on_tree(name: str, metavar: str | None, help: str, **options: Any) -> Any:
    return Option(name, metavar=metavar, help=help, rich_help_panel=_TREE, **options)


@app.command(
    epilog=o.examples(
        "label plants.csv --target species -o labeled.csv",
        "label plants.csv --target species --suggest 10 -o labeled.csv",
        "label traits.csv --tree fish.nwk --plot fish.png",
        "label traits.csv --tree hiv.nwk --target country --model auto -o hiv.nex",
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
        list[str] | None,
        Option(
            "--target",
            metavar="COLUMN",
            help="The column of labels. With --tree it may be repeated.",
        ),
    ] = None,
    output: o.Out = None,
    method: Annotated[
        LabelMethod, Option("--method", help="Tree-Based Bayes, or the nearest label on the tree.")
    ] = LabelMethod.BAYES,
    rate: Annotated[
        str,
        Option(
            "--rate",
            metavar="R",
            help="How fast labels change along the branches. With --tree, also a table of rates.",
        ),
    ] = "auto",
    suggest: Annotated[
        int | None, Option("--suggest", metavar="N", min=1, help="Mark the N rows to label next.")
    ] = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    escape_formulas: o.EscapeFormulas = None,
    seed: o.Seed = 0,
    tree: Annotated[
        str | None,
        _on_tree(
            "--tree", "FILE", "Newick or NEXUS. Then -o also writes .nex, .nwk or Auspice's .json."
        ),
    ] = None,
    model: Annotated[
        Model | None,
        _on_tree(
            "--model",
            None,
            "Equal (the default), symmetric or all-different rates, or the lowest AIC.",
            case_sensitive=False,
        ),
    ] = None,
    root_prior: Annotated[
        str | None,
        _on_tree("--root-prior", "A=W,B=W", "Weights for the root's class, or its one class."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        _on_tree("--missing", "TEXT", "A mark for unknown, such as NA. May be repeated."),
    ] = None,
    task: Annotated[
        Task, _on_tree("--task", None, "Classes or measurements. auto looks at the values.")
    ] = Task.AUTO,
    signal: Annotated[
        str | None,
        _on_tree(
            "--signal", "S", "Pagel's lambda for measurements: 0 to 1 (the default), or auto."
        ),
    ] = None,
    burn_in: Annotated[
        float, _on_tree("--burn-in", "SHARE", "Drop this share of the file's trees.")
    ] = 0.0,
    plot: o.Plot = None,
    all_nodes: Annotated[bool, _on_tree("--all-nodes", None, "List the inner nodes too.")] = False,
    common_ancestor: Annotated[
        list[str] | None,
        _on_tree("--common-ancestor", "A,B", "List only the ancestor of these. May be repeated."),
    ] = None,
    joint: Annotated[
        bool, _on_tree("--joint", None, "Add a column with the likeliest history.")
    ] = False,
    transitions: Annotated[
        str | None,
        _on_tree("--transitions", "OUT", "Write each change's expected number and rate."),
    ] = None,
    maps: Annotated[
        str | None, _on_tree("--maps", "OUT", "Write whole histories, drawn with --seed.")
    ] = None,
    n_maps: Annotated[
        int | None, _on_tree("--n-maps", "N", "How many histories: 100 by default.", min=1)
    ] = None,
    clamp_negative: Annotated[
        bool, _on_tree("--clamp-negative", None, "Take negative lengths as 0.")
    ] = False,
    default_length: Annotated[
        float | None, _on_tree("--default-length", "L", "For branches without a length.", min=0)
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
    results, targets = Output(output, escape_formulas), tuple(dict.fromkeys(target or ()))
    fixed = _rate(rate, method, tree is not None)
    _refuse("needs --maps", n_maps=n_maps and not maps)
    if tree is not None:
        writes_tree = _is_tree_file(output)
        scaled, is_nearest = scale is not Scale.AUTO, method is LabelMethod.NEAREST
        _refuse(
            "is for a table of features, not for --tree",
            suggest=suggest,
            ignore=ignore,
            scale=scaled,
        )
        if is_nearest:
            _refuse(
                "with --tree needs --method bayes",
                proba=proba,
                model=model,
                joint=joint,
                transitions=transitions,
                root_prior=root_prior,
                maps=maps,
                task=task is Task.REGRESSION,
            )
        if writes_tree:
            _refuse(
                "is for a table, and -o names a tree file",
                joint=joint,
                common_ancestor=common_ancestor,
            )
        _refuse("must be at least 0 and below 1, such as 0.1", burn_in=not 0 <= burn_in < 1)
        _refuse(
            "must be auto or a table of rates, for this --model",
            rate=isinstance(fixed, float) and model in (Model.SYM, Model.ARD),
        )
        from hedgerow.cli._commands import label_tree, traits

        wants_classes = is_nearest or (fixed is not None and len(targets) < 2)
        columns = traits.TraitColumns(
            targets, id, tuple(category or ()), tuple(missing or ()), task, wants_classes
        )
        settings = label_tree.TreeSettings(
            path=tree,
            method=method,
            rate=fixed,
            model=model and model.value,
            signal=_signal(signal),
            burn_in=burn_in,
            clamp_negative=clamp_negative,
            default_length=default_length,
            writes_tree=writes_tree,
            all_nodes=all_nodes,
            ancestors=tuple(common_ancestor or ()),
            joint=joint,
            transitions=transitions,
            root_prior=_root_prior(root_prior),
            maps=maps,
            n_maps=n_maps or 100,
            seed=seed,
            plot=plot,
        )
        label_tree.run(source, columns, results, settings)
        return
    _refuse(
        "needs --tree",
        plot=plot,
        all_nodes=all_nodes,
        clamp_negative=clamp_negative,
        default_length=default_length is not None,
        model=model,
        missing=missing,
        task=task is not Task.AUTO,
        signal=signal,
        burn_in=burn_in,
        common_ancestor=common_ancestor,
        joint=joint,
        transitions=transitions,
        root_prior=root_prior,
        maps=maps,
    )
    if not target:
        raise BadInput("name the column to fill in with --target, or a tree to label with --tree")
    from hedgerow.cli._commands import label

    assert not isinstance(fixed, Path)
    if len(targets) > 1:
        warn(f"without --tree, only the last --target is filled in: {quoted(target[-1])}")
    roles = Roles(target[-1], id, tuple(ignore or ()), tuple(category or ()), scale)
    label.run(source, roles, results, method, fixed, suggest, proba, seed)


def _refuse(cause: str, **options: object) -> None:
    for name, given in options.items():
        if given:
            raise BadInput(f"--{name.replace('_', '-')} {cause}")


def _is_tree_file(path: str | None) -> bool:
    name = (path or "").lower()
    if name.endswith(_TREE_FILES):
        return True
    if name.removesuffix(".gz").endswith((*_TREE_FILES, *_OTHER_TREE_FILES)):
        raise BadInput(f"-o cannot write {path}: for a tree, use .nex, .nwk or .json")
    return False


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _rate(text: str, method: LabelMethod, on_tree: bool) -> float | Path | None:
    if text == "auto":
        return None
    _refuse("is for --method bayes", rate=method is LabelMethod.NEAREST)
    if 0 < _number(text) < math.inf:
        return _number(text)
    if on_tree and os.path.lexists(text):
        return Path(text)
    choices = (
        "auto, a positive number or a file of rates" if on_tree else "auto or a positive number"
    )
    raise BadInput(f"--rate must be {choices}, got '{text}'")


def _root_prior(text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    cells = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    pairs = [cell.rsplit("=", 1) if "=" in cell else [cell, "1"] for cell in cells]
    weights = {name.strip(): _number(weight) for name, weight in pairs}
    are_valid = all(0 <= weight < math.inf for weight in weights.values())
    if len(weights) < len(pairs) or not are_valid or not any(weights.values()):
        raise BadInput(
            "--root-prior must name each class once, with a weight of 0 or more, such as "
            f"land=0.2,sea=0.8; got {quoted(text)}"
        )
    return weights


def _signal(text: str | None) -> float | str | None:
    if text is None or text == "auto":
        return text
    if not 0 <= _number(text) <= 1:
        raise BadInput(f"--signal must be auto or a number from 0 to 1, got '{text}'")
    return _number(text)
