"""A classifier's probabilities and novelty, from the votes of a `ForestEngine`."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError

from hedgerow._arguments import finite_number
from hedgerow._labels import labels_for
from hedgerow._types import Array, Floats
from hedgerow.forest._calibration import Calibration
from hedgerow.forest._examples import Engine, LabeledExamples


class VotingClassifier(ClassifierMixin, LabeledExamples[Engine]):  # type: ignore[misc]
    _task = "classification"
    # The parameters of the vote. Without any, a lone row goes the way of a batch.
    _rules: ClassVar[tuple[str, ...]] = ()

    def predict(self, X: ArrayLike) -> Array:
        """The class with the weightiest vote, and the first of them in a tie.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
        """
        engine, own = self._fitted, self.__dict__
        is_named = "feature_names_in_" in own or "_adapter" in own
        if not is_named and (answer := engine.single.predict(engine, own, X)) is not None:
            return answer
        rows = self._rows(engine, X)
        if rows is not X and (answer := engine.single.predict(engine, own, rows)) is not None:
            return answer
        rules, voting = {name: getattr(self, name) for name in self._rules}, self._voting()
        if voting[2] is None:
            engine.single.allow_answers(rules, voting[0], voting[1])
        winners, classes = engine.vote("winners", rows, *voting)
        return classes.take(winners)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's fraction of the vote or, after ``calibrate``, its probability.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of ``classes_``.
        """
        rows = self._rows(engine := self._fitted, X)
        fractions, classes = engine.vote("fractions", rows, *self._voting())
        calibration = engine.calibration
        return fractions if calibration is None else calibration.apply(fractions, classes)

    def calibrate(self, X: Any, y: Any = None, reject: float = 0.05) -> Self:
        """Make ``predict_proba`` a probability, and set the limit of ``is_unknown``.

        ``predict`` does not change, so it may name a rare class that is not the likeliest. The
        calibration outlasts more learning, but not ``fit``.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Rows that the model has not learned; several hundred or more.
        y : array-like of shape (rows,)
            A learned classifier can also take the labels that a Dataset yields.
        reject : float, default=0.05
            The share of rows like these that ``is_unknown`` should flag.
        """
        rows, labels = self._labeled_rows(engine := self._fitted, X, y)
        reject = finite_number("reject", reject, below=1)

        def fractions_of(some: slice) -> Floats:
            return engine.vote("fractions", rows[some], *self._voting())[0]

        with engine.lock.between_updates:
            novelty, classes = engine.vote("novelty", rows, n_jobs=self.n_jobs)
            engine.calibration = Calibration.fit(fractions_of, classes, labels, novelty, reject)
        return self

    def _labeled_rows(self, engine: Engine, X: Any, y: Any) -> tuple[Array, Array]:
        return (rows := self._rows(engine, X)), labels_for(y, len(rows))

    def novelty(self, X: ArrayLike) -> Floats:
        """How far each row is from the stored examples, in the units of the metric.

        It is the harmonic mean distance of the three nearest examples that the trees answer with,
        raised a little where the trees disagree. It is 0 on such an example, and does not depend
        on ``weights``, ``vote_lead`` or ``class_weight``.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
        """
        rows = self._rows(engine := self._fitted, X)
        # All trees vote, by distance alone, so a calibrated limit outlasts a change of rule.
        return engine.vote("novelty", rows, n_jobs=self.n_jobs)[0]

    def is_unknown(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Whether each row's ``novelty`` is beyond the limit that ``calibrate`` set.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        """
        if (calibration := self._fitted.calibration) is None:
            raise NotFittedError("is_unknown needs a limit: call calibrate on held-out rows first")
        return calibration.novelty_limit < self.novelty(X)

    @property
    def classes_(self) -> Array:
        """The classes so far, sorted."""
        return self._fitted.forest.classes
