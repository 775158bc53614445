"""Holding out rows that are like the rows to come: whole groups, copies together, the latest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow.models._copies import FEWEST_IDS, LARGEST_ID, find_entity
from hedgerow.models._rows import CORRECTED, RowInfo
from hedgerow.models._trees import FEWEST_TO_HOLD_OUT
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._keys import cell_keys, mixed
from hedgerow.tables._table import Table

FOLDS = 5
# Shares of the rows, and the most rows, that choose settings, and that are the latest.
_TUNING, _MOST_TUNING = 0.15, 1500
_LATER, _MOST_LATER = 0.2, 4000
_MOST_VOUCHING, _MOST_FAMILIAR = 6000, 2000
_FEWEST_TO_CALIBRATE = 20


@dataclass(frozen=True, eq=False)
class Folds:
    """Which rows do what in a fit. The arrays of rows are shuffled.

    Attributes
    ----------
    fold : for each row, its fifth of the rows, or -1 if it is never held out
    clusters : for each row, a number that its group or its copies share
    vouching : rows of fold 0, which choose nothing, so that the stated rates can rest on them
    tuning : rows of fold 1, which choose the settings
    familiar : more rows of fold 0, whose groups or copies are known from training rows
    training : all the other rows
    later : the rows of the latest dates, oldest first, whatever their fold
    method : "random", "copies" or "group"
    group_column, time_column : positions, or -1
    """

    fold: Array
    clusters: Ints
    vouching: Ints
    tuning: Ints
    familiar: Ints
    training: Ints
    later: Ints
    method: str
    group_column: int
    time_column: int

    @classmethod
    def choose(
        cls,
        table: Table,
        inputs: Inputs,
        info: RowInfo,
        encoder: Encoder,
        group_column: int | None,
        find_copies: Callable[[], Ints | None],
        rng: np.random.Generator,
    ) -> Self:
        count, order = len(table), rng.permutation(len(table))
        # Corrected rows were chosen for being hard, so they would bias every rate. To leave out
        # relabeled ones would too, since they may be most of a class.
        can_go = (info.roles != CORRECTED) & (count >= FEWEST_TO_HOLD_OUT)
        clusters, column = _groups(table, info, encoder, group_column)
        if (
            clusters is None
            and can_go.any()
            and (entity := find_entity(table, info.targets, rng)) is not None
        ):
            clusters, column = _numbered(cell_keys(table.cells(entity))), entity
        method = "group"
        if clusters is None:
            clusters = find_copies() if can_go.any() else None
            method = "random" if clusters is None else "copies"
        clusters = np.arange(count) if clusters is None else clusters
        places = np.where(can_go, _places(clusters, info.targets, rng), np.inf)
        fold = np.where(places < 1, places * FOLDS, -1).astype(np.int8)
        is_vouching = places < min(1 / FOLDS, _MOST_VOUCHING / count)
        is_tuning = (fold == 1) & (places < 1 / FOLDS + min(_TUNING, _MOST_TUNING / count))
        familiar = np.arange(0)
        if column >= 0 or method == "copies":
            familiar = _familiar(order[(fold[order] > 0) & ~is_tuning[order]], clusters)
            fold[familiar] = 0
        is_training = ~(is_vouching | is_tuning)
        is_training[familiar] = False
        later, time_column = _latest(inputs, encoder, order[can_go[order]])
        vouching, tuning, training = (
            order[flags[order]] for flags in (is_vouching, is_tuning, is_training)
        )
        return cls(
            fold, clusters, vouching, tuning, familiar, training, later, method, column, time_column
        )


def _groups(
    table: Table, info: RowInfo, encoder: Encoder, column: int | None
) -> tuple[Ints | None, int]:
    """A number for each row's group, and the column that gives them, or -1."""
    keys = info.groups
    if column is None:
        found = [(_numbered(cell_keys(table.cells(j))), j) for j in encoder.repeated_ids_]
        counts = {j: x.max() for x, j in found if np.bincount(x).max() <= LARGEST_ID * len(x)}
        column = max(
            (j for j in counts if counts[j] >= FEWEST_IDS), key=counts.__getitem__, default=None
        )
    if keys.all() or column is None or table.cells(column) is None:
        return _numbered(keys) if keys.any() else None, -1
    # Some calls may have given values, and others this column. The same label has the same key.
    own = cell_keys(table.labels(column) if keys.any() else table.cells(column))
    return _numbered(np.where(keys, keys, own)), column


def _numbered(keys: Array) -> Ints:
    """From 0 on. A row with no key is a group of its own."""
    own = mixed(np.arange(1, len(keys) + 1, dtype=np.uint64))
    return np.unique(np.where(keys == 0, own, keys), return_inverse=True)[1]


def _places(clusters: Ints, targets: Array, rng: np.random.Generator) -> Array:
    """A number below 1 for each row, shared by its cluster, and spread evenly over each class.

    Where that leaves a class with no row past the first two folds, one of its clusters gets 1.
    """
    sizes = np.bincount(clusters)
    labels = targets if targets.ndim == 1 else np.zeros(len(clusters), np.int32)
    strata = np.empty(len(sizes), np.int64)
    strata[clusters] = labels
    order = rng.permutation(len(sizes))
    order = order[np.argsort(strata[order], kind="stable")]
    totals = np.bincount(strata, sizes)
    middles = np.cumsum(sizes[order]) - sizes[order] / 2
    places = np.empty(len(sizes))
    places[order] = (middles / totals[strata[order]] + rng.random(len(totals))[strata[order]]) % 1
    stays = np.bincount(labels, places[clusters] >= 2 / FOLDS) > 0
    lost = np.flatnonzero(~stays[labels])
    places[clusters[lost[np.unique(labels[lost], return_index=True)[1]]]] = 1
    is_alone = np.bincount(labels)[labels] == sizes[clusters]
    found: Array = np.where(is_alone, 1, places[clusters])
    return found


def _familiar(rows: Ints, clusters: Ints) -> Ints:
    """Some of these rows, whose groups keep others."""
    turns = np.arange(len(rows)) < min(len(rows) // 8, _MOST_FAMILIAR)
    last = len(rows) - 1 - np.unique(clusters[rows[::-1]], return_index=True)[1]
    turns[last] = False
    return rows[turns] if turns.sum() >= _FEWEST_TO_CALIBRATE else rows[:0]


def _latest(inputs: Inputs, encoder: Encoder, rows: Ints) -> tuple[Ints, int]:
    """The rows of the last dates, in order, and the column: that whose dates end last.

    With no dates, a number that the rows are sorted by, such as a year, stands for the time.
    """
    found, column, end, outline = rows[:0], -1, -np.inf, encoder.outline()
    for place in outline.dates or _sorted(inputs, outline.numbers):
        assert inputs.numbers is not None
        times = inputs.numbers[:, place]
        known = np.sort(times[~np.isnan(times)])
        if len(known) < len(times) / 2 or known[-1] <= end:
            continue
        later = rows[times[rows] > known[-1 - min(int(_LATER * len(known)), _MOST_LATER)]]
        if len(later) >= _FEWEST_TO_CALIBRATE:
            found, end = later[np.argsort(times[later], kind="stable")], known[-1]
            column = int(np.asarray(encoder.input_columns().numbers)[place])
    return found, column


def _sorted(inputs: Inputs, places: list[int]) -> list[int]:
    if inputs.numbers is None:
        return []
    head = inputs.numbers[:: 1 + len(inputs.numbers) // 1000, places]
    rises = head[1:] - head[:-1]
    found = np.array(places, int)[(rises >= 0).all(axis=0) & ((rises > 0).sum(axis=0) >= 4)]
    return [j for j in found.tolist() if (np.diff(inputs.numbers[:, j]) >= 0).all()][:1]
