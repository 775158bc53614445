"""All that a fit makes: the encoder, trees of embeddings, corrections, and the row behind each."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch

from hedgerow._core import learned
from hedgerow._core.forest import LearnedForest
from hedgerow._types import Array
from hedgerow._wording import warn
from hedgerow.forest._engine import ForestEngine
from hedgerow.nn._encoding import EncoderRunner, check_embedded
from hedgerow.nn._rows import RowSource, flattened
from hedgerow.nn._weights import encoder_state


class Sketcher(NamedTuple):
    """Sums up rows before the encoder, so that the core can find a correction's near copies."""

    center: Annotated[Array, "f4 width"]
    weights: Annotated[Array, "f4 width"]
    radius: Annotated[float, "[0, inf)"] = 0.0

    def sketch(self, rows: Array) -> Array:
        return learned.sketch(flattened(rows), self.center, self.weights)


class Memory(ForestEngine):
    """``lock.updating`` guards the inputs too, so that readers and forks see them agree."""

    forest: LearnedForest
    encoder: torch.nn.Module
    history: list[dict[str, float]]

    def __init__(
        self,
        trees: ForestEngine,
        inputs: Array,
        chosen: Array,
        temperature: float,
        sketcher: Sketcher,
    ) -> None:
        """It takes over the forest of `trees`. `chosen` marks the examples that `fit` selected."""
        sketches, radius = sketcher.sketch(inputs), sketcher.radius
        super().__init__(LearnedForest(trees.forest, sketches, chosen, radius, temperature))
        # Each class has a node at the top whenever it arrives, so a sorted stream does little harm.
        self.warned, self.calibration = {"sorted", *trees.warned}, trees.calibration
        self.sketcher, self.row_shape, self.row_axes = sketcher, inputs.shape[1:], inputs.ndim - 1
        self.inputs: dict[int | str, Array] = {}
        self.keep(self.forest.ids(), inputs)

    @property
    def columns(self) -> int:
        return int(self.row_shape[0])

    def embed(self, rows: RowSource, with_sketches: bool) -> Array:
        """Each row's embedding, followed by its sketch if corrections are to find it."""
        runner = EncoderRunner(self.encoder)

        def both(block: Array) -> Array:
            return np.hstack([runner.embed(block), self.sketcher.sketch(block)])

        return check_embedded(rows.apply(both if with_sketches else runner.embed))

    def keep(self, ids: Array, inputs: Array) -> None:
        self.inputs.update(zip(ids.tolist(), map(np.copy, inputs), strict=True))

    def examples(self, ids: Array) -> Array:
        with self.lock.between_updates:
            self.forest.rows(ids)  # Refuses unknown ids.
            rows = [self.inputs[name] for name in ids.tolist()]
        return np.stack(rows) if rows else np.empty((0, *self.row_shape), dtype=np.float32)

    def teach_rows(
        self, rows: RowSource, labels: Array, ids: Array | None, declared: Array | None
    ) -> None:
        embedded = self.embed(rows, with_sketches=True)
        with self.lock.updating:
            ids = self.forest.seen + np.arange(len(rows)) if ids is None else ids
            try:
                self.teach(embedded, labels, ids=ids, declared=declared)
            finally:
                self._keep_new(ids, rows)

    def _keep_new(self, ids: Array, rows: RowSource) -> None:
        if new := set(self.forest.ids().tolist()) - self.inputs.keys():
            try:
                places = np.flatnonzero([name in new for name in ids.tolist()])
                self.keep(ids[places], rows.take(places))
            except BaseException:
                self.forget(np.array(list(new), dtype=object))
                raise

    def teach(self, *given: Any, **options: Any) -> None:
        with self.changing():
            super().teach(*given, **options)

    def forget(self, ids: Array, *, n_jobs: object = 1) -> int:
        with self.changing():
            return super().forget(ids)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Afterwards drops the inputs of examples that have gone, and warns of lost classes."""
        had = self._held_classes()
        try:
            yield
        finally:
            for name in self.inputs.keys() - self.forest.ids().tolist():
                del self.inputs[name]
        if (has := self._held_classes()) and (lost := sorted(had - has)):
            warn(
                f"the model has no example left of the classes {lost!r:.200}, so it cannot answer "
                "with them: teach it other rows of those classes with partial_fit"
            )

    def _held_classes(self) -> set[Any]:
        return set(self.forest.classes[np.unique(self.forest.targets())].tolist())

    def state(self) -> dict[str, Any]:
        with self.lock.between_updates:
            trees, state = super().state(), self.forest.memory_state()
            state["inputs"] = self.examples(trees["forest"]["ids"])
            state["corrections"]["inputs"] = self.examples(state["corrections"]["ids"])
        own = {"encoder": encoder_state(self.encoder), "copies": self.sketcher._asdict()}
        return state | own | {"forest": trees, "history": self.history}
