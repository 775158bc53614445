"""All that is fitted at one moment, and when it is due to be learned again."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow._types import Array
from hedgerow.models._corrections import Corrections
from hedgerow.models._drift import Watch
from hedgerow.models._predictor import Predictor, Settings
from hedgerow.models._rows import KeptRows
from hedgerow.models._targets import KINDS, Classes, Targets
from hedgerow.tables._state import require

# All is learned again when the rows have grown by this factor, so that each costs the same.
_GROWTH = 1.4
# Or sooner, when this share of them are of classes that have outgrown that factor.
_SURPRISE = 0.04
# A number this many standard deviations out has outgrown the trees' units.
_FAR = 1e5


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

    def without(self, is_kept: Array, threads: int) -> Self:
        """A copy with only the flagged rows, in the same views."""
        forest = self.predictor.forest.without(np.flatnonzero(~is_kept), threads)
        rows, old = self.rows.subset(is_kept), self.corrections
        corrections = Corrections.of(
            forest, rows.facts, old.reaches[is_kept[old.slots]] if old else None
        )
        predictor = replace(self.predictor, forest=forest)
        return replace(self, rows=rows, predictor=predictor, corrections=corrections)

    def state(self) -> dict[str, Any]:
        fields = {name: getattr(self.targets, name) for name in self.targets.__dataclass_fields__}
        return {
            "targets": [type(self.targets).__name__, fields],
            "rows": self.rows.state(),
            "predictor": self.predictor.state(),
            "reaches": self.corrections and self.corrections.reaches,
            "progress": [list(self.progress), list(self.trained_at)],
            "next_id": self.next_id,
            "watch": list(self.watch),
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
        numbers = state["next_id"], now.seen, then.seen, watch.changed_at
        require(all(type(number) is int and 0 <= number <= 2**63 for number in numbers), "counts")
        require(now.seen < 2**62, "counts")
        corrections = Corrections.of(predictor.forest, rows.facts, reaches)
        return cls(targets, rows, predictor, corrections, now, then, numbers[0], watch)
