"""A fitted model's answers, which need neither the estimators nor scikit-learn."""

from typing import Any, Self

from hedgerow._locks import ModelLock
from hedgerow._records import checking, from_state
from hedgerow._types import Array, Floats
from hedgerow.models._decisions import Decisions, decisions_of
from hedgerow.models._fitted import Fitted
from hedgerow.models._query import Query


class Answering:
    """A saved model that only predicts. The command line starts in a third of the time with it."""

    metadata_: dict[str, Any]

    def __init__(self, now: Fitted, parameters: dict[str, Any]) -> None:
        self._now, self._lock, self._n_jobs = now, ModelLock(), parameters["n_jobs"]
        self._options = parameters.get("class_weight"), parameters.get("vote_lead")
        self.encoder = now.predictor.encoder
        if hasattr(now.objective, "classes"):
            self.classes_ = now.objective.classes

    def predict(self, X: Any) -> Array:
        return self._ask(X).predictions()

    def predict_proba(self, X: Any) -> Floats:
        return self._ask(X).values()

    def _ask(self, X: Any) -> Query:
        # Counting the cores loads joblib, which takes longer than so few rows do.
        n_jobs = self._n_jobs if len(X) > 100 else None
        return Query(self._lock, self._now, self._decide, X, "the model", n_jobs)

    def _decide(self, now: Fitted) -> Decisions:
        return decisions_of(now, *self._options)

    @classmethod
    def _from_state(cls, state: dict[str, Any], supplied: dict[str, Any]) -> Self:
        with checking("the model"):
            return cls(from_state(Fitted, state["model"]), state["parameters"])
