"""A fitted model, and all the ways in which it changes."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, Self, TypeVar
from weakref import WeakSet

import numpy as np

from hedgerow._core import reasons as core
from hedgerow._locks import ModelLock
from hedgerow._progress import progress
from hedgerow._records import to_state
from hedgerow._types import Array, Floats, Ints
from hedgerow.models import _background
from hedgerow.models._batch import Batch, NewRows, number_rows, settle_known
from hedgerow.models._decisions import Decide
from hedgerow.models._drift import KEPT_OF_WINDOW
from hedgerow.models._fitted import Fitted
from hedgerow.models._forgetting import remove_traces
from hedgerow.models._networks import check_constraints
from hedgerow.models._predictor import Predictor, Settings
from hedgerow.models._rows import ORDINARY, KeptRows, RowInfo, choose_sample
from hedgerow.models._schedule import START, NewValues, Progress
from hedgerow.models._stepping import Stretch
from hedgerow.models._training import Task, train
from hedgerow.models.objectives import Objective
from hedgerow.tables._table import Table
from hedgerow.tables._vocabulary import Uses

# At max_rows, all but this share is dropped at once. A stream then learns everything again.
_KEPT, _KEPT_OF_STREAM = 0.9, 2 / 3
# A change to more rows than this would keep readers waiting, so it is cut up or made on a copy.
_BLOCK = 256
_NONE = np.arange(0)
_T = TypeVar("_T")


class Learner:
    """Readers hold ``lock.reading`` while they use ``current``. Updates take turns.

    An update prepares a *draft*: a shallow copy of ``current`` with its new fields. A small change
    is then made in place, and any other on a copy that is swapped in. Either way, a failure changes
    nothing.

    During a ``stretch`` the forest is ahead of the kept rows and the counts, which no answer
    depends on. All else calls `catch_up` first.
    """

    def __init__(self, current: Fitted) -> None:
        self.current = current
        self.lock = ModelLock()
        self.stretch: Stretch | None = None
        self.unread: WeakSet[Any] = WeakSet()  # the `Reasons` that still read the forest

    @classmethod
    def start(cls, batch: Batch, objective: Objective, settings: Settings, seed: int) -> Self:
        table, info, next_id = number_rows(batch, objective.encode(batch.y), 0, 0)
        if not len(table):
            raise ValueError("sample_weight is zero for every row, so there is nothing to learn")
        seen, group = START.after(len(batch.y), info.targets), batch.group_column
        if len(table) > settings.row_limit:
            is_kept = choose_sample(info, int(settings.row_limit), seed, newest=settings.drift)
            table, info = table.take(is_kept), info.take(is_kept)
        rows = KeptRows.of(table, info)
        predictor, uses = train(Task(rows.table(), rows.info, objective, settings, seed, group))
        now = Fitted(objective, rows, predictor, seen, seen, next_id, seed, group)
        now.uses, now.counted = uses, rows.size
        return cls(now)

    def read(self, action: Callable[[Fitted], _T]) -> _T:
        """Runs it under the reading lock, with the kept rows up to date."""
        while True:
            self.catch_up()
            with self.lock.reading:
                if self.stretch is None:
                    return action(self.current)

    def begin_stretch(self, decide: Decide, settings: Settings, X: Any, owner: str) -> None:
        """Let the core take the next rows that are like the lone one in ``X``."""
        with self.lock.updating, self.lock.writing:
            if self.stretch is None and not self.unread:
                self.stretch = Stretch.begin(self.lock, self.current, decide, settings, X, owner)

    def catch_up(self) -> None:
        """End the stretch, and keep its rows. After an interruption, the next call finishes."""
        if self.stretch is None:
            return
        with self.lock.writing:
            now, stretch = self.current, self.stretch
            after, next_id = now.progress, now.next_id
            if stretch is not None and (learned := stretch.end(now)):
                table, info, next_id = learned
                after = after.after(len(table), info.targets)
                if now.rows.size < len(now.predictor.forest):
                    now.rows.append(table, info)
            now.progress, now.next_id, self.stretch = after, next_id, None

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
            draft, new, removed, overflows = self._draft(batch, objective, settings)
            is_due, sums = self._watch(draft, new, settings, overflows, len(removed))
            if is_due:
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
            self._change(draft, removed, new, settings.threads, sums)

    def _draft(
        self, batch: Batch, objective: Objective, settings: Settings
    ) -> tuple[Fitted, NewRows, Ints, bool]:
        """With the rows to add, the slots to empty, and whether some go for want of room."""
        now, removed = self.current, _NONE
        targets = objective.encode(batch.y)
        table, info, next_id = number_rows(batch, targets, now.progress.seen, now.next_id)
        if batch.ids is not None:
            table, info, removed = settle_known(now.rows, table, info, now.predictor.encoder)
        draft = Fitted(**vars(now))  # `replace` would cost a lone row a tenth more.
        draft.objective, draft.next_id = objective, next_id
        draft.progress = now.progress.after(len(targets), info.targets)
        if batch.group_column is not None:
            draft.group_column = batch.group_column
        if overflows := now.rows.count + len(table) - len(removed) > settings.row_limit:
            slots = np.setdiff1d(now.rows.slots(), removed, assume_unique=True)
            old = now.rows.info.take(slots)
            both = RowInfo._make(map(np.concatenate, zip(old, info, strict=True)))
            share = _KEPT_OF_STREAM if settings.drift else _KEPT
            size = math.ceil(settings.row_limit * (share if settings.max_rows else KEPT_OF_WINDOW))
            is_kept = choose_sample(both, size, now.seed, newest=settings.drift)
            stays, is_added = np.split(is_kept, [len(slots)])
            table, info = table.take(is_added), info.take(is_added)
            removed = np.union1d(removed, slots[~stays])
        return draft, NewRows.of(now.predictor, table, info, settings.threads), removed, overflows

    def _watch(
        self, draft: Fitted, new: NewRows, settings: Settings, overflows: bool, removed: int
    ) -> tuple[bool, dict[int, Floats]]:
        """Whether to learn all again with these rows, and else the sums of `NewValues` that change.

        The draft gets the state of the drift detector, or a rebuild to run in the background.
        """
        now, info, after, then = self.current, new.info, draft.progress, draft.trained_at
        count, kept = len(info.ids), now.rows.count
        if new.inputs is None:
            return False, {}
        ordinary = info.targets[info.roles == ORDINARY]  # A far correction is only capped.
        if kept == removed or np.count_nonzero(now.predictor.units.bounded(ordinary) != ordinary):
            return True, {}
        if settings.drift:
            error = now.predictor.forest.least_error
            draft.detector = now.detector.after(error, now.progress.seen, count)
            if overflows or after.seen >= draft.detector.due_at(then.seen, kept):
                return True, {}
        elif after.has_new_classes(then):
            return True, {}
        elif now.rebuild is None and after.has_grown(then):
            if kept < _background.FEWEST_ROWS or count > _background.delay(kept) / 10 or removed:
                return True, {}
            draft.rebuild = _background.Rebuild(kept + count, after)
        if not (values := list(now.unknown_values.find(new.table, new.inputs))):
            return False, {}
        residuals, usual = now.residuals(new.points, info.targets, settings.threads)
        sums, matters = now.new_values.after(values, residuals, usual, kept)
        if matters:
            draft.new_values = now.new_values.restarted()
        return matters, sums

    def _learn_all_but_last_block(self, draft: Fitted, new: NewRows, settings: Settings) -> NewRows:
        last = (len(new.table) - 1) // _BLOCK * _BLOCK
        with progress(settings.verbose, "learning", last) as report:
            for begin in range(0, last, _BLOCK):
                now, block = self.current, new.take(slice(begin, begin + _BLOCK))
                seen = int(block.info.serials[-1]) + 1 - now.progress.seen
                so_far = replace(now, objective=draft.objective, next_id=draft.next_id)
                so_far.progress = now.progress.after(seen, block.info.targets)
                self._change(so_far, _NONE, block, settings.threads, {})
                if report is not None:
                    report(begin + _BLOCK)
        return new.take(slice(last, None))

    def _change(
        self, draft: Fitted, removed: Ints, new: NewRows, threads: int, sums: dict[int, Floats]
    ) -> None:
        """Remove and add rows in the present views, and make the draft the present model."""
        rows = draft.rows
        # Empty slots are given back once they outnumber the rows.
        has_gaps = len(removed) and rows.size > 2 * rows.count + _BLOCK
        if has_gaps or len(removed) + len(new.table) > _BLOCK:
            copy = draft.compacted(threads)
            _apply(copy, copy, np.searchsorted(rows.slots(), removed), new, threads, sums)
            self.current = copy
            return
        with self.lock.writing:
            if self.unread:
                self._settle_explanations()
            _apply(self.current, draft, removed, new, threads, sums)

    def _settle_explanations(self) -> None:
        forest = self.current.predictor.forest
        copy = cache(lambda: core.copy(forest))
        for reasons in list(self.unread):
            reasons.settle(forest, copy)
            self.unread.discard(reasons)

    def _task(self, now: Fitted, rows: int, at: Progress, settings: Settings) -> Task:
        """To learn the first so many kept rows."""
        slots, seed = now.rows.slots()[:rows], now.seed + at.seen
        given = now.rows.store.take(slots), now.rows.info.take(slots), now.objective, settings
        return Task(*given, seed, now.group_column, now.detector.changed_at)

    def _train(self, draft: Fitted, settings: Settings) -> None:
        """Learn all again from the draft's rows, which have no empty slots, and swap it in."""
        if (rebuild := self.current.rebuild) is not None and rebuild.is_started:
            rebuild.result()  # So that no thread goes on with rows that are forgotten next.
        trained = train(self._task(draft, draft.rows.count, draft.progress, settings))
        self._swap_in(draft, *trained, draft.progress, settings.threads)

    def _swap_in(
        self, draft: Fitted, predictor: Predictor, uses: Uses, at: Progress, threads: int
    ) -> None:
        """The predictor has learned the first of the draft's rows."""
        rows, known, before = draft.rows, len(predictor.forest), draft.predictor.calibration
        if len(rest := np.arange(known, rows.size)):
            new = NewRows.of(predictor, rows.store.take(rest), rows.info.take(rest), threads)
            predictor.update(_NONE, new.points, new.info, threads)
        patience = 1.0 if at.has_grown(draft.trained_at) else draft.new_values.patience
        draft.predictor, draft.uses, draft.counted = predictor, uses, known
        draft.trained_at, draft.new_values = at, NewValues({}, patience)
        draft.rebuild = draft.corrections = None
        draft.predictor = draft.recalibrated(before, threads)
        self.current = draft

    def _attend_to_rebuild(self, batch: Batch, objective: Objective, settings: Settings) -> None:
        """It goes on beside new rows like its own. Anything else has to wait for it."""
        now, count = self.current, len(batch.y)
        assert now.rebuild is not None
        if (
            now.progress.seen + count >= now.rebuild.ends_at
            or now.rows.count + count > settings.row_limit
            or batch.group_column not in (None, now.group_column)
            or objective is not now.objective
            or batch.table.schema.layout != now.rows.store.schema.layout
            or (batch.ids is not None and (now.rows.find(batch.ids) >= 0).any())
        ):
            self._finish_rebuild(settings)
        else:
            self._started_rebuild(settings).pace(now.progress.seen, count)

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
            if len(slots):
                draft.objective = draft.objective.without(info.targets, slots, info.weights)
            if (rows := draft.calibration_rows) is not None and len(own := _found(rows, ids)):
                names += rows.info.ids[own].tolist()
                serials = np.r_[serials, rows.info.serials[own]]
                rest = rows.subset(np.delete(rows.slots(), own))
                draft.calibration_rows = rest if rest.count else None
            if names:
                remove_traces(draft, slots, serials, None)
                empty = draft.rows.store.take(_NONE), info.take(_NONE), _NONE
                self._change(draft, slots, NewRows(*empty), settings.threads, {})
            return len(set(names))

    def rebuild(self, settings: Settings) -> None:
        with self.lock.updating:
            self.catch_up()
            now, slots = self.current, self.current.rows.slots()
            if not len(slots):
                raise ValueError("the model has no examples left")
            if len(slots) > settings.row_limit:
                info, most = now.rows.info.take(slots), int(settings.row_limit)
                slots = slots[choose_sample(info, most, now.seed, newest=settings.drift)]
            self._train(replace(now, rows=now.rows.subset(slots)), settings)

    def calibrate(self, batch: Batch, reject: float, lead: int, threads: int) -> None:
        with self.lock.updating:
            self.catch_up()
            now = self.current
            table, info, _ = number_rows(batch, now.objective.encode(batch.y), 0, 0)
            if info.targets.ndim == 1 and info.targets.max() < 0:
                raise ValueError("y has none of the model's classes")
            table = Table(table.schema.without_levels(), table.block, table.others)
            rows = KeptRows.of(table, info._replace(serials=-1 - info.serials))
            predictor = now.calibrated(now.measured(rows, threads, lead), reject)
            with self.lock.writing:
                now.calibration_rows, now.calibrated_at = rows, now.progress.seen
                now.predictor, now.corrections = predictor, None

    def state(self) -> dict[str, Any]:
        with self.lock.between_updates:
            self.catch_up()
            return to_state(self.current)


def _apply(
    now: Fitted, draft: Fitted, removed: Ints, new: NewRows, threads: int, sums: dict[int, Floats]
) -> None:
    """The forest changes wholly or not at all, and the rest follows it whatever interrupts."""
    rows, forest, size = draft.rows, draft.predictor.forest, draft.rows.size
    count = rows.count + len(new.table) - len(removed)
    if np.count_nonzero(new.info.roles):
        draft.corrections = None

    def commit() -> None:
        if len(removed):
            rows.erase(removed, count)
        draft.new_values.sums.update(sums)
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
