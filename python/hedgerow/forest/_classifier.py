"""Classification."""

from dataclasses import dataclass
from typing import Any

from hedgerow._arguments import whole_number
from hedgerow._class_weight import ClassWeight, check_class_weight
from hedgerow._core import forest as core
from hedgerow._types import Array
from hedgerow.forest._base import SupervisedForest
from hedgerow.forest._engine import ForestEngine, Voting
from hedgerow.forest._voting import VotingClassifier


@dataclass(eq=False, repr=False, kw_only=True)
class BoundaryForestClassifier(VotingClassifier[ForestEngine], SupervisedForest):
    """An online classifier that answers with a vote among stored examples.

    Each tree stores the rows that it would have answered wrongly, and drops the rest. Straight
    after learning a row, the forest gives that row its label.

    Parameters
    ----------
    n_estimators : int, default=50
        The number of trees.
    max_children : int or None, default=50
        The most children that a node may have.
    metric : {"euclidean", "cosine", "manhattan"} or callable, default="euclidean"
        A function takes two float64 rows and returns their distance. It is slow.
    weights : {"distance", "uniform"}, default="distance"
        Whether a vote counts as one over its distance, or as one.
    vote_lead : "auto", int or None, default="auto"
        Stop consulting trees once one class leads the next by this many. None consults them all,
        as published. With "auto", ``predict`` stops at a lead of 7 or if the first 5 trees agree
        (10 and 6 with under 5,000 stored examples), and ``predict_proba`` and ``explain`` consult
        all. "auto" is None with a ``class_weight``.
    max_nodes : int or None, default=None
        The most nodes in a tree. At the limit, a tree drops the leaves that have been of least use.
    shuffle : bool, default=True
        Whether ``fit`` shuffles the rows. ``partial_fit`` never does.
    replay : int, default=0
        The size of a random sample of dropped rows, kept for ``rebuild``.
    clean : bool, default=False
        Whether ``fit`` and ``rebuild`` leave out rows whose neighbors contradict their labels.
    class_weight : {"balanced", "sqrt"}, dict or None, default=None
        A factor on each class's votes: one over the number of its rows so far, one over the root
        of that number, or as given, with 1 for a class that is not. With "sqrt", a class taught
        with a few examples can compete with large ones.
    random_state : int, NumPy generator or None, default=None
    n_jobs : int or None, default=-1
        The most threads to use; -1 is all that the process may. It never changes a result.
    verbose : bool, default=False
        Whether to show a progress bar while learning.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns of ``X`` had names.
    metadata_ : dict
        The caller's notes, as JSON data. They are saved with the model.
    """

    _rules = ("weights", "vote_lead", "class_weight")

    vote_lead: int | str | None = "auto"
    clean: bool = False
    class_weight: ClassWeight = None

    @property
    def suspect_ids_(self) -> Array:
        """With ``clean=True``, the rows that the last ``fit`` or ``rebuild`` left out."""
        suspects = self._fitted.suspect_ids
        if suspects is None:
            raise AttributeError("suspect_ids_ is set by fit or rebuild, with clean=True")
        return suspects

    def _voting(self) -> Voting:
        if isinstance(self.vote_lead, str) and self.vote_lead == "auto":
            # A lead in numbers says little once some classes' votes count for more.
            lead = core.AUTO_LEAD if self.class_weight is None else 0
        else:
            name = "vote_lead (unless 'auto')"
            lead = whole_number(name, self.vote_lead, 1, core.MAX_TREES, optional=True)
        return super()._voting()[0], lead, self.class_weight, self.n_jobs

    def _settings(self) -> dict[str, Any]:
        check_class_weight(self.class_weight)
        return super()._settings()
