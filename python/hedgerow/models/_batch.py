"""The caller's rows on their way in: their ids, and what an id that is already kept means."""

from typing import NamedTuple

import numpy as np

from hedgerow._types import Array
from hedgerow._wording import show
from hedgerow.models._rows import Facts
from hedgerow.models._snapshot import Snapshot
from hedgerow.models._targets import Targets
from hedgerow.tables._table import Table


class Batch(NamedTuple):
    """The caller's rows, checked."""

    table: Table
    y: Array
    weights: Array
    ids: Array | None
    is_correction: bool = False


def number_rows(
    batch: Batch, targets: Targets, seen: int, next_id: int
) -> tuple[Table, Facts, int]:
    """The rows that have weight, with their facts, and the id after all of theirs."""
    count, ids = len(batch.y), batch.ids
    if ids is None:
        if next_id + count > 2**63:
            raise ValueError(f"the rows need ids, as those after {next_id - 1} would be too large")
        ids, next_id = next_id + np.arange(count), next_id + count
    else:
        numbers = [name for name in ids.tolist() if type(name) is int]
        next_id = max(next_id, seen + count, max(numbers, default=0) + 1)
    flags = np.full(count, batch.is_correction)
    facts = Facts(targets.encode(batch.y), batch.weights, ids, np.arange(seen, seen + count), flags)
    if batch.weights.all():
        return batch.table, facts, next_id
    has_weight = batch.weights > 0
    return batch.table.take(has_weight), facts.take(has_weight), next_id


def settle_known(
    now: Snapshot, table: Table, facts: Facts, threads: int
) -> tuple[Table, Facts, Array]:
    """A kept id with another target is a correction, and with the same one nothing new.

    Returns the rows to add, and the slots that they replace.
    """
    slots = now.rows.find(facts.ids)
    known = np.flatnonzero(slots >= 0)
    if not len(known):
        return table, facts, known
    slots, old = slots[known], now.rows.facts.take(slots[known])
    tables = table.take(known), now.rows.store.take(slots)
    given, kept = (now.predictor.points(x, threads) for x in tables)
    differs = (np.abs(given - kept.astype(np.int16)) > 1).any(axis=1)
    differs |= Table.differing_strings(*tables) > 0
    if differs.any():
        raise ValueError(
            f"the id {show(old.ids[differs.argmax()])} belongs to a stored example with other "
            "values: use another id, or forget that one first"
        )
    is_new = (old.targets != facts.targets[known]).reshape(len(known), -1).any(axis=1)
    is_new |= facts.is_correction[known]
    is_correction, is_added = facts.is_correction.copy(), np.ones(len(table), bool)
    is_correction[known], is_added[known] = True, is_new
    return (
        table.take(is_added),
        facts._replace(is_correction=is_correction).take(is_added),
        slots[is_new],
    )
