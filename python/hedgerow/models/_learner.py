"""A fitted model, and all the ways in which it changes."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow._locks import ModelLock
from hedgerow._progress import progress
from hedgerow._types import Array
from hedgerow._wording import show
from hedgerow.models._corrections import Corrections
from hedgerow.models._drift import Watch
from hedgerow.models._predictor import Predictor, Settings
from hedgerow.models._rows import Facts, KeptRows, choose_sample
from hedgerow.models._targets import KINDS, Classes, Targets
from hedgerow.models._training import train
from hedgerow.tables._state import require
from hedgerow.tables._table import Table

# All is learned again when the rows have grown by this factor, so that each costs the same.
_GROWTH = 1.4
# Or sooner, when this share of them are of classes that have outgrown that factor.
_SURPRISE = 0.04
# At max_rows, all but this share is dropped at once. A stream then learns everything again.
_KEPT, _KEPT_OF_STREAM = 0.9, 2 / 3
# Readers get a turn after this many rows.
_BLOCK = 256
# A number this many standard deviations out has outgrown the trees' units.
_FAR = 1e5
_NONE, _ONE, _NOT_CORRECTION = np.arange(0), np.ones(1), np.zeros(1, bool)


class Batch(NamedTuple):
    """The caller's rows, checked."""

    table: Table
    y: Array
    weights: Array
    ids: Array | None
    is_correction: bool = False


class Progress(NamedTuple):
    """How many rows have come, in all and of each class number."""

    seen: int
    counts: Array

    def after(self, rows: int, targets: Array) -> "Progress":
        if targets.ndim > 1:
            return Progress(self.seen + rows, self.counts)
        if len(targets) == 1 and (number := targets.item()) < len(self.counts):
            counts = self.counts.copy()
            counts[number] += 1
        else:
            counts = np.bincount(targets, minlength=len(self.counts))
            counts[: len(self.counts)] += self.counts
        return Progress(self.seen + rows, counts)

    def has_outgrown(self, then: "Progress") -> bool:
        if self.seen >= _GROWTH * then.seen:
            return True
        if self.seen - then.seen < _SURPRISE * self.seen:
            return False
        excess = self.counts.astype(np.float64)
        excess[: len(then.counts)] -= _GROWTH * then.counts + np.sqrt(then.counts)
        return bool(excess.clip(0).sum() >= _SURPRISE * self.seen)


@dataclass(eq=False)
class Snapshot:
    """Parts that belong together. Only new rows change one in place, under the writing lock."""

    targets: Targets
    rows: KeptRows
    predictor: Predictor
    corrections: Corrections | None
    progress: Progress
    trained_at: Progress
    next_id: int
    watch: Watch = field(default_factory=Watch)

    @property
    def young_counts(self) -> bytes:
        """A key that changes only with the classes that have come since the views were learned."""
        now, then = self.progress.counts, self.trained_at.counts
        if np.count_nonzero(now) == np.count_nonzero(then):
            return b""
        return b"".join([now[: len(then)][then == 0].tobytes(), now[len(then) :].tobytes()])

    def look_ahead(
        self, after: Progress, targets: Array, settings: Settings, overflows: bool
    ) -> tuple[Watch, bool]:
        """The watch once rows with these targets have come, and whether to learn all again then."""
        watch, then, units = self.watch, self.trained_at, self.predictor.units
        if settings.drift:
            watch = watch.after(self.predictor.forest, self.progress.seen, len(targets), then.seen)
            is_due = overflows or watch.is_due(after.seen, then.seen)
        else:
            is_due = after.has_outgrown(then)
        if units.center is not None and not is_due:
            is_due = bool((abs(targets - units.center) / _FAR > units.scale).any())
        return watch, len(targets) > 0 and (is_due or not self.rows.size)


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
        table, facts, next_id = _number(batch, targets, 0, 0)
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
            table, facts, next_id = _number(batch, targets, now.progress.seen, now.next_id)
            replaced = _NONE
            if batch.ids is not None:
                table, facts, replaced = _settle_known(now, table, facts, settings.threads)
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
            draft = _without(draft, is_kept, settings.threads)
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
                self.current = _without(now, is_kept, threads)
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
            now = self.current
            fields = {name: getattr(now.targets, name) for name in now.targets.__dataclass_fields__}
            return {
                "seed": self.seed,
                "targets": [type(now.targets).__name__, fields],
                "rows": now.rows.state(),
                "predictor": now.predictor.state(),
                "reaches": now.corrections and now.corrections.reaches,
                "progress": [list(now.progress), list(now.trained_at)],
                "next_id": now.next_id,
                "watch": list(now.watch),
            }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        kind, fields = state["targets"]
        targets, rows = KINDS[kind](**fields), KeptRows.from_state(state["rows"])
        targets.check(rows.facts.targets)
        predictor = Predictor.from_state(state["predictor"], rows.facts, targets)
        schema = predictor.encoder.schema_
        require(
            rows.store.schema.layout == schema.layout or rows.store.schema.extends(schema),
            "columns",
        )
        reaches = np.array([] if state["reaches"] is None else state["reaches"], np.float64)
        require(
            reaches.shape == (rows.facts.is_correction.sum(),) and np.all(reaches >= 0),
            "corrections",
        )
        now, then = (Progress(*part) for part in state["progress"])
        classes = len(targets.classes) if isinstance(targets, Classes) else 0
        require(now.counts.dtype == then.counts.dtype == np.int64, "counts")
        require(now.counts.ndim == then.counts.ndim == 1, "counts")
        require(len(then.counts) <= len(now.counts) <= classes, "counts")
        require(then.counts.any() or not classes, "counts")
        require(min(now.counts.min(initial=0), then.counts.min(initial=0)) >= 0, "counts")
        watch = Watch(float(state["watch"][0]), state["watch"][1])
        numbers = state["seed"], state["next_id"], now.seen, then.seen, watch.changed_at
        require(all(type(number) is int and 0 <= number <= 2**63 for number in numbers), "counts")
        require(now.seen < 2**62, "counts")
        corrections = Corrections.of(predictor.forest, rows.facts, reaches)
        return cls(
            Snapshot(targets, rows, predictor, corrections, now, then, numbers[1], watch),
            numbers[0],
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)


def _number(batch: Batch, targets: Targets, seen: int, next_id: int) -> tuple[Table, Facts, int]:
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


def _settle_known(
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


def _without(now: Snapshot, is_kept: Array, threads: int) -> Snapshot:
    forest, rows = (
        now.predictor.forest.without(np.flatnonzero(~is_kept), threads),
        now.rows.subset(is_kept),
    )
    reaches = now.corrections.reaches[is_kept[now.corrections.slots]] if now.corrections else None
    corrections = Corrections.of(forest, rows.facts, reaches)
    return replace(
        now, rows=rows, predictor=replace(now.predictor, forest=forest), corrections=corrections
    )
