"""Training the networks: each without one fold of the rows, and then on all of them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hedgerow._core import networks as core
from hedgerow._progress import Report, progress
from hedgerow._types import Array
from hedgerow.networks._networks import Networks
from hedgerow.networks._scores import Scores, fit_scores
from hedgerow.networks._screen import useless_numbers
from hedgerow.networks._settings import Settings
from hedgerow.networks._task import MOST_DIRECT, Task

_MOST_DECIDING = 16_000
_MOST_MEANS = 8  # of the targets, for each level of a column
_SETTLED = 60  # Before so many steps, a setback may be only the warm-up.
_HUBER = 0.6  # in deviations of the targets
_STEPS_AT_ONCE = 64
_SHRINKAGES = (0.7, 0.85, 1.0)

# How many threads may be used just now. It raises to stop the training.
Threads = Callable[[], int]


class Trained(NamedTuple):
    networks: Networks  # each without one fold
    # Each row's raw outputs from the network that held it out, or else the prior.
    held_out: Array
    steps: int
    error: float  # on the rows that chose the steps
    task: Task  # without the numbers that were found useless
    scores: Scores | None
    settings: Settings  # those that did best
    misses: Array | tuple[()] = ()


def train(
    task: Task, settings: Settings, seed: int, threads: Threads, verbose: bool = False
) -> Trained | None:
    """Find how long to train. None if the inputs give the networks nothing to learn from."""
    if not (task.folds > 0).any():
        return None
    has_columns = bool(task.outline.numbers or task.outline.codes)
    scores = task.axes and fit_scores(task, task.axes, for_networks=has_columns)
    if not has_columns:
        return scores and _scores_alone(task, scores, settings)
    are_logits = task.loss.name in ("softmax", "logistic")
    settings = settings.for_logits(len(task.folds)) if are_logits else settings.for_numbers()
    tasks = [task]
    if useless := set(useless_numbers(task)):
        useful = [j for j in task.outline.numbers if j not in useless]
        tasks.append(replace(task, outline=task.outline._replace(numbers=useful)))
    count, rows = task.networks, len(task.folds)
    if rows <= settings.most_to_refit:
        count = min(count, 1 + math.ceil(settings.deciding * count / rows))

    tried, own = [], (seed, threads, count)
    for own_task in tasks:
        training = Training(own_task, scores, settings, *own)
        tried.append((training.to_best(verbose), training.problem))
    best, problem = min(tried, key=lambda pair: pair[0].error)
    if best.steps > settings.early:
        return best
    settings = settings.cautious(best.steps)
    again = Training(best.task, scores, settings, *own, problem).to_best(verbose)
    return again if again.error < best.error or best.steps < settings.too_early else best


def refit(trained: Trained, seed: int, threads: Threads, verbose: bool = False) -> Networks:
    """The networks to keep. Now that the steps are known, they learn all rows."""
    task, scores, settings = trained.task, trained.scores, trained.settings
    networks, rows = trained.networks, np.arange(len(task.folds))
    if trained.steps and len(rows) <= settings.most_to_refit:
        if scores is not None:
            scores = scores._replace(by_row=scores.by_row[None, task.folds.clip(0), rows])
        whole = replace(task, folds=np.full(len(rows), -1), misses=trained.misses)
        training = Training(whole, scores, settings, seed, threads, settings.count)
        training.rates = _rates(int(settings.refit * trained.steps), settings)
        with progress(
            verbose, "training networks on all rows", len(training.rates), "steps"
        ) as report:
            training.advance(len(training.rates), report)
        networks = training.networks(is_final=True)
    if not trained.steps or task.loss.name != "tweedie":
        return networks
    some, outputs = rows[:: 1 + len(rows) // _MOST_DECIDING], networks.outputs
    raw = networks.apply(task.inputs.take(some), len(some), threads())
    weights = networks.arrays["weights"].copy()
    weights[:, -(outputs + -outputs % 16) :][:, :outputs] += _shortfall(task, raw, some)
    return Networks(networks.arrays | {"weights": weights})


def _shortfall(task: Task, raw: Array, rows: Array) -> Array:
    """A mean of logs falls short of the mean, and so does a network that stops early."""
    wanted = np.average(task.targets, axis=0, weights=task.weights)
    found = np.average(np.exp(raw.clip(-25, 25)), axis=0, weights=task.weights[rows])
    return np.asarray(np.log(np.maximum(wanted / found, 1e-9)), np.float32)


def forecast(
    trained: Trained, later: Array, seed: int, threads: Threads, verbose: bool = False
) -> Array:
    """The raw outputs for the rows ``later``, from a network that saw only the rest."""
    task, count = trained.task.take(np.delete(np.arange(len(trained.held_out)), later)), len(later)
    settings = trained.settings
    scores = task.axes and fit_scores(task, task.axes, for_networks=False)
    if trained.steps:
        # One network, which holds out nothing. The folds still keep rows from their own targets.
        task = replace(task, folds=np.full(len(task.folds), -1))
        training = Training(task, scores, settings, seed, threads)
        with progress(verbose, "training a network on the past", trained.steps, "steps") as report:
            training.advance(trained.steps, report)
        networks = training.networks()
    elif scores:
        networks = _scores_alone(task, scores, settings).networks
    else:
        return np.tile(task.prior, (count, 1))
    return networks.apply(trained.task.inputs.take(later), count, threads())


def _scores_alone(task: Task, scores: Scores, settings: Settings) -> Trained:
    arrays = problem_of(task, None, settings, 0, lambda: 1).arrays()
    arrays |= scores._replace(bias=scores.bias + task.prior).arrays()
    arrays["counts"][-1] = len(task.prior)
    arrays["shape"] = np.array([0, settings.width, 1, len(task.prior), 0], np.int32)
    networks = Networks(arrays | {"weights": np.zeros((0, 0), np.float32)})
    return Trained(networks, task.prior + scores.by_row[0], 0, np.nan, task, scores, settings)


def problem_of(
    task: Task,
    scores: Scores | None,
    settings: Settings,
    seed: int,
    threads: Threads,
    count: int = 1,
) -> core.Problem:
    """The features that suit a task, and its rows as the first ``count`` networks see them."""
    views, outputs = min(count, task.networks), len(task.prior)
    scores = scores._replace(by_row=scores.by_row[:views]) if scores else Scores(*np.zeros((4, 0)))
    given = task, task.numeric_targets(_MOST_MEANS), scores, settings
    direct = outputs if outputs <= MOST_DIRECT else 0
    return core.Problem(*given, direct, views, seed, threads(), lambda _: threads())


class Training:
    """The networks of one task, which take their steps together.

    ``count`` networks hold out the first folds, or else are all alike if no row is held out.
    """

    def __init__(
        self,
        task: Task,
        scores: Scores | None,
        settings: Settings,
        seed: int,
        threads: Threads,
        count: int = 1,
        problem: core.Problem | None = None,
    ) -> None:
        rows, self.count = len(task.folds), count
        self.task, self.scores, self.threads, self.steps = task, scores, threads, 0
        self.settings = replace(settings, batch=max(1, min(settings.batch, rows // 8)))
        self.rates = _rates(_most_steps(rows, self.settings), settings)
        self.problem = problem or problem_of(task, scores, settings, seed, threads, count)
        self.arrays = self.problem.arrays()
        self.trainer = core.Trainer(self.problem, self.settings, count, seed, [])

    def advance(self, end: int, report: Report | None = None) -> None:
        def poll(done: int) -> None:
            self.threads()
            if report:
                report(self.steps + done // self.count)

        while len(rates := self.rates[self.steps : end][:_STEPS_AT_ONCE]):
            self.trainer.learn(rates, self.threads(), poll)
            self.steps += len(rates)

    def networks(self, *, is_final: bool = False) -> Networks:
        trainer = self.trainer
        weights = trainer.pruned(self.settings.blanking) if is_final else trainer.weights()
        return Networks(self.arrays | {"weights": weights})

    def to_best(self, verbose: bool) -> Trained:
        task, settings, last = self.task, self.settings, len(self.rates)
        is_held = (task.folds >= 0) & (task.folds < self.count)
        deciding = np.flatnonzero(is_held & (task.folds > 0))
        deciding = deciding[:: 1 + len(deciding) // _MOST_DECIDING]
        least, failures, judge = np.inf, 0, _judge(task, deciding)
        settled = max(_SETTLED, settings.settled * len(task.folds) / settings.batch)
        with progress(verbose, "training networks", last, "steps") as report:
            while self.steps < last and (failures < settings.patience or self.steps < settled):
                self.advance(min(last, max(self.steps + 12, self.steps * 5 // 4)), report)
                error = judge(self.trainer.held_out(deciding, self.threads()))
                least, failures = (error, 0) if error < least else (least, failures + 1)
                # The mean of several networks overfits later than one, so they run past their best.
                if failures == 1 or (self.steps == last and not failures):
                    held_out = self.trainer.held_out(np.arange(len(task.folds)), self.threads())
                    own = self.networks(is_final=len(task.folds) > settings.most_to_refit)
                    kept = Trained(own, held_out, self.steps, least, task, self.scores, settings)
        if len(task.prior) == 1:
            kept = kept._replace(misses=-core.slopes(task.loss, kept.held_out, task.targets))
        kept.held_out[~is_held] = task.prior
        if task.loss.name == "tweedie":
            kept.held_out[is_held] += _shortfall(task, kept.held_out[is_held], is_held)
        return kept


def _judge(task: Task, rows: Array) -> Callable[[Array], float]:
    """The error of these rows' raw outputs, by which the steps are chosen."""
    targets, weights = task.targets[rows], task.weights[rows]
    reach = _HUBER * np.sqrt(np.average((targets - task.prior) ** 2, axis=0, weights=weights))

    def huber(raw: Array) -> float:
        """By the squared error, a few outliers would choose at random."""
        sizes = np.abs(raw - targets)
        within = np.minimum(sizes, reach)
        return float(np.average((within * (sizes - within / 2)).sum(axis=1), weights=weights))

    def shrunk(raw: Array) -> float:
        """The blend mends overconfidence, so that alone is no reason to stop."""
        return min(task.error(task.prior + x * (raw - task.prior), rows) for x in _SHRINKAGES)

    return huber if task.loss.name == "squared" else shrunk


def _most_steps(rows: int, settings: Settings) -> int:
    epoch = rows / settings.batch
    steps = min(max(settings.epochs * epoch, settings.fewest_steps), settings.most_steps)
    return int(max(steps, settings.fewest_epochs * epoch))


def _rates(steps: int, settings: Settings) -> Array:
    done = np.arange(1, steps + 1)
    falling = done[::-1] / (settings.fall * len(done))
    rates: Array = settings.rate * np.minimum(np.minimum(done / settings.warm_up, 1), falling)
    return rates
