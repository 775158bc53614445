"""The trees that a trained model keeps."""

import numpy as np
from numpy.typing import NDArray

from hedgerow._types import Ints
from hedgerow.nn._encoding import Runner
from hedgerow.nn._selection import Layout, as_tree, choose, insert
from hedgerow.nn._training import SAMPLE_ROWS, Recipe
from hedgerow.nn._training_set import Sampler, TrainingSet

# Judges a gain of a thousandth well enough, and bounds memory whatever the size of the data.
_POOL_ROWS = 20_000
# A tree inserted from all rows stores every outlier, so the best of some sampled ones is kept.
_INSERTED_TREES = 32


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

    def trees(self, recipe: Recipe) -> list[Layout]:
        """The trees, over the training set's positions, the best first."""
        layouts = self._inserted(recipe) if recipe.growth == "inserted" else self._selected(recipe)
        return [Layout(self.positions[rows], parent) for rows, parent in layouts]

    def _inserted(self, recipe: Recipe) -> list[Layout]:
        sampler, layouts = Sampler(self.codes, self._random), []
        for _ in range(_INSERTED_TREES + recipe.n_estimators - 1):
            some = sampler.draw(SAMPLE_ROWS)
            rows, parent = insert(self.points[some], self.codes[some], recipe.max_nodes)
            layouts.append(Layout(some[rows], parent))
        layouts.sort(key=lambda layout: self._cost(layout, recipe.min_gain))
        return layouts[: recipe.n_estimators]

    def _selected(self, recipe: Recipe) -> list[Layout]:
        def grow(start: Layout | None) -> Layout:
            return choose(self.points, self.codes, recipe.max_nodes, recipe.min_gain, start)

        candidates = [grow(self._trained), grow(None)] if self._trained else [grow(None)]
        layouts = [min(candidates, key=lambda layout: self._cost(layout, recipe.min_gain))]
        # The others start from the central rows of small samples, so that they differ.
        sampler, n_classes = Sampler(self.codes, self._random), int(self.codes.max()) + 1
        for _ in range(recipe.n_estimators - 1):
            some = sampler.draw(min(SAMPLE_ROWS, len(self.codes)) // 4)
            top = choose(self.points[some], self.codes[some], n_classes, recipe.min_gain)
            layouts.append(grow(Layout(some[top.rows], top.parent)))
        return layouts

    def _cost(self, layout: Layout, min_gain: float) -> float:
        tree = as_tree(self.points[layout.rows], self.codes[layout.rows], layout)
        wrong = tree.labels[tree.query(self.points)[0]] != self.codes
        return float(wrong.mean()) + min_gain * len(tree)
