"""Training: gradient steps against a fixed tree, alternating with the choice of a new tree."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np
import torch

from hedgerow import BoundaryTree
from hedgerow._progress import progress
from hedgerow.nn._encoding import Runner
from hedgerow.nn._loss import BoundaryTreeLoss
from hedgerow.nn._selection import Layout, as_tree, choose
from hedgerow.nn._training_set import Sampler, TrainingSet

SAMPLE_ROWS = 1000
# A node must earn more during training than at the end, because each one is encoded at every step.
_TRAINING_GAIN = 0.01
# A small table is passed several times in an epoch.
_LEAST_STEPS = 16
_WARM_UP = 0.15
# Changing trees keep the encoder from memorizing a few nodes, so that any example can serve as one
# later. The rest of the steps fit the encoder to the tree that stays.
_REBUILDING = 0.8


@dataclass(frozen=True)
class Recipe:
    """The classifier's settings, checked and resolved."""

    objective: tuple[str, ...]
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    label_smoothing: float
    pull: float
    min_gain: float
    n_estimators: int
    max_nodes: int | None
    device: torch.device
    mixed_precision: bool


def count_batches(rows: int, batch_size: int) -> tuple[int, int]:
    """The passes over the rows in an epoch, and the batches in a pass."""
    batches = math.ceil(rows / batch_size)
    return max(1, round(_LEAST_STEPS / batches)), batches


def rate_at(step: int, steps: int) -> float:
    """The share of the peak learning rate: up in a line, then down to nearly 0."""
    done = (step + 0.5) / steps
    return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


def make_optimizer(parameters: Sequence[torch.nn.Parameter], recipe: Recipe) -> torch.optim.AdamW:
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": recipe.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    fused = all(p.device.type in ("cpu", "cuda") and p.is_floating_point() for p in parameters)
    return torch.optim.AdamW(groups, recipe.learning_rate, fused=fused)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seeds torch for initial weights and dropout, and restores the caller's generators after."""
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


class Trainer:
    """Trains an encoder in place. All ranks draw the same batches, and each takes its share."""

    def __init__(
        self, runner: Runner, data: TrainingSet, recipe: Recipe, random: np.random.Generator
    ) -> None:
        self.history: list[dict[str, float]] = []
        self._runner, self._data, self._recipe, self._random = runner, data, recipe, random
        self._sampler = Sampler(data.codes, random)
        self._parameters = [p for p in runner.encoder.parameters() if p.requires_grad]
        self._loss = BoundaryTreeLoss(
            recipe.objective,
            reduction="sum",
            label_smoothing=recipe.label_smoothing,
            pull=recipe.pull,
        )
        self._passes, self._batches = count_batches(len(data), recipe.batch_size)
        self._steps, self._step = recipe.epochs * self._passes * self._batches, 0

    def run(self, verbose: bool) -> Layout | None:
        """The tree that the encoder was last fitted to, or None if there was nothing to train."""
        data, recipe = self._data, self._recipe
        if not recipe.epochs or not self._parameters:
            return None
        optimizer = make_optimizer(self._parameters, recipe)
        sample = self._sampler.draw(SAMPLE_ROWS)
        points = data.embed(self._runner, sample)
        with progress(verbose and not data.ranks.rank, "Training", self._steps, "steps") as report:
            for epoch in range(recipe.epochs):
                if epoch < _REBUILDING * recipe.epochs:
                    chosen = choose(points, data.codes[sample], recipe.max_nodes, _TRAINING_GAIN)
                    layout = Layout(sample[chosen.rows], chosen.parent)
                    tree = as_tree(points[chosen.rows], data.codes[layout.rows], layout)
                for _ in self._epoch(tree, optimizer):
                    if report:
                        report(self._step)
                sample = self._sampler.draw(SAMPLE_ROWS)
                both = data.embed(self._runner, np.concatenate([sample, layout.rows]))
                points, nodes = np.split(both, [len(sample)])
                wrong = tree.labels[tree.with_points(nodes).query(points)[0]] != data.codes[sample]
                self.history[-1].update(error=float(wrong.mean()), nodes=len(tree))
        optimizer.zero_grad()
        return layout

    def _epoch(self, tree: BoundaryTree, optimizer: torch.optim.Optimizer) -> Iterator[None]:
        """Takes one epoch's steps, yielding after each, and starts its entry in the history."""
        data, runner = self._data, self._runner
        orders = [self._random.permutation(len(data)) for _ in range(self._passes)]
        batches = [batch for order in orders for batch in np.array_split(order, self._batches)]
        shares = [batch[data.own(batch)] for batch in batches]
        nodes = runner.send(data.take(np.asarray(tree.ids)))
        total = torch.zeros((), device=runner.device)
        runner.encoder.train()
        for batch, share, rows in zip(batches, shares, data.read(shares), strict=True):
            optimizer.zero_grad()
            if rows is not None:
                targets = torch.from_numpy(data.codes[share]).to(runner.device)
                loss = self._forward(runner.send(rows), targets, nodes, tree)
                torch.autograd.backward(loss / len(batch))
                total += loss.detach()
            data.ranks.add_gradients(self._parameters)
            for group in optimizer.param_groups:
                group["lr"] = self._recipe.learning_rate * rate_at(self._step, self._steps)
            optimizer.step()
            self._step += 1
            yield
        mean = sum(data.ranks.gather(total.item)) / (self._passes * len(data))
        self.history.append({"epoch": len(self.history) + 1, "loss": mean})

    def _forward(
        self, rows: torch.Tensor, targets: torch.Tensor, nodes: torch.Tensor, tree: BoundaryTree
    ) -> torch.Tensor:
        mixed, kind = self._recipe.mixed_precision, self._runner.device.type
        with torch.autocast(kind, torch.bfloat16) if mixed else nullcontext():
            embedded = self._runner(torch.cat([rows, nodes]))
        queries, points = embedded.split_with_sizes([len(rows), len(nodes)])
        loss: torch.Tensor = self._loss(queries, targets, points, tree)
        return loss
