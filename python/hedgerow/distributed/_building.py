"""The tasks that build one table's forest, a range of trees at a time.

Trees are independent, so the ranges together are exactly the forest of one process. Each task uses
one thread, and changes none of its arguments, so Dask may run it again.
"""

from dataclasses import dataclass

import numpy as np

from hedgerow._core import forest as core
from hedgerow._types import Array, Ints
from hedgerow.distributed._table import Parcel, Table
from hedgerow.forest._base import BaseForest
from hedgerow.forest._ids import as_ids
from hedgerow.forest._joining import State, joined_trees
from hedgerow.forest._model import make_settings


@dataclass(frozen=True)
class Share:
    """What one table contributes to the forest."""

    trees: int
    replay: int
    seed: int


@dataclass(frozen=True)
class Plan(Parcel):
    """What all the ranges of a table's trees need, worked out once."""

    classes: Array | None
    targets: Array | None  # as the core takes them
    outputs: int
    order: Ints
    suspects: Array | None


@dataclass(frozen=True)
class Built:
    """A table's forest, or a range of its trees."""

    state: State
    depth: int
    taken: Array | None = None  # of a range: a bit for each row, set if a tree took it
    suspect_ids: Array | None = None
    is_flat: bool = True

    def __sizeof__(self) -> int:
        return sum(getattr(value, "nbytes", 0) for value in self.state.values())


def make_plan(forest: BaseForest, table: Table, seed: int) -> Plan:
    rows = table.rows
    outputs = forest._first_model(rows, table.targets).forest.settings.outputs
    empty = forest._new_model(rows, outputs=outputs, seed=seed)
    targets = forest._first_targets(empty, table.targets)
    order, suspects = forest._plan_table(empty.forest, rows, targets)
    order = np.arange(len(rows)) if order is None else order
    return Plan(empty.forest.classes, targets, outputs, order, suspects)


def grow(forest: BaseForest, table: Table, plan: Plan, share: Share, begin: int, end: int) -> Built:
    """Trees ``begin`` to ``end``. Their examples are named by position, and travel without rows."""
    rows = table.rows
    span = {"first_tree": begin, "trees": end - begin, "all_trees": share.trees}
    model = forest._new_model(rows, outputs=plan.outputs, seed=share.seed, replay=0, **span)
    if plan.classes is not None:
        model.forest.set_classes(plan.classes, np.empty(0, dtype=np.int64))
    taken = model.forest.learn(
        rows, plan.targets, None, plan.order, True, 1, None, bool(forest.shuffle)
    )
    state = model.state()
    del state["rows"], state["targets"]
    return Built(state, model.forest.depth, taken=np.packbits(taken))


def assemble(table: Table, plan: Plan, share: Share, *ranges: Built) -> Built:
    """The table's forest, from all its ranges in order."""
    states = [built.state for built in ranges]
    taken = np.bitwise_or.reduce([built.taken for built in ranges if built.taken is not None])
    is_dropped = np.unpackbits(taken, count=len(table)) == 0
    # The first rows are the trees' seeds, and are never offered to the sample.
    later = plan.order[share.trees :]
    sample = _replay_sample(table.ids, plan.order[0], later[is_dropped[later]], share)

    is_stored = np.zeros(len(table), dtype=bool)
    for positions in (sample, *(state["ids"] for state in states)):
        is_stored[positions] = True
    times = np.flatnonzero(is_stored[plan.order])
    stored = plan.order[times]
    place = np.empty(len(table), dtype=np.int64)
    place[stored] = np.arange(len(stored))

    first = states[0]
    whole = {"trees": share.trees, "replay": share.replay, "first_tree": 0, "all_trees": 0}
    state = {
        **first,
        **joined_trees(states, [place[state["ids"]] for state in states], interleave=False),
        "settings": {**first["settings"], **whole},
        "rows": table.rows[stored],
        "targets": np.zeros_like(stored) if plan.targets is None else plan.targets[stored],
        "ids": table.ids[stored],
        "times": times.astype(np.uint64),
        "replay": np.sort(place[sample]).astype(np.uint32),
        "history": {**first["history"], "seen": len(table)},
    }
    return Built(
        state,
        max(built.depth for built in ranges),
        suspect_ids=None if plan.suspects is None else table.ids[plan.suspects],
        is_flat=table.targets is None or table.targets.ndim == 1,
    )


def _replay_sample(ids: Array, root: int, dropped: Ints, share: Share) -> Ints:
    """Which of the rows that no tree took one process would have kept.

    The choice rests on the seed and the ids alone, so a tree that drops every row makes the same.
    """
    if share.replay == 0:
        return dropped[:0]
    offered = np.concatenate([[root], dropped])
    blanks = np.zeros((len(offered), 1), dtype=np.uint8)
    settings = make_settings("classification", trees=1, replay=share.replay, seed=share.seed)
    sampler = core.Forest(settings, blanks, "euclidean")
    labels = np.zeros(len(offered), dtype=np.int64)
    sampler.learn(blanks, labels, as_ids(ids[offered]), None, True, 1, None)
    state = sampler.state()
    sample: Ints = offered[state["times"][state["replay"]].astype(np.int64)]
    return sample
