"""A trained classifier as plain values and arrays, for model files."""

import copy
import math
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hedgerow._arrays import to_numpy
from hedgerow._ids import as_ids
from hedgerow._wording import warn
from hedgerow.nn._devices import limit_threads_after_fork, resolve_device
from hedgerow.nn._encoding import EncoderRunner, unwrapped
from hedgerow.nn._memory import Memory
from hedgerow.nn._perceptron import WIDTHS, Perceptron, default_dropout


def read(state: dict[str, Any], supplied: object) -> tuple[Any, torch.nn.Module, Memory]:
    """The parameter ``encoder``, the trained encoder and the memory. `supplied` is the caller's."""
    limit_threads_after_fork()
    memory, history = Memory.from_state(state), state["history"]
    if not isinstance(history, list) or not all(map(_is_record, history)):
        raise ValueError("the history must be a list of dicts of numbers")
    encoder = _restore_encoder(state["encoder"], supplied)
    # A model that was trained on a device that this machine lacks answers on the CPU.
    with suppress(ValueError):
        encoder.to(resolve_device(state["parameters"]["device"]))
    _check_match(encoder, memory)
    if supplied is None and type(encoder) is Perceptron and not _is_default(encoder):
        with torch.random.fork_rng([]):
            supplied = Perceptron(**state["encoder"]["perceptron"])
    return supplied, encoder, memory


def _is_record(epoch: object) -> bool:
    return isinstance(epoch, dict) and all(
        isinstance(key, str) and isinstance(value, int | float) for key, value in epoch.items()
    )


def _is_default(encoder: Perceptron) -> bool:
    return (encoder.widths, encoder.dropout) == (WIDTHS, default_dropout(encoder.n_features))


def _check_match(encoder: torch.nn.Module, memory: Memory) -> None:
    """Weights that load do not prove that the caller's module computes what the saved one did."""
    forest, encoder = memory.engine.forest, unwrapped(encoder)
    if isinstance(encoder, Perceptron):
        sizes = math.prod(memory.row_shape), forest.columns
        if (encoder.n_features, encoder.widths[-1]) != sizes:
            raise ValueError(f"the encoder must map {sizes[0]} values to {sizes[1]}")
    elif len(first := as_ids(forest.ids()[:1])):
        found, saved = (
            EncoderRunner(encoder).embed([memory.inputs(first)]),
            forest.rows(first),
        )
        if found.shape != saved.shape:
            raise ValueError(f"encoder must give {saved.size} values a row, got {found.size}")
        if not np.linalg.norm(found - saved) <= 0.05 * np.linalg.norm(saved):
            warn(
                "this encoder does not give the saved embedding of a stored example, so answers "
                "will be wrong: check that its forward method is the one that was trained"
            )


def encoder_state(encoder: torch.nn.Module) -> dict[str, Any]:
    """The weights, and either the perceptron's arguments or the name of the caller's class."""
    limit_threads_after_fork()
    encoder, built_in = unwrapped(encoder), None
    if type(encoder) is Perceptron:
        built_in = {name: getattr(encoder, name) for name in ("n_features", "widths", "dropout")}
    weights = {_plain(name): _to_array(value) for name, value in encoder.state_dict().items()}
    return {"class": type(encoder).__name__, "perceptron": built_in, "weights": weights}


def _restore_encoder(state: dict[str, Any], supplied: object) -> torch.nn.Module:
    """A module with the saved weights: a copy of `supplied`, or else a perceptron."""
    weights = {_plain(name): _to_tensor(value) for name, value in state["weights"].items()}
    # Layers draw initial weights, which must not move the caller's generator.
    with torch.random.fork_rng([]):
        if supplied is None:
            encoder: torch.nn.Module = _perceptron(state, weights)
        elif isinstance(supplied, torch.nn.Module):
            encoder = copy.deepcopy(supplied)
        else:
            raise ValueError(f"encoder must be a torch.nn.Module, got {supplied!r:.80}")
    # A compiled module is listed after its wrapper, and has the weights.
    homes = {_plain(name): name for name, _ in encoder.named_modules(remove_duplicate=False)}
    own = {}
    for name, value in weights.items():
        home, _, field = name.rpartition(".")
        own[f"{homes.get(home, home)}.{field}".lstrip(".")] = value
    try:
        encoder.load_state_dict(own)
    except RuntimeError as error:
        raise ValueError(
            f"encoder must have the layers of the saved {state['class']}, got a "
            f"{type(encoder).__name__} that differs: {' '.join(str(error).split())}"
        ) from None
    return encoder.eval()


def _perceptron(state: dict[str, Any], weights: dict[str, Any]) -> Perceptron:
    arguments = state["perceptron"]
    if arguments is None:
        raise ValueError(
            f"encoder is needed, because this model has a {state['class']} of your own and a file "
            "holds no code: pass a module with the same layers, as hedgerow.load(path, encoder=...)"
        )
    # Checked first, so that a damaged file cannot ask for more memory than its own size.
    for depth, (before, after) in enumerate(
        pairwise([arguments["n_features"], *arguments["widths"]])
    ):
        if getattr(weights[f"layers.{depth}.weight"], "shape", None) != (after, before):
            raise ValueError(f"the encoder's layer {depth} must have shape {(after, before)}")
    # A column without bounds has infinite ones.
    if not all(
        isinstance(value, Tensor)
        and (~value.isnan() if name == "bounds" else value.isfinite()).all()
        for name, value in weights.items()
    ):
        raise ValueError("the encoder's weights must be finite")
    dtype = weights["layers.0.weight"].dtype
    if not dtype.is_floating_point:
        raise ValueError(f"the encoder's weights must be floating-point, got {dtype}")
    return Perceptron(**arguments).to(dtype)


def _to_array(value: object) -> object:
    # A module's extra state may be any value. NumPy has no bfloat16, and float32 holds it exactly.
    if not isinstance(value, Tensor):
        return value
    return to_numpy(value).copy()


def _to_tensor(value: object) -> object:
    return torch.from_numpy(value) if isinstance(value, np.ndarray) else value


def _plain(name: object) -> str:
    """A weight's name without the wrappers that `torch.compile` puts around modules."""
    if not isinstance(name, str):
        raise ValueError(f"the encoder's weights must have names, got {name!r:.80}")
    return ".".join(part for part in name.split(".") if part != "_orig_mod")
