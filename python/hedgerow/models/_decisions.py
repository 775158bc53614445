"""A model's calibration, with the parameters applied that change answers without learning."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from hedgerow._arguments import whole_number
from hedgerow._class_weight import ClassWeight, class_factors
from hedgerow._core import counting, stream
from hedgerow._core import model as core
from hedgerow._probabilities import ClassMap
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._calibration import Calibrator
from hedgerow.models._fitted import Fitted
from hedgerow.models._mapping import Mapping
from hedgerow.models._predictor import Predictor
from hedgerow.models.objectives import Classes, Objective, Scores
from hedgerow.tables._inputs import Inputs


@dataclass(frozen=True, eq=False)
class Decision:
    """For one calibrator's rows: how to vote, and what votes mean."""

    calibrator: Calibrator
    mapping: Mapping
    _limits: dict[Any, Any] = field(default_factory=dict, init=False)

    def limit(self, find: Callable[..., Any], *given: object) -> Any:
        """The last result of each function is kept, since it costs far more than a lone answer."""
        last, found = self._limits.get(find, (None, None))
        if last != repr(given):
            self._limits[find] = repr(given), (found := find(self, *given))
        return found

    @cached_property
    def scores(self) -> Scores:
        return self.calibrator.scores(self.mapping)


class Decisions:
    """One for each kind of row, and the core's predictor that follows them.

    The predictor keeps them in its ``memo``, so they must not refer back to it.
    """

    def __init__(self, predictor: Predictor, each: dict[Calibrator, Decision]) -> None:
        self.each, self._calibration, self._units = each, predictor.calibration, predictor.units
        networks = predictor.networks.predictor if predictor.networks else None
        self._parts = predictor.projection, networks, predictor.forest

    @cached_property
    def native(self) -> core.Predictor:
        """From `Inputs` to answers, before any correction."""
        return core.Predictor(*self._parts, self.arrays())

    def arrays(self) -> dict[str, Array]:
        """As cpp/model/predictor.hpp takes them."""
        calibration = self._calibration
        group = calibration.group_input if calibration.familiar else -1
        time = calibration.time_input if calibration.later else -1
        arrays: dict[str, Array] = {
            "split": np.array([group, time], np.int32),
            "last_time": np.array([calibration.last_time]),
        }
        for kind, calibrator in calibration.calibrators().items():
            own = self.each[calibrator].mapping.arrays(self._units)
            arrays |= {f"{kind}.{name}": array for name, array in own.items()}
        return arrays

    def parts(self, inputs: Inputs, count: int) -> list[tuple[Decision, Ints]]:
        """Each decision with its rows among these."""
        found, calibration = self.native.kinds(inputs, count), self._calibration
        kinds = enumerate((calibration.usual, calibration.familiar, calibration.later))
        return [
            (self.each[x], rows) for i, x in kinds if x and len(rows := (found == i).nonzero()[0])
        ]


Decide = Callable[[Fitted], Decisions]


def read_lead(vote_lead: object) -> int | None:
    """None is automatic, and 0 never stops."""
    if isinstance(vote_lead, str) and vote_lead == "auto":
        return None
    most = counting.MAX_TREES
    return whole_number("vote_lead, unless 'auto',", vote_lead, 1, most, optional=True)


def decisions_of(
    now: Fitted,
    weight: ClassWeight = None,
    vote_lead: object = None,
    check: Callable[[Objective], None] | None = None,
) -> Decisions:
    """They are kept while all that they follow from stays the same. ``check`` runs for new ones."""
    if not now.rows.count:
        raise ValueError("the model has no examples left")
    objective, predictor = now.objective, now.predictor
    schedule, forest = now.schedule, predictor.forest
    key = objective, vote_lead, weight, isinstance(weight, str) and (len(forest), forest.count)
    last_key, last_schedule, last_young, found = predictor.memo.get(Decisions, (None,) * 4)
    if schedule is last_schedule and key == last_key:
        return found  # type: ignore[no-any-return]
    young = stream.youth(schedule, predictor.calibration.rounds_youth)
    if key != last_key or young.tobytes() != last_young:
        if check is not None:
            check(objective)
        each, lead = {}, read_lead(vote_lead)
        for own in predictor.calibration.calibrators().values():
            mapping = own.mapping(objective)
            if isinstance(objective, Classes) and own.map is not None:
                offsets = _offsets(now, objective, objective.for_columns(own.map), young, weight)
                stop = predictor.lead if lead is None else lead
                mapping = replace(mapping, offsets=offsets, lead=stop, is_automatic=lead is None)
            each[own] = Decision(own, mapping)
        found = Decisions(predictor, each)
    predictor.memo[Decisions] = (*key[:2], copy(weight), key[3]), schedule, young.tobytes(), found
    return cast("Decisions", found)


def _offsets(
    now: Fitted, classes: Classes, found: ClassMap, young: Array, weight: ClassWeight
) -> Floats:
    """On the log odds of the classes."""
    kept, scales = now.predictor.forest.class_weights(), now.predictor.calibration.class_scales
    kept[: len(scales)] *= scales[: len(kept)]
    counts, known, young = (
        np.append(x, np.zeros(classes.places - len(x)))[classes.numbers]
        for x in (kept, now.schedule.trained_counts, young)
    )
    offsets = np.zeros(len(counts))
    # The views were not learned for a class that came after them, and it has few examples yet.
    if (is_young := young > 0).any() and known.any():
        shortfall = (np.median(known[known > 0]) / young[is_young]).clip(1, 30)
        # One example, such as a correction, is too little to speak for a whole class.
        factors = np.minimum(shortfall**now.predictor.calibration.youth_power, young[is_young])
        offsets[is_young] = found.slopes[is_young] * np.log(factors)
    if weight is not None:
        sizes = np.where(counts > 0, counts, counts.max())  # An empty class is not a rare one.
        factors = class_factors(weight, classes.classes, sizes)
        offsets += np.log(np.maximum(factors / factors.max(), 1e-200))
    return offsets
