"""What held-out rows showed: the map to calibrated values, and the basis of the stated rates."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import scipy

from hedgerow._rates import novelty_limit, too_few
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._blend import Blend, Rows
from hedgerow.models._links import Link
from hedgerow.models._mapping import Mapping
from hedgerow.models._trees import Votes
from hedgerow.models.objectives import Map, Objective, Scores
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._keys import mixed
from hedgerow.tables._state import are_within, require

REJECT = 0.05
METHODS = ("random", "copies", "group", "time", "calibrate")
_CELLS_AT_ONCE, _MOST_BLENDED = 2**21, 100_000


class HeldOut(NamedTuple):
    """Rows that a model had not learned, and its votes on them."""

    votes: Votes
    truth: Array
    novelties: Floats
    serials: Ints  # by which `forget` finds them; those of ``calibrate`` count down from -1
    clusters: Ints
    raw: Array  # the networks' outputs, with no column if there are none

    def take(self, rows: Array) -> "HeldOut":
        rest: list[Array] = [part[rows] for part in self[1:]]
        return HeldOut(self.votes.take(rows), *rest)

    @classmethod
    def joined(cls, a: "HeldOut", b: "HeldOut") -> "HeldOut":
        rest = map(np.concatenate, zip(a[1:], b[1:], strict=True))
        return cls(Votes.joined([a.votes, b.votes]), *rest)

    @property
    def halves(self) -> Array:
        """0 or 1 for each row, the same within a cluster."""
        return mixed(self.clusters.astype(np.uint64)) >> np.uint64(63)

    def state(self) -> dict[str, Any]:
        means = self.votes.means
        if not isinstance(means, np.ndarray):
            means = [means.data, means.indices, means.indptr, means.shape[1]]
        state = self._asdict()
        return {**state.pop("votes")._asdict(), "means": means, **state}

    @classmethod
    def from_state(
        cls, state: dict[str, Any], objective: Objective, like: Array, link: Link | None
    ) -> "HeldOut":
        """``like`` has the kept rows' targets."""
        means, truth = state["means"], state["truth"]
        require(truth.dtype == like.dtype and truth.shape[1:] == like.shape[1:], "held-out targets")
        if places := objective.places:
            require(0 < means[3] <= places and are_within(truth, -1, places), "held-out classes")
            means = scipy.sparse.csr_array(tuple(means[:3]), shape=(len(truth), means[3]))
            means.check_format(full_check=True)
            require(np.all((means.data > 0) & (means.data < 2)), "held-out votes")
        else:
            objective.check(truth)
            require(means.shape == truth.shape and np.all(np.abs(means) < 1e151), "held-out votes")
        votes = Votes(means, state["spreads"], state["distances"])
        held = cls(votes, truth, *(state[name] for name in cls._fields[2:]))
        shape = len(truth), len(link.prior) if link else 0
        require(held.raw.shape == shape and np.isfinite(held.raw).all(), "held-out outputs")
        for part in (*votes[1:], *held[2:-1]):
            require(part.shape == (len(truth),) and np.all(np.abs(part) < 1e19), "held-out rows")
        require(held.serials.dtype == held.clusters.dtype == np.int64, "held-out rows")
        return held


@dataclass(frozen=True, eq=False)
class Calibrator:
    """A map that was fitted on held-out rows, and those rows.

    A row that helped to fit a map cannot vouch for it, so each half is scored by a map that was
    fitted without that half.
    """

    map: Map
    halves: tuple[Map, Map]
    held: HeldOut
    blends: tuple[Blend, ...] = ()  # with networks, one for the map and for each of the halves
    is_forward: bool = False  # whether the rows came after all that was learned, in order of time

    @classmethod
    def fit(
        cls,
        objective: Objective,
        link: Link | None,
        held: HeldOut,
        weights: Array,
        more: HeldOut | None = None,
        anchor: Blend | None = None,
    ) -> Self:
        """``more`` rows help to fit the maps, and vouch for nothing. ``weights`` are of both."""
        both = held if more is None else HeldOut.joined(held, more)
        halves = np.append(held.halves, np.full(len(both.truth) - len(held.truth), 2))
        maps, blends = [], []
        for left_out in (-1, 0, 1):
            rows = np.flatnonzero(halves != left_out)
            maps.append(objective.fit_map(both.votes.take(rows), both.truth[rows], weights[rows]))
            if link is not None:
                rows = rows[:: 1 + len(rows) * len(link.prior) // _MOST_BLENDED]
                own = both.take(rows)
                means = objective.as_columns(own.votes.means)
                values = Mapping(objective.for_columns(maps[-1], None)).apply(
                    means, own.raw, own.votes.distances
                )
                given = Rows(values, own.raw, own.votes.distances, own.truth, weights[rows])
                blends.append(Blend.fit(link, given, objective.columns, anchor))
        return cls(maps[0], (maps[1], maps[2]), held, tuple(blends))

    def mapping(self, objective: Objective, offsets: Floats | None, half: int = -1) -> Mapping:
        """With offsets on the classes' log odds. That of a half was fitted without it."""
        found, columns = (self.map, *self.halves)[half + 1], objective.columns
        if not self.blends:
            return Mapping(objective.for_columns(found, offsets))
        factors = np.exp(offsets) if offsets is not None and offsets.any() else None
        return Mapping(objective.for_columns(found, None), self.blends[half + 1], columns, factors)

    def values(
        self, objective: Objective, offsets: Floats | None = None
    ) -> Iterator[tuple[Ints, Floats]]:
        """The held-out rows in blocks, each with their values."""
        votes = self.held.votes
        for half in range(2):
            found, rows = self.mapping(objective, offsets, half), self.held.halves == half
            blocks = 1 + len(rows) * objective.places // _CELLS_AT_ONCE
            for block in np.array_split(np.flatnonzero(rows), blocks):
                means = objective.as_columns(votes.means[block])
                yield block, found.apply(means, self.held.raw[block], votes.distances[block])

    def scores(self, objective: Objective, offsets: Floats | None = None) -> Scores:
        held, whole, blocks, parts = self.held, self.mapping(objective, offsets), [], []
        for rows, values in self.values(objective, offsets):
            votes = held.votes.take(rows)
            if len(rows) and objective.IS_PROBABILITY:
                # The halves decide only the order. A limit must be on the scale of the whole map.
                final = whole.apply(
                    objective.as_columns(votes.means), held.raw[rows], votes.distances
                )
                values = np.interp(values, np.sort(values, axis=None), np.sort(final, axis=None))
            blocks.append(rows)
            parts.append(objective.scores(values, votes, held.truth[rows]))
        order = np.argsort(np.concatenate(blocks))
        return Scores._make(np.concatenate(part)[order] for part in zip(*parts, strict=True))

    def novelty_limit(self, reject: float) -> float:
        count = len(self.held.novelties)
        if count < (needed := math.ceil(1 / (reject or 0.5) - 1 - 1e-9)):
            raise too_few("a limit on novelty", needed, count)
        return novelty_limit(self.held.novelties, reject)

    def state(self) -> dict[str, Any]:
        maps = [found.state() for found in (self.map, *self.halves)]
        blends = [blend.state() for blend in self.blends]
        return {
            "maps": maps,
            "blends": blends,
            "held_out": self.held.state(),
            "is_forward": self.is_forward,
        }

    @classmethod
    def from_state(
        cls, state: dict[str, Any], objective: Objective, like: Array, link: Link | None
    ) -> Self:
        whole, first, second = map(objective.map_from_state, state["maps"])
        held = HeldOut.from_state(state["held_out"], objective, like, link)
        require(len(state["blends"]) == (3 if link else 0), "blends")
        blends = tuple(Blend.from_state(x, link) for x in state["blends"]) if link else ()
        return cls(whole, (first, second), held, blends, state["is_forward"] is True)


@dataclass(frozen=True)
class Holdout:
    """What the stated rates rest on.

    Attributes
    ----------
    method : str
        How the rows were held out: "random", "copies" (at random, with copies together), "group",
        "time" (the latest rows), or "calibrate" if you gave them.
    column : str, int or None
        The column of the groups or the dates.
    rows : int
    scores : dict
        On those rows. For classes and tags: ``error``, ``log_loss``, ``auc``, and the
        ``baseline_error`` of always giving the commonest answer. For numbers: ``rmse``, ``mae``,
        and the ``baseline_rmse`` of always giving the mean.
    """

    method: str
    column: str | int | None
    rows: int
    scores: dict[str, float]

    def __str__(self) -> str:
        by = "" if self.column is None else f" of {self.column!r}"
        how = {
            "random": "held out at random",
            "copies": "held out at random, each with its copies",
            "group": f"held out in whole groups{by}",
            "time": f"held out as the latest{by and f' by {self.column!r}'}",
            "calibrate": "given to calibrate",
        }[self.method]
        return f"{self.rows:,} {'row was' if self.rows == 1 else 'rows were'} {how}"


@dataclass(frozen=True, eq=False)
class Calibration:
    """A calibrator for each kind of row to come.

    A row after ``last_time``, in column ``time_input`` of its numbers, takes ``later``. Otherwise
    one with a known code in column ``group_input`` of its codes takes ``familiar``.
    """

    usual: Calibrator
    method: str
    reject: float = REJECT
    later: Calibrator | None = None
    time_input: int = -1
    last_time: float = 0.0
    familiar: Calibrator | None = None
    group_input: int = -1
    column: int = -1  # that `holdout` names
    is_symmetric: bool = False  # whether the errors of numbers count without their signs
    # How far a class that came after the views is favored, for each time that it has fewer rows.
    youth_power: float = 0.6
    # Whether its rows are rounded down to a power of four, so that a stream seldom decides anew.
    rounds_youth: bool = False

    def split(self, inputs: Inputs) -> list[tuple[Calibrator, Any]]:
        """Each calibrator with its rows among these. A lone one has them all, as a slice."""
        if self.later is None and self.familiar is None:
            return [(self.usual, slice(None))]
        kinds: Any = 0
        if self.familiar is not None:
            kinds = 1 * (inputs.codes[:, self.group_input] >= 0)  # type: ignore[index]
        if self.later is not None:
            kinds = np.where(inputs.numbers[:, self.time_input] > self.last_time, 2, kinds)  # type: ignore[index]
        parts = enumerate((self.usual, self.familiar, self.later))
        found = [(x, rows) for i, x in parts if x and len(rows := np.flatnonzero(kinds == i))]
        return found if len(found) > 1 else [(found[0][0], slice(None))]

    def calibrators(self) -> dict[str, Calibrator]:
        return {name: own for name in _KINDS if (own := getattr(self, name))}

    def holdout(self, objective: Objective, name: Any) -> Holdout:
        """``name`` gives a column's name."""
        calibrator = self.later or self.usual
        blocks, values = zip(*calibrator.values(objective), strict=True)
        truth = calibrator.held.truth[np.concatenate(blocks)]
        scores = objective.report(np.concatenate(values), truth) if len(truth) else {}
        column = name(self.column) if self.column >= 0 else None
        return Holdout("time" if self.later else self.method, column, len(truth), scores)

    def without(self, serials: Ints) -> Self:
        """Without these held-out rows. The maps stay."""
        changes: dict[str, Any] = {}
        for name in _KINDS:
            if (own := getattr(self, name)) and (gone := np.isin(own.held.serials, serials)).any():
                changes[name] = replace(own, held=own.held.take(np.flatnonzero(~gone)))
        return replace(self, **changes) if changes else self

    def state(self) -> dict[str, Any]:
        return vars(self) | {name: (x := getattr(self, name)) and x.state() for name in _KINDS}

    @classmethod
    def from_state(
        cls,
        state: dict[str, Any],
        objective: Objective,
        like: Array,
        columns: Inputs,
        link: Link | None,
    ) -> Self:
        """``columns`` are the encoder's `input_columns`."""
        parts: dict[str, Any] = {
            x: state[x] and Calibrator.from_state(state[x], objective, like, link) for x in _KINDS
        }
        found = cls(**state | parts)
        require(isinstance(found.usual, Calibrator) and found.method in METHODS, "calibration")
        require(0 <= found.youth_power <= 1, "calibration")
        require(0 <= found.reject < 1 and type(found.last_time) is float, "calibration")
        for own, place, inputs in (
            (found.later, found.time_input, columns.numbers),
            (found.familiar, found.group_input, columns.codes),
        ):
            require(own is None or (own and place in range(len(inputs))), "calibration")  # type: ignore[arg-type]
        require(type(found.time_input) is type(found.group_input) is type(found.column), "columns")
        return found


_KINDS = ("usual", "later", "familiar")
