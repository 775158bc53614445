"""Learning views by neighborhood components analysis, and scaling them to bytes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hedgerow._core import views as core
from hedgerow._progress import progress
from hedgerow._types import Array

_WIDTH_STEP, _MAX_WIDTH = 16, 64
_MOST_OUTPUTS = 16
_MOST_HELD_OUT = 1500
_SAMPLE = 5000
_CHECKPOINTS = (0.025, 0.05, 0.1, 0.175, 0.3, 0.5, 0.75, 1.0)


class _Recipe(NamedTuple):
    steps: int
    batch: int
    map_rate: float  # divided by the root of the width
    scale_rate: float
    map_pull: float  # divided by the rows
    scale_pull: float
    noise: float  # on the start
    first_checkpoint: int


_FOR_CLASSES = _Recipe(200, 1024, 0.22, 0.05, 10, 3, 0.03, 0)
_FOR_NUMBERS = _Recipe(300, 2048, 0.3, 0.05, 5, 2, 0.05, 3)
_FOR_WIDE_ROWS = _Recipe(300, 2048, 0.24, 0.01, 0, 0, 0.01, 3)
_COMPONENT_GAIN = 3.0
_FINISH = 0.4, 0.35
_QUICK = 100, 512, 96


@dataclass(frozen=True)
class Schedule:
    """See cpp/views/learner.hpp."""

    steps: int
    batch: int
    map_rate: float
    scale_rate: float
    map_pull: float
    scale_pull: float
    checkpoints: tuple[int, ...] = ()
    queries: int = 256
    patience: int = 2
    references: int = 3000


class Views:
    """Several views of one table of features, as they are learned.

    Parameters
    ----------
    features : float32 array of shape (rows, features), centered
    is_plain, is_component : a flag for each feature
        A view starts from the plain features and the principal components, and ignores the rest.
    targets : a class number for each row, or a table of standardized numbers
    """

    def __init__(
        self,
        features: Array,
        is_plain: Array,
        is_component: Array,
        targets: Array,
        weights: Array,
        count: int,
        rng: np.random.Generator,
    ) -> None:
        self._rng = rng
        self._sample = features[rng.permutation(len(features))[:_SAMPLE]]
        self._problem = core.Problem(features, _few_outputs(targets), weights)
        self._has_signal = bool((targets != targets[0]).any())
        self._rows, self._best_steps = len(features), 0.0
        start = _start(self._sample, is_plain, is_component)
        columns = int(np.count_nonzero(is_plain | is_component))
        is_wide = 2 * np.count_nonzero(is_component) > columns
        recipe = _FOR_WIDE_ROWS if is_wide else _FOR_CLASSES if targets.ndim == 1 else _FOR_NUMBERS
        self._recipe, self._columns = recipe, columns
        self._schedule = _schedule(recipe, self._rows, columns)
        self.maps = [start + recipe.noise * rng.standard_normal(start.shape) for _ in range(count)]

    def learn(self, training: Array, held_out: Array, threads: int, verbose: bool) -> None:
        """Learn from the training rows, and stop where the held-out ones do best."""
        self._run(self._schedule, training, held_out[:_MOST_HELD_OUT], threads, verbose)

    def learn_quickly(self, trainings: list[Array], threads: int) -> None:
        """For a stream: at a tenth of the cost, and each view from rows of its own."""
        for view, rows in enumerate(trainings):
            if len(rows) < 8 or not self._has_signal:
                continue
            full = _schedule(self._recipe, len(rows), self._columns)
            schedule = replace(
                full,
                steps=min(_QUICK[0], 10 + len(rows) // 8),
                batch=min(full.batch, _QUICK[1]),
                queries=_QUICK[2],
            )
            start = self.maps[view], rows, rows[:0], int(self._rng.integers(2**63))
            self.maps[view] = self._problem.learn(schedule, [start], threads, None)[0][0]

    def finish(self, threads: int, verbose: bool) -> None:
        """Go on gently with all the rows, so that the held-out ones count too."""
        first = self._schedule
        a, b = _FINISH
        schedule = replace(
            first,
            steps=max(1, round(self._best_steps * a)),
            map_rate=first.map_rate * b,
            scale_rate=first.scale_rate * b,
        )
        self._run(schedule, np.arange(self._rows), np.arange(0), threads, verbose)

    def _run(
        self, schedule: Schedule, training: Array, held_out: Array, threads: int, verbose: bool
    ) -> None:
        if len(training) < 8 or not self._has_signal:
            return
        starts = [
            (start, training, held_out, int(self._rng.integers(2**63))) for start in self.maps
        ]
        with progress(verbose, "learning views", schedule.steps * len(starts), "steps") as report:
            learned = self._problem.learn(schedule, starts, threads, report)
        self.maps = [view for view, _ in learned]
        self._best_steps = sum(steps for _, steps in learned) / len(learned)

    def in_bytes(self) -> Array:
        """The views side by side, each scaled so that nearly all rows lie within 127 of 0."""
        scaled = []
        for view in self.maps:
            # A rotation moves no distance, and lets every byte share the few long directions.
            rotated = view @ np.linalg.qr(self._rng.standard_normal((view.shape[1],) * 2))[0]
            reach = np.quantile(np.abs(self._sample @ rotated.astype(np.float32)), 0.9999)
            # Rows yet to come may lie beyond a small sample.
            room = 1 + 8 / np.sqrt(len(self._sample))
            scaled.append(rotated * (127 / (reach * room) if reach > 0 else 1))
        return np.hstack(scaled)


def _few_outputs(targets: Array) -> Array:
    """Each output costs a pass over every pair, so many give way to their principal components."""
    if targets.ndim == 1 or targets.shape[1] <= _MOST_OUTPUTS:
        return targets
    from sklearn.utils.extmath import randomized_svd

    sample = targets[:: 1 + len(targets) // _SAMPLE].astype(np.float32)
    axes = randomized_svd(sample - sample.mean(axis=0), _MOST_OUTPUTS, random_state=0)[2]
    reduced: Array = targets.astype(np.float32) @ axes.T
    return reduced


def _start(sample: Array, is_plain: Array, is_component: Array) -> Array:
    """The identity on the starting features, or their principal directions if they are many."""
    used = np.flatnonzero(is_plain | is_component)
    gains = np.where(is_component[used], _COMPONENT_GAIN, 1.0)
    width = min(_MAX_WIDTH, max(1, -(-len(used) // _WIDTH_STEP)) * _WIDTH_STEP)
    axes = np.eye(len(used), width)
    if len(used) > width:
        from sklearn.utils.extmath import randomized_svd

        rows = sample[:, used] * gains.astype(np.float32)
        found = randomized_svd(rows, min(width, len(rows)), n_iter=2, random_state=0)[2]
        axes = np.pad(found.T, [(0, 0), (0, width - len(found))])
    start = np.zeros((sample.shape[1], width))
    start[used] = axes * gains[:, None]
    return start


def _schedule(recipe: _Recipe, rows: int, columns: int) -> Schedule:
    # A few rows have taught all that they can after a few steps.
    steps = min(recipe.steps, 20 + rows)
    return Schedule(
        steps,
        min(recipe.batch, max(2, rows // 2)),
        recipe.map_rate / float(np.sqrt(np.clip(columns, 8, _MAX_WIDTH))),
        recipe.scale_rate,
        recipe.map_pull / rows,
        recipe.scale_pull / rows,
        tuple(max(1, round(steps * share)) for share in _CHECKPOINTS[recipe.first_checkpoint :]),
    )
