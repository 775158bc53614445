"""Rows put to a fitted model."""

from typing import Any

import numpy as np
import pandas as pd

from hedgerow._arguments import whole_number
from hedgerow._core import counting as core
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._explanation import CaseExplanation
from hedgerow.models._learner import Learner
from hedgerow.models._snapshot import Snapshot
from hedgerow.models._targets import Classes, Numbers
from hedgerow.models._trees import Votes, plain_rule, vote
from hedgerow.tables import TableEncoder
from hedgerow.tables._table import Table, read_table

_NONE = np.arange(0)


def read_rows(estimator: Any, X: Any, like: Snapshot | TableEncoder) -> Table:
    """Rows with the columns of a fitted model, or the first rows for an encoder."""
    owner = type(estimator).__name__
    if isinstance(like, Snapshot):
        schema, ignored = like.rows.store.schema, like.predictor.encoder.ignored()
        return read_table(X, schema, owner=owner, optional=ignored)
    table = read_table(X, owner=owner, optional=like.ignored())
    if not len(table):
        raise ValueError("X has no rows")
    return table


def as_one_row(x: Any, like: Snapshot) -> Any:
    """A row that came alone, as a table. Anything else stays as it is."""
    schema = like.rows.store.schema
    if isinstance(x, str):
        return [x]
    if isinstance(x, pd.Series) and schema.names and set(schema.names) <= set(x.index):
        return x.to_frame().T.infer_objects()
    if hasattr(x, "tocsr"):
        return x.reshape(-1, x.shape[-1])
    if isinstance(x, list | tuple) or getattr(x, "ndim", 0) == 1:
        cells = list(x)
        is_cell = [isinstance(cell, str) or not np.iterable(cell) for cell in cells]
        if any(is_cell) and schema.source != "text":
            return [cells]
    return x


class Question:
    """Rows, and the snapshot that answers them. Hold ``reading`` for all but `points`.

    Corrections answer the rows ``corrected``, with the examples in ``correcting``.
    """

    __slots__ = ("_rows", "corrected", "correcting", "now", "reading", "table", "threads")

    def __init__(self, estimator: Any, learner: Learner, X: Any, n_jobs: object) -> None:
        self.reading = learner.lock.reading
        self.now = now = learner.current
        self.table = table = read_rows(estimator, X, now)
        count, predictor = len(table), now.predictor
        # One row never pays for a thread, so it skips asking the system about cores.
        self.threads = 1 if count == 1 else resolve_threads(n_jobs)
        self._rows: tuple[Any, Any, int]
        self._rows = predictor.projection, predictor.encoder.inputs(table), count
        self.corrected: Ints = _NONE
        self.correcting: Ints = _NONE
        if now.corrections is not None:
            self._rows = None, self.points(), count
            self.corrected, self.correcting = now.corrections.match(self._rows[1])
            if table.others and len(self.corrected) and now.corrections.twins:
                with self.reading:
                    now.corrections.tell_apart(
                        self.correcting, self.corrected, table, now.rows.store
                    )

    def points(self) -> Array:
        projection, given, count = self._rows
        points: Array = (
            given if projection is None else projection.apply(given, count, self.threads)
        )
        return points

    def corrections(self) -> Array:
        """The kept targets of the rows that corrections answer."""
        targets: Array = self.now.rows.facts.targets[self.correcting]
        return targets

    def winners(self, rule: core.VotingRule) -> Ints:
        return self.now.predictor.forest.winners(*self._rows, rule, self.threads)

    def means(self, rule: core.VotingRule) -> tuple[Floats, Floats, Floats]:
        return self.now.predictor.forest.means(*self._rows, rule, self.threads)

    def votes(self, lead: int = 0) -> Votes:
        """As held-out rows are measured: by class number, and with no factors."""
        return vote(self.now.predictor.forest, self.points(), self._classes(), self.threads, lead)

    def _classes(self) -> int:
        targets = self.now.targets
        return len(targets.classes) if isinstance(targets, Classes) else 0

    def path(self, tree: object) -> Array:
        forest = self.now.predictor.forest
        nodes = forest.ballots(*self._rows, plain_rule(self._classes()), 1)[0][0]
        index = whole_number("tree", tree, -len(nodes), len(nodes) - 1) % len(nodes)
        parents, slots = forest.tree(index)
        path = [nodes[index]]
        while path[-1]:
            path.append(parents[path[-1]])
        ids: Array = self.now.rows.facts.ids[slots[path[::-1]]]
        return ids

    def explanation(self, rule: core.VotingRule, answers: Array) -> CaseExplanation:
        now, facts = self.now, self.now.rows.facts
        targets, forest, units = now.targets, now.predictor.forest, now.predictor.units
        nodes, distances, weights = forest.ballots(*self._rows, rule, self.threads)
        if isinstance(targets, Classes):
            places = targets.encode(answers)[:, None]
        else:
            places = np.tile(np.arange(targets.count), (len(answers), 1))
        slots, cases, sums = forest.describe(nodes, places)
        means = units.restore(sums / np.maximum(cases, 1e-300)[..., None])
        cases *= units.weight

        rows, own = self.corrected, self.correcting
        slots[rows], distances[rows], weights[rows], cases[rows] = -1, np.inf, 0, 0
        slots[rows, 0], distances[rows, 0], weights[rows, 0], cases[rows, 0] = own, 0, 1, 1
        means[rows, 0] = 1 if isinstance(targets, Classes) else self.corrections()

        ids, used = facts.ids[slots], np.unique(slots[slots >= 0])
        ids[slots < 0] = None if ids.dtype == object else -1
        examples = facts.ids[used], now.rows.store.take(used)
        is_numeric = isinstance(targets, Numbers)
        is_flat = isinstance(targets, Classes) or (isinstance(targets, Numbers) and targets.is_flat)
        labels, votes = targets.decode(facts.targets[slots]), means[..., 0] if is_flat else means
        return CaseExplanation(
            ids, labels, distances, weights, answers, cases, votes, is_numeric, examples
        )
