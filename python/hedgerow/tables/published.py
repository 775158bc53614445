"""Fits a published method without some rows, decides and calibrates on them, then learns them."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from hedgerow._arrays import set_adapter
from hedgerow._types import Array
from hedgerow._wording import counted, figure, listed
from hedgerow.tables._fitting import fit_encoder
from hedgerow.tables._hints import Declared
from hedgerow.tables._numbers import fits
from hedgerow.tables._table import Table, read_table
from hedgerow.tables.adapter import Adapter
from hedgerow.tables.reading.text import name_key

_FEWEST_ROWS, _MOST_HELD_OUT, _MOST_WEIGHED = 20, 5000, 4000
# Past these, the trees that measure importance cost more than the fit.
_MOST_COLUMNS = _MOST_CLASSES = 100
_LIGHTEST, _FEWEST_LABELS = 1 / 16, 40


def fit_adapter(
    named: dict[str, Any], X: Any, y: Any, scale: str | None, ramps: bool = True
) -> tuple[Adapter, Table]:
    """An encoder for a published method, and the rows as it reads them."""
    declared = Declared(**named, ignore=[])
    table = read_table(X, hints=declared.hints())
    encoder = fit_encoder(table, y, declared, scale or "auto", ramps)
    if not encoder.used:
        reasons = listed(f"{name!r} ({note})" for name, note in encoder.columns_.items())
        raise ValueError(f"there is no column to learn from: {reasons}")
    name = encoder.schema_.name
    # These methods never take up a column again, so nothing in one that is left out may stop them.
    encoder = replace(encoder, declared=declared._replace(ignore=list(map(name, encoder.unused))))
    adapter, table = Adapter.of(encoder), encoder.read(table)
    if not adapter.is_raw:  # The order of the table's columns must not change the model.
        names = [name_key(str(name(max(j, 0)))) for j in encoder.layout.column.tolist()]
        adapter.order = np.argsort(names, kind="stable")
    elif fits(features := adapter.features(table), "uint8"):
        adapter.dtype = "uint8"
        adapter.are_cells = len(adapter.order) == len(encoder.plain)
    elif np.abs(features).max() >= 2**22:  # float32 would lose their last digits.
        adapter.dtype = "float64"
    return adapter, table


def weigh_by_few(judge: Any, adapter: Adapter, table: Table, y: Array) -> None:
    """Gives the adapter weights, if the rows whose ``y`` is not -1 show that they help."""
    if len(given := np.flatnonzero(y >= 0)) >= _FEWEST_LABELS and not adapter.is_raw:
        X = adapter.features(table.take(given))
        Training(judge, adapter, y[given], given, 0.4, margin=1).weighed(X, None)


class _Trial(NamedTuple):
    model: Any
    X: Array
    losses: Array  # by held-out row: 1 for a wrong class, or the squared error


@dataclass
class Training:
    """``report`` gets a title and a line for each thing that was measured or decided."""

    estimator: Any
    adapter: Adapter
    y: Array
    ids: Array
    share: float | None  # to hold out
    margin: int = -1  # Weights mostly help, so they are kept unless they clearly do worse.
    report: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Hold out a random share of the rows, which leaves every class some to learn from."""
        count, self._is_numeric = len(self.y), not hasattr(self.estimator, "predict_proba")
        self._seed = self.estimator.random_state
        order = np.random.default_rng(self._seed).permutation(count)
        if not self._is_numeric:
            order = np.delete(order, np.unique(self.y[order], return_index=True)[1])
        self._held = np.zeros(count, bool)
        if count >= _FEWEST_ROWS:
            share = 0.2 if self.share is None else self.share
            self._held[order[: min(round(share * count), _MOST_HELD_OUT)]] = True

    def run(self, table: Table, weigh: bool | None, clean: bool | None) -> Any:
        """The fitted estimator. The held-out rows decide the choices that are None."""
        self.report["held-out error"] = "not measured, as no rows were held out"
        can_weigh = not hasattr(self.estimator, "epochs") and not self.adapter.is_raw
        X = self.adapter.features(table)
        best = self.weighed(X, weigh if can_weigh else bool(weigh), bool(clean))
        if "clean" in self.estimator.get_params():
            self.report["cleaning of wrong labels"] = "on" if clean else "off"
            if clean is None and np.count_nonzero(best.losses) > 1:
                best = self._choose("cleaning of wrong labels", best, self._trial(best.X, True))
        model, X, y, held = best.model, best.X, self.y, self._held
        if held.any():
            self._measure(best)
        if not self._is_numeric:
            self.report["probabilities"] = "not calibrated, for lack of held-out rows or of classes"
            if held.sum() >= _FEWEST_ROWS and len(model.classes_) > 1:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", ".*calibrate on held-out rows")  # They are.
                    model.calibrate(X[held], y[held])
                self.report["probabilities"] = "calibrated on the held-out rows"
        if held.any() and getattr(model, "clean", False):
            # Otherwise the wrong labels among the held-out rows would get in after all.
            judge = clone(model).set_params(n_estimators=1).fit(X, y)
            held = held & ~np.isin(np.arange(len(y)), judge.suspect_ids_)
        if len(rows := np.random.default_rng(self._seed).permutation(np.flatnonzero(held))):
            model.partial_fit(X[rows], y[rows], ids=self.ids[rows])
        self.adapter.are_cells &= bool(self.adapter.weights.min() == 1)
        self.adapter.remember(table, self.ids, model)
        set_adapter(model, self.adapter)
        return model

    def weighed(self, X: Array, weigh: bool | None, clean: bool = False) -> _Trial:
        """The better of the plain and the weighed columns. Any weights go into the adapter."""
        plain = None if weigh else self._trial(X, clean)
        can_gain = plain is None or (weigh is None and np.count_nonzero(plain.losses) > 1)
        weights = self._weights(X[~self._held], self.y[~self._held]) if can_gain else None
        if weights is None:
            if weigh:
                self.report["weighing of columns"] = "off, as no weights could be found"
            return plain or self._trial(X, clean)
        best = weighed = self._trial(X * weights, clean)
        self.report["weighing of columns"] = "on"
        if plain is not None:
            best = self._choose("weighing of columns", plain, weighed, self.margin)
        self.adapter.weights = weights if best is weighed else self.adapter.weights
        return best

    def _weights(self, X: Array, y: Array) -> Array | None:
        """For each feature, a power of two by the importance of its column to randomized trees."""
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        layout = self.adapter.encoder.layout[self.adapter.order]
        owners = np.where(layout.block < 0, layout.column, -1 - layout.block)
        owners = np.unique(owners, return_inverse=True)[1]
        if not 0 < owners.max() < _MOST_COLUMNS:
            return None
        if not self._is_numeric and len(np.unique(y)) > min(_MOST_CLASSES, len(y) / 2):
            return None
        rows = np.random.default_rng(self._seed).permutation(len(y))[:_MOST_WEIGHED]
        trees = (ExtraTreesRegressor if self._is_numeric else ExtraTreesClassifier)(
            30, min_samples_leaf=3, max_features=0.7, random_state=self._seed
        ).fit(X[rows], y[rows])
        importance = np.bincount(owners, trees.feature_importances_)
        if not importance.max() > 0:
            return None
        shares = np.maximum(np.sqrt(importance / importance.max()), _LIGHTEST)
        weights: Array = 2 ** np.round(np.log2(shares))
        return weights[owners].astype(np.float32) if weights.min() < 1 else None

    def _trial(self, X: Array, clean: bool) -> _Trial:
        y, held = self.y, self._held
        model = clone(self.estimator).set_params(**({"clean": True} if clean else {}))
        model.fit(X[~held], y[~held], ids=self.ids[~held]).set_params(verbose=False)
        answers = model.predict(X[held]) if held.any() else y[held]
        return _Trial(model, X, self._losses(answers))

    def _losses(self, answers: Any) -> Array:
        truth = self.y[self._held]
        return np.asarray((answers - truth) ** 2 if self._is_numeric else answers != truth, float)

    def _choose(self, title: str, plain: _Trial, other: _Trial, margin: int = 1) -> _Trial:
        """The other, if it gains more than ``margin`` standard errors of the comparison."""
        gains = plain.losses - other.losses
        best = other if gains.sum() > margin * np.sqrt(np.sum(gains**2)) else plain
        errors = f"{self._error(other.losses)} with it, {self._error(plain.losses)} without"
        self.report[title] = f"{'on' if best is other else 'off'} ({errors})"
        return best

    def _error(self, losses: Array) -> str:
        mean = losses.mean()
        return f"RMSE {figure(np.sqrt(mean))}" if self._is_numeric else f"{mean:.1%}"

    def _measure(self, trial: _Trial) -> None:
        held, learned = self._held, self.y[~self._held]
        classes, counts = np.unique(learned, return_counts=True)
        usual = learned.mean() if self._is_numeric else classes[counts.argmax()]
        self.report["held-out error"] = (
            f"{self._error(trial.losses)} on {counted(int(held.sum()), 'row')}; always giving the "
            f"{'mean' if self._is_numeric else 'commonest answer'} gives "
            f"{self._error(self._losses(usual))}"
        )
        keys = trial.X.view(f"V{trial.X[0].nbytes}").ravel()
        if 2 * (count := int(np.isin(keys[held], keys[~held]).sum())) > held.sum():
            text = f"{count:,} of the held-out rows repeat learned ones, so new rows may do worse"
            self.report["repeats"] = text
