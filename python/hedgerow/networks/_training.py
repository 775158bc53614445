"""Training the networks: each without one fold of the rows, and then on all of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hedgerow._core import networks as core
from hedgerow._progress import Report, progress
from hedgerow._types import Array
from hedgerow.networks._features import Features
from hedgerow.networks._networks import Networks
from hedgerow.networks._scores import Scores, fit_scores
from hedgerow.networks._screen import useless_numbers
from hedgerow.networks._settings import Settings
from hedgerow.networks._task import Task

MOST_DIRECT = 8  # With more outputs there is no direct path, and so no monotone column.
_MOST_DECIDING = 16_000
_SETTLED = 60  # Before so many steps, a setback may be only the warm-up.
_SHRINKAGES = (0.7, 0.85, 1.0)


class Trained(NamedTuple):
    networks: Networks
    # Each row's raw outputs from the network that held it out. Fold -1 has the prior.
    held_out: Array
    steps: int
    error: float  # on the rows that chose the steps
    task: Task  # without the numbers that were found useless


def train(
    task: Task, settings: Settings, seed: int, threads: int, verbose: bool = False
) -> Trained | None:
    """None if the inputs give the networks nothing to learn from."""
    if not (task.folds > 0).any():
        return None
    has_columns = bool(task.outline.numbers or task.outline.codes)
    scores = task.axes and fit_scores(task, task.axes, for_networks=has_columns)
    if not has_columns:
        return scores and _scores_alone(task, scores, settings)
    tasks = [task]
    if useless := set(useless_numbers(task)):
        useful = [j for j in task.outline.numbers if j not in useless]
        tasks.append(replace(task, outline=task.outline._replace(numbers=useful)))
    tried = [Training(x, scores, settings, seed, threads).to_best(verbose) for x in tasks]
    best = min(tried, key=lambda trained: trained.error)
    if len(task.folds) <= settings.most_to_refit:
        best = best._replace(networks=_refitted(best, scores, settings, seed + 1, threads))
    return _keeping_the_mean(best, threads) if task.loss.name == "tweedie" else best


def _refitted(
    trained: Trained, scores: Scores | None, settings: Settings, seed: int, threads: int
) -> Networks:
    """Now that the steps are known, as many networks that learn all rows, at a rate that falls."""
    task, rows = trained.task, np.arange(len(trained.held_out))
    if scores is not None:
        scores = scores._replace(by_row=scores.by_row[None, task.folds.clip(0), rows])
    whole = replace(task, folds=np.full(len(rows), -1))
    training = Training(whole, scores, settings, seed, threads, task.networks)
    training.rates = _rates(int(settings.refit * trained.steps), settings)
    training.advance(len(training.rates))
    return training.networks()


def _keeping_the_mean(trained: Trained, threads: int) -> Trained:
    """A mean of logs falls short of the mean, and so does a network that stops early."""
    task, arrays, outputs = trained.task, trained.networks.arrays, trained.networks.outputs
    some = task.take(np.arange(len(task.folds))[:: 1 + len(task.folds) // _MOST_DECIDING])
    raw = trained.networks.apply(some.inputs, len(some.folds), threads)
    wanted = np.average(task.targets, axis=0, weights=task.weights)

    def shift(raw: Array, weights: Array) -> Array:
        found = np.average(np.exp(raw.clip(-25, 25)), axis=0, weights=weights)
        return np.asarray(np.log(np.maximum(wanted / found, 1e-9)), np.float32)

    weights = arrays["weights"].copy()
    weights[:, -(outputs + -outputs % 16) :][:, :outputs] += shift(raw, some.weights)
    held_out = trained.held_out + shift(trained.held_out, task.weights)
    return trained._replace(networks=Networks(arrays | {"weights": weights}), held_out=held_out)


def forecast(trained: Trained, later: Array, settings: Settings, seed: int, threads: int) -> Array:
    """The raw outputs for the rows ``later``, from a network that saw only the rest."""
    task, count = trained.task.take(np.delete(np.arange(len(trained.held_out)), later)), len(later)
    scores = task.axes and fit_scores(task, task.axes, for_networks=False)
    if trained.steps:
        # One network, which holds out nothing. The folds still keep rows from their own targets.
        task = replace(task, folds=np.full(len(task.folds), -1))
        training = Training(task, scores, settings, seed, threads)
        training.advance(min(trained.steps, len(training.rates)))
        networks = training.networks()
    elif scores:
        networks = _scores_alone(task, scores, settings).networks
    else:
        return np.tile(task.prior, (count, 1))
    return networks.apply(trained.task.inputs.take(later), count, threads)


def _scores_alone(task: Task, scores: Scores, settings: Settings) -> Trained:
    features = Features(task, None, settings, np.random.default_rng(0))
    arrays = features.arrays() | scores._replace(bias=scores.bias + task.prior).arrays()
    arrays["counts"][-1] = len(task.prior)
    arrays["shape"] = np.array([0, settings.width, 1, len(task.prior), 0], np.int32)
    networks = Networks(arrays | {"weights": np.zeros((0, 0), np.float32)})
    return Trained(networks, task.prior + scores.by_row[0], 0, np.nan, task)


class _Rows(NamedTuple):
    """See cpp/networks/problem.hpp."""

    targets: Array
    weights: Array
    folds: Array
    late: Array
    offsets: Array


class Training:
    """The networks of one task, which take their steps together.

    A task that holds out no rows may have several ``copies`` of its one network.
    """

    def __init__(
        self,
        task: Task,
        scores: Scores | None,
        settings: Settings,
        seed: int,
        threads: int,
        copies: int = 1,
    ) -> None:
        rng, rows, outputs = np.random.default_rng(seed), len(task.folds), len(task.prior)
        self.task, self.threads, self.steps = task, threads, 0
        self.settings = replace(settings, batch=max(1, min(settings.batch, rows // 8)))
        self.rates = _rates(_most_steps(rows, self.settings), settings)
        self.features = features = Features(task, scores, settings, rng)
        direct = outputs if outputs <= MOST_DIRECT else 0
        shape = [len(features.linkage.parents), settings.width, settings.depth, outputs, direct]
        self.arrays = features.arrays() | {"shape": np.array(shape, np.int32)}
        offsets = np.zeros(0) if scores is None else scores.by_row
        known = _Rows(
            task.targets, task.weights / task.weights.mean(), task.folds, features.late(), offsets
        )
        self.count = task.networks * copies
        if copies > 1:
            known = known._replace(
                late=known.late.repeat(copies, 0), offsets=offsets.repeat(copies, 0)
            )
        starts = [_start(features, shape, task.prior, rng) for _ in range(self.count)]
        problem = self.arrays, features.linkage, task.inputs, known, task.loss
        self.trainer = core.Trainer(*problem, self.settings, starts, seed, threads)

    def advance(self, end: int, report: Report | None = None) -> None:
        before, self.steps = self.steps, end
        self.trainer.learn(
            self.rates[before:end],
            self.threads,
            report and (lambda done: report(before + done // self.count)),
        )

    def networks(self) -> Networks:
        return Networks(self.arrays | {"weights": self.trainer.weights()})

    def to_best(self, verbose: bool) -> Trained:
        task, settings, last = self.task, self.settings, len(self.rates)
        deciding = np.flatnonzero(task.folds > 0)
        deciding = deciding[:: 1 + len(deciding) // _MOST_DECIDING]
        least, failures = np.inf, 0
        overshoot = settings.overshoot * (len(task.folds) >= settings.fewest_to_overshoot)
        with progress(verbose, "training networks", last, "steps") as report:
            while self.steps < last and (failures < settings.patience or self.steps < _SETTLED):
                self.advance(min(last, max(self.steps + 12, self.steps * 5 // 4)), report)
                moves = self.trainer.held_out(deciding, self.threads) - task.prior
                # The blend mends overconfidence, so that alone is no reason to stop.
                error = min(task.error(task.prior + x * moves, deciding) for x in _SHRINKAGES)
                least, failures = (error, 0) if error < least else (least, failures + 1)
                is_last = self.steps == last and failures < overshoot
                if failures == overshoot or is_last:
                    held_out = self.trainer.held_out(np.arange(len(task.folds)), self.threads)
                    held_out[task.folds < 0] = task.prior
                    kept = Trained(self.networks(), held_out, self.steps, least, task)
        return kept


def _most_steps(rows: int, settings: Settings) -> int:
    epoch = rows / settings.batch
    steps = min(max(settings.epochs * epoch, settings.fewest_steps), settings.most_steps)
    return int(max(steps, settings.fewest_epochs * epoch))


def _rates(steps: int, settings: Settings) -> Array:
    done = np.arange(1, steps + 1)
    falling = done[::-1] / (settings.fall * len(done))
    rates: Array = settings.rate * np.minimum(np.minimum(done / settings.warm_up, 1), falling)
    return rates


def _start(features: Features, shape: list[int], prior: Array, rng: np.random.Generator) -> Array:
    """One network's first parameters. The ramps, the direct path and the last layer start at 0."""
    rows, width, depth, outputs, direct = shape
    groups, curves, hidden = features.linkage.groups, len(features.curves), width - direct
    first = np.zeros((rows + 1, width), np.float32)
    lines_and_marks = np.r_[groups[:curves, 1], groups[curves - 1, 0] if curves else 0 : rows]
    noise = rng.standard_normal((len(lines_and_marks), hidden), np.float32)
    first[lines_and_marks, :hidden] = 0.5 * noise / np.sqrt(max(len(groups), 1))
    parts: list[Array] = [first]
    for _ in range(depth - 1):
        parts += [0.6 * rng.standard_normal((hidden, width)) / np.sqrt(hidden), np.zeros(width)]
        hidden = width
    last = np.zeros((hidden + 1, outputs + -outputs % 16))
    last[-1, :outputs] = prior
    parts += [last, np.ones(len(groups))]
    return np.concatenate([part.ravel() for part in parts], dtype=np.float32)
