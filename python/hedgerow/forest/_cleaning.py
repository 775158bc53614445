"""Finding the rows whose labels their neighbors contradict.

A row's *support* is the vote of its neighbors for its own label, over their vote for the strongest
other label. Rows of low support are suspects, and lose their own vote in the next round.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hedgerow._arrays import is_other
from hedgerow._core import forest as core
from hedgerow._types import Array, Floats, Ints, Metric

_NEIGHBORS = 15
_ROUNDS = 3
# Up to this many rows, comparing all pairs is as quick as a forest.
_EXACT_ROWS = 2000
_EXACT_NARROW_ROWS, _NARROW_BYTES = 8000, 64
_EXACT_ROWS_BY_FUNCTION = 300
# A vote needs near neighbors, not the very nearest, so a small forest will do.
_SEARCH = {"trees": 12, "max_children": 25}
# A class is rare if the typical row's class is this many times larger.
_RARE = 3
_FEWEST_TO_JUDGE = 5
# Each row's vote for itself, so that neighbors who disagree among themselves cannot convict it.
_OWN_VOTE = 0.2
# The support that a row needs, in a table with no wrong labels and in one with many.
_LOWEST_BAR, _HIGHEST_BAR = 0.3, 0.65
_BAR_FOR_RARE = 0.15


def find_suspects(
    rows: Array, labels: Ints, metric: Metric, seed: int, threads: int
) -> NDArray[np.bool_]:
    """A flag for each row that is probably mislabeled. Every class keeps a row."""
    core.check_values(rows)
    sizes = np.bincount(labels)
    typical = np.median(sizes[labels])
    # A few rows among many cannot be expected to be each other's neighbors.
    is_judged = (sizes >= _FEWEST_TO_JUDGE) & ((sizes > _NEIGHBORS) | (sizes * _RARE > typical))
    if np.count_nonzero(sizes) < 2 or not is_judged.any():
        return np.zeros(len(rows), dtype=bool)
    # Searches break ties by position, which must not favor the class that comes first.
    order = np.random.default_rng([seed, 1]).permutation(len(rows))

    count = int(np.clip(typical // 2, 3, _NEIGHBORS))

    def judge(some: Ints) -> tuple[Floats, float]:
        graph = _neighbor_graph(_nearest_others(rows[some], count, metric, threads))
        return _settled_support(graph, labels[some], is_judged[labels[some]])

    support = np.empty(len(rows))
    support[order], bar = judge(order)
    is_suspect = (support < bar) & is_judged[labels]

    # A rare class is outvoted even on its own ground. So its suspects are judged again, on a table
    # in which no class is much larger, and stay if they find any real support there.
    place = _place_in_class(labels[order])
    cap = typical / _RARE
    while cap > _NEIGHBORS:
        is_retried = is_suspect & ((sizes <= cap) & (sizes > cap / 2))[labels]
        if is_retried.any():
            some = order[place < sizes[labels[is_retried]].max()]
            is_suspect[some[is_retried[some] & (judge(some)[0] >= _BAR_FOR_RARE)]] = False
        cap /= 2

    for label in np.flatnonzero((np.bincount(labels, is_suspect) == sizes) & (sizes > 0)):
        members = np.flatnonzero(labels == label)
        is_suspect[members[support[members].argmax()]] = False
    return is_suspect


def _place_in_class(labels: Ints) -> Ints:
    """How many earlier rows have each row's label."""
    by_class = np.argsort(labels, kind="stable")
    place = np.empty_like(by_class)
    place[by_class] = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    return place


def _nearest_others(rows: Array, count: int, metric: Metric, threads: int) -> Ints:
    """Each row's neighbors, nearest first. The rows must be in random order."""
    count = min(count + 1, len(rows))
    limit = _EXACT_NARROW_ROWS if rows[0].nbytes <= _NARROW_BYTES else _EXACT_ROWS
    if len(rows) <= (_EXACT_ROWS_BY_FUNCTION if callable(metric) else limit):
        _, near = core.exact_neighbors(rows, rows, count, metric, threads)
    else:
        forest = core.Forest(core.Settings(task="retrieval", **_SEARCH), rows, metric)
        forest.learn(rows, None, None, None, True, threads, None)
        _, near = forest.neighbors(rows, count, threads, None)
    others: Ints = near[is_other(near)].reshape(len(rows), count - 1)
    return others


def _neighbor_graph(near: Ints) -> csr_array:
    """A sparse matrix of the weight of each row's vote on each other row."""
    size, count = near.shape
    # Weights go by rank, which means the same in any metric and any number of columns.
    weights = np.tile(1 / np.arange(3, count + 3, dtype=np.float32), size)
    graph = csr_array((weights, near.ravel(), np.arange(size + 1) * count), shape=(size, size))
    # A row at the edge of its class looks outward for neighbors, but its own class looks to it.
    both_ways: csr_array = graph + graph.T
    return both_ways


def _support(graph: csr_array, labels: Ints, is_voting: NDArray[np.bool_]) -> Floats:
    starts = np.arange(len(labels) + 1)
    votes = graph @ csr_array((is_voting.astype(np.float32), labels, starts))
    row = np.repeat(starts[:-1], np.diff(votes.indptr))
    is_own = votes.indices == labels[row]
    own = np.bincount(row[is_own], votes.data[is_own], len(labels)) + _OWN_VOTE
    rival = np.zeros(len(labels), dtype=np.float32)
    np.maximum.at(rival, row[~is_own], votes.data[~is_own])
    support: Floats = np.divide(own, rival, out=np.full(len(labels), np.inf), where=rival > 0)
    return support


def _settled_support(
    graph: csr_array, labels: Ints, is_judged: NDArray[np.bool_]
) -> tuple[Floats, float]:
    """Each row's support once the suspects have stopped voting, and the bar that it must reach."""
    support = _support(graph, labels, np.ones(len(labels), dtype=bool))
    # The more labels are wrong, the likelier that a doubtful one is, and that it has wrong friends.
    bar = float(np.clip(0.15 + 2.5 * np.mean(support < 0.4), _LOWEST_BAR, _HIGHEST_BAR))
    for _ in range(_ROUNDS - 1):
        support = _support(graph, labels, (support >= bar) | ~is_judged)
    return support, bar
