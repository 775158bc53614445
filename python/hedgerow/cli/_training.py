"""Fits without the held-out rows, decides and calibrates on them, and then learns them too."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import hedgerow
from hedgerow._schema.preparation import Preparation
from hedgerow._schema.relevance import column_weights
from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.cli._choices import Growth, Method, Task, Unreached
from hedgerow.cli._console import figure, interactive, quoted
from hedgerow.cli._prepare.survey import Survey

FEWEST_TO_HOLD_OUT = 20
MOST_HELD_OUT = 5000
FEWEST_TO_CALIBRATE = 20


@dataclass(frozen=True)
class Settings:
    method: Method = Method.FOREST
    task: Task = Task.AUTO
    holdout: float = 0.2
    clean: bool | None = None
    weigh: bool | None = None
    trees: int | None = None
    max_nodes: int | None = None
    epochs: int | None = None
    seed: int = 0
    growth: Growth | None = None
    unreached: Unreached | None = None
    text_model: str | None = None


def hold_out(y: Array, task: Task, settings: Settings) -> Array:
    """A random share of the rows, which leaves every class some to learn from."""
    held = np.zeros(len(y), bool)
    if len(y) < FEWEST_TO_HOLD_OUT:
        return held
    order = np.random.default_rng(settings.seed).permutation(len(y))
    if task is Task.CLASSIFICATION:
        order = np.delete(order, np.unique(y[order], return_index=True)[1])
    held[order[: min(round(settings.holdout * len(y)), MOST_HELD_OUT)]] = True
    return held


@dataclass(frozen=True)
class _Trial:
    model: Any
    X: Array
    losses: Array  # by held-out row: 1 for a wrong class, or the squared error

    def beats(self, plainer: "_Trial") -> bool:
        """Whether it is better by more than the standard error of the comparison."""
        gains = plainer.losses - self.losses
        return bool(gains.sum() > np.sqrt(np.sum(gains**2)))


@dataclass
class Training:
    y: Array
    ids: Array
    held: Array
    task: Task
    settings: Settings

    def run(self, found: Survey) -> tuple[Any, list[list[str]]]:
        """The estimator, and titled lines about it. Any weights go into `found`'s preparation."""
        report: list[list[str]] = []
        best = self.weighed(found.preparation, found.prepared.X, found.scaled, report)
        best = self._cleaned(best, report)
        model, X, y, held = best.model, best.X, self.y, self.held
        report.insert(0, ["held-out error", self._summary(best)])
        if self.task is Task.CLASSIFICATION:
            outcome = "not calibrated, for lack of held-out rows or of classes"
            if held.sum() >= FEWEST_TO_CALIBRATE and len(model.classes_) > 1:
                with warnings.catch_warnings():
                    # These rows are held out, though they may repeat others: see below.
                    warnings.filterwarnings("ignore", ".*calibrate on held-out rows")
                    model.calibrate(X[held], y[held])
                outcome = "calibrated on the held-out rows"
            report.append(["probabilities", outcome])
        report += _about_repeats(pd.DataFrame(X, copy=False), held)
        if held.any() and getattr(model, "clean", False):
            # Otherwise the wrong labels among the held-out rows would get in after all.
            judge = _estimator(self.task, self.settings, clean=True, n_estimators=1).fit(X, y)
            held = held & ~np.isin(np.arange(len(y)), judge.suspect_ids_)
        rows = np.random.default_rng(self.settings.seed).permutation(np.flatnonzero(held))
        if len(rows):
            model.partial_fit(X[rows], y[rows], ids=self.ids[rows])
        return model, report

    def run_on_frame(self, X: pd.DataFrame, encoder: Any) -> tuple[Any, list[list[str]]]:
        """As `run`, for the default model, which makes its own choices and calibrates itself."""
        y, held = self.y, self.held
        trial = self._trial(X, None, encoder=encoder)
        model, report = trial.model, [["held-out error", self._summary(trial)]]
        report += _about_repeats(X, held)
        if held.mean() > 0.05:  # Enough rows to improve the views, and not only the trees.
            model.set_params(verbose=interactive()).fit(X, y, ids=self.ids)
        elif held.any():
            model.partial_fit(X[held], y[held], ids=self.ids[held])
        return model.set_params(verbose=False), report

    def _trial(self, X: Any, clean: bool | None, **extra: Any) -> _Trial:
        y, held = self.y, self.held
        model = _estimator(self.task, self.settings, **({"clean": True} if clean else extra))
        model.fit(X[~held], y[~held], ids=self.ids[~held]).set_params(verbose=False)
        answers = model.predict(X[held]) if held.any() else y[held]
        losses = (answers - y[held]) ** 2 if self.task is Task.REGRESSION else answers != y[held]
        return _Trial(model, X, losses.astype(np.float64))

    def weighed(
        self, preparation: Preparation, X: Array, scaled: bool, report: list[list[str]]
    ) -> _Trial:
        settings = self.settings
        plain = None if settings.weigh else self._trial(X, settings.clean)
        weights = []
        if plain is None or (settings.weigh is None and scaled and self._can_gain(plain)):
            learned = ~self.held
            weights = column_weights(
                preparation,
                X[learned],
                self.y[learned],
                self.task is Task.REGRESSION,
                settings.seed,
            )
        if not weights:
            if settings.weigh:
                report.append(["weighing of columns", "off, as no weights could be found"])
            return plain or self._trial(X, settings.clean)
        weighed = self._trial(X * preparation.by_feature(weights), settings.clean)
        best = self._choose("weighing of columns", plain, weighed, report)
        if best is weighed:
            preparation.weights = weights
        return best

    def _cleaned(self, best: _Trial, report: list[list[str]]) -> _Trial:
        title = "cleaning of wrong labels"
        if self.task is Task.REGRESSION or self.settings.method is Method.LEARNED:
            return best
        if self.settings.clean is None and self._can_gain(best):
            return self._choose(title, best, self._trial(best.X, clean=True), report)
        report.append([title, "on" if self.settings.clean else "off"])
        return best

    def _can_gain(self, trial: _Trial) -> bool:
        return self.settings.method is Method.FOREST and int(np.count_nonzero(trial.losses)) > 1

    def _choose(
        self, title: str, plain: _Trial | None, other: _Trial, report: list[list[str]]
    ) -> _Trial:
        if plain is None:
            report.append([title, "on"])
            return other
        best = other if other.beats(plain) else plain
        errors = f"{self._error(other.losses)} with it, {self._error(plain.losses)} without"
        report.append([title, f"{'on' if best is other else 'off'} ({errors})"])
        return best

    def _error(self, losses: Array) -> str:
        if self.task is Task.REGRESSION:
            return f"RMSE {figure(np.sqrt(losses.mean()))}"
        return f"{losses.mean():.1%}"

    def _summary(self, trial: _Trial) -> str:
        truth, learned = self.y[self.held], self.y[~self.held]
        if not len(truth):
            return "not measured, as no rows were held out"
        if self.task is Task.REGRESSION:
            answer, losses = "the mean", (truth - learned.mean()) ** 2
        else:
            classes, counts = np.unique(learned, return_counts=True)
            answer, losses = quoted(classes[counts.argmax()]), truth != classes[counts.argmax()]
        return (
            f"{self._error(trial.losses)} on {counted(len(truth), 'row')}; "
            f"always answering {answer} gives {self._error(losses)}"
        )


def _about_repeats(X: pd.DataFrame, held: Array) -> list[list[str]]:
    try:
        keys = pd.util.hash_pandas_object(X, index=False).to_numpy()
    except TypeError:  # Lists of numbers have no hash.
        return []
    count = np.isin(keys[held], keys[~held]).sum()
    text = f"{count:,} of the held-out rows repeat learned ones, so new rows may do worse"
    return [["repeats", text]] if 2 * count > held.sum() else []


def _estimator(task: Task, settings: Settings, **extra: Any) -> Any:
    given = {
        "n_estimators": settings.trees,
        "max_nodes": settings.max_nodes,
        "epochs": settings.epochs,
        "growth": settings.growth and settings.growth.value,
        "unreached": settings.unreached and settings.unreached.name.lower(),
    }
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    options |= {"random_state": settings.seed, "verbose": interactive(), **extra}
    if settings.method is Method.HEDGEROW:
        if task is Task.REGRESSION:
            return hedgerow.HedgerowRegressor(**options)
        return hedgerow.HedgerowClassifier(**options)
    if settings.method is Method.LEARNED:
        from hedgerow.nn import DifferentiableBoundaryTreeClassifier

        return DifferentiableBoundaryTreeClassifier(**options)
    if task is Task.REGRESSION:
        return hedgerow.BoundaryForestRegressor(**options)
    return hedgerow.BoundaryForestClassifier(**options)
