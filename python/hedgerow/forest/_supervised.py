"""What the classifier and the regressor share."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._arguments import whole_number
from hedgerow._core import forest as core
from hedgerow.forest._base import BaseForest
from hedgerow.forest._ids import IdsLike, as_ids
from hedgerow.forest._rows import refuse_masked, to_numpy


class SupervisedForest(BaseForest):
    """A forest whose examples have targets, and which drops the ones that teach it nothing."""

    _structural = (*BaseForest._structural, "max_nodes", "replay")

    weights: str
    max_nodes: int | None
    replay: int

    def _structure(self) -> dict[str, Any]:
        return {
            **super()._structure(),
            "max_nodes": whole_number(
                "max_nodes", self.max_nodes, 1, core.MAX_NODES, optional=True
            ),
            "replay": whole_number("replay", self.replay, 0, core.MAX_NODES),
        }

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._by_distance()

    def _by_distance(self) -> bool:
        if self.weights not in ("distance", "uniform"):
            raise ValueError(f"weights must be 'distance' or 'uniform', got {self.weights!r}")
        return self.weights == "distance"

    def _require(self, y: ArrayLike | None) -> ArrayLike:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        if type(y) is not np.ndarray:
            refuse_masked(y, "y")
        return y

    def relabel(self, ids: IdsLike, y: ArrayLike) -> Self:
        """Correct the targets of stored examples, in every tree that holds them.

        Each is then learned again, so that the forest gives its row the new answer.

        Parameters
        ----------
        ids : int, str or array-like of them
            All must be stored; see ``example_ids_``.
        y : array-like with one target for each id, or one target for all
        """
        y = to_numpy(y)
        model, names = self._fitted(), as_ids(ids, is_paired=np.ndim(y) > 0)
        if len(names):
            is_one = np.ndim(y) == 0 or (np.ndim(y) == 1 and model.forest.settings.outputs > 1)
            given = np.repeat(np.asarray(y)[None], len(names), axis=0) if is_one else y
            targets = self._targets(given, len(names))
            with model.writing:
                self._absorb(model, model.forest.rows(names), targets, names, is_new=False)
        return self
