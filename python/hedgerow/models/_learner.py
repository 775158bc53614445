"""A fitted model, and all the ways in which it changes."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hedgerow._locks import ModelLock
from hedgerow._progress import progress
from hedgerow._types import Array
from hedgerow.models._batch import Batch, number_rows, settle_known
from hedgerow.models._corrections import Corrections
from hedgerow.models._predictor import Predictor, Settings
from hedgerow.models._rows import Facts, KeptRows, choose_sample
from hedgerow.models._snapshot import Progress, Snapshot
from hedgerow.models._targets import Targets
from hedgerow.models._training import train
from hedgerow.tables._state import require
from hedgerow.tables._table import Table

# At max_rows, all but this share is dropped at once. A stream then learns everything again.
_KEPT, _KEPT_OF_STREAM = 0.9, 2 / 3
# Readers get a turn after this many rows.
_BLOCK = 256
_NONE, _ONE, _NOT_CORRECTION = np.arange(0), np.ones(1), np.zeros(1, bool)


class Learner:
    """Readers hold ``lock.reading`` while they use ``current``.

    Updates take turns. All but `learn` build another snapshot aside and swap it in, so readers do
    not wait for them, and a failure changes nothing.
    """

    def __init__(self, current: Snapshot, seed: int) -> None:
        self.current = current
        self.seed = seed
        self.lock = ModelLock()

    @classmethod
    def start(cls, batch: Batch, targets: Targets, settings: Settings, seed: int) -> Self:
        table, facts, next_id = number_rows(batch, targets, 0, 0)
        if not len(table):
            raise ValueError("sample_weight is zero for every row, so there is nothing to learn")
        seen = Progress(0, np.zeros(0, np.int64)).after(len(batch.y), facts.targets)
        if len(table) > settings.row_limit:
            is_kept = choose_sample(facts, int(settings.row_limit), seed, newest=settings.drift)
            table, facts = table.take(is_kept), facts.take(is_kept)
        rows = KeptRows(table.schema, facts)
        rows.append(table, facts)
        predictor = train(rows.table(), rows.facts, targets, settings, seed)
        return cls(Snapshot(targets, rows, predictor, None, seen, seen, next_id), seed)

    def learn(self, batch: Batch, settings: Settings, declared: Array | None = None) -> None:
        """An interrupted call keeps a prefix of the rows."""
        is_plain = batch.ids is None and declared is None and not batch.is_correction
        if is_plain and len(batch.y) == 1 and batch.weights[0] == 1:
            target = self.current.targets.encode(batch.y)
            if (target.ndim > 1 or target[0] >= 0) and self.learn_one(
                batch.table, target, settings
            ):
                return
        with self.lock.updating:
            now = self.current
            targets = now.targets.extended(batch.y)
            if declared is not None:
                targets = targets.extended(declared)
            table, facts, next_id = number_rows(batch, targets, now.progress.seen, now.next_id)
            replaced = _NONE
            if batch.ids is not None:
                table, facts, replaced = settle_known(now, table, facts, settings.threads)
            after = now.progress.after(len(batch.y), facts.targets)
            overflows = now.rows.size + len(table) - len(replaced) > settings.row_limit
            watch, is_due = now.look_ahead(after, facts.targets, settings, overflows)
            if not (is_due or overflows or len(replaced) or batch.is_correction):
                self._learn_in_place(targets, table, facts, next_id, settings)
                now.targets, now.progress, now.next_id, now.watch = targets, after, next_id, watch
                return

            is_kept = np.ones(now.rows.size + len(table), bool)
            is_kept[replaced] = False
            if overflows:
                both = Facts._make(map(np.concatenate, zip(now.rows.facts, facts, strict=True)))
                size = math.ceil(
                    settings.row_limit * (_KEPT_OF_STREAM if settings.drift else _KEPT)
                )
                is_kept[is_kept] = choose_sample(
                    both.take(is_kept), size, self.seed, newest=settings.drift
                )
            is_kept, is_added = np.split(is_kept, [now.rows.size])
            table, facts = table.take(is_added), facts.take(is_added)
            draft = replace(now, targets=targets, progress=after, next_id=next_id, watch=watch)
            if is_due:
                draft.rows = now.rows.subset(is_kept)
                draft.rows.append(table, facts)
                self._train(draft, settings)
                return
            draft = draft.without(is_kept, settings.threads)
            if len(table):
                draft.rows.append(table, facts)
                points = draft.predictor.points(table, settings.threads)
                draft.predictor.learn(points, facts, settings.threads)
            known = draft.corrections.reaches if draft.corrections else None
            draft.corrections = Corrections.of(draft.predictor.forest, draft.rows.facts, known)
            self.current = draft

    def learn_one(
        self,
        table: Table,
        target: Array,
        settings: Settings,
        projected: tuple[Predictor, Array] | None = None,
    ) -> bool:
        """`learn` for one row of a known class, with no id or weight, in far fewer steps.

        Returns False, and changes nothing, if more is due than to add it. ``projected`` has the
        row's points, with the predictor that gave them.
        """
        with self.lock.updating:
            now = self.current
            predictor, rows, size = now.predictor, now.rows, now.rows.size
            before = seen, next_id, _ = now.progress, now.next_id, now.watch
            after = seen.after(1, target)
            watch, is_due = now.look_ahead(after, target, settings, False)
            if is_due or size >= settings.row_limit or next_id >= 2**63:
                return False
            if projected is None or projected[0] is not predictor:
                projected = predictor, predictor.points(table, 1)
            facts = Facts(target, _ONE, np.array([next_id]), np.array([seen.seen]), _NOT_CORRECTION)
            if (weight := predictor.memo.get("weight")) is None:
                weight = predictor.memo["weight"] = predictor.units.weights(_ONE).astype(np.float32)
            with self.lock.writing:
                try:
                    now.progress, now.next_id, now.watch = after, next_id + 1, watch
                    rows.append(table, facts)
                    predictor.forest.learn(projected[1], predictor.units.targets(target), weight, 1)
                except BaseException:
                    if len(predictor.forest) == size:
                        now.progress, now.next_id, now.watch = before
                        rows.truncate(size)
                    raise
            return True

    def _learn_in_place(
        self, targets: Targets, table: Table, facts: Facts, next_id: int, settings: Settings
    ) -> None:
        now, count, first = self.current, len(table), self.current.rows.size
        try:
            if count > _BLOCK:
                with progress(settings.verbose, "learning", count) as report:
                    for begin in range(0, count, _BLOCK):
                        block = slice(begin, begin + _BLOCK)
                        self._learn_block(targets, table.take(block), facts.take(block), settings)
                        if report is not None:
                            report(now.rows.size - first)
            elif count:
                self._learn_block(targets, table, facts, settings)
        except BaseException:
            if done := now.rows.size - first:
                seen = int(facts.serials[done - 1]) + 1 - now.progress.seen
                now.progress, now.next_id = now.progress.after(seen, facts.targets[:done]), next_id
            raise

    def _learn_block(
        self, targets: Targets, table: Table, facts: Facts, settings: Settings
    ) -> None:
        now = self.current
        points, before = now.predictor.points(table, settings.threads), (now.targets, now.rows.size)
        with self.lock.writing:
            try:
                now.targets = targets
                now.rows.append(table, facts)
                now.predictor.learn(points, facts, settings.threads)
            except BaseException:
                if len(now.predictor.forest) == before[1]:
                    now.targets = before[0]
                    now.rows.truncate(before[1])
                raise

    def _train(self, draft: Snapshot, settings: Settings) -> None:
        """Learn all again from the draft's rows, and swap it in."""
        rows, seed = draft.rows, self.seed + draft.progress.seen
        draft.predictor = train(
            rows.table(), rows.facts, draft.targets, settings, seed, draft.watch.changed_at
        )
        draft.corrections = Corrections.of(draft.predictor.forest, rows.facts)
        draft.trained_at = draft.progress
        self.current = draft

    def forget(self, ids: Array, threads: int) -> int:
        with self.lock.updating:
            now = self.current
            slots = now.rows.find(ids)
            is_kept = np.ones(now.rows.size, bool)
            is_kept[slots[slots >= 0]] = False
            if not is_kept.all():
                self.current = now.without(is_kept, threads)
            return now.rows.size - int(is_kept.sum())

    def rebuild(self, settings: Settings) -> None:
        with self.lock.updating:
            now, is_kept = self.current, None
            if not now.rows.size:
                raise ValueError("the model has no examples left")
            if now.rows.size > settings.row_limit:
                is_kept = choose_sample(
                    now.rows.facts, int(settings.row_limit), self.seed, newest=settings.drift
                )
            self._train(replace(now, rows=now.rows.subset(is_kept)), settings)

    def state(self) -> dict[str, Any]:
        with self.lock.between_updates:
            return {"seed": self.seed, **self.current.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        require(type(state["seed"]) is int and 0 <= state["seed"] <= 2**63, "seed")
        return cls(Snapshot.from_state(state), state["seed"])
