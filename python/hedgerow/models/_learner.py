"""A fitted model, and all the ways in which it changes."""

import math
from dataclasses import replace
from functools import cache
from typing import Any, Self
from weakref import WeakSet

import numpy as np

from hedgerow._core import reasons as core
from hedgerow._locks import ModelLock
from hedgerow._progress import progress
from hedgerow._types import Array, Floats, Ints
from hedgerow.models import _background
from hedgerow.models._batch import Batch, number_rows, settle_known
from hedgerow.models._fitted import Fitted
from hedgerow.models._forgetting import without_traces
from hedgerow.models._networks import check_constraints
from hedgerow.models._predictor import Predictor, Settings
from hedgerow.models._query import Query
from hedgerow.models._rows import ORDINARY, KeptRows, RowInfo, choose_sample
from hedgerow.models._schedule import START, NewValues, Progress
from hedgerow.models._training import Task, train
from hedgerow.models.objectives import Objective
from hedgerow.tables._state import require
from hedgerow.tables._table import Table
from hedgerow.tables._vocabulary import Uses

# At max_rows, all but this share is dropped at once. A stream then learns everything again.
_KEPT, _KEPT_OF_STREAM = 0.9, 2 / 3
# A change to more rows than this would keep readers waiting, so it is cut up or made on a copy.
_BLOCK = 256
_NONE = np.arange(0)


class Learner:
    """Readers hold ``lock.reading`` while they use ``current``. Updates take turns.

    A small change is made in place. Any other is made on a copy, which is then swapped in. Either
    way, a failure changes nothing.
    """

    def __init__(self, current: Fitted, seed: int) -> None:
        self.current = current
        self.seed = seed
        self.lock = ModelLock()
        self.unread: WeakSet[Any] = WeakSet()  # the `Reasons` that still read the forest

    @classmethod
    def start(
        cls, batch: Batch, objective: Objective, settings: Settings, seed: int, group: int | None
    ) -> Self:
        table, info, next_id = number_rows(batch, objective, 0, 0)
        if not len(table):
            raise ValueError("sample_weight is zero for every row, so there is nothing to learn")
        seen = START.after(len(batch.y), info.targets)
        if len(table) > settings.row_limit:
            is_kept = choose_sample(info, int(settings.row_limit), seed, newest=settings.drift)
            table, info = table.take(is_kept), info.take(is_kept)
        rows = KeptRows.of(table, info)
        predictor, uses = train(Task(rows.table(), rows.info, objective, settings, seed, group))
        now = Fitted(objective, rows, predictor, seen, seen, next_id, group)
        now.uses, now.counted = uses, rows.size
        return cls(now, seed)

    def learn(
        self,
        batch: Batch,
        settings: Settings,
        changes: dict[str, Any] | None = None,
        asked: Query | None = None,
    ) -> None:
        """An interrupted batch of ordinary new rows keeps a prefix of them.

        ``changes`` may name ``classes`` to add and a ``group_column``. ``asked`` has the same rows.
        """
        with self.lock.updating:
            changes = dict(changes or ())
            objective = self.current.objective.extended(batch.y)
            if "classes" in changes:
                objective = objective.extended(changes.pop("classes"))
            if objective is not self.current.objective:
                check_constraints(settings.constraints, objective)
            if self.current.rebuild is not None:
                self._attend_to_rebuild(batch, objective, bool(changes), settings)
            now, removed = self.current, _NONE
            table, info, next_id = number_rows(batch, objective, now.progress.seen, now.next_id)
            if batch.ids is not None:
                unused = now.predictor.unused_columns
                table, info, removed = settle_known(now.rows, table, info, unused)
            after = now.progress.after(len(batch.y), info.targets)
            changes |= {"objective": objective, "progress": after, "next_id": next_id}
            overflows = now.rows.count + len(table) - len(removed) > settings.row_limit
            if overflows:
                table, info, removed = self._make_room(table, info, removed, settings)
            if asked is None or asked.now is not now or asked.table is not table:
                asked = Query(self.lock, now, table, settings.threads)
            if self._is_due(asked, info, changes, settings, overflows, len(removed)):
                rows = now.rows.subset(np.setdiff1d(now.rows.slots(), removed, assume_unique=True))
                rows.append(table, info)
                self._train(replace(now, rows=rows, **changes), settings)
            elif len(removed):
                # A relabeled row comes back with its serial.
                serials = np.setdiff1d(now.rows.info.serials[removed], info.serials)
                changes |= without_traces(now, removed, serials, asked)
                self._change(removed, asked, info, changes, settings.threads)
            elif len(table) <= _BLOCK or batch.role:
                self._change(removed, asked, info, changes, settings.threads)
            else:
                self._learn_in_blocks(asked, info, changes, settings)

    def _make_room(
        self, table: Table, info: RowInfo, removed: Ints, settings: Settings
    ) -> tuple[Table, RowInfo, Ints]:
        """The new rows that are kept under the limit, and the slots of the old ones that go."""
        rows = self.current.rows
        slots = np.setdiff1d(rows.slots(), removed, assume_unique=True)
        both = RowInfo._make(map(np.concatenate, zip(rows.info.take(slots), info, strict=True)))
        size = math.ceil(settings.row_limit * (_KEPT_OF_STREAM if settings.drift else _KEPT))
        is_kept = choose_sample(both, size, self.seed, newest=settings.drift)
        stays, is_added = np.split(is_kept, [len(slots)])
        return table.take(is_added), info.take(is_added), np.union1d(removed, slots[~stays])

    def _is_due(
        self,
        query: Query,
        info: RowInfo,
        changes: dict[str, Any],
        settings: Settings,
        overflows: bool,
        removed: int,
    ) -> bool:
        """Whether to learn all again with these rows. Adds to the ``changes`` what it notes."""
        now, count, after = self.current, len(info.ids), changes["progress"]
        then, kept = now.trained_at, now.rows.count
        if not count:
            return False
        ordinary = info.targets[info.roles == ORDINARY]  # A far correction is only capped.
        if kept == removed or now.objective.outgrows(now.predictor.units, ordinary):
            return True
        if settings.drift:
            detector = now.detector.after(now.predictor.forest, now.progress.seen, count, then.seen)
            changes["detector"] = detector
            if overflows or detector.is_due(after.seen, then.seen):
                return True
        elif after.has_new_classes(then):
            return True
        elif now.rebuild is None and after.has_grown(then):
            if kept < _background.FEWEST_ROWS or count > _background.delay(kept) / 10 or removed:
                return True
            changes["rebuild"] = _background.Rebuild(kept + count, after)
        if values := now.unknown_values(query.table, query.inputs):
            residuals, usual = _residuals(query, info.targets)
            changes["sums"], matters = now.new_values.after(values, residuals, usual, kept)
            if matters:
                del changes["sums"]
                changes["new_values"] = now.new_values.restarted()
                return True
        return False

    def _change(
        self, removed: Ints, new: Query | None, info: RowInfo, changes: dict[str, Any], threads: int
    ) -> None:
        """Remove and add rows in the present views, and then make the other ``changes``."""
        now = self.current
        # Empty slots are given back once they outnumber the rows.
        if len(removed) + len(info.ids) > _BLOCK or now.rows.size > 2 * now.rows.count + _BLOCK:
            removed, now = np.searchsorted(now.rows.slots(), removed), now.compacted(threads)
            if "predictor" in changes:
                changes["predictor"] = replace(changes["predictor"], forest=now.predictor.forest)
            if "counted" in changes:
                changes["counted"] = now.rows.size
            _apply(now, removed, new, info, changes, threads)
            self.current = now
            return
        if new is not None:
            new.points()
        with self.lock.writing:
            if self.unread:
                self._settle_explanations()
            _apply(now, removed, new, info, changes, threads)

    def _settle_explanations(self) -> None:
        forest = self.current.predictor.forest
        copy = cache(lambda: core.copy(forest))
        for reasons in list(self.unread):
            reasons.settle(forest, copy)
            self.unread.discard(reasons)

    def _learn_in_blocks(
        self, query: Query, info: RowInfo, changes: dict[str, Any], settings: Settings
    ) -> None:
        count = len(info.ids)
        with progress(settings.verbose, "learning", count) as report:
            for begin in range(0, count, _BLOCK):
                now, block = self.current, info.take(slice(begin, begin + _BLOCK))
                seen = now.progress.after(
                    int(block.serials[-1]) + 1 - now.progress.seen, block.targets
                )
                so_far = {name: changes[name] for name in ("objective", "next_id")}
                own = changes if begin + _BLOCK >= count else so_far | {"progress": seen}
                rows = query.take(slice(begin, begin + _BLOCK))
                self._change(_NONE, rows, block, own, settings.threads)
                if report is not None:
                    report(begin + len(block.ids))

    def _task(self, now: Fitted, rows: int, at: Progress, settings: Settings) -> Task:
        """To learn the first so many kept rows."""
        slots, seed = now.rows.slots()[:rows], self.seed + at.seen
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
            points = predictor.points(rows.store.take(rest), threads)
            predictor.update(_NONE, points, rows.info.take(rest), threads)
        patience = 1.0 if at.has_grown(draft.trained_at) else draft.new_values.patience
        draft.predictor, draft.uses, draft.counted = predictor, uses, known
        draft.trained_at, draft.new_values = at, NewValues({}, patience)
        draft.rebuild = draft.corrections = None
        draft.predictor = draft.recalibrated(before, threads)
        self.current = draft

    def _attend_to_rebuild(
        self, batch: Batch, objective: Objective, has_changes: bool, settings: Settings
    ) -> None:
        """It goes on beside new rows like its own. Anything else has to wait for it."""
        now, count = self.current, len(batch.y)
        assert now.rebuild is not None
        if (
            now.progress.seen + count >= now.rebuild.ends_at
            or now.rows.count + count > settings.row_limit
            or has_changes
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
            rebuild.start(self._task(now, rebuild.rows, rebuild.began, quietly))
        return rebuild

    def _finish_rebuild(self, settings: Settings) -> None:
        now, rebuild = self.current, self._started_rebuild(settings)
        draft = replace(now, rows=now.rows.subset(now.rows.slots()))
        self._swap_in(draft, *rebuild.result(), rebuild.began, settings.threads)

    def forget(self, ids: Array, settings: Settings) -> int:
        with self.lock.updating:
            if self.current.rebuild is not None and (self.current.rows.find(ids) >= 0).any():
                self._finish_rebuild(settings)
            now = self.current
            changes: dict[str, Any] = {}
            slots, own = _found(now.rows, ids), _found(now.calibration_rows, ids)
            if not len(slots) + len(own):
                return 0
            info = now.rows.info
            names, serials = info.ids[slots].tolist(), info.serials[slots]
            if len(slots):
                is_kept = info.weights > 0
                is_kept[slots] = False
                changes["objective"] = now.objective.without(info.targets, slots, is_kept)
            if (rows := now.calibration_rows) is not None and len(own):
                names += rows.info.ids[own].tolist()
                serials = np.r_[serials, rows.info.serials[own]]
                rest = rows.subset(np.delete(rows.slots(), own))
                changes["calibration_rows"] = rest if rest.count else None
            changes |= without_traces(now, slots, serials, None)
            self._change(slots, None, info.take(_NONE), changes, settings.threads)
            return len(set(names))

    def rebuild(self, settings: Settings) -> None:
        with self.lock.updating:
            now, slots = self.current, self.current.rows.slots()
            if not len(slots):
                raise ValueError("the model has no examples left")
            if len(slots) > settings.row_limit:
                info, most = now.rows.info.take(slots), int(settings.row_limit)
                slots = slots[choose_sample(info, most, self.seed, newest=settings.drift)]
            self._train(replace(now, rows=now.rows.subset(slots)), settings)

    def calibrate(self, batch: Batch, reject: float, lead: int, threads: int) -> None:
        with self.lock.updating:
            now = self.current
            table, info, _ = number_rows(batch, now.objective, 0, 0)
            if info.targets.ndim == 1 and info.targets.max() < 0:
                raise ValueError("y has none of the model's classes")
            table = Table(table.schema.without_levels(), table.block, table.others)
            rows = KeptRows.of(table, info._replace(serials=-1 - info.serials))
            predictor = now.calibrated(now.measured(rows, threads, lead), reject)
            changes = {"calibration_rows": rows, "calibrated_at": now.progress.seen}
            with self.lock.writing:
                vars(now).update(changes, predictor=predictor, corrections=None)

    def state(self) -> dict[str, Any]:
        with self.lock.between_updates:
            return {"seed": self.seed, **self.current.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        require(type(state["seed"]) is int and 0 <= state["seed"] <= 2**63, "seed")
        return cls(Fitted.from_state(state), state["seed"])


def _apply(
    now: Fitted,
    removed: Ints,
    new: Query | None,
    info: RowInfo,
    changes: dict[str, Any],
    threads: int,
) -> None:
    """The forest changes wholly or not at all, and the rest follows it whatever interrupts."""
    rows, forest, size = now.rows, now.predictor.forest, now.rows.size
    count, sums = rows.count + len(info.ids) - len(removed), changes.pop("sums", None)
    if np.count_nonzero(info.roles):
        changes["corrections"] = None

    def commit() -> None:
        if len(removed):
            rows.erase(removed, count)
        if sums:
            now.new_values.sums.update(sums)
        vars(now).update(changes)

    try:
        if new is not None:
            rows.append(new.table, info)
        now.predictor.update(removed, _NONE if new is None else new.points(), info, threads)
        commit()
    except BaseException:
        if (len(forest), forest.count) == (size + len(info.ids), count):
            commit()
        else:
            rows.truncate(size)
        raise


def _found(rows: KeptRows | None, ids: Array) -> Ints:
    slots = _NONE if rows is None else rows.find(ids)
    return np.unique(slots[slots >= 0])


def _residuals(query: Query, targets: Array) -> tuple[Floats, float]:
    """The errors of the uncalibrated vote on these rows, and their usual squared length."""
    predictor, objective = query.now.predictor, query.now.objective

    def residuals(means: Any, truth: Array) -> Floats:
        errors = objective.as_values(truth) - objective.as_columns(means)
        return np.asarray(
            errors if predictor.units.scale is None else errors / predictor.units.scale
        )

    if (usual := predictor.memo.get("usual square")) is None:
        held = predictor.calibration.usual.held
        squares = residuals(held.votes.means[:500], held.truth[:500]) ** 2
        usual = predictor.memo["usual square"] = float(squares.sum() / max(len(squares), 1))
    votes = predictor.votes(query.points(), objective, query.threads)
    known = targets if targets.ndim > 1 else np.where(targets < objective.places, targets, -1)
    return residuals(votes.means, known), usual
