"""One forest from several."""

import copy
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone

from hedgerow._core import forest as core
from hedgerow._ids import id_array
from hedgerow._labels import numbers_of, united
from hedgerow._types import Array
from hedgerow._wording import warn
from hedgerow.forest._base import BaseForest
from hedgerow.forest._engine import ForestEngine

AnyForest = TypeVar("AnyForest", bound=BaseForest)


def merge(models: Iterable[AnyForest], *, renumber: bool = False) -> AnyForest:
    """Make one forest that holds the trees of several. They are left as they are.

    The trees are taken from each forest in turn, so that ``vote_lead`` consults all. Classes are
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
        forest's, except that ``vote_lead="auto"`` becomes None. It is not calibrated.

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
    engines, names = [forest._fitted for forest in forests], _column_names(forests)
    with ExitStack() as held:
        # One order for all who hold several locks, against deadlock.
        for lock in sorted({engine.lock for engine in engines}, key=id):
            held.enter_context(lock.reading)
        _check_fit([engine.forest for engine in engines])
        offsets = _id_offsets(engines) if renumber else [0] * len(engines)
        try:
            engine = merge_engines(engines, offsets)
        except core.IdClashError as error:
            raise ValueError(
                "models[{}] and models[{}] give the id {!r} to different {}. If they learned "
                "different rows, pass renumber=True, or fit them with distinct ids; otherwise "
                "relabel or forget that example in one of them".format(*error.args)
            ) from None

    merged: AnyForest = clone(forests[0])
    merged.n_estimators = engine.forest.settings.trees
    if hasattr(merged, "replay"):
        merged.replay = engine.forest.settings.replay
    # The first trees may agree on a class only because their forests lack the right one.
    if len(forests) > 1 and getattr(merged, "vote_lead", None) == "auto":
        merged.set_params(vote_lead=None)
    merged._install(engine, names)
    for forest in forests:
        for key, value in forest.metadata_.items():
            merged.metadata_.setdefault(key, copy.deepcopy(value))
    if adapters := [(x._adapter, n) for x, n in zip(forests, offsets, strict=True) if x._adapter]:
        merged._adapter = adapters[0][0].joined(adapters, merged)
    return merged


def merge_engines(engines: Sequence[ForestEngine], id_offsets: Sequence[int]) -> ForestEngine:
    """The forests must fit together, and must not change meanwhile."""
    forests, classes = [engine.forest for engine in engines], None
    for k, forest in enumerate(forests):
        try:
            classes = None if forest.classes is None else united(classes, forest.classes)
        except ValueError as error:
            raise ValueError(f"models[{k}] does not fit those before it: {error}") from None
    numbers: list[Any] = [
        [] if classes is None else numbers_of(f.classes, classes) for f in forests
    ]
    seeds = sorted({forest.settings.seed for forest in forests})
    # The seed ranks rows for the replay sample, and one forest's would favor its own sample.
    seed = seeds[0] if len(seeds) == 1 else int(np.random.default_rng(seeds).integers(2**63))
    merged = ForestEngine(
        core.merge(list(zip(forests, numbers, id_offsets, strict=True)), classes, seed)
    )

    merged.is_flat = engines[0].is_flat
    merged.warned = {name for engine in engines for name in engine.warned}
    if suspects := [
        engine.suspect_ids + offset if offset else engine.suspect_ids
        for engine, offset in zip(engines, id_offsets, strict=True)
        if engine.suspect_ids is not None
    ]:
        names = dict.fromkeys(name for ids in suspects for name in ids.tolist())
        stored = names.keys() & merged.forest.ids().tolist()
        merged.suspect_ids = id_array([name for name in names if name not in stored])
    if len(engines) == 1:
        merged.calibration = engines[0].calibration
    elif any(engine.calibration for engine in engines):
        warn(
            "a calibration does not hold for the votes of other trees, so the merged forest has "
            "none: call calibrate on it"
        )
    return merged


def _as_forests(models: Iterable[AnyForest]) -> list[AnyForest]:
    if isinstance(models, str) or not isinstance(models, Iterable):
        raise TypeError(f"models must be a list of forests, got {models!r:.80}")
    forests = list(models)
    if not forests:
        raise ValueError("models must hold at least one forest, got none")
    for k, forest in enumerate(forests):
        if hasattr(forest, "n_views"):
            raise TypeError(
                f"models[{k}] is a {type(forest).__name__}, whose trees work only in its own "
                "views, so it cannot be merged. Give one model the other's rows instead: "
                "a.partial_fit(b.get_examples(b.example_ids_), b.get_labels(b.example_ids_))"
            )
        if not isinstance(forest, BaseForest):
            raise TypeError(
                "models must hold BoundaryForestClassifier, BoundaryForestRegressor or "
                f"BoundaryForestNeighbors objects, and models[{k}] is a {type(forest).__name__}"
            )
    return forests


def _traits(forest: core.Forest) -> dict[str, Any]:
    """What the forests must have in common."""
    settings = forest.settings
    return {
        "task": settings.task,
        "number of columns": forest.columns,
        "number of outputs": settings.outputs,
        "metric": forest.metric,
        "max_children": settings.max_children or None,
        "max_nodes": settings.max_nodes or None,
        "tolerance": "auto" if settings.tolerance is None else settings.tolerance,
        "wide_root": settings.wide_root,
    }


def _check_fit(forests: Sequence[core.Forest]) -> None:
    expected = _traits(forests[0])
    for k, forest in enumerate(forests):
        for name, value in _traits(forest).items():
            if value != expected[name]:
                raise ValueError(
                    f"forests must have the same {name} to be merged: models[0] has "
                    f"{expected[name]!r}, and models[{k}] has {value!r}"
                )
        if forest.size == 0:
            raise ValueError(f"models[{k}] has forgotten all its examples: leave it out")
    for name, total, most in (
        ("n_estimators", sum(forest.settings.trees for forest in forests), core.MAX_TREES),
        ("replay", sum(forest.settings.replay for forest in forests), core.MAX_NODES),
    ):
        if total > most:
            raise ValueError(f"the forests' {name} add up to {total:,}, and the limit is {most:,}")


def _column_names(forests: Sequence[BaseForest]) -> Array | None:
    named = [
        (k, f.feature_names_in_) for k, f in enumerate(forests) if hasattr(f, "feature_names_in_")
    ]
    for k, names in named[1:]:
        for column, (first, other) in enumerate(zip(named[0][1], names, strict=False)):
            if first != other:
                raise ValueError(
                    f"forests must have the same columns to be merged: column {column} is "
                    f"{first!r} in models[{named[0][0]}], and {other!r} in models[{k}]"
                )
    return named[0][1].copy() if named else None


def _id_offsets(engines: Sequence[ForestEngine]) -> list[int]:
    offsets = [0]
    for k, engine in enumerate(engines):
        names = [ids for ids in (engine.forest.ids(), engine.suspect_ids) if ids is not None]
        if any(isinstance(name, str) for ids in names if ids.dtype == object for name in ids):
            raise ValueError(f"renumber=True needs integer ids, and models[{k}] has strings")
        highest = max(int(ids.max(initial=0)) for ids in names)
        if offsets[-1] + highest >= 2**63:
            raise ValueError(f"renumber=True takes the id {highest} of models[{k}] past 2**63 - 1")
        offsets.append(offsets[-1] + max(engine.forest.seen, highest + 1))
    return offsets[:-1]
