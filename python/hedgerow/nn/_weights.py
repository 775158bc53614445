"""An encoder as plain values and arrays, for model files."""

import copy
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch

from hedgerow._arrays import to_numpy
from hedgerow.nn._devices import limit_threads_after_fork
from hedgerow.nn._encoding import unwrapped
from hedgerow.nn._perceptron import Perceptron


def encoder_state(encoder: torch.nn.Module) -> dict[str, Any]:
    limit_threads_after_fork()
    encoder, built_in = unwrapped(encoder), None
    if type(encoder) is Perceptron:
        built_in = {name: getattr(encoder, name) for name in ("n_features", "widths", "dropout")}
    weights = {_plain(name): copy.copy(to_numpy(x)) for name, x in encoder.state_dict().items()}
    return SavedEncoder(type(encoder).__name__, built_in, weights)._asdict()


class SavedEncoder(NamedTuple):
    name: str  # of its class
    perceptron: dict[str, Any] | None  # the arguments of ours
    weights: dict[str, Any]  # A module's extra state may be any value.

    def module(self, supplied: object) -> torch.nn.Module:
        """A module with these weights: a copy of `supplied`, or else a perceptron."""
        limit_threads_after_fork()
        if supplied is not None and not isinstance(supplied, torch.nn.Module):
            raise ValueError(f"encoder must be a torch.nn.Module, got {supplied!r:.80}")
        # Layers draw initial weights, which must not move the caller's generator.
        with torch.random.fork_rng([]):
            encoder = self._perceptron() if supplied is None else copy.deepcopy(supplied)
        # A compiled module is listed after its wrapper, and has the weights.
        homes = {_plain(name): name for name, _ in encoder.named_modules(remove_duplicate=False)}
        own = {}
        for name, value in self.weights.items():
            home, _, field = _plain(name).rpartition(".")
            tensor = torch.from_numpy(value) if isinstance(value, np.ndarray) else value
            own[f"{homes.get(home, home)}.{field}".lstrip(".")] = tensor
        try:
            encoder.load_state_dict(own)
        except RuntimeError as error:
            raise ValueError(
                f"encoder must have the layers of the saved {self.name}, got a "
                f"{type(encoder).__name__} that differs: {' '.join(str(error).split())}"
            ) from None
        return encoder.eval()

    def _perceptron(self) -> Perceptron:
        if self.perceptron is None:
            raise ValueError(
                f"encoder is needed, because this model has a {self.name} of your own and a file "
                "holds no code: pass a module with the same layers, as "
                "hedgerow.load(path, encoder=...)"
            )
        # Checked first, so that a damaged file cannot ask for more memory than its own size.
        sizes = [self.perceptron["n_features"], *self.perceptron["widths"]]
        for depth, shape in enumerate((after, before) for before, after in pairwise(sizes)):
            if np.shape(self.weights[f"layers.{depth}.weight"]) != shape:
                raise ValueError(f"the encoder's layer {depth} must have shape {shape}")
        for name, value in self.weights.items():
            # A column without bounds has infinite ones.
            if not np.all(~np.isnan(value) if name == "bounds" else np.isfinite(value)):
                raise ValueError("the encoder's weights must be finite")
        dtype = torch.from_numpy(self.weights["layers.0.weight"]).dtype
        if not dtype.is_floating_point:
            raise ValueError(f"the encoder's weights must be floating-point, got {dtype}")
        return Perceptron(**self.perceptron).to(dtype)


def _plain(name: str) -> str:
    """A weight's name without the wrappers that `torch.compile` puts around modules."""
    return ".".join(part for part in name.split(".") if part != "_orig_mod")
