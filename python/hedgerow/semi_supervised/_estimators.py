"""The two semi-supervised classifiers."""

from dataclasses import dataclass
from typing import Literal

from hedgerow._arguments import number_or_auto
from hedgerow.semi_supervised._answers import Rate
from hedgerow.semi_supervised._base import BaseTreeClassifier


@dataclass(eq=False, repr=False, kw_only=True)
class TreeBayesClassifier(BaseTreeClassifier):
    """Labels many rows from a few, by Tree-Based Bayes on trees that cluster all the rows.

    It stands in for `sklearn.semi_supervised.LabelSpreading`. The trees do not depend on the
    labels, so `add_labels`, `suggest` and `suspects` are quick.

    Parameters
    ----------
    n_estimators : int, default=16
        How many trees to average. ``linkage="average"`` builds one, whatever this says.
    linkage : {"diffusion", "average"}, default="diffusion"
        ``"diffusion"`` builds random trees along the edges of a neighbor graph, in memory linear in
        the rows, and smooths their mean posterior over that graph. ``"average"`` is the method as
        Kemp and others published it: one average-linkage tree, for at most 20,000 rows.
    rate : float or "auto", default="auto"
        How often a class mutates into each other one, per unit of branch length. In a diffusion
        tree every leaf is 1 from the root; in the average-linkage tree, lengths are distances.
        ``"auto"`` takes the most probable rate, anew for each set of labels. With diffusion and
        the first two metrics, it also leans doubtful rows toward near and large classes.
    metric : {"euclidean", "cosine", "manhattan", "precomputed"} or callable, default="euclidean"
        With the first two, ``"diffusion"`` reduces wider rows to 40 principal components. A
        function of two rows is slow. ``"precomputed"`` takes a sparse neighbor graph as ``X``.
    n_neighbors : int, default=10
        Neighbors of each row in the graph, and of each new row in `predict`. At most 1,000.
    random_state : int, RandomState, Generator or None, default=None
        The same seed gives the same model, for any ``n_jobs``.
    n_jobs : int or None, default=-1
        Threads. −1 uses the cores that the process may use.
    verbose : bool, default=False
        Show progress bars in `fit`.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns of ``X`` had names.
    metadata_ : dict
        The caller's notes, as JSON data. They are saved with the model.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> TreeBayesClassifier().fit(X, [0, -1, -1, -1, -1, 1]).transduction_
    array([0, 0, 0, 1, 1, 1])
    """

    rate: float | Literal["auto"] = "auto"

    @property
    def rate_(self) -> float | None:
        """The rate in use, or None while no row has a label."""
        return self._fitted.rate

    def _rate(self) -> Rate:
        return number_or_auto("rate", self.rate, 1e-300, 1e300) or "auto"


class TreeNeighborClassifier(BaseTreeClassifier):
    """Labels many rows from a few, by the nearest label along trees that cluster all the rows.

    The trees are those of `TreeBayesClassifier`. Each gives a row one vote, split among the labels
    that are equally near. Probabilities are shares of the votes.

    Parameters
    ----------
    n_estimators, linkage, metric, n_neighbors, random_state, n_jobs, verbose
        As in `TreeBayesClassifier`.

    Attributes
    ----------
    n_features_in_, feature_names_in_, metadata_
        As in `TreeBayesClassifier`.
    """
