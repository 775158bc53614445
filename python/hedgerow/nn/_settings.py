"""The classifier's parameters, which its docstring describes."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import torch

from hedgerow._arguments import finite_number, one_of, switch, whole_number
from hedgerow._core.forest import MAX_NODES, MAX_TREES
from hedgerow.nn._devices import gains_from_bfloat16
from hedgerow.nn._loss import DEFAULT_OBJECTIVE
from hedgerow.nn._walk import UNREACHED, check_objectives


@dataclass(eq=False, repr=False)
class Settings:
    encoder: torch.nn.Module | None = None
    _: KW_ONLY
    objective: str | tuple[str, ...] | list[str] = DEFAULT_OBJECTIVE
    epochs: int = 30
    batch_size: int = 128
    n_estimators: int = 1
    max_nodes: int | None = None
    device: str | torch.device = "auto"
    random_state: Any = None
    verbose: bool = False
    learning_rate: float = 0.004
    weight_decay: float = 0.1
    label_smoothing: float = 0.1
    pull: float = 0.05
    min_gain: float = 0.001
    mixed_precision: bool | str = "auto"
    num_workers: int = 0
    distributed: bool | str = "auto"
    growth: str = "selected"
    unreached: str = "all_paths"

    def _limits(self) -> tuple[int, int]:
        """The number of trees, and the most nodes in one, or 0."""
        max_nodes = whole_number("max_nodes", self.max_nodes, 1, MAX_NODES, optional=True)
        return whole_number("n_estimators", self.n_estimators, 1, MAX_TREES), max_nodes

    def _training_settings(self, device: torch.device) -> "Settings":
        """Those that training on this device needs, checked and resolved."""
        if self.encoder is not None and not isinstance(self.encoder, torch.nn.Module):
            raise ValueError(f"encoder must be a torch.nn.Module or None, got {self.encoder!r:.80}")
        if (mixed := switch("mixed_precision", self.mixed_precision)) is None:
            mixed = self.encoder is None and gains_from_bfloat16(device)
        n_estimators, max_nodes = self._limits()
        return Settings(
            self.encoder,
            objective=check_objectives(self.objective),
            growth=one_of("growth", self.growth, ("selected", "inserted")),
            unreached=one_of("unreached", self.unreached, UNREACHED),
            epochs=whole_number("epochs", self.epochs, 0),
            batch_size=whole_number("batch_size", self.batch_size, 1),
            learning_rate=finite_number("learning_rate", self.learning_rate, positive=True),
            weight_decay=finite_number("weight_decay", self.weight_decay),
            label_smoothing=finite_number("label_smoothing", self.label_smoothing, below=1),
            pull=finite_number("pull", self.pull),
            min_gain=finite_number("min_gain", self.min_gain, below=1),
            n_estimators=n_estimators,
            max_nodes=max_nodes or None,
            device=device,
            mixed_precision=mixed,
            verbose=bool(self.verbose),
        )
