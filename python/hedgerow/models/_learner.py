"""A fitted model, and all the ways in which it changes."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any, Self, TypeVar
from weakref import WeakSet

import numpy as np

from hedgerow._core import reasons as core
from hedgerow._core import stream
from hedgerow._core.model import SOURCES, VALUES
from hedgerow._locks import ModelLock
from hedgerow._progress import progress
from hedgerow._records import to_state
from hedgerow._types import Array, Ints
from hedgerow.models import _background
from hedgerow.models._batch import Batch, NewRows, number_rows, settle_known
from hedgerow.models._decisions import Decide, decisions_of
from hedgerow.models._drift import KEPT_OF_WINDOW
from hedgerow.models._fitted import Fitted
from hedgerow.models._forgetting import remove_traces
from hedgerow.models._networks import check_constraints
from hedgerow.models._predictor import Predictor, Settings
from hedgerow.models._rows import ORDINARY, KeptRows, RowInfo
from hedgerow.models._schedule import NewValues, Schedule
from hedgerow.models._stepping import begin_stretch, end_stretch
from hedgerow.models._training import Task, train
from hedgerow.models.objectives import Objective
from hedgerow.models.objectives._classes import label_keys
from hedgerow.tables._table import Table
from hedgerow.tables._vocabulary import Uses

# At max_rows, all but this share is dropped at once. A stream then learns everything again.
_KEPT, _KEPT_OF_STREAM = 0.9, 2 / 3
# A change to more rows than this would keep readers waiting, so it is cut up or made on a copy.
_BLOCK = 256
_MOST_LOOKED_AT, _UNLIKELY = 500, 12  # rows, and the square of the standard errors in a bias
_NONE = np.arange(0)
_T = TypeVar("_T")
Trainer = Callable[[Task], tuple[KeptRows, Predictor, Uses | None]]


def train_here(task: Task) -> tuple[KeptRows, Predictor, Uses]:
    rows = KeptRows.of(task.table, task.info)
    return rows, *train(task._replace(table=rows.table()))


class Learner:
    """Readers hold ``lock.reading`` while they use ``current``. Updates take turns.

    An update prepares a *draft*: a shallow copy of ``current`` with its new fields. A small change
    is then made in place, and any other on a copy that is swapped in. Either way, a failure changes
    nothing.

    During a stretch the forest is ahead of the kept rows and the schedule. Answers need
    only the forest, and all else calls `catch_up` first.
    """

    def __init__(self, current: Fitted) -> None:
        self.current = current
        self.lock = ModelLock()
        self.unread: WeakSet[Any] = WeakSet()  # the `Reasons` that still read the forest

    @classmethod
    def start(
        cls, batch: Batch, objective: Objective, settings: Settings, seed: int, trainer: Trainer
    ) -> Self:
        table, info, next_id = number_rows(batch, objective.encode(batch.y), 0, 0)
        if not len(table):
            raise ValueError("sample_weight is zero for every row, so there is nothing to learn")
        (seen, _), group = Schedule().after(len(batch.y), info.targets), batch.group_column
        if len(table) > settings.row_limit:
            is_kept = stream.choose_sample(
                info, int(settings.row_limit), seed, newest=settings.drift
            )
            table, info = table.take(is_kept), info.take(is_kept)
        rows, predictor, uses = trainer(Task(table, info, objective, settings, seed, group))
        now = Fitted(objective, rows, predictor, seen.trained(seen), next_id, seed, group)
        now.uses, now.counted = uses, rows.size
        return cls(now)

    def read(self, action: Callable[[Fitted], _T]) -> _T:
        """Runs it under the reading lock, with the kept rows up to date."""
        while True:
            self.catch_up()
            with self.lock.reading:
                if (now := self.current).stretch is None:
                    return action(now)

    @contextmanager
    def at_rest(self) -> Iterator[Fitted]:
        """For a long look at all the rows, during which answers go on and updates wait."""
        with self.lock.between_updates:
            self.catch_up()
            yield self.current

    def begin_stretch(
        self, decide: Decide | None, settings: Settings, X: Any, has_ids: bool
    ) -> None:
        """Let the core take the next rows that are like the lone one in ``X``."""
        with self.lock.updating, self.lock.writing:
            if (now := self.current).stretch is None and not self.unread:
                now.stretch = begin_stretch(self.lock, now, decide, settings, X, has_ids)

    def catch_up(self) -> None:
        """End the stretch, and keep its rows. After an interruption, the next call finishes."""
        if (now := self.current).stretch is not None:
            with self.lock.writing:
                end_stretch(now)

    def learn(self, batch: Batch, settings: Settings) -> None:
        """An interrupted batch of ordinary new rows keeps a prefix of them."""
        with self.lock.updating:
            self.catch_up()
            objective = self.current.objective.extended(batch.y)
            if batch.classes is not None:
                objective = objective.extended(batch.classes)
            if objective is not self.current.objective:
                check_constraints(settings.constraints, objective)
            if self.current.rebuild is not None:
                self._attend_to_rebuild(batch, objective, settings)
            draft, new, removed, due = self._draft(batch, objective, settings)
            if len(new.table) and _must_train(draft, new, due, len(removed), settings.threads):
                draft.rows = draft.rows.subset(np.setdiff1d(draft.rows.slots(), removed, True))
                draft.rows.append(new.table, new.info)
                self._train(draft, settings)
                return
            if len(removed):
                # A relabeled row comes back with its serial.
                serials = np.setdiff1d(draft.rows.info.serials[removed], new.info.serials)
                remove_traces(draft, removed, serials, new.inputs)
            elif len(new.table) > _BLOCK and not batch.role:
                new = self._learn_all_but_last_block(draft, new, settings)
            self._change(draft, removed, new, settings.threads)

    def _draft(
        self, batch: Batch, objective: Objective, settings: Settings
    ) -> tuple[Fitted, NewRows, Ints, int]:
        """With the rows to add, the slots to empty, and whether a rebuild is due."""
        now, removed = self.current, _NONE
        targets = objective.encode(batch.y)
        table, info, next_id = number_rows(batch, targets, now.schedule.seen, now.next_id)
        if batch.ids is not None:
            table, info, removed = settle_known(now.rows, table, info, now.predictor.encoder)
        draft = Fitted(**vars(now))  # `replace` would cost a lone row a tenth more.
        draft.objective, draft.next_id = objective, next_id
        error = now.predictor.forest.least_error if settings.drift else None
        draft.schedule, due = now.schedule.after(len(targets), info.targets, error, now.rows.count)
        if batch.group_column is not None:
            draft.group_column = batch.group_column
        if now.rows.count + len(table) - len(removed) > settings.row_limit:
            slots = np.setdiff1d(now.rows.slots(), removed, assume_unique=True)
            old = now.rows.info.take(slots)
            both = RowInfo._make(map(np.concatenate, zip(old, info, strict=True)))
            share = _KEPT_OF_STREAM if settings.drift else _KEPT
            size = math.ceil(settings.row_limit * (share if settings.max_rows else KEPT_OF_WINDOW))
            is_kept = stream.choose_sample(both, size, now.seed, newest=settings.drift)
            stays, is_added = np.split(is_kept, [len(slots)])
            table, info = table.take(is_added), info.take(is_added)
            removed = np.union1d(removed, slots[~stays])
            due = stream.NOW if settings.drift else due
        if not due and objective is now.objective and len(targets) >= now.rows_until_look():
            due = stream.SOON * _are_behind(now, table, info)
        return draft, NewRows.of(now.predictor, table, info, settings.threads), removed, due

    def _learn_all_but_last_block(self, draft: Fitted, new: NewRows, settings: Settings) -> NewRows:
        last = (len(new.table) - 1) // _BLOCK * _BLOCK
        with progress(settings.verbose, "learning", last) as report:
            for begin in range(0, last, _BLOCK):
                now, block = self.current, new.take(slice(begin, begin + _BLOCK))
                seen = int(block.info.serials[-1]) + 1 - now.schedule.seen
                so_far = replace(now, objective=draft.objective, next_id=draft.next_id)
                so_far.schedule, _ = now.schedule.after(seen, block.info.targets)
                self._change(so_far, _NONE, block, settings.threads)
                if report is not None:
                    report(begin + _BLOCK)
        return new.take(slice(last, None))

    def _change(self, draft: Fitted, removed: Ints, new: NewRows, threads: int) -> None:
        """Remove and add rows in the present views, and make the draft the present model."""
        rows = draft.rows
        # Empty slots are given back once they outnumber the rows.
        has_gaps = len(removed) and rows.size > 2 * rows.count + _BLOCK
        if has_gaps or len(removed) + len(new.table) > _BLOCK:
            copy = draft.compacted(threads)
            _apply(copy, copy, np.searchsorted(rows.slots(), removed), new, threads)
            self.current = copy
            return
        with self.lock.writing:
            if self.unread:
                self._settle_explanations()
            _apply(self.current, draft, removed, new, threads)

    def _settle_explanations(self) -> None:
        forest = self.current.predictor.forest
        copy = cache(lambda: core.copy(forest))
        for reasons in list(self.unread):
            reasons.settle(forest, copy)
            self.unread.discard(reasons)

    def _task(self, now: Fitted, rows: int, at: Schedule, settings: Settings) -> Task:
        """To learn the first so many kept rows."""
        slots, seed = now.rows.slots()[:rows], now.seed + at.seen
        given = *now.rows.take(slots), now.objective, settings
        return Task(*given, seed, now.group_column, now.schedule.changed_at)

    def _train(self, draft: Fitted, settings: Settings) -> None:
        """Learn all again from the draft's rows, which have no empty slots, and swap it in."""
        if (rebuild := self.current.rebuild) is not None and rebuild.is_started:
            rebuild.result()  # So that no thread goes on with rows that are forgotten next.
        trained = train(self._task(draft, draft.rows.count, draft.schedule, settings))
        self._swap_in(draft, *trained, draft.schedule, settings.threads)

    def _swap_in(
        self, draft: Fitted, predictor: Predictor, uses: Uses, at: Schedule, threads: int
    ) -> None:
        """The predictor has learned the first of the draft's rows."""
        rows, known, before = draft.rows, len(predictor.forest), draft.predictor.calibration
        if len(rest := np.arange(known, rows.size)):
            new = NewRows.of(predictor, *rows.take(rest), threads)
            predictor.update(_NONE, new.points, new.info, threads)
        has_grown = at.seen >= stream.GROWTH * draft.schedule.trained_at
        draft.new_values = NewValues.none(1.0 if has_grown else draft.new_values.native.patience)
        draft.predictor, draft.uses, draft.counted = predictor, uses, known
        draft.schedule = draft.schedule.trained(at)
        draft.rebuild = None
        draft.recalibrate(before, threads)
        self.current = draft

    def _attend_to_rebuild(self, batch: Batch, objective: Objective, settings: Settings) -> None:
        """It goes on beside new rows like its own. Anything else has to wait for it."""
        now, count = self.current, len(batch.y)
        assert now.rebuild is not None
        if (
            now.schedule.seen + count >= now.rebuild.ends_at
            or now.rows.count + count > settings.row_limit
            or batch.group_column not in (None, now.group_column)
            or objective is not now.objective
            or batch.table.schema.layout != now.rows.store.schema.layout
            or (batch.ids is not None and (now.rows.find(batch.ids) >= 0).any())
        ):
            self._finish_rebuild(settings)
        else:
            self._started_rebuild(settings).pace(now.schedule.seen, count)

    def _started_rebuild(self, settings: Settings) -> _background.Rebuild:
        now, rebuild = self.current, self.current.rebuild
        assert rebuild is not None
        if not rebuild.is_started:
            quietly = replace(settings, verbose=False)
            rebuild.start(train, self._task(now, rebuild.count, rebuild.began, quietly))
        return rebuild

    def _finish_rebuild(self, settings: Settings) -> None:
        now, rebuild = self.current, self._started_rebuild(settings)
        draft = replace(now, rows=now.rows.subset(now.rows.slots()))
        self._swap_in(draft, *rebuild.result(), rebuild.began, settings.threads)

    def forget(self, ids: Array, settings: Settings) -> int:
        with self.lock.updating:
            self.catch_up()
            if self.current.rebuild is not None and (self.current.rows.find(ids) >= 0).any():
                self._finish_rebuild(settings)
            draft = replace(self.current)
            info, slots = draft.rows.info, _found(draft.rows, ids)
            names, serials = info.ids[slots].tolist(), info.serials[slots]
            rows_of = draft.predictor.forest.rows_of
            draft.objective = draft.objective.without(info.targets[slots], rows_of)
            if (rows := draft.calibration_rows) is not None and len(own := _found(rows, ids)):
                names += rows.info.ids[own].tolist()
                serials = np.r_[serials, rows.info.serials[own]]
                rest = rows.subset(np.delete(rows.slots(), own))
                draft.calibration_rows = rest if rest.count else None
            if names:
                remove_traces(draft, slots, serials, None)
                nothing = NewRows.of(draft.predictor, *draft.rows.take(_NONE))
                self._change(draft, slots, nothing, settings.threads)
            return len(set(names))

    def rebuild(self, settings: Settings) -> None:
        with self.lock.updating:
            self.catch_up()
            now, slots = self.current, self.current.rows.slots()
            if not len(slots):
                raise ValueError("the model has no examples left")
            if len(slots) > settings.row_limit:
                info, most = now.rows.info.take(slots), int(settings.row_limit)
                slots = slots[stream.choose_sample(info, most, now.seed, newest=settings.drift)]
            self._train(replace(now, rows=now.rows.subset(slots)), settings)

    def calibrate(self, batch: Batch, reject: float, threads: int) -> None:
        with self.lock.updating:
            self.catch_up()
            now = self.current
            table, info, _ = number_rows(batch, now.objective.encode(batch.y), 0, 0)
            if info.targets.ndim == 1 and info.targets.max() < 0:
                raise ValueError("y has none of the model's classes")
            table = Table(table.schema.without_levels(), table.block, table.others)
            keys = label_keys(batch.y) if now.objective.places else info.groups
            rows = KeptRows.of(table, info._replace(serials=-1 - info.serials, groups=keys))
            draft = replace(now, calibration_rows=rows, calibrated_at=now.schedule.seen)
            draft.recalibrate(replace(now.predictor.calibration, reject=reject), threads)
            with self.lock.writing:
                vars(now).update(vars(draft))

    def state(self) -> dict[str, Any]:
        with self.at_rest() as now:
            return to_state(now)


def _must_train(draft: Fitted, new: NewRows, due: int, removed: int, threads: int) -> bool:
    """Whether to learn all again at once, with these rows.

    Otherwise the draft may get a rebuild to run in the background, and their new values.
    """
    info, count, kept = new.info, len(new.table), draft.rows.count
    ordinary = info.targets[info.roles == ORDINARY]  # A far correction is only capped.
    is_wild = np.count_nonzero(draft.predictor.units.bounded(ordinary) != ordinary)
    if due == stream.NOW or kept == removed or is_wild:
        return True
    if due == stream.SOON and draft.rebuild is None:
        if kept < _background.FEWEST_ROWS or count > _background.delay(kept) / 10 or removed:
            return True
        draft.rebuild = _background.Rebuild(kept + count, draft.schedule)
    assert new.inputs is not None
    if not (values := list(draft.unknown_values.find(new.table, new.inputs))):
        return False
    residuals, usual = draft.residuals(new.points, info.targets, threads)
    draft.new_values, matters = draft.new_values.after(values, residuals, usual, kept)
    return matters


def _are_behind(now: Fitted, table: Table, info: RowInfo) -> bool:
    """Whether the networks err to one side on these rows and the others that they have not learned.

    They change only in a rebuild, so a trend leaves them behind.
    """
    predictor, objective, native = now.predictor, now.objective, decisions_of(now).native
    recent, parts = now.rows.take(now.rows.since(now.schedule.trained_at)[-_MOST_LOOKED_AT:]), []
    for cells, own in (table, info), recent:
        if len(rows := np.flatnonzero(own.roles == ORDINARY)[-_MOST_LOOKED_AT:]):
            inputs = predictor.encoder.inputs(cells.take(rows))
            values = native.answer(inputs, len(rows), VALUES | SOURCES, 1)[2]
            parts.append(objective.as_values(own.targets[rows]) - values)
    usual = predictor.calibration.usual
    if not (parts and len(usual.held.truth)):
        return False
    old = objective.as_values(usual.held.truth) - usual.held.values(usual.mapping(objective))
    new = np.vstack(parts)
    noise = np.maximum(old.var(axis=0), new.var(axis=0)) * (1 / len(old) + 1 / len(new))
    return bool(np.any((new.mean(axis=0) - old.mean(axis=0)) ** 2 > _UNLIKELY * noise))


def _apply(now: Fitted, draft: Fitted, removed: Ints, new: NewRows, threads: int) -> None:
    """The forest changes wholly or not at all, and the rest follows it whatever interrupts."""
    rows, forest, size = draft.rows, draft.predictor.forest, draft.rows.size
    count = rows.count + len(new.table) - len(removed)

    def commit() -> None:
        if len(removed):
            rows.erase(removed, count)
        vars(now).update(vars(draft))

    try:
        rows.append(new.table, new.info)
        draft.predictor.update(removed, new.points, new.info, threads)
        commit()
    except BaseException:
        if (len(forest), forest.count) == (size + len(new.table), count):
            commit()
        else:
            rows.truncate(size)
        raise


def _found(rows: KeptRows, ids: Array) -> Ints:
    slots = rows.find(ids)
    return np.unique(slots[slots >= 0])
