"""``hedgerow label --tree``."""

import csv
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hedgerow
from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.cli import _targets as targets
from hedgerow.cli._choices import Features, Input, LabelMethod, Output
from hedgerow.cli._commands.label import GIVEN, OURS
from hedgerow.cli._commands.traits import Trait, classes_of, read_rates, read_traits
from hedgerow.cli._console import BadInput, listed, quoted, refusing, say, warn
from hedgerow.cli._destination import check_destination
from hedgerow.cli._pictures import check_picture, save_picture
from hedgerow.cli._tables.streams import reading
from hedgerow.cli._tables.writer import check_output, distinct_names, open_writer
from hedgerow.cli._usage.labels import TreeSettings

_BLOCK_ROWS = 1 << 16
_Columns = dict[str, Array]


def run(table: Input, roles: Features, output: Output, settings: TreeSettings) -> None:
    _check_destinations(table, output, settings)
    with reading(settings.path), refusing(settings.path):
        trees = hedgerow.read_trees(settings.path, burn_in=settings.burn_in)
    trees = _usable(trees, settings)
    nodes = _listed_nodes(trees[0], settings)
    traits = read_traits(table, roles, settings, trees[0])
    with refusing(settings.path), warnings.catch_warnings():
        # The table's reader has said these already, with the row and our options.
        warnings.filterwarnings("ignore", ".* in classes=$")
        results = _infer(trees, traits, settings)
        columns = {} if settings.writes_tree else _table(results, nodes, settings, len(trees))
        changes = _changes(results) if settings.transitions else {}
        maps = _maps(results, settings) if settings.maps else {}
    if settings.plot:
        from hedgerow import plot

        drawn = plot.posterior_tree(results if len(results) > 1 else results[traits[0].name])
        save_picture(drawn, settings.plot)
    for path, written in ((settings.transitions, changes), (settings.maps, maps)):
        if path:
            _write(written, Output(path, output.escape_formulas))
    if settings.writes_tree:
        results.write(str(output.path))
    else:
        _write(columns, output)
    are_leaves = not (settings.all_nodes or settings.common_ancestor or settings.writes_tree)
    for name, result in results.items():
        filled = int(np.sum(~result.labeled[nodes]))
        count = counted(filled, "leaf", "leaves") if are_leaves else counted(filled, "node")
        summary = _summary(result, count, nodes, len(trees))
        say(f"{name}: {summary}" if len(results) > 1 else summary)


def _check_destinations(table: Input, output: Output, settings: TreeSettings) -> None:
    inputs = (
        table.path,
        settings.path,
        str(settings.rate) if isinstance(settings.rate, Path) else None,
    )
    if settings.writes_tree:
        check_destination(output.path, *inputs)
    else:
        check_output(output, *inputs)
    taken = [output.path or "-"]
    for option, path in (("--transitions", settings.transitions), ("--maps", settings.maps)):
        if path:
            check_destination(path, *inputs, *taken, option=option)
            check_output(Output(path))
            if path == "-" and path in taken:
                other = "the answers" if taken[0] == "-" else "--transitions"
                raise BadInput(f"{option} and {other} cannot both go to standard output")
            taken.append(path)
    check_picture(settings.plot, *inputs, output.path, *taken[1:])


def _usable(trees: list[Any], settings: TreeSettings) -> list[Any]:
    """All the trees if they can be averaged, and otherwise the first."""
    if len(trees) == 1:
        return trees
    holds = f"{settings.path} holds {len(trees):,} trees"
    if settings.method is LabelMethod.NEAREST:
        warn(f"{holds}; --method nearest uses the first")
        return trees[:1]
    first = set(trees[0].names[trees[0].leaves])
    if all(set(tree.names[tree.leaves]) == first for tree in trees):
        return trees
    warn(f"{holds} with different leaves; using the first")
    return trees[:1]


def _listed_nodes(tree: Any, settings: TreeSettings) -> Array:
    if not settings.common_ancestor:
        return np.arange(len(tree)) if settings.all_nodes or settings.writes_tree else tree.leaves
    try:
        groups = [
            next(csv.reader([names], skipinitialspace=True)) for names in settings.common_ancestor
        ]
        return np.array([tree.common_ancestor(names) for names in groups])
    except (KeyError, ValueError, csv.Error) as error:
        raise BadInput(f"--common-ancestor: {error.args[0]}") from None


def _infer(trees: list[Any], traits: list[Trait], settings: TreeSettings) -> Any:
    lengths: dict[str, Any] = {
        "clamp_negative": settings.clamp_negative,
        "default_length": settings.default_length,
    }
    classes = {trait.name: trait.values for trait in traits if not trait.is_measured}
    numbers = {trait.name: trait.values for trait in traits if trait.is_measured}
    _refuse_unused(settings, bool(classes), bool(numbers))
    found: dict[str, Any] = {}

    def solve(method: Any, values: dict[str, pd.Series], **options: Any) -> None:
        # Messages about a lone column need not name it.
        if len(traits) == 1 and values:
            found[traits[0].name] = method(trees, traits[0].values, **lengths, **options)
        elif values:
            found.update(
                method(trees, pd.DataFrame(values).rename_axis("name"), **lengths, **options)
            )

    if settings.method is LabelMethod.NEAREST:
        for name, labels in classes.items():
            found[name] = hedgerow.tree_nearest_neighbor(trees[0], labels, **lengths)
    else:
        rate = (
            read_rates(settings.rate, classes) if isinstance(settings.rate, Path) else settings.rate
        )
        _check_root_prior(settings.root_prior or {}, classes, rate)
        solve(
            hedgerow.tree_bayes,
            classes,
            rate="auto" if rate is None else rate,
            model=(settings.model and settings.model.value) or "ER",
            root_prior=settings.root_prior,
        )
    solve(
        hedgerow.tree_regression, numbers, signal=1 if settings.signal is None else settings.signal
    )
    return hedgerow.TraitResults({trait.name: found[trait.name] for trait in traits})


def _refuse_unused(settings: TreeSettings, has_classes: bool, has_numbers: bool) -> None:
    for option in ("rate", "model", "joint", "transitions", "root-prior", "maps"):
        if getattr(settings, option.replace("-", "_")) and not has_classes:
            raise BadInput(f"--{option} is for classes, and the table holds measurements")
    if settings.signal is not None and not has_numbers:
        raise BadInput("--signal is for measurements; --task regression reads numbers as those")


def _check_root_prior(prior: dict[str, float], traits: dict[str, pd.Series], rate: Any) -> None:
    for trait, labels in traits.items() if prior else ():
        classes = set(rate.index) if isinstance(rate, pd.DataFrame) else classes_of(labels)
        if absent := sorted(prior.keys() - classes):
            raise BadInput(
                f"--root-prior names {listed(absent)}, but column {quoted(trait)} has only "
                f"{listed(sorted(classes))}. To give the root a new class, add a row named root"
            )


def _table(results: Any, nodes: Array, settings: TreeSettings, n_trees: int) -> _Columns:
    columns: list[tuple[str, Array]] = []
    for trait, result in results.items():
        inner = settings.all_nodes or settings.common_ancestor
        frame = result.to_frame().iloc[nodes] if inner else result.to_frame(leaves_only=True)
        own = [(str(name), column.to_numpy()) for name, column in frame.items()]
        if not hasattr(result, "proba"):
            (_, prediction), *own = own
        else:
            prediction = result.predicted[nodes]
        source = np.array([OURS, GIVEN], dtype=object)[result.labeled[nodes].astype(int)]
        joint = (
            [("joint", result.joint[nodes])] if settings.joint and hasattr(result, "proba") else []
        )
        own = [("source", source), *joint, *own]
        if len(results) == 1:
            columns += [("prediction", prediction), *own]
        else:
            columns += [(trait, prediction), *((f"{trait}: {name}", x) for name, x in own)]
    if n_trees > 1 and inner:
        columns.append(("support", result.support[nodes]))
    names = distinct_names(["name"], [name for name, _ in columns])
    values = dict(zip(names, (column for _, column in columns), strict=True))
    return {"name": frame.index.to_numpy(dtype=object)} | values


def _changes(results: Any) -> _Columns:
    """A row for each trait and each kind of change."""
    parts = []
    for trait, result in results.items():
        if hasattr(result, "proba"):
            pairs = np.nonzero(~np.eye(len(result.classes), dtype=bool))
            ends = result.classes[pairs[0]], result.classes[pairs[1]]
            traits = np.full(len(ends[0]), trait, dtype=object)
            parts.append((traits, *ends, result.transitions[pairs], result.rate_matrix[pairs]))
    columns = map(np.concatenate, zip(*parts, strict=True))
    return dict(zip(("trait", "from", "to", "changes", "rate"), columns, strict=True))


def _maps(results: Any, settings: TreeSettings) -> _Columns:
    """A row for each trait, each map, and each stretch of a branch in one class."""
    random = np.random.default_rng(settings.seed)
    frame = pd.concat(
        result.sample_maps(settings.n_maps or 100, random_state=random)
        .to_frame()
        .assign(trait=trait)
        for trait, result in results.items()
        if hasattr(result, "proba")
    )
    return {name: frame[name].to_numpy() for name in ("trait", *frame.columns[:-1])}


def _write(columns: _Columns, output: Output) -> None:
    with open_writer(output, list(columns)) as write:
        for start in range(0, max(len(next(iter(columns.values()))), 1), _BLOCK_ROWS):
            write([column[start : start + _BLOCK_ROWS] for column in columns.values()])


def _summary(result: Any, filled: str, nodes: Array, n_trees: int) -> str:
    given = int(result.labeled.sum())
    average = f", averaged over {n_trees:,} trees" if n_trees > 1 else ""
    if not hasattr(result, "classes"):
        return (
            f"Estimated {filled} by regression, from {counted(given, 'measurement')}. Rate "
            f"{result.rate:.6g}, signal {result.signal:.4g}, log-likelihood "
            f"{result.log_likelihood:.6g}{average}."
        )
    kinds = targets.describe_classes(result.classes)
    start = f"Labeled {filled}, from {counted(given, 'label')} in {kinds}."
    if not hasattr(result, "proba"):
        return f"{start} Ties between classes: {np.sum(~result.unique[nodes]):,}."
    rate = "Rate" if result.model == "ER" else f"Model {result.model}, mean rate"
    aics = ", ".join(f"{model} {aic:.2f}" for model, aic in result.aics.items())
    return (
        f"{start} {rate} {result.rate:.6g}, log-likelihood {result.log_likelihood:.6g}{average}. "
        f"AIC: {aics}."
    )
