"""The caller's rows on their way in: their ids, and what an id that is already kept means."""

from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow._wording import show
from hedgerow.models._predictor import Predictor
from hedgerow.models._rows import ORDINARY, RELABELED, KeptRows, RowInfo
from hedgerow.tables._cells import labels_of, read_cells
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._keys import cell_keys
from hedgerow.tables._table import Table
from hedgerow.tables._vocabulary import differing_rows


class Batch(NamedTuple):
    """The caller's rows, checked."""

    table: Table
    y: Array
    weights: Array
    ids: Array | None = None
    groups: Array | None = None
    role: np.int8 = ORDINARY
    group_column: int | None = None
    classes: Array | None = None  # that are announced


class NewRows(NamedTuple):
    """Rows that are about to be learned in the present views."""

    table: Table
    info: RowInfo
    points: Array
    inputs: Inputs | None = None  # None for no rows, and for a part

    @classmethod
    def of(cls, predictor: Predictor, table: Table, info: RowInfo, threads: int = 1) -> Self:
        if not len(table):
            return cls(table, info, np.arange(0))
        inputs = predictor.encoder.inputs(table)
        return cls(table, info, predictor.projection.apply(inputs, len(table), threads), inputs)

    def take(self, rows: slice) -> "NewRows":
        return NewRows(self.table.take(rows), self.info.take(rows), self.points[rows])


def read_groups(groups: Any, table: Table) -> tuple[Array | None, int | None]:
    """A key for each row's group, and the position of the column that was named instead."""
    if groups is None:
        return None, None
    if isinstance(groups, str | int | np.integer):
        try:
            column = table.schema.position_of(groups if isinstance(groups, str) else int(groups))
        except KeyError:
            raise ValueError(f"groups names the column {show(groups)}, which X lacks") from None
        if table.schema.source == "sparse" or table.schema.column(column).width:
            raise ValueError(f"groups names {table.schema.label(column)}, which is not of labels")
        return None, column
    given = np.asarray(groups, object)
    if given.shape != (len(table),):
        raise ValueError(
            f"groups must be a column's name or have the shape ({len(table)},), got {given.shape}"
        )
    column_read, cells = read_cells(given.tolist(), "groups")
    if cells is None:
        return None, None
    return cell_keys(labels_of(cells, column_read)), None


def number_rows(
    batch: Batch, targets: Array, seen: int, next_id: int
) -> tuple[Table, RowInfo, int]:
    """The rows that have weight, what else is known of them, and the id after all of theirs."""
    count, ids = len(batch.y), batch.ids
    if ids is None:
        if next_id + count > 2**63:
            raise ValueError(f"the rows need ids, as those after {next_id - 1} would be too large")
        ids, next_id = next_id + np.arange(count), next_id + count
    else:
        numbers = [name for name in ids.tolist() if type(name) is int]
        next_id = max(next_id, seen + count, max(numbers, default=0) + 1)
    info = RowInfo(
        targets,
        batch.weights,
        ids,
        np.arange(seen, seen + count),
        np.full(count, batch.role),
        np.zeros(count, np.uint64) if batch.groups is None else batch.groups,
    )
    if np.count_nonzero(batch.weights) == count:
        return batch.table, info, next_id
    has_weight = batch.weights > 0
    return batch.table.take(has_weight), info.take(has_weight), next_id


def settle_known(
    rows: KeptRows, table: Table, info: RowInfo, encoder: Encoder
) -> tuple[Table, RowInfo, Ints]:
    """A kept id with another target relabels its row, and with the same one is nothing new.

    Returns the rows to add, and the slots that they replace.
    """
    slots = rows.find(info.ids)
    known = np.flatnonzero(slots >= 0)
    if not len(known):
        return table, info, known
    slots, old = slots[known], rows.info.take(slots[known])
    differs = differing_rows(encoder, table.take(known), rows.store.take(slots))
    if differs.any():
        raise ValueError(
            f"the id {show(old.ids[differs.argmax()])} belongs to a stored example with other "
            "values: use another id, or forget that one first"
        )
    is_new = (old.targets != info.targets[known]).reshape(len(known), -1).any(axis=1)
    is_new |= info.roles[known] != ORDINARY
    roles, groups, is_added = info.roles.copy(), info.groups.copy(), np.ones(len(table), bool)
    roles[known] = np.where(roles[known] == ORDINARY, RELABELED, roles[known])
    groups[known] = np.where(groups[known] == 0, old.groups, groups[known])
    is_added[known], serials = is_new, info.serials.copy()
    serials[known] = old.serials  # It is still the same row, also among the held-out ones.
    info = info._replace(roles=roles, groups=groups, serials=serials)
    return table.take(is_added), info.take(is_added), np.sort(slots[is_new])
