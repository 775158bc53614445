"""One forest from several."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone

from hedgerow._core import forest as core
from hedgerow._types import Array
from hedgerow._wording import warn
from hedgerow.forest._base import BaseForest
from hedgerow.forest._ids import id_array
from hedgerow.forest._joining import IdClashError, State, merged_state
from hedgerow.forest._model import Model

Forest = TypeVar("Forest", bound=BaseForest)

# A forest has one rule for all its trees. The limits' 0 stands for None.
_LIMITS = ("max_children", "max_nodes")


def merge(models: Iterable[Forest], *, renumber: bool = False) -> Forest:
    """Make one forest that holds the trees of several. They are left as they are.

    The trees are taken from each forest in turn, so that ``vote_lead`` hears from all. Classes are
    united, and an example that several forests hold under one id is stored once. The result can
    learn, forget and be saved like any other forest.

    Parameters
    ----------
    models : iterable of fitted forests
        Of one kind, and built with the same columns, ``metric``, ``max_children``, ``max_nodes``
        and ``tolerance``.
    renumber : bool, default=False
        Move each forest's integer ids past those of the forests before it. Default ids then
        become positions in the forests' inputs, laid end to end. Use this for forests that
        learned different rows without ``ids``.

    Returns
    -------
    forest
        Its ``n_estimators`` and ``replay`` are the sums, and its other parameters are the first
        forest's. It is not calibrated.

    Raises
    ------
    ValueError
        If the forests do not fit together, or give one id to different rows or targets.

    Examples
    --------
    >>> from hedgerow import BoundaryForestClassifier, merge
    >>> north = BoundaryForestClassifier(2).fit([[0], [1]], ["ash", "elm"])
    >>> south = BoundaryForestClassifier(3).fit([[8], [9]], ["fig", "oak"])
    >>> both = merge([north, south], renumber=True)
    >>> both.n_estimators, both.predict([[1], [9]]).tolist()
    (5, ['elm', 'oak'])
    """
    forests = _as_forests(models)
    states = [_snapshot(forest) for forest in forests]
    _check_fit(forests, states)
    if renumber:
        states = _renumbered(states)
    try:
        state = merged_state(states)
    except IdClashError as error:
        raise ValueError(
            f"{error}. If they learned different rows, pass renumber=True, or fit them with "
            "distinct ids; otherwise relabel or forget that example in one of them"
        ) from None

    merged: Forest = clone(forests[0])
    merged.n_estimators = state["settings"]["trees"]
    if hasattr(merged, "replay"):
        merged.replay = state["settings"]["replay"]
    merged._model = Model.from_state(state, merged.metric)
    merged.n_features_in_ = state["rows"].shape[1]
    _unite_attributes(merged, forests, states)
    return merged


def _as_forests(models: Iterable[Forest]) -> list[Forest]:
    if isinstance(models, str) or not isinstance(models, Iterable):
        raise TypeError(f"models must be a list of forests, got {models!r:.80}")
    forests = list(models)
    if not forests:
        raise ValueError("models must hold at least one forest, got none")
    for k, forest in enumerate(forests):
        if not isinstance(forest, BaseForest):
            raise TypeError(
                "models must hold BoundaryForestClassifier, BoundaryForestRegressor or "
                f"BoundaryForestNeighbors objects, and models[{k}] is a {type(forest).__name__}"
            )
    return forests


def _snapshot(forest: BaseForest) -> State:
    model = forest._fitted()
    with model.reading:
        return {
            **model.state(),
            "function": model.forest.metric,
            "suspects": model.suspect_ids,
            "calibration": model.calibration,
            "is_flat": model.is_flat,
        }


def _traits(state: State) -> dict[str, Any]:
    """What the forests must have in common."""
    settings = state["settings"]
    return {
        "task": settings["task"],
        "number of columns": state["rows"].shape[1],
        "number of outputs": settings["outputs"],
        "metric": state["function"],
        **{name: settings[name] or None for name in _LIMITS},
        "tolerance": "auto" if settings["tolerance"] is None else settings["tolerance"],
        "wide_root": settings["wide_root"],
    }


def _check_fit(forests: Sequence[BaseForest], states: Sequence[State]) -> None:
    expected = _traits(states[0])
    for k, state in enumerate(states):
        for name, value in _traits(state).items():
            if value != expected[name]:
                raise ValueError(
                    f"forests must have the same {name} to be merged: models[0] has "
                    f"{expected[name]!r}, and models[{k}] has {value!r}"
                )
        if len(state["ids"]) == 0:
            raise ValueError(f"models[{k}] has forgotten all its examples: leave it out")
    named = [
        (k, forest.feature_names_in_)
        for k, forest in enumerate(forests)
        if hasattr(forest, "feature_names_in_")
    ]
    for k, names in named[1:]:
        first, first_names = named[0]
        for column in np.flatnonzero(names != first_names):
            raise ValueError(
                f"forests must have the same columns to be merged: column {column} is "
                f"{first_names[column]!r} in models[{first}], and {names[column]!r} in models[{k}]"
            )
    for name, key, most in (
        ("n_estimators", "trees", core.MAX_TREES),
        ("replay", "replay", core.MAX_NODES),
    ):
        if (total := sum(state["settings"][key] for state in states)) > most:
            raise ValueError(f"the forests' {name} add up to {total:,}, and the limit is {most:,}")


def _renumbered(states: Sequence[State]) -> list[State]:
    result, start = [], 0
    for k, state in enumerate(states):
        names = {key: state[key] for key in ("ids", "suspects") if state[key] is not None}
        if any(isinstance(n, str) for ids in names.values() if ids.dtype == object for n in ids):
            raise ValueError(f"renumber=True needs integer ids, and models[{k}] has strings")
        highest = max(int(ids.max(initial=0)) for ids in names.values())
        if start + highest >= 2**63:
            raise ValueError(f"renumber=True takes the id {highest} of models[{k}] past 2**63 - 1")
        result.append(state | {key: ids.astype(np.int64) + start for key, ids in names.items()})
        start += max(state["history"]["seen"], highest + 1)
    return result


def _unite_attributes(
    merged: BaseForest, forests: Sequence[BaseForest], states: Sequence[State]
) -> None:
    model = merged._model
    model.is_flat = states[0]["is_flat"]
    merged.metadata_ = {}
    for forest in forests:
        for key, value in forest.metadata_.items():
            merged.metadata_.setdefault(key, copy.deepcopy(value))
    for forest in forests:
        if hasattr(forest, "feature_names_in_"):
            merged.feature_names_in_ = forest.feature_names_in_.copy()
    if suspects := [state["suspects"] for state in states if state["suspects"] is not None]:
        model.suspect_ids = _still_left_out(suspects, merged.example_ids_)
    if len(states) == 1:
        model.calibration = states[0]["calibration"]
    elif any(state["calibration"] for state in states):
        warn(
            "a calibration does not hold for the votes of other trees, so the merged forest has "
            "none: call calibrate on it"
        )


def _still_left_out(suspects: Sequence[Array], stored: Array) -> Array:
    names = dict.fromkeys(name for ids in suspects for name in ids.tolist())
    held = names.keys() & stored.tolist()
    return id_array([name for name in names if name not in held])
