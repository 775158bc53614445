"""``hedgerow label --tree``."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import hedgerow
from hedgerow._schema.rows import Rows, Source
from hedgerow._schema.text import loose, tidy
from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.cli._choices import Input, LabelMethod, Output, Roles
from hedgerow.cli._commands.label import GIVEN, OURS
from hedgerow.cli._console import BadInput, listed, quoted, refusing, say, warn
from hedgerow.cli._pictures import check_picture, save_picture
from hedgerow.cli._prepare import target as targets
from hedgerow.cli._tables.layout import Expected
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.streams import reading
from hedgerow.cli._tables.writer import check_output, distinct_names, open_writer

_LABEL_NAMES = ("label", "class", "state", "trait")
_USUAL_HEADER = ("name", "tip", "taxon", *_LABEL_NAMES)
_BLOCK_ROWS = 1 << 16


@dataclass(frozen=True)
class TreeSettings:
    path: str
    method: LabelMethod
    rate: float | None
    clamp_negative: bool
    default_length: float | None
    all_nodes: bool
    plot: str | None


def run(table: Input, roles: Roles, output: Output, settings: TreeSettings) -> None:
    check_output(output, table.path, settings.path)
    check_picture(settings.plot, table.path, settings.path, output.path)
    with reading(settings.path), refusing(settings.path):
        trees = hedgerow.read_trees(settings.path)
    labels = _read_labels(table, roles, trees[0])
    lengths: dict[str, Any] = {
        "clamp_negative": settings.clamp_negative,
        "default_length": settings.default_length,
    }
    result: Any
    with refusing(settings.path):
        if settings.method is LabelMethod.BAYES:
            trees = _comparable(trees, settings.path)
            result = hedgerow.tree_bayes(trees, labels, settings.rate or "auto", **lengths)
            columns = _posteriors(result, settings.all_nodes)
            average = f", averaged over {len(trees):,} trees" if len(trees) > 1 else ""
            summary = (
                f"Rate {result.rate:.6g}, log-likelihood {result.log_likelihood:.6g}{average}."
            )
        else:
            if len(trees) > 1:
                warn(f"{settings.path} holds {len(trees):,} trees; --method nearest uses the first")
            result = hedgerow.tree_nearest_neighbor(trees[0], labels, **lengths)
            columns = _nearest(result, settings.all_nodes)
            summary = f"Ties between classes: {np.sum(~columns['unique']):,}."
    if settings.plot:
        from hedgerow import plot

        save_picture(plot.posterior_tree(result), settings.plot)
    with open_writer(output, list(columns)) as write:
        for start in range(0, len(columns["name"]), _BLOCK_ROWS):
            write([column[start : start + _BLOCK_ROWS] for column in columns.values()])
    filled = int(np.sum(columns["source"] == OURS))
    nodes = counted(filled, "node") if settings.all_nodes else counted(filled, "leaf", "leaves")
    kinds = targets.describe_classes(result.classes)
    say(
        f"Labeled {nodes}, from {counted(int(result.labeled.sum()), 'label')} in {kinds}. {summary}"
    )


def _comparable(trees: list[Any], path: str) -> list[Any]:
    """All the trees if they have the same leaves, and otherwise the first."""
    leaves = (set(tree.names[tree.leaves]) for tree in trees)
    first = next(leaves) if len(trees) > 1 else None
    if first is None or all(other == first for other in leaves):
        return trees
    warn(f"{path} holds {len(trees):,} trees with different leaves; using the first")
    return trees[:1]


def _read_labels(table: Input, roles: Roles, tree: Any) -> dict[str, str]:
    # Cells are tidied as they are read, so the tree's names are matched in the same form.
    names = {tidy(name): name for name in tree.names.tolist() if name}
    given = [name for name in (roles.id, roles.target) if name]

    def is_data(cells: list[str]) -> bool:
        texts = [text for text in map(tidy, cells) if text]
        return not given and len(texts) > 1 and not names.keys().isdisjoint(texts)

    expected = Expected(given or _USUAL_HEADER, is_data=is_data, last_is_optional=True)
    with open_table(table, expected) as opened:
        source, rows = opened.source, opened.whole()
        if len(source.names) < 2:
            raise BadInput(
                f"{source.name} needs a column of names and one of labels, "
                f"and has only {quoted(source.names[0])}"
            )
        label_place = source.require(roles.target, "named by --target") if roles.target else None
        if roles.id:
            name_place = source.require(roles.id, "named by --id")
        else:
            places = (place for place in range(len(source.names)) if place != label_place)
            name_place = max(places, key=lambda place: _matches(rows, place, names))
        if label_place is None:
            label_place = _label_place(source, name_place)
        rows = rows.take(rows.cells(label_place).texts() != "")
        if not len(rows):
            raise BadInput(f"{source.name}: column {quoted(source.names[label_place])} is empty")
        cells = rows.cells(label_place)
        targets.refuse_measurements(cells)
        targets.notice_doubtful_labels(cells)
        labels: dict[str, str] = {}
        keys = targets.read_ids(rows.cells(name_place), unique=False)
        for row, (key, label) in enumerate(zip(keys, cells.texts(), strict=True)):
            if (earlier := labels.setdefault(names.get(key, key), label)) != label:
                raise BadInput(
                    f"{rows.place(row)}, column {quoted(cells.name)}: {quoted(key)} is "
                    f"{quoted(label)} here, but {quoted(earlier)} further up"
                )
    return labels


def _matches(rows: Rows, place: int, names: dict[str, str]) -> tuple[bool, int]:
    count = sum(value in names for value in rows.cells(place).values)
    # A nameless column of row numbers may match a tree's names by chance.
    return count > 0 and place not in rows.source.unnamed, count


def _label_place(source: Source, name_place: int) -> int:
    others = [place for place in range(len(source.names)) if place != name_place]
    named = [place for place in others if place not in source.unnamed]
    likely = [place for place in others if loose(source.names[place]) in _LABEL_NAMES]
    for places in (others, named, likely):
        if len(places) == 1:
            return places[0]
    choices = listed(source.names[place] for place in others)
    raise BadInput(f"{source.name}: say with --target which column holds the labels: {choices}")


def _common(result: Any, names: Any, all_nodes: bool) -> dict[str, Array]:
    nodes = slice(None) if all_nodes else result.tree.leaves
    return {
        "name": names.to_numpy(dtype=object),
        "prediction": result.predicted[nodes],
        "source": np.array([OURS, GIVEN], dtype=object)[result.labeled[nodes].astype(int)],
    }


def _posteriors(result: Any, all_nodes: bool) -> dict[str, Array]:
    frame = result.to_frame(leaves_only=not all_nodes)
    columns = _common(result, frame.index, all_nodes)
    names = distinct_names(list(columns), list(map(str, result.classes)))
    return columns | dict(zip(names, frame.to_numpy().T, strict=True))


def _nearest(result: Any, all_nodes: bool) -> dict[str, Array]:
    frame = result.to_frame(leaves_only=not all_nodes)
    details = {name: frame[name].to_numpy() for name in ("nearest", "distance", "unique")}
    return _common(result, frame.index, all_nodes) | details
