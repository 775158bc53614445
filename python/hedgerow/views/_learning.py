"""Learning views by neighborhood components analysis, and scaling them to bytes."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from hedgerow._core import views as core
from hedgerow._progress import progress
from hedgerow._types import Array

_WIDTH_STEP, _MAX_WIDTH = 16, 64
_MOST_OUTPUTS = 16
_FEWEST_ROWS, _MOST_HELD_OUT, _SAMPLE = 8, 1500, 5000
_COMPONENT_GAIN = 3.0
_CHECKPOINTS = (0.025, 0.05, 0.1, 0.175, 0.3, 0.5, 0.75, 1.0)  # as shares of the steps
_NONE = np.arange(0)


class Schedule(NamedTuple):
    """See cpp/views/learner.hpp."""

    steps: int
    batch: int
    map_rate: float
    scale_rate: float
    map_pull: float
    scale_pull: float
    checkpoints: tuple[float, ...] = ()
    dropout: float = 0.0
    queries: int = 256
    patience: int = 2
    references: int = 3000


# Each with the noise on its start, so that the views differ. `Views._schedule` fits them to a
# table's size. They were chosen on validation rows, over all the data sets of each kind at once.
_FOR_CLASSES = Schedule(200, 1024, 0.22, 0.05, 10, 3, _CHECKPOINTS), 0.03
_FOR_NUMBERS = Schedule(300, 2048, 0.3, 0.05, 5, 2, _CHECKPOINTS[3:]), 0.05
_FOR_WIDE_ROWS = Schedule(300, 2048, 0.24, 0.01, 0, 0, _CHECKPOINTS[3:], dropout=0.15), 0.01


class Views:
    """Several views of one table of features, as they are learned.

    Parameters
    ----------
    features : float32 array of shape (rows, features), centered
    is_used, is_plain, is_component : a flag for each feature
        A view reads only those that are used. It starts from the plain features and the principal
        components.
    effort : the share of the usual steps, and of the usual batch
    most_width : of a view
    targets : a class number for each row, or a table of standardized numbers
    """

    def __init__(
        self,
        features: Array,
        is_used: Array,
        is_plain: Array,
        is_component: Array,
        targets: Array,
        weights: Array,
        count: int,
        rng: np.random.Generator,
        effort: float = 1.0,
        most_width: int = _MAX_WIDTH,
    ) -> None:
        self._rng, self._is_used = rng, is_used
        if not is_used.all():
            # With one feature that is always 0, having none is no special case.
            features = np.pad(features[:, is_used], [(0, 0), (0, 1)])
            is_plain, is_component = (
                np.r_[is_plain[is_used], True],
                np.r_[is_component[is_used], False],
            )
        self._sample = features[rng.permutation(len(features))[:_SAMPLE]]
        self._problem = core.Problem(features, _few_outputs(targets), weights)
        self._has_signal = bool((targets != targets[0]).any())
        self._rows, self._best_steps = len(features), 0.0
        self._columns = int(np.count_nonzero(is_plain | is_component))
        recipe, noise = _FOR_CLASSES if targets.ndim == 1 else _FOR_NUMBERS
        if 2 * np.count_nonzero(is_component) > self._columns:
            recipe, noise = _FOR_WIDE_ROWS
        steps, batch = round(effort * recipe.steps), round(effort * recipe.batch)
        # The scales have as far to go in fewer steps.
        rate = recipe.scale_rate / effort
        self._recipe = recipe._replace(steps=steps, batch=batch, scale_rate=rate)
        start = _start(self._sample, is_plain, is_component, most_width)
        self._starts = [start + noise * rng.standard_normal(start.shape) for _ in range(count)]
        self.maps: list[Array] = list(self._starts)
        self._deviations: dict[int, float] = {}

    def learn(self, training: Array, held_out: Array, threads: int, verbose: bool) -> None:
        """Learn from the training rows, and stop where the held-out ones do best."""
        schedule = self._schedule(self._rows)
        self._run(slice(None), schedule, training, held_out[:_MOST_HELD_OUT], threads, verbose)

    def finish(self, threads: int, verbose: bool, *, afresh: bool) -> None:
        """Learn all rows, so that the held-out ones count too: afresh, or by going on gently."""
        first, (share, pace) = self._schedule(self._rows), (1.0, 1.0) if afresh else (0.4, 0.35)
        schedule = first._replace(
            steps=max(1, round(share * self._best_steps)),
            map_rate=pace * first.map_rate,
            scale_rate=pace * first.scale_rate,
        )
        self.maps = list(self._starts) if afresh else self.maps
        self._run(slice(None), schedule, np.arange(self._rows), _NONE, threads, verbose)

    def learn_quickly(self, trainings: list[Array], most_batch: int) -> None:
        """For a stream: each view from rows of its own, at a cost in proportion to them."""
        for view, rows in enumerate(trainings):
            full = self._schedule(max(len(rows), 1))
            batch = min(full.batch, most_batch, 128 + len(rows) // 12)
            schedule = full._replace(
                steps=min(full.steps, 20 + len(rows) // 28),
                batch=batch,
                queries=max(batch // 8, 32),
                # Small batches are noisy. The scales still learn well from them, and the maps less.
                map_rate=0.35 * full.map_rate,
                scale_rate=2.25 * full.scale_rate,
            )
            self._run(slice(view, view + 1), schedule, rows, _NONE, 1, False)

    def in_bytes(self) -> Array:
        """The views side by side, each scaled so that nearly all rows lie within 127 of 0.

        A later call keeps the rows' deviation, so that limits on distances still hold.
        """
        scaled = []
        for i, view in enumerate(self.maps):
            # A rotation moves no distance, and lets every byte share the few long directions.
            rotated = view @ np.linalg.qr(self._rng.standard_normal((view.shape[1],) * 2))[0]
            points = self._sample @ rotated.astype(np.float32)
            reach, deviation = np.quantile(np.abs(points), 0.9999), points.std(dtype=float)
            # Rows yet to come may lie beyond a small sample.
            scale = 127 / (reach * (1 + 8 / np.sqrt(len(points)))) if reach > 0 else 1
            wanted = self._deviations.setdefault(i, scale * deviation)
            scaled.append(rotated * (wanted / deviation if wanted and deviation else scale))
        weights = np.zeros((len(self._is_used), sum(view.shape[1] for view in scaled)))
        weights[self._is_used] = np.hstack(scaled)[: np.count_nonzero(self._is_used)]
        return weights

    def _schedule(self, rows: int) -> Schedule:
        recipe = self._recipe
        # A few rows have taught all that they can after a few steps.
        steps = min(recipe.steps, 20 + rows)
        batch = min(recipe.batch, max(2, rows // 2))
        marks = (max(1, round(steps * share)) for share in recipe.checkpoints)
        return Schedule(
            steps,
            batch,
            recipe.map_rate / float(np.sqrt(np.clip(self._columns, 8, _MAX_WIDTH))),
            recipe.scale_rate,
            recipe.map_pull / rows,
            recipe.scale_pull / rows,
            # On a large table, a setback before one pass over the rows is noise, not overfitting.
            # A table that fits in one full batch keeps every checkpoint.
            tuple(step for step in marks if rows <= max(step * batch, recipe.batch)),
            recipe.dropout,
        )

    def _run(
        self,
        views: slice,
        schedule: Schedule,
        training: Array,
        held_out: Array,
        threads: int,
        verbose: bool,
    ) -> None:
        if len(training) < _FEWEST_ROWS or not self._has_signal:
            return
        starts = [
            (start, training, held_out, int(self._rng.integers(2**63)))
            for start in self.maps[views]
        ]
        with progress(verbose, "learning views", schedule.steps * len(starts), "steps") as report:
            learned = self._problem.learn(schedule, starts, threads, report)
        self.maps[views] = [view for view, _ in learned]
        self._best_steps = sum(steps for _, steps in learned) / len(learned)


def on_grid(weights: Array) -> Array:
    """Each column rounded to 255 levels, so that the core can multiply bytes by bytes."""
    steps = np.maximum(np.abs(weights).max(axis=0) / 127, np.finfo(np.float32).tiny)
    rounded: Array = np.rint(weights / steps) * steps
    return rounded


def _few_outputs(targets: Array) -> Array:
    """Each output costs a pass over every pair, so many give way to their principal components."""
    if targets.ndim == 1 or targets.shape[1] <= _MOST_OUTPUTS:
        return targets
    sample = targets[:: 1 + len(targets) // _SAMPLE].astype(np.float32)
    axes = randomized_svd(sample - sample.mean(axis=0), _MOST_OUTPUTS, random_state=0)[2]
    reduced: Array = targets.astype(np.float32) @ axes.T
    return reduced


def _start(sample: Array, is_plain: Array, is_component: Array, most_width: int) -> Array:
    """The identity on the starting features, or their principal directions if they are many."""
    used = np.flatnonzero(is_plain | is_component)
    gains = np.where(is_component[used], _COMPONENT_GAIN, 1.0)
    width = min(most_width, max(1, -(-len(used) // _WIDTH_STEP)) * _WIDTH_STEP)
    axes = np.eye(len(used), width)
    if len(used) > width:
        rows = sample[:, used] * gains.astype(np.float32)
        found = randomized_svd(rows, min(width, len(rows)), n_iter=2, random_state=0)[2]
        axes = np.pad(found.T, [(0, 0), (0, width - len(found))])
    start = np.zeros((sample.shape[1], width))
    start[used] = axes * gains[:, None]
    return start
