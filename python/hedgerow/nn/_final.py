"""The trees that a trained model keeps."""

import numpy as np
from numpy.typing import NDArray

from hedgerow._types import Ints
from hedgerow.nn._encoding import Runner
from hedgerow.nn._selection import Layout, as_tree, choose
from hedgerow.nn._training import SAMPLE_ROWS
from hedgerow.nn._training_set import Sampler, TrainingSet

# Judges a gain of a thousandth well enough, and bounds memory whatever the size of the data.
_POOL_ROWS = 20_000


class Pool:
    """A large sample in the final embedding, on which trees are grown and compared."""

    def __init__(
        self, runner: Runner, data: TrainingSet, trained: Layout | None, random: np.random.Generator
    ) -> None:
        self._random, self._trained = random, None
        positions = Sampler(data.codes, random).draw(_POOL_ROWS)
        if trained:
            positions = np.concatenate([trained.rows, positions[~np.isin(positions, trained.rows)]])
            self._trained = Layout(np.arange(len(trained.rows)), trained.parent)
        self.positions: Ints = positions
        self.codes: Ints = data.codes[positions]
        self.points: NDArray[np.float32] = data.embed(runner, positions)

    def trees(self, count: int, max_nodes: int | None, min_gain: float) -> list[Layout]:
        """`count` trees over the training set's positions, the best first."""

        def grow(start: Layout | None) -> Layout:
            return choose(self.points, self.codes, max_nodes, min_gain, start)

        def cost(layout: Layout) -> float:
            tree = as_tree(self.points[layout.rows], self.codes[layout.rows], layout)
            wrong = tree.labels[tree.query(self.points)[0]] != self.codes
            return float(wrong.mean()) + min_gain * len(tree)

        rivals = [grow(self._trained), grow(None)] if self._trained else [grow(None)]
        layouts = [min(rivals, key=cost)]
        # The others start from the central rows of small samples, so that they differ.
        sampler = Sampler(self.codes, self._random)
        for _ in range(count - 1):
            some = sampler.draw(min(SAMPLE_ROWS, len(self.codes)) // 4)
            top = choose(self.points[some], self.codes[some], int(self.codes.max()) + 1, min_gain)
            layouts.append(grow(Layout(some[top.rows], top.parent)))
        return [Layout(self.positions[rows], parent) for rows, parent in layouts]
