"""A fit in steps, for rows that come in parts and are worked on in other processes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from hedgerow._arguments import draw_seed
from hedgerow._core import counting as core
from hedgerow._core import views as core_views
from hedgerow._progress import progress
from hedgerow._types import Array, Ints
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._batch import Batch, number_rows
from hedgerow.models._fitted import Fitted
from hedgerow.models._learner import Learner
from hedgerow.models._rows import KeptRows, RowInfo, choose_sample, read_ids
from hedgerow.models._schedule import START
from hedgerow.models._targets import read_labels, read_numbers
from hedgerow.models._training import Task, train
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._hints import Hints
from hedgerow.tables._inputs import Weights
from hedgerow.tables._schema import Schema
from hedgerow.tables._table import Table, read_table

# As many as one process learns its views from, and enough for every class.
SAMPLE_ROWS = 100_000
_SAMPLE_ROWS_PER_CLASS = 5
_STRUCTURE = ("sizes", "parents", "slots", "cells")


@dataclass(frozen=True)
class Reader:
    """Checks a part's rows and targets as ``fit`` would."""

    owner: str
    hints: Hints
    read_y: Callable[[Any, str], Array]

    def table(self, X: Any) -> Table:
        return read_table(X, owner=self.owner, hints=self.hints)

    def targets(self, y: Any) -> Array:
        return self.read_y(y, self.owner)


@dataclass(frozen=True)
class Projector:
    """Takes a part's rows into the views."""

    encoder: Encoder
    weights: Weights

    def points(self, table: Table) -> Array:
        projection = core_views.Projection(self.weights)
        return projection.apply(self.encoder.inputs(table), len(table), 1)


@dataclass(frozen=True)
class Grower:
    """Grows any of the trees from the points of all the kept rows. Trees are independent."""

    views: int
    targets: Array
    weights: Array
    rules: list[Any]

    def forest(self, points: Array, trees: slice, threads: int, verbose: bool) -> core.Forest:
        rules, examples = self.rules[trees], (points, self.targets, self.weights)
        with progress(verbose, "growing trees", len(rules) * len(points)) as report:
            return core.Forest(self.views, *examples, rules, threads, report)

    def structure(self, points: Array, begin: int, end: int) -> dict[str, Array]:
        state = self.forest(points, slice(begin, end), 1, False).state()
        state["cells"] = state["cells"].astype(np.min_scalar_type(state["sizes"].max()))
        return {name: state[name] for name in _STRUCTURE}


class FitInParts:
    """Call `choose`, `learn_sample`, then `learn_all` unless the sample was all, and `finish`.

    Attributes
    ----------
    kept, sample : the positions in the input of the rows that the model keeps, and of those among
        them that the encoder, the views and the calibration are learned from
    """

    kept: Ints
    sample: Ints

    def __init__(self, estimator: BaseHedgerow) -> None:
        self._estimator: BaseHedgerow = clone(estimator)
        self.settings = self._estimator._settings()
        self._seed = draw_seed(estimator.random_state)
        read_y = read_numbers if is_regressor(estimator) else read_labels
        hints = replace(self.settings.declared.hints(), is_part=True)
        self.reader = Reader(type(estimator).__name__, hints, read_y)

    def choose(self, y: Array, ids: Array | None) -> None:
        """From the targets and ids of all the rows."""
        settings, count, y = self.settings, len(y), self.reader.targets(y)
        self._objective = self._estimator._objective(y, None)
        no_cells = Table(Schema("array", ()), np.empty((count, 0)), {})
        batch = Batch(no_cells, y, np.ones(count), None if ids is None else read_ids(ids, count))
        _, info, self._next_id = number_rows(batch, self._objective.encode(y), 0, 0)
        self._seen = START.after(count, info.targets)
        self._info = self._some(info, settings.row_limit)
        size = max(SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLASS * len(self._seen.counts))
        # A stream's trees learn its window in order, and are weighed as they do.
        self._sample_info = self._info if settings.drift else self._some(self._info, size)
        self.kept, self.sample = self._info.serials, self._sample_info.serials

    def _some(self, info: RowInfo, most: float) -> RowInfo:
        if len(info.ids) <= most:
            return info
        return info.take(choose_sample(info, int(most), self._seed, newest=self.settings.drift))

    def learn_sample(self, tables: Iterable[Table]) -> tuple[Projector, Grower]:
        """From the sample's rows, in order."""
        self._rows = rows = _joined(tables, self._sample_info)
        task = Task(rows.table(), rows.info, self._objective, self.settings, self._seed)
        self._predictor = found = train(task)[0]
        units, info = found.units, self._info
        examples = units.targets(info.targets), units.weights(info.weights)
        self._grower = Grower(found.forest.views, *examples, found.forest.rules)
        return Projector(found.encoder, found.weights), self._grower

    def learn_all(
        self, tables: Iterable[Table], points: Array, structures: Sequence[dict[str, Array]]
    ) -> None:
        """From the kept rows and their points. With no ``structures``, the trees grow here."""
        grower, threads = self._grower, self.settings.threads
        self._rows = _joined(tables, self._info)
        if structures:
            state = self._predictor.forest.state() | {"points": points}
            state |= {name: np.concatenate([s[name] for s in structures]) for name in _STRUCTURE}
            forest = core.Forest.restore(state, grower.targets, grower.weights, threads)
        else:
            forest = grower.forest(points, slice(None), threads, self.settings.verbose)
            forest.is_sharp = self._predictor.forest.is_sharp
        self._predictor = replace(self._predictor, forest=forest)

    def finish(self) -> BaseHedgerow:
        seen, estimator = self._seen, self._estimator
        now = Fitted(
            self._objective, self._rows, self._predictor, seen, seen, self._next_id, self._seed
        )
        estimator._learner, estimator.metadata_ = Learner(now), {}
        return estimator


def _joined(tables: Iterable[Table], info: RowInfo) -> KeptRows:
    rows = None
    for table in tables:
        rows = rows or KeptRows.of(table.take(slice(0)), info.take(slice(0)))
        rows.append(table, info.take(slice(rows.size, rows.size + len(table))))
    assert rows is not None
    return rows
