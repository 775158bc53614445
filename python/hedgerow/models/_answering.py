"""A fitted model's answers, which need neither the estimators nor scikit-learn."""

from typing import Any, Self, cast

import numpy as np

from hedgerow._arguments import whole_number
from hedgerow._class_weight import ClassWeight, check_class_weight, class_factors
from hedgerow._core import counting as core
from hedgerow._locks import ModelLock
from hedgerow._probabilities import ClassMap
from hedgerow._types import Array, Floats
from hedgerow.models._calibration import Calibrator
from hedgerow.models._fitted import Fitted
from hedgerow.models._mapping import Rule
from hedgerow.models._query import Decision, Query
from hedgerow.models.objectives import Classes
from hedgerow.tables._state import checking


def read_lead(vote_lead: object) -> int | None:
    """None is automatic, and 0 never stops."""
    if isinstance(vote_lead, str) and vote_lead == "auto":
        return None
    return whole_number("vote_lead, unless 'auto',", vote_lead, 1, core.MAX_TREES, optional=True)


def class_decision(
    now: Fitted, classes: Classes, calibrator: Calibrator, weight: ClassWeight, lead: int | None
) -> Decision:
    found = classes.for_columns(cast("ClassMap", calibrator.map), None)
    counts, known = (
        np.pad(x.counts, (0, classes.places - len(x.counts)))[classes.numbers]
        for x in (now.progress, now.trained_at)
    )
    offsets = np.zeros(len(counts))
    # The views were not learned for a class that came after them, and it has few examples yet.
    if (is_young := (known == 0) & (counts > 0)).any() and known.any():
        shortfall = (np.median(known[known > 0]) / counts[is_young]).clip(1, 30)
        # One example, such as a correction, is too little to speak for a whole class.
        factors = np.minimum(shortfall**now.predictor.calibration.youth_power, counts[is_young])
        offsets[is_young] = found.slopes[is_young] * np.log(factors)
    if weight is not None:
        sizes = np.where(counts > 0, counts, counts.max())  # An empty class is not a rare one.
        factors = class_factors(weight, classes.classes, sizes)
        offsets += np.log(np.maximum(factors / factors.max(), 1e-200))
    logs = (found.biases + offsets) / found.slopes
    factors = np.exp(np.maximum(logs - logs.max(), -600))
    stop = now.predictor.lead if lead is None else lead
    rule = Rule(classes.numbers, factors, found.floor, stop, lead is None)
    return Decision(classes, calibrator, rule, offsets)


class Answering:
    """A saved model that only predicts. The command line starts in a third of the time with it."""

    metadata_: dict[str, Any]

    def __init__(self, now: Fitted, parameters: dict[str, Any]) -> None:
        self._now, self._lock, self._n_jobs = now, ModelLock(), parameters["n_jobs"]
        self.encoder, objective = now.predictor.encoder, now.objective
        calibrators = now.predictor.calibration.calibrators().values()
        self._decisions = {own: Decision(objective, own) for own in calibrators}
        if hasattr(objective, "classes"):
            self.classes_ = objective.classes
        if isinstance(objective, Classes) and now.rows.count:
            check_class_weight(weight := parameters["class_weight"])
            lead = read_lead(parameters["vote_lead"])
            self._decisions = {
                x: class_decision(now, objective, x, weight, lead) for x in calibrators
            }

    def predict(self, X: Any) -> Array:
        return self._ask(X).predictions(self._decision)

    def predict_proba(self, X: Any) -> Floats:
        return self._ask(X).values(self._decision)

    def _ask(self, X: Any) -> Query:
        return Query.read(self._lock, self._now, X, "the model", self._n_jobs)

    def _decision(self, now: Fitted, calibrator: Calibrator) -> Decision:
        return self._decisions[calibrator]

    @classmethod
    def _from_state(cls, state: dict[str, Any], supplied: dict[str, Any]) -> Self:
        with checking("the model"):
            return cls(Fitted.from_state(state["model"]), state["parameters"])
