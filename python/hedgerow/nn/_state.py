"""A trained classifier from the state in a model file, checked."""

import math
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

import numpy as np

from hedgerow._ids import as_ids
from hedgerow._records import from_state, require
from hedgerow._types import Array
from hedgerow._wording import warn
from hedgerow.forest._engine import ForestEngine
from hedgerow.nn._devices import resolve_device
from hedgerow.nn._encoding import EncoderRunner, unwrapped
from hedgerow.nn._memory import Memory, Sketcher
from hedgerow.nn._perceptron import Perceptron
from hedgerow.nn._weights import SavedEncoder


class _Reach(NamedTuple):
    limit: Annotated[float, "[0, 1)"]
    ratios: Annotated[Array, "f8 *", "[0, inf]"]
    outcomes: Annotated[Array, "b ratios 2"]


class _Corrections(NamedTuple):
    ids: Array
    rows: Annotated[Array, "f4 ids columns"]
    targets: Annotated[Array, "i8 ids", "[0, classes)"]
    inputs: Annotated[Array, "b|i|u|f ids * ..."]


class _Saved(NamedTuple):
    encoder: SavedEncoder
    history: list[dict[str, Annotated[int | float, "any"]]]
    inputs: Annotated[Array, "b|i|u|f examples * ..."]
    chosen: Annotated[Array, "b examples"]
    temperature: Annotated[float, "(0, inf)"]
    copies: Sketcher
    reach: _Reach
    corrections: _Corrections | None


def read(state: dict[str, Any], supplied: object) -> Memory:
    """`supplied` is the caller's encoder, or None."""
    trees = ForestEngine.from_state(state["forest"], None, "classification")
    sizes = {"columns": trees.forest.columns, "classes": trees.forest.classes}
    saved = from_state(_Saved, state, examples=trees.forest.size, **sizes)
    memory = Memory(trees, saved.inputs, saved.chosen, saved.temperature, saved.copies)
    memory.forest.restore_reach(*saved.reach)
    if saved.corrections is not None:
        ids, points, targets, inputs = saved.corrections
        require(inputs.shape[1:] == memory.row_shape, "shape of the corrections' inputs")
        memory.forest.restore_corrections(as_ids(ids), points, saved.copies.sketch(inputs), targets)
        memory.keep(as_ids(ids), inputs)
    memory.encoder, memory.history = saved.encoder.module(supplied), saved.history
    # A model that was trained on a device that this machine lacks answers on the CPU.
    with suppress(ValueError):
        memory.encoder.to(resolve_device(state["parameters"]["device"]))
    _check_match(memory)
    return memory


def _check_match(memory: Memory) -> None:
    """Weights that load do not prove that the caller's module computes what the saved one did."""
    forest, encoder = memory.forest, unwrapped(memory.encoder)
    if isinstance(encoder, Perceptron):
        sizes = math.prod(memory.row_shape), forest.columns
        if (encoder.n_features, encoder.widths[-1]) != sizes:
            raise ValueError(f"the encoder must map {sizes[0]} values to {sizes[1]}")
    elif forest.size:
        root, saved = memory.examples(forest.node_ids(0)[:1]), forest.node_rows(0)[:1]
        if (found := EncoderRunner(encoder).embed(root)).shape != saved.shape:
            raise ValueError(f"encoder must give {saved.size} values a row, got {found.size}")
        if not np.linalg.norm(found - saved) <= 0.05 * np.linalg.norm(saved):
            warn(
                "this encoder does not give the saved embedding of a stored example, so answers "
                "will be wrong: check that its forward method is the one that was trained"
            )
