"""All that is fitted at one moment."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Self

import numpy as np

from hedgerow._core.stream import Stepper
from hedgerow._records import UNSAVED, require
from hedgerow._types import Array, Floats
from hedgerow.models._background import Rebuild
from hedgerow.models._calibration import Calibration, Calibrator, HeldOut
from hedgerow.models._novelty import STRANGE, distance_novelty
from hedgerow.models._predictor import Predictor
from hedgerow.models._rows import KeptRows
from hedgerow.models._schedule import NewValues, Schedule
from hedgerow.models._trees import Votes, plain_rule
from hedgerow.models.objectives import Objective
from hedgerow.tables._direct import DirectReader
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._keys import row_keys
from hedgerow.tables._table import Table, read_table
from hedgerow.tables._vocabulary import UnknownValues, Uses

_LOOK_EVERY, _FEWEST_TO_LOOK = 0.05, 30  # a share of the rows at the last rebuild, and rows
_MOST_RECALLED = 2000  # rows, which are encoded for each call that has a strange one


@dataclass(eq=False)
class Fitted:
    """Parts that belong together. It changes in place only under the writing lock.

    Attributes
    ----------
    calibration_rows : those that were given to ``calibrate``, with keys of their labels as groups
    calibrated_at : how many rows had been seen then
    uses : of the categories and words, by the rows in the slots below ``counted``
    """

    objective: Objective
    rows: KeptRows
    predictor: Predictor
    schedule: Schedule
    next_id: Annotated[int, "[0, 9223372036854775808]"]
    seed: Annotated[int, "[0, 9223372036854775808]"]
    group_column: int | None = None
    new_values: NewValues = field(default_factory=NewValues.none)
    calibration_rows: KeptRows | None = None
    calibrated_at: Annotated[int, "[0, 4e18)"] = 0
    rebuild: Rebuild | None = None
    uses: Annotated[Uses | None, UNSAVED] = None
    counted: Annotated[int, UNSAVED] = 0
    stretch: Annotated[Stepper | None, UNSAVED] = None

    @property
    def nbytes(self) -> int:
        parts = self.rows, self.calibration_rows, self.predictor
        return sum(part.nbytes for part in parts if part is not None)

    def read(self, X: Any, owner: str) -> Table:
        """Rows with this model's columns."""
        hints = self.predictor.encoder.hints
        return read_table(X, self.rows.store.schema, owner=owner, hints=hints)

    def direct_reader(self, owner: str) -> DirectReader | None:
        """None while the kept rows have columns that the encoder lacks."""
        predictor, schema = self.predictor, self.rows.store.schema
        read_for, reader = predictor.memo.get(DirectReader, (None, None))
        if read_for is not schema:
            is_same = schema.layout == predictor.encoder.schema_.layout
            reader = DirectReader(predictor.encoder, owner) if is_same else None
            predictor.memo[DirectReader] = schema, reader
        return reader  # type: ignore[no-any-return]

    @property
    def unknown_values(self) -> UnknownValues:
        if UnknownValues not in (memo := self.predictor.memo):
            example = self.rows.store.take(self.rows.slots()[:1])
            memo[UnknownValues] = UnknownValues(self.predictor.encoder, example)
        return memo[UnknownValues]  # type: ignore[no-any-return]

    def residuals(self, points: Array, targets: Array, threads: int) -> tuple[Floats, float]:
        """The errors of the uncalibrated vote on these rows, and their usual squared length."""
        predictor, objective, units = self.predictor, self.objective, self.predictor.units
        if (usual := predictor.memo.get("usual square")) is None:
            held = predictor.calibration.usual.held.take(slice(500))
            errors = objective.as_values(held.truth) - objective.as_columns(held.votes.means)
            squares = (errors if units.scale is None else errors / units.scale) ** 2
            usual = predictor.memo["usual square"] = float(squares.sum() / max(len(squares), 1))
        places = objective.places
        truth = targets[:, None] == np.arange(places) if places else units.targets(targets)
        means = predictor.forest.means(None, points, len(points), plain_rule(places), threads)[0]
        return truth - means, usual

    def rows_until_look(self) -> float:
        """In a model with dates, how many more rows come before the networks are looked at."""
        if not (self.predictor.networks and self.predictor.calibration.later and self.rows.count):
            return np.inf
        step = max(int(_LOOK_EVERY * self.schedule.trained_at), _FEWEST_TO_LOOK)
        return step - (self.schedule.seen - self.schedule.trained_at) % step

    def compacted(self, threads: int) -> Self:
        """A copy with no empty slots, which can be changed while this one answers."""
        slots = self.rows.slots()
        rows, counted = self.rows.subset(slots), int(np.searchsorted(slots, self.counted))
        predictor = replace(self.predictor, forest=self.predictor.forest.compacted(threads))
        return replace(self, rows=rows, predictor=predictor, counted=counted)

    def novelty(self, inputs: Inputs, votes: Votes, table: Callable[[], Table]) -> Floats:
        """Of the rows that ``table`` gives. What was learned since the rebuild is not strange."""
        encoder, bounds = self.predictor.encoder, self.predictor.bounds
        strange = bounds.count_strange(encoder, inputs, len(votes.distances))
        rows, since = np.flatnonzero(strange), self.schedule.trained_at
        if len(rows) and len(slots := self.rows.since(since)[-_MOST_RECALLED:]):
            learned = self.rows.store.take(slots)
            strange[rows] = bounds.count_still_strange(encoder, table().take(rows), learned)
        return distance_novelty(votes) + STRANGE * strange

    def recalibrate(self, before: Calibration, threads: int) -> None:
        """Calibrate the predictor on the caller's rows, if there are any.

        Those that the model has learned since it got them keep their votes from ``before``.
        """
        if (own := self.calibration_rows) is None:
            return
        predictor, objective, table = self.predictor, self.objective, own.table()
        info = own.info._replace(targets=objective.recognized(own.info.targets, own.info.groups))
        inputs = predictor.encoder.inputs(table)
        points = predictor.projection.apply(inputs, len(table), threads)
        votes = predictor.votes(points, objective, threads)
        novelties = self.novelty(inputs, votes, own.table)
        raw = predictor.raw(inputs, len(table), threads).astype(np.float32)
        held = HeldOut(votes, info.targets, novelties, info.serials, -info.serials, raw)
        learned = self.rows.store.take(self.rows.since(self.calibrated_at))
        if (is_learned := np.isin(row_keys(table), row_keys(learned))).any():
            old, rows = before.usual.held, np.arange(len(table)) + len(table) * is_learned
            if old.raw.shape != raw.shape:
                old = old._replace(raw=np.tile(raw.mean(axis=0), (len(old.truth), 1)))
            held = HeldOut.joined(held, old).take(rows)._replace(truth=info.targets)
        found = Calibrator.fit(objective, predictor.link, held, np.ones(len(table)))
        self.calibration_rows = KeptRows(own.store, info)
        self.predictor = replace(
            predictor, calibration=Calibration(found, "calibrate", before.reject)
        )

    def check_saved(self) -> None:
        rows, rebuild, schema = self.rows, self.rebuild, self.predictor.encoder.schema_
        if self.objective.places:
            require(np.all(self.objective.columns[rows.info.targets] >= 0), "labels")
        require(not rebuild or len(rebuild.began.counts) <= len(self.schedule.counts), "rebuild")
        require(not rebuild or rebuild.count <= rows.count, "rebuild")
        require(self.group_column in (None, *range(len(rows.store.schema.columns))), "groups")
        if (own := self.calibration_rows) is not None:
            truth = self.predictor.calibration.usual.held.truth
            require(own.count and np.array_equal(own.info.targets, truth), "calibration")
        for kept in (part.store.schema for part in (rows, own) if part is not None):
            is_same = kept.layout == schema.layout
            require(is_same or kept.extends(schema) or schema.extends(kept), "columns")
