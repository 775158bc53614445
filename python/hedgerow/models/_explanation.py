"""The cases behind answers."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hedgerow._arguments import whole_number
from hedgerow._ids import id_codes
from hedgerow._types import Array, Floats
from hedgerow.forest._explanation import Explanation
from hedgerow.models._query import Decide, Query
from hedgerow.models._trees import plain_rule
from hedgerow.models.objectives import Numbers
from hedgerow.tables._restore import to_frame
from hedgerow.tables._table import Table


@dataclass(frozen=True, eq=False)
class CaseExplanation(Explanation):
    """For each row, the example that each tree answered with, and the cases that it stands for.

    It has the attributes of `Explanation`, with distances in the learned views. An example votes as
    all its cases do, which may be against its own label.

    Attributes
    ----------
    answers : ndarray
        What ``predict`` gives.
    cases : ndarray of shape (rows, trees)
        How many rows the example stands for, by ``sample_weight``.
    votes : ndarray of shape (rows, trees), or (rows, trees, outputs)
        The fraction of them in the answer's class; for numbers and tags, their mean. The sum of
        ``weights`` times ``votes`` is the uncalibrated answer.
    """

    answers: Array
    cases: Floats
    votes: Floats
    _is_numeric: bool = field(repr=False)
    _examples: tuple[Array, Table] = field(repr=False)  # ids, and their rows

    def top(self, n: int = 5) -> Self:
        """Each row's weightiest distinct examples, with their cases averaged over the trees."""
        best = super().top(n)
        codes = id_codes(np.concatenate([self.ids, best.ids], axis=1))
        ours, theirs = np.split(codes, [self.ids.shape[1]], axis=1)
        cases, votes = np.zeros(best.ids.shape), np.zeros(best.ids.shape + self.votes.shape[2:])
        for column in range(min(n, self.ids.shape[1])):
            shares = self.weights * (ours == theirs[:, column, None])
            shares /= np.maximum(best.weights[:, column, None], 1e-300)
            cases[:, column] = np.einsum("rt,rt->r", shares, self.cases)
            votes[:, column] = np.einsum("rt,rt...->r...", shares, self.votes)
        return replace(self, **vars(best), cases=cases, votes=votes)

    def to_frame(self, n: int = 3) -> pd.DataFrame:
        """A table of each row's ``n`` weightiest examples, and for classes ``n`` on each side.

        Its columns are ``row``, ``answer``, ``side`` ("for" if the example's label is the answer,
        else "against"), ``id``, ``label``, ``weight``, ``distance``, ``cases``, ``cases_for`` and
        ``cases_against``, and then the example's own. Numbers have no sides, and they and tags have
        the cases' ``mean`` in place of the last two. An own column whose name is taken gets a "_".
        """
        n = whole_number("n", n, 1, 10**6)
        top = self.top(self.ids.shape[1])
        is_real, is_for = top.weights > 0, np.ones(top.ids.shape, bool)
        if not self._is_numeric:
            is_for = (top.labels == self.answers[:, None]).reshape(*top.ids.shape, -1).all(axis=2)
        is_shown = is_real & (
            np.where(
                is_for, np.cumsum(is_for & is_real, axis=1), np.cumsum(~is_for & is_real, axis=1)
            )
            <= n
        )
        row, column = np.nonzero(is_shown)
        order = np.lexsort((column, ~is_for[row, column], row))
        row, column = at = row[order], column[order]

        def cells(values: Array) -> Any:
            return values if values.ndim == 1 else list(values)

        frame = pd.DataFrame({"row": row, "answer": cells(self.answers[row])})
        if not self._is_numeric:
            frame["side"] = np.where(is_for[at], "for", "against")
        frame = frame.assign(id=top.ids[at], label=cells(top.labels[at]), weight=top.weights[at])
        frame = frame.assign(distance=top.distances[at], cases=top.cases[at])
        if self._is_numeric or self.votes.ndim > 2:
            frame["mean"] = cells(top.votes[at])
        else:
            frame["cases_for"] = frame["cases"] * top.votes[at].clip(0, 1)
            frame["cases_against"] = frame["cases"] - frame["cases_for"]
        ids, examples = self._examples
        own = to_frame(examples.take(pd.Index(ids).get_indexer(pd.Index(top.ids[at]))))
        names, taken = list(frame), {*frame, *own}
        for name in own:
            if name in frame:
                while name in taken:
                    name = f"{name}_"
            names.append(name)
        return pd.concat([frame, own], axis=1).set_axis(names, axis=1)


def explain(query: Query, decide: Decide) -> CaseExplanation:
    now, answers = query.now, query.predictions(decide)
    objective, info = now.objective, now.rows.info
    forest, units = now.predictor.forest, now.predictor.units
    nodes, distances, weights = query.by_part(
        query.parts(decide), lambda own, source: forest.ballots(*source, own.rule, query.threads)
    )
    if objective.places:
        places = objective.encode(answers)[:, None]
    else:
        places = np.tile(np.arange(info.targets.shape[1]), (len(answers), 1))
    slots, cases, sums = forest.describe(nodes, places)
    means = units.restore(sums / np.maximum(cases, 1e-300)[..., None])
    cases *= units.weight

    rows, own = query.corrections()
    slots[rows], distances[rows], weights[rows], cases[rows] = -1, np.inf, 0, 0
    slots[rows, 0], distances[rows, 0], weights[rows, 0], cases[rows, 0] = own, 0, 1, 1
    means[rows, 0] = 1 if objective.places else info.targets[own]

    ids, used = info.ids[slots], np.unique(slots[slots >= 0])
    ids[slots < 0] = None if ids.dtype == object else -1
    examples = info.ids[used], now.rows.store.take(used)
    labels = objective.decode(info.targets[np.where(slots < 0, used[0], slots)])
    votes = means[..., 0] if labels.ndim == 2 else means
    is_numeric = isinstance(objective, Numbers)
    return CaseExplanation(
        ids, labels, distances, weights, answers, cases, votes, is_numeric, examples
    )


def decision_path(query: Query, tree: object) -> Array:
    now, forest = query.now, query.now.predictor.forest
    nodes = forest.ballots(*query.source(), plain_rule(now.objective.places), 1)[0][0]
    index = whole_number("tree", tree, -len(nodes), len(nodes) - 1) % len(nodes)
    parents, slots = forest.tree(index)
    path = [nodes[index]]
    while path[-1]:
        path.append(parents[path[-1]])
    ids: Array = now.rows.info.ids[slots[path[::-1]]]
    return ids
