"""The command that fills in labels."""

import csv
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Typer

from hedgerow.cli._choices import (
    Features,
    Help,
    Input,
    LabelMethod,
    Output,
    Plot,
    Scale,
    Seed,
    Task,
)
from hedgerow.cli._console import BadInput, quoted, warn
from hedgerow.cli._usage.declaring import command

app = Typer()
_TREE_FILES = (".nex", ".nexus", ".tree", ".nwk", ".newick", ".nhx", ".tre", ".json")
_OTHER_TREE_FILES = (".trees", ".treefile", ".nxs", ".nw", ".nh", ".xml", ".phyloxml", ".nexml")


class RateModel(StrEnum):
    ER = "ER"
    SYM = "SYM"
    ARD = "ARD"
    AUTO = "auto"


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _rate(text: str) -> float | Path | None:
    if text == "auto":
        return None
    if 0 < _number(text) < math.inf:
        return _number(text)
    if os.path.lexists(text):
        return Path(text)
    raise BadInput(f"--rate must be auto, a positive number or a file of rates, got '{text}'")


def _root_prior(text: str) -> dict[str, float]:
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


def _signal(text: str) -> float | str:
    if text == "auto":
        return text
    if not 0 <= _number(text) <= 1:
        raise BadInput(f"--signal must be auto or a number from 0 to 1, got '{text}'")
    return _number(text)


def _tree(metavar: str | None, text: str, **more: Any) -> Help:
    return Help(metavar, text, "On a tree", **more)


@dataclass(frozen=True)
class Labeling:
    target: Annotated[
        Sequence[str], Help("COLUMN", "The column of labels. With --tree it may be repeated.")
    ] = ()
    method: Annotated[
        LabelMethod, Help(None, "Tree-Based Bayes, or the nearest label on the tree.")
    ] = LabelMethod.BAYES
    rate: Annotated[
        float | Path | None,
        Help("R", "How fast labels change along branches, or a table of rates.", parse=_rate),
    ] = None
    suggest: Annotated[int | None, Help("N", "Mark the N rows to label next.", least=1)] = None
    proba: Annotated[bool, Help(None, "Add each class's probability.")] = False
    seed: Seed = 0


@dataclass(frozen=True)
class OnTree:
    path: Annotated[
        str,
        _tree("FILE", "Newick or NEXUS. Then -o also writes .nex, .nwk or .json.", name="tree"),
    ] = ""
    model: Annotated[
        RateModel | None,
        _tree(None, "Equal (the default), symmetric or all-different rates, or the lowest AIC."),
    ] = None
    root_prior: Annotated[
        dict[str, float] | None,
        _tree("A=W,B=W", "Weights for the root's class, or its one class.", parse=_root_prior),
    ] = None
    missing: Annotated[Sequence[str], _tree("TEXT", "A mark for unknown. May be repeated.")] = ()
    task: Annotated[Task, _tree(None, "Classes or measurements. auto looks at them.")] = Task.AUTO
    signal: Annotated[
        float | str | None,
        _tree("S", "Pagel's lambda for measurements: 0 to 1 (default), or auto.", parse=_signal),
    ] = None
    burn_in: Annotated[float, _tree("SHARE", "Drop this share of the file's trees.")] = 0.0
    plot: Plot = None
    all_nodes: Annotated[bool, _tree(None, "List the inner nodes too.")] = False
    common_ancestor: Annotated[
        Sequence[str], _tree("A,B", "List only the ancestor of these. May be repeated.")
    ] = ()
    joint: Annotated[bool, _tree(None, "Add a column with the likeliest history.")] = False
    transitions: Annotated[str | None, _tree("OUT", "Write each change's count and rate.")] = None
    maps: Annotated[str | None, _tree("OUT", "Write whole histories, drawn with --seed.")] = None
    n_maps: Annotated[int | None, _tree("N", "How many histories: 100 by default.", least=1)] = None
    clamp_negative: Annotated[bool, _tree(None, "Take negative lengths as 0.")] = False
    default_length: Annotated[float | None, _tree("L", "For branches without one.", least=0)] = None


@dataclass(frozen=True)
class TreeSettings(Labeling, OnTree):
    writes_tree: bool = False


@command(
    app,
    "label plants.csv --target species -o labeled.csv",
    "label plants.csv --target species --suggest 10 -o labeled.csv",
    "label traits.csv --tree fish.nwk --plot fish.png",
    "label traits.csv --tree hiv.nwk --target country --model auto -o hiv.nex",
)
def label(table: Input, how: Labeling, output: Output, tree: OnTree, roles: Features) -> None:
    """From a few labels, fill in the empty cells of a column, or the other leaves of a tree."""
    is_nearest = how.method is LabelMethod.NEAREST
    _refuse("is for --method bayes", rate=is_nearest and how.rate)
    _refuse("needs --maps", n_maps=tree.n_maps and not tree.maps)
    given = {x.name: getattr(tree, x.name) != x.default for x in fields(tree)}
    if not tree.path:
        _refuse("needs --tree", **given)
        _refuse("must be auto or a positive number", rate=isinstance(how.rate, Path))
        if not how.target:
            raise BadInput("name the column to fill in with --target, or a tree with --tree")
        if len(set(how.target)) > 1:
            warn(f"without --tree, only the last --target is filled in: {quoted(how.target[-1])}")
        from hedgerow.cli._commands import label

        label.run(table, roles, output, how)
        return
    unused = {"ignore": roles.ignore, "text": roles.text, "scale": roles.scale is not Scale.AUTO}
    _refuse("is for a table of features, not for --tree", suggest=how.suggest, **unused)
    if is_nearest:
        bayes = {x: given[x] for x in ("model", "joint", "transitions", "root_prior", "maps")}
        is_measured = tree.task is Task.REGRESSION
        _refuse("with --tree needs --method bayes", proba=how.proba, task=is_measured, **bayes)
    if writes_tree := _is_tree_file(output.path):
        cause = "is for a table, and -o names a tree file"
        _refuse(cause, joint=tree.joint, common_ancestor=tree.common_ancestor)
    _refuse("must be at least 0 and below 1, such as 0.1", burn_in=not 0 <= tree.burn_in < 1)
    _refuse(
        "must be auto or a table of rates, for this --model",
        rate=isinstance(how.rate, float) and tree.model in (RateModel.SYM, RateModel.ARD),
    )
    from hedgerow.cli._commands import label_tree

    label_tree.run(
        table, roles, output, TreeSettings(**vars(tree), **vars(how), writes_tree=writes_tree)
    )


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
