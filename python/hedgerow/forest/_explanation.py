"""The stored examples behind answers."""

from dataclasses import dataclass

import numpy as np

from hedgerow._arguments import whole_number
from hedgerow._core import forest as core
from hedgerow._ids import id_codes
from hedgerow._types import Array, Floats


@dataclass(frozen=True, eq=False)
class Explanation:
    """For each row, the stored example that each tree answered with.

    Summing ``weights`` by label gives the vote shares, and a regressor's prediction is the sum of
    ``weights`` times ``labels``. A tree that was not consulted has the id -1 (None among strings),
    an infinite distance, the weight 0 and a label that means nothing.

    Attributes
    ----------
    ids : ndarray of shape (rows, trees)
    labels : ndarray of shape (rows, trees), or (rows, trees, outputs) for several outputs
    distances : ndarray of shape (rows, trees)
    weights : ndarray of shape (rows, trees)
        Each row sums to 1.
    """

    ids: Array
    labels: Array
    distances: Floats
    weights: Floats

    def top(self, n: int = 5) -> "Explanation":
        """Each row's weightiest distinct examples, with the weights of their trees added up.

        Parameters
        ----------
        n : int, default=5

        Returns
        -------
        Explanation
            With ``n`` columns, the weightiest first, and the nearer first among equals. A row with
            fewer distinct examples is filled up as if with trees that were not consulted.
        """
        n, codes = whole_number("n", n, 1, 10**6), id_codes(self.ids)
        trees, weights = core.rank_examples(codes, self.distances, self.weights, n)
        best = np.arange(len(trees))[:, None], trees
        ids, distances = self.ids[best], self.distances[best]
        ids[trees < 0], distances[trees < 0] = None if ids.dtype == object else -1, np.inf
        return Explanation(ids, self.labels[best], distances, weights)
