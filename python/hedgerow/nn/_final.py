"""The trees that a trained model keeps."""

import numpy as np
from numpy.typing import NDArray

from hedgerow._types import Ints
from hedgerow.nn._encoding import EncoderRunner
from hedgerow.nn._selection import TreeNodes, as_tree, insert, select
from hedgerow.nn._training import SAMPLE_ROWS, TrainingSettings
from hedgerow.nn._training_set import Sampler, TrainingSet

# Judges a gain of a thousandth well enough, and bounds memory whatever the size of the data.
_POOL_ROWS = 20_000
# A tree inserted from all rows stores every outlier, so the best of some sampled ones is kept.
_INSERTED_TREES = 32


class Pool:
    """A large sample in the final embedding, on which trees are grown and compared."""

    def __init__(
        self,
        runner: EncoderRunner,
        data: TrainingSet,
        trained: TreeNodes | None,
        random: np.random.Generator,
    ) -> None:
        self._random, self._trained = random, None
        positions = Sampler(data.codes, random).draw(_POOL_ROWS)
        if trained:
            positions = np.concatenate([trained.rows, positions[~np.isin(positions, trained.rows)]])
            self._trained = TreeNodes(np.arange(len(trained.rows)), trained.parent)
        self.positions: Ints = positions
        self.codes: Ints = data.codes[positions]
        self.points: NDArray[np.float32] = data.embed(runner, positions)

    def trees(self, settings: TrainingSettings) -> list[TreeNodes]:
        """The trees, over the training set's positions, the best first."""
        grow = self._inserted if settings.growth == "inserted" else self._selected
        return [TreeNodes(self.positions[rows], parent) for rows, parent in grow(settings)]

    def _inserted(self, settings: TrainingSettings) -> list[TreeNodes]:
        sampler, trees = Sampler(self.codes, self._random), []
        for _ in range(_INSERTED_TREES + settings.n_estimators - 1):
            some = sampler.draw(SAMPLE_ROWS)
            rows, parent = insert(self.points[some], self.codes[some], settings.max_nodes)
            trees.append(TreeNodes(some[rows], parent))
        trees.sort(key=lambda shape: self._cost(shape, settings.min_gain))
        return trees[: settings.n_estimators]

    def _selected(self, settings: TrainingSettings) -> list[TreeNodes]:
        def grow(start: TreeNodes | None) -> TreeNodes:
            return select(self.points, self.codes, settings.max_nodes, settings.min_gain, start)

        candidates = [grow(self._trained), grow(None)] if self._trained else [grow(None)]
        trees = [min(candidates, key=lambda shape: self._cost(shape, settings.min_gain))]
        # The others start from the central rows of small samples, so that they differ.
        sampler, n_classes = Sampler(self.codes, self._random), int(self.codes.max()) + 1
        for _ in range(settings.n_estimators - 1):
            some = sampler.draw(min(SAMPLE_ROWS, len(self.codes)) // 4)
            top = select(self.points[some], self.codes[some], n_classes, settings.min_gain)
            trees.append(grow(TreeNodes(some[top.rows], top.parent)))
        return trees

    def _cost(self, shape: TreeNodes, min_gain: float) -> float:
        tree = as_tree(self.points[shape.rows], self.codes[shape.rows], shape)
        wrong = tree.labels[tree.query(self.points)[0]] != self.codes
        return float(wrong.mean()) + min_gain * len(tree)
