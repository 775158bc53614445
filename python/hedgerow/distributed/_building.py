"""The tasks that build one table's forest, a range of trees at a time.

Trees are independent, so the ranges together are exactly the forest of one process. Each task uses
one thread, and changes none of its arguments, so Dask may run it again.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow.distributed._table import Payload, Table
from hedgerow.forest._base import Recipe
from hedgerow.forest._engine import ForestEngine


@dataclass(frozen=True)
class Plan(Payload):
    """What all the ranges of a table's trees need, worked out once."""

    recipe: Recipe
    classes: Array | None
    targets: Array | None  # as the core takes them
    order: Ints
    suspect_ids: Array | None

    def new_engine(self, table: Table, **settings: int) -> ForestEngine:
        engine = self.recipe.new_engine(table.rows, table.targets, **settings)
        if self.classes is not None:
            engine.set_classes(self.classes)
        return engine


@dataclass(frozen=True)
class TreeRange(Payload):
    structure: dict[str, Any]  # without the rows, which the table has
    taken: Array  # a bit for each row, set if a tree took it
    depth: int


def make_plan(recipe: Recipe, table: Table) -> Plan:
    empty, seed = recipe.new_engine(table.rows, table.targets), recipe.settings["seed"]
    targets = recipe.targets.encode(empty, table.targets)
    order, suspects = empty.plan(
        table.rows, targets, seed=seed, shuffle=recipe.shuffle, clean=recipe.clean, n_jobs=1
    )
    suspect_ids = None if suspects is None else table.ids[suspects]
    return Plan(recipe, empty.forest.classes, targets, order, suspect_ids)


def grow(table: Table, plan: Plan, begin: int, end: int) -> TreeRange:
    """Trees ``begin`` to ``end``."""
    trees = plan.recipe.settings["trees"]
    engine = plan.new_engine(table, first_tree=begin, trees=end - begin, all_trees=trees, replay=0)
    engine.warned = {"sorted", "chain"}  # The client gives these.
    taken = engine.learn(
        table.rows, plan.targets, order=plan.order, is_shuffled=plan.recipe.shuffle
    )
    return TreeRange(engine.forest.structure(), np.packbits(taken), engine.forest.depth)


def assemble(table: Table, plan: Plan, *ranges: TreeRange) -> tuple[ForestEngine, int]:
    """The table's forest and its depth, from all its ranges in order."""
    taken = np.unpackbits(np.bitwise_or.reduce([each.taken for each in ranges]), count=len(table))
    structures = [each.structure for each in ranges]
    engine = plan.new_engine(table)
    engine.forest = engine.forest.with_ranges(
        table.rows, plan.targets, table.ids, plan.order, structures, taken
    )
    engine.suspect_ids = plan.suspect_ids
    return engine, max(each.depth for each in ranges)
