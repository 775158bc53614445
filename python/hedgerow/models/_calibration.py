"""What held-out rows showed: the map to calibrated values, and the basis of the stated rates."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import scipy

from hedgerow._probabilities import ClassMap
from hedgerow._rates import novelty_limit, too_few
from hedgerow._records import UNSAVED, from_state, require, to_state
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._blend import Blend, Rows
from hedgerow.models._links import Link
from hedgerow.models._mapping import Mapping
from hedgerow.models._trees import Votes
from hedgerow.models.objectives import Numbers, Objective, Scores
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._keys import mixed

REJECT = 0.05
_KINDS = "usual", "later", "familiar"
_CELLS_AT_ONCE, _MOST_BLENDED = 2**21, 100_000


class HeldOut(NamedTuple):
    """Rows that a model had not learned, and its votes on them."""

    votes: Annotated[Votes, UNSAVED]
    truth: Array
    novelties: Annotated[Floats, "f truth", "(-1e19, 1e19)"]
    # By these `forget` finds them. Those of ``calibrate`` count down from -1.
    serials: Annotated[Ints, "i8 truth"]
    clusters: Annotated[Ints, "i8 truth"]
    raw: Annotated[Array, "f truth outputs"]  # the networks', with no column if there are none

    def take(self, rows: Any) -> "HeldOut":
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

    def values(self, mapping: Mapping) -> Floats:
        means = mapping.objective.as_columns(self.votes.means)
        return mapping.apply(means, self.raw, self.votes.distances)

    def state(self) -> dict[str, Any]:
        means = self.votes.means
        if not isinstance(means, np.ndarray):
            means = [means.data, means.indices, means.indptr, means.shape[1]]
        return to_state(self) | self.votes._replace(means=means)._asdict()

    @classmethod
    def from_state(
        cls, state: dict[str, Any], objective: Objective, link: Link | None
    ) -> "HeldOut":
        means, spreads, distances = (state[name] for name in Votes._fields)
        objective.check(truth := state["truth"])
        if objective.places:
            require(0 < means[3] <= objective.places, "held-out classes")
            means = scipy.sparse.csr_array(tuple(means[:3]), shape=(len(truth), means[3]))
            means.check_format(full_check=True)
            require(np.all((means.data > 0) & (means.data < 2)), "held-out votes")
        else:
            require(means.shape == truth.shape and np.all(np.abs(means) < 1e151), "held-out votes")
        for part in (spreads, distances):
            require(part.shape == (len(truth),) and np.all(np.abs(part) < 1e19), "held-out votes")
        require({x.dtype.kind for x in (means, spreads, distances)} == {"f"}, "held-out votes")
        outputs = len(link.prior) if link else 0
        return from_state(cls, state, votes=Votes(means, spreads, distances), outputs=outputs)


@dataclass(frozen=True, eq=False)
class Calibrator:
    """A map that was fitted on held-out rows, and those rows.

    A row that helped to fit a map cannot vouch for it, so each half is scored by a map that was
    fitted without that half.
    """

    map: ClassMap | None  # Numbers need none.
    halves: tuple[ClassMap | None, ClassMap | None]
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
                values = own.values(Mapping(objective, maps[-1]))
                given = Rows(values, own.raw, own.votes.distances, own.truth, weights[rows])
                blends.append(Blend.fit(link, given, objective.columns, anchor))
        return cls(maps[0], (maps[1], maps[2]), held, tuple(blends))

    def mapping(self, objective: Objective) -> Mapping:
        return Mapping(objective, self.map, self.blends[0] if self.blends else None)

    def values(self, whole: Mapping) -> Iterator[tuple[Ints, HeldOut, Floats]]:
        """The held-out rows in blocks, each with its places among them and its values."""
        for half in range(2):
            blend = self.blends[1 + half] if self.blends else None
            found, rows = (
                replace(whole, map=self.halves[half], blend=blend),
                self.held.halves == half,
            )
            blocks = 1 + len(rows) * whole.objective.places // _CELLS_AT_ONCE
            for block in np.array_split(np.flatnonzero(rows), blocks):
                yield block, (own := self.held.take(block)), own.values(found)

    def scores(self, whole: Mapping) -> Scores:
        blocks, parts = [], []
        for rows, own, values in self.values(whole):
            if len(rows) and self.map is not None:
                # The halves decide only the order. A limit must be on the scale of the whole map.
                final = own.values(whole)
                values = np.interp(values, np.sort(values, axis=None), np.sort(final, axis=None))
            blocks.append(rows)
            parts.append(whole.objective.scores(values, own.votes, own.truth))
        order = np.argsort(np.concatenate(blocks))
        return Scores._make(np.concatenate(part)[order] for part in zip(*parts, strict=True))

    def novelty_limit(self, reject: float) -> float:
        count = len(self.held.novelties)
        if count < (needed := math.ceil(min(1 / (reject or 0.5), 1e18) - 1 - 1e-9)):
            raise too_few("a limit on novelty", needed, count)
        return novelty_limit(self.held.novelties, reject)

    def check_saved(self, objective: Objective, link: Link | None) -> None:
        require(len(self.blends) == (3 if link else 0), "blends")
        for found in (self.map, *self.halves):
            require((found is None) == isinstance(objective, Numbers), "maps")
            if found is not None and not objective.places:
                require(found.slopes.shape == self.held.truth.shape[1:], "maps")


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
    reject: Annotated[float, "[0, 1)"] = REJECT
    later: Calibrator | None = None
    time_input: int = -1
    last_time: Annotated[float, "any"] = 0.0
    familiar: Calibrator | None = None
    group_input: int = -1
    column: Annotated[int, "[-1, width)"] = -1  # that `holdout` names
    is_symmetric: bool = False  # whether the errors of numbers count without their signs
    # How far a class that came after the views is favored, for each time that it has fewer rows.
    youth_power: Annotated[float, "[0, 1]"] = 0.6
    # Whether its rows are rounded down to a power of four, so that a stream seldom decides anew.
    rounds_youth: bool = False
    # Factors on the weight of the first classes' kept rows, by which `class_weight` goes.
    class_scales: Annotated[Floats, "f8 *", "[0, 1e30)"] = field(default_factory=lambda: np.ones(0))

    def calibrators(self) -> dict[str, Calibrator]:
        return {name: own for name in _KINDS if (own := getattr(self, name))}

    def holdout(self, mapping: Mapping, name: Any) -> Holdout:
        """``name`` gives a column's name."""
        calibrator, objective = self.later or self.usual, mapping.objective
        blocks, _, values = zip(*calibrator.values(mapping), strict=True)
        truth = calibrator.held.truth[np.concatenate(blocks)]
        scores = objective.report(np.concatenate(values), truth) if len(truth) else {}
        column = name(self.column) if self.column >= 0 else None
        return Holdout("time" if self.later else self.method, column, len(truth), scores)

    def without(self, serials: Ints) -> Self:
        """Without these held-out rows. The maps stay."""
        changes: dict[str, Any] = {}
        for name, own in self.calibrators().items():
            if (gone := np.isin(own.held.serials, serials)).any():
                changes[name] = replace(own, held=own.held.take(np.flatnonzero(~gone)))
        return replace(self, **changes) if changes else self

    def check_saved(self, columns: Inputs) -> None:
        """``columns`` are the encoder's `input_columns`."""
        require(self.method in ("random", "copies", "group", "time", "calibrate"), "calibration")
        require(not self.later or self.time_input in range(len(columns.numbers)), "dates")  # type: ignore[arg-type]
        require(not self.familiar or self.group_input in range(len(columns.codes)), "groups")  # type: ignore[arg-type]
