"""The stored examples behind answers."""

from dataclasses import dataclass

import numpy as np

from hedgerow._arguments import whole_number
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
        n = whole_number("n", n, 1, 10**6)
        count, trees = self.ids.shape
        row = np.arange(count)[:, None]
        codes = id_codes(self.ids)
        by_id = np.argsort(codes, axis=1, kind="stable")
        is_first = np.ones((count, trees), dtype=bool)
        is_first[:, 1:] = np.diff(codes[row, by_id], axis=1) != 0
        totals = np.zeros((count, trees))
        if count:
            weights = self.weights[row, by_id].ravel()
            totals[is_first] = np.add.reduceat(weights, np.flatnonzero(is_first))
        distances = np.where(is_first, self.distances[row, by_id], np.inf)

        rank = np.minimum(np.arange(n), trees - 1)
        best = np.lexsort((distances, -totals), axis=1)[:, rank]
        is_real = np.isfinite(distances[row, best]) & (np.arange(n) < trees)
        tree = by_id[row, best]
        ids = self.ids[row, tree]
        ids[~is_real] = None if ids.dtype == object else -1
        return Explanation(
            ids,
            self.labels[row, tree],
            np.where(is_real, distances[row, best], np.inf),
            np.where(is_real, totals[row, best], 0.0),
        )
