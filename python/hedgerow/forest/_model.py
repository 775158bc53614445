"""The C++ forest, with the lock that lets threads and forks share it. NumPy only."""

import os
import threading
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Self

import numpy as np

from hedgerow._core import forest as core
from hedgerow._core import runtime
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Ints, Metric
from hedgerow.forest._calibration import Calibration
from hedgerow.forest._ids import CoreIds

_FIELDS = (
    "outputs",
    "trees",
    "max_children",
    "max_nodes",
    "tolerance",
    "replay",
    "seed",
    "wide_root",
    "first_tree",
    "all_trees",
)
# Under max_nodes, the record of a node that has given 32 right answers and no wrong one.
_PROVEN = 32 << 16


def make_settings(task: str, **fields: Any) -> core.Settings:
    settings = core.Settings()
    settings.task = getattr(core.Task, task)
    for name, value in fields.items():
        setattr(settings, name, value)
    return settings


def settings_fields(settings: core.Settings) -> dict[str, Any]:
    return {"task": settings.task.name, **{name: getattr(settings, name) for name in _FIELDS}}


def aligned(values: dict[str, Any]) -> dict[str, Any]:
    """The core needs aligned arrays, and pickle's out-of-band buffers may start at any byte."""
    result = dict(values)
    for name, value in values.items():
        if isinstance(value, dict):
            result[name] = aligned(value)
        elif isinstance(value, np.ndarray) and not value.flags.aligned:
            result[name] = value.copy()
    return result


def threads_for(rows: Array, n_jobs: object) -> int:
    """One row never pays for a thread, so it skips asking the system about cores."""
    return 1 if len(rows) == 1 else resolve_threads(n_jobs)


class Model:
    """All that one ``fit`` made. Hold ``reading`` or ``writing`` while you use ``forest``."""

    is_flat = True  # whether a regressor's y came with one dimension
    calibration: Calibration | None = None
    suspect_ids: Array | None = None

    def __init__(self, forest: core.Forest) -> None:
        self.forest = forest
        self.reading, self.writing = runtime.make_lock()
        self.warned: set[str] = set()
        # What callers worked out from the forest, to spare one-row calls the work.
        self.memo: dict[str, Any] = {}
        _models.add(weakref.ref(self, _models.discard))

    def state(self) -> dict[str, Any]:
        """Everything but a metric function, which is None here. The caller holds the lock."""
        forest = self.forest
        return {
            "settings": settings_fields(forest.settings),
            "metric": None if callable(forest.metric) else forest.metric,
            "classes": forest.classes,
            "warned": sorted(self.warned),
            **forest.state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], metric: Metric | None = None) -> Self:
        if state["metric"] is not None:
            metric = state["metric"]
        elif not callable(metric):
            raise ValueError("the model was fitted with a metric function: pass it as metric=")
        settings = make_settings(**state["settings"])
        model = cls(core.restore(settings, metric, state["classes"], aligned(state)))
        model.warned = set(state["warned"])
        return model

    @classmethod
    def from_shapes(
        cls,
        empty: core.Forest,
        examples: tuple[Array, Array, CoreIds],
        shapes: Sequence[tuple[Ints, Ints]],
        seen: int,
    ) -> Self:
        """The empty forest with these rows, targets and ids, and these trees.

        A shape gives each node's example and parent. Every example must be in a tree.
        """
        rows, targets, ids = examples
        nodes, parents = (
            np.concatenate(part).astype(np.uint32) for part in zip(*shapes, strict=True)
        )
        state = empty.state()
        state["history"]["seen"] = seen
        if empty.classes is not None:
            state["history"]["class_counts"] = np.bincount(targets, minlength=len(empty.classes))
        state.update(
            rows=rows,
            targets=targets,
            ids=ids,
            times=np.arange(len(rows), dtype=np.uint64),
            clock=len(rows),
            tree_sizes=np.array([len(parent) for _, parent in shapes], dtype=np.uint32),
            parents=parents,
            examples=nodes,
            uses=np.full(len(nodes) if empty.settings.max_nodes else 0, _PROVEN, dtype=np.uint64),
            is_seeding=False,
        )
        return cls(core.restore(empty.settings, empty.metric, empty.classes, state))

    def __reduce__(self) -> tuple[Any, ...]:
        with self.reading:
            notes = {key: getattr(self, key) for key in ("is_flat", "calibration", "suspect_ids")}
            return self.from_state, (self.state(), self.forest.metric), notes


_models: set[weakref.ref[Model]] = set()
_forking = threading.local()


def _live_models() -> list[Model]:
    return [model for reference in _models.copy() if (model := reference()) is not None]


def _wait_for_writers() -> None:
    """A fork must not copy a forest that another thread is in the middle of changing."""
    _forking.turns = ExitStack()
    for model in _live_models():
        _forking.turns.enter_context(model.reading)


def _reset_locks() -> None:
    for model in _live_models():
        model.reading.reset()
    _forking.turns.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_wait_for_writers,
        after_in_parent=lambda: _forking.turns.close(),
        after_in_child=_reset_locks,
    )
