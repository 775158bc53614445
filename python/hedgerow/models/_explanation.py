"""The reasons for answers: the cases, the columns, and how much the cases decided."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hedgerow._arguments import whole_number
from hedgerow._core import reasons as core
from hedgerow._ids import id_codes
from hedgerow._types import Array, Floats, Ints
from hedgerow._wording import counted
from hedgerow.forest._explanation import Explanation
from hedgerow.models._learner import Learner
from hedgerow.models._query import Query
from hedgerow.models._reasons import ALL, Reasons
from hedgerow.models._rows import read_ids
from hedgerow.models._trees import plain_rule
from hedgerow.models.objectives import Numbers
from hedgerow.tables._schema import Schema

# So many cases on each side go with a copy.
_COPIED = 10
_WIDEST = 100_000


@dataclass(frozen=True, eq=False)
class CaseExplanation(Explanation):
    """The reasons for some answers: the stored rows that voted, and the columns that mattered.

    `to_frame` and `voters` give the rows, `contributions` the columns, and `sources` says how much
    the vote decided. Each is computed when first read, for the model as it was when asked, but
    leaves out rows that have been forgotten or relabeled since. A pickle or a deep copy keeps ten
    cases on each side, and the contributions if they have been read.

    The attributes of `Explanation` describe each tree's node, with distances in its view. A node
    votes as all its cases do, which is often against its own label.

    Attributes
    ----------
    answers : ndarray
        What ``predict`` gives.
    cases : ndarray of shape (rows, trees)
        How many rows the node stands for, by ``sample_weight``.
    votes : ndarray of shape (rows, trees), or (rows, trees, outputs)
        The fraction of them in the answer's class; for numbers and tags, their mean. The sum of
        ``weights`` times ``votes`` is the vote.
    """

    answers: Array
    cases: Floats
    votes: Floats
    _is_numeric: bool = field(repr=False)
    _totals: tuple[Floats, Floats] = field(repr=False)  # of the cases and the votes, over the trees
    _columns: Schema = field(repr=False)
    _reasons: Reasons | None = field(repr=False)
    _read: dict[str, Any] = field(repr=False)

    def top(self, n: int = 5) -> Self:
        """Each row's weightiest distinct nodes, with their cases averaged over the trees."""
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
        """Each row's ``n`` weightiest voters for its answer, and then ``n`` against it.

        Among equal weights, the nearer comes first. The columns are ``row``, ``answer``, ``side``
        ("for" if the voter's label is the answer, else "against"), ``id``, ``label``, ``weight``,
        ``distance``, ``cases``, ``cases_for`` and ``cases_against``, and then the voter's own.

        The three ``cases`` are totals for the answer: how many rows an answering cell holds on
        average, divided as the vote is. Numbers have no sides, and they and tags have the vote's
        ``mean`` in place of the last two. An own column whose name is taken gets a "_".
        """
        n = whole_number("n", n, 1, 10**6)
        if n > self._read.get("frame", [0])[0]:
            self._read["frame"] = n, *self._frame(n)
        depth, ranks, frame = self._read["frame"]
        return pd.DataFrame(frame if n == depth else frame[ranks < n]).reset_index(drop=True)

    def _frame(self, n: int) -> tuple[Ints, pd.DataFrame]:
        """With each voter's rank on its side."""
        reasons = self._live(f"over {_COPIED} cases on a side")
        found, ids, labels, own = reasons.voters(slice(None), n, with_cells=True)
        rows, answers = found["row"], _as_frame({0: self.answers})[0].array
        cases, votes = (total[rows] for total in self._totals)
        ours: dict[Any, Any] = {"row": rows, "answer": answers.take(rows)}
        if not self._is_numeric:
            ours["side"] = pd.Series(["for", "against"]).array.take(found["is_against"])
        ours |= {"id": ids, "label": labels, "weight": found["weight"]}
        ours |= {"distance": found["distance"], "cases": cases}
        if self._is_numeric or votes.ndim > 1:
            ours["mean"] = votes
        else:
            ours["cases_for"] = cases * votes.clip(0, 1)
            ours["cases_against"] = cases - ours["cases_for"]
        names, taken = list(ours), {*ours, *own}
        for name in own:
            if name in ours:
                while name in taken:
                    name = f"{name}_"
            names.append(name)
        frame = pd.concat([_as_frame(ours, copy=False), own], axis=1)
        return found["rank"], frame.set_axis(names, axis=1)

    def voters(self, row: int) -> pd.DataFrame:
        """Every stored row behind one answer: ``id``, ``label``, ``weight`` and ``distance``.

        The weightiest comes first. The weights sum to 1, and with the labels they give the vote.
        """
        row = whole_number("row", row, -len(self.answers), len(self.answers) - 1)
        rows = slice(row, row + 1 or None)
        found, ids, labels, _ = self._live("voters").voters(rows, ALL, with_cells=False)
        order = np.lexsort((found["slot"], found["distance"], -found["weight"]))
        parts = {"id": ids, "label": labels} | {x: found[x] for x in ("weight", "distance")}
        return _as_frame({name: part[order] for name, part in parts.items()})

    @property
    def sources(self) -> pd.DataFrame:
        """For each row, how much the vote of the cases decided, and how much the networks did.

        The columns are the ``answer``, the answers of the ``vote`` and of the ``networks`` alone,
        ``vote_weight`` and ``networks_weight``, which sum to 1, and ``corrected``. Classes and tags
        add the answer's ``probability``, ``vote_probability`` and ``networks_probability``. A
        corrected answer gives both the weight 0. Without networks, their answers are NaN.
        """
        if "sources" not in self._read:
            found = self._live("sources").sources()
            self._read["sources"] = _as_frame({"answer": self.answers, **found})
        sources: pd.DataFrame = self._read["sources"]
        return sources

    @property
    def contributions(self) -> pd.DataFrame:
        """Each input column's Shapley value, for each row, against the rows of `background_ids`.

        ``base + contributions.sum(axis=1)`` is the probability of the row's answer, or for numbers
        the answer. With several outputs, the index is the row and the output. A corrected answer
        is all base. A sparse matrix of over 100,000 columns shows only those that contribute.
        """
        contributions: pd.DataFrame = self._shapley()[1]
        return contributions

    @property
    def base(self) -> Floats:
        """For each line of `contributions`, the mean of the same number over the background."""
        base: Floats = self._shapley()[0]
        return base

    @property
    def background_ids(self) -> Array:
        """The ids of the stored rows, at most 32, that stand for all in `contributions`."""
        ids: Array = self._shapley()[2]
        return ids

    def _shapley(self) -> Any:
        if "shapley" not in self._read:
            base, parts, columns, ids = self._live("contributions").shapley()
            (rows, outputs), width = base.shape, self._columns.width
            parts = parts.reshape(base.size, len(columns))
            index: pd.Index = pd.RangeIndex(rows, name="row")
            if outputs > 1:
                index = pd.MultiIndex.from_product([index, range(outputs)], names=["row", "output"])
            frame = pd.DataFrame(parts, index, columns, copy=False)
            if self._columns.source == "sparse" and width > _WIDEST:
                frame = frame.iloc[:, np.flatnonzero(parts.any(axis=0))]
            else:
                frame = frame.reindex(columns=range(width), fill_value=0.0)
            self._read["shapley"] = base.ravel(), frame.rename(columns=self._columns.name), ids
        return self._read["shapley"]

    def _live(self, part: str) -> Reasons:
        if self._reasons is None:
            raise ValueError(
                f"a copy of an explanation has no model to find {part}: ask the original"
            )
        return self._reasons

    def __getstate__(self) -> dict[str, Any]:
        """Without the model, whose other rows are not the receiver's to see."""
        _ = self.to_frame(_COPIED), self.sources
        return vars(self) | {"_reasons": None}

    def __copy__(self) -> Self:
        return replace(self)


def _as_frame(columns: dict[Any, Any], *, copy: bool = True) -> pd.DataFrame:
    """Several tags or outputs make one cell."""
    cells = {name: list(x) if np.ndim(x) > 1 else x for name, x in columns.items()}
    return pd.DataFrame(cells, copy=copy)


def explain(query: Query, learner: Learner) -> CaseExplanation:
    now, (nodes, distances, weights), answers = query.now, query.ballots(), query.predictions()
    objective, info = now.objective, now.rows.info
    forest, units = now.predictor.forest, now.predictor.units
    if objective.places:
        places = objective.encode(answers)[:, None]
    else:
        places = np.tile(np.arange(info.targets.shape[1]), (len(answers), 1))
    slots, cases, sums = forest.describe(nodes, places)
    means = units.restore(sums / np.maximum(cases, 1e-300)[..., None])
    cases *= units.weight

    reasons = Reasons(query, learner, answers, nodes, weights)
    rows, own = reasons.corrected, reasons.corrections[reasons.corrected]
    slots[rows], distances[rows], weights[rows], cases[rows] = -1, np.inf, 0, 0
    slots[rows, 0], distances[rows, 0], weights[rows, 0], cases[rows, 0] = own, 0, 1, 1
    means[rows, 0] = 1 if objective.places else info.targets[own]

    ids = info.ids[slots]
    ids[slots < 0] = None if ids.dtype == object else -1
    labels = objective.decode(info.targets[np.where(slots < 0, slots[:, :1], slots)])
    votes = means[..., 0] if labels.ndim == 2 else means
    totals = np.einsum("rt,rt->r", weights, cases), np.einsum("rt,rt...->r...", weights, votes)
    private = isinstance(objective, Numbers), totals, query.schema, reasons
    return CaseExplanation(ids, labels, distances, weights, answers, cases, votes, *private, {})


def neighbors(query: Query, count: object, among: Any) -> tuple[Floats, Array]:
    rows, count = query.now.rows, whole_number("n_neighbors", count, 1)
    slots = rows.slots() if among is None else np.unique(rows.find(read_ids(among)))
    if count > len(slots := slots[slots >= 0]):
        held = "the model has" if among is None else "among names"
        raise ValueError(
            f"n_neighbors is {count:,}, but {held} {counted(len(slots), 'stored row')}"
        )
    forest = query.now.predictor.forest
    distances, found = core.nearest(forest, query.points(), slots, count, query.threads)
    return distances, rows.info.ids[found]


def decision_path(query: Query, tree: object) -> Array:
    now, forest = query.now, query.now.predictor.forest
    nodes = forest.ballots(None, query.points(), 1, plain_rule(now.objective.places), 1)[0][0]
    index = whole_number("tree", tree, -len(nodes), len(nodes) - 1) % len(nodes)
    return np.asarray(now.rows.info.ids[core.path(forest, index, nodes[index])])
