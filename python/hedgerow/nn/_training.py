"""Training: gradient steps against a fixed tree, alternating with the choice of a new tree."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from hedgerow._core import learned
from hedgerow._progress import progress
from hedgerow._types import Array, Ints
from hedgerow.nn._devices import Replayed, upload
from hedgerow.nn._distances import distance_table
from hedgerow.nn._encoding import EncoderRunner
from hedgerow.nn._loss import BoundaryTreeLoss
from hedgerow.nn._rows import Block
from hedgerow.nn._settings import Settings
from hedgerow.nn._training_set import Sampler, TrainingSet
from hedgerow.nn._tree_index import TreeIndex
from hedgerow.nn._walk import ON_GREEDY_PATH, Walk

SAMPLE_ROWS = 1000
# A node must earn more during training than at the end, because each one is encoded at every step.
_TRAINING_GAIN = 0.01
# A small table is passed several times in an epoch.
_LEAST_STEPS = 16
_WARM_UP = 0.15
# Changing trees keep the encoder from memorizing a few nodes, so that any example can serve as one
# later. The rest of the steps fit the encoder to the tree that stays.
_REBUILDING = 0.8
# The steps of a round have their targets prepared together. An inserted tree lasts one round.
_ROUND_STEPS = 8
# With few classes, a large sample gives inserted trees so deep that "path" only entrenches them.
_ROWS_PER_CLASS_PAIR = 10


def count_batches(rows: int, batch_size: int) -> tuple[int, int]:
    """The passes over the rows in an epoch, and the batches in a pass."""
    batches = math.ceil(rows / batch_size)
    return max(1, round(_LEAST_STEPS / batches)), batches


def rate_at(step: int, steps: int) -> float:
    """The share of the peak learning rate: up in a line, then down to nearly 0."""
    done = (step + 0.5) / steps
    return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


def make_optimizer(
    parameters: Sequence[torch.nn.Parameter], settings: Settings
) -> torch.optim.AdamW:
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    fused = all(p.device.type in ("cpu", "cuda") and p.is_floating_point() for p in parameters)
    return torch.optim.AdamW(groups, settings.learning_rate, fused=fused)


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
    """Trains an encoder in place. All ranks draw the same batches, and each takes its part."""

    _index: TreeIndex
    _node_rows: Block
    _head: Callable[..., tuple[Tensor, ...]]

    def __init__(
        self,
        runner: EncoderRunner,
        data: TrainingSet,
        settings: Settings,
        random: np.random.Generator,
    ) -> None:
        self.history: list[dict[str, float]] = []
        # The current tree, over positions in the training set. Without training there is none.
        self.nodes = self.parent = np.empty(0, dtype=np.int64)
        self._runner, self._data, self._settings, self._random = runner, data, settings, random
        self._sampler = Sampler(data.codes, random)
        self._inserted_rows = _ROWS_PER_CLASS_PAIR * len(data.classes) ** 2
        self._parameters = [p for p in runner.encoder.parameters() if p.requires_grad]
        self._loss = BoundaryTreeLoss(
            settings.objective,
            label_smoothing=settings.label_smoothing,
            pull=settings.pull,
            unreached=settings.unreached,
        )
        self._passes, self._batches = count_batches(len(data), settings.batch_size)
        self._steps, self._step = settings.epochs * self._passes * self._batches, 0

    def run(self, verbose: bool) -> None:
        data, settings = self._data, self._settings
        if not settings.epochs or not self._parameters:
            return
        optimizer = make_optimizer(self._parameters, settings)
        sample = self._sampler.draw(SAMPLE_ROWS)
        points = data.embed(self._runner, sample)
        with progress(verbose and not data.ranks.rank, "Training", self._steps, "steps") as report:
            for epoch in range(settings.epochs):
                if settings.growth == "inserted" or epoch < _REBUILDING * settings.epochs:
                    self._build_tree(sample, points)
                loss = self._epoch(optimizer, report)
                sample = self._sampler.draw(SAMPLE_ROWS)
                both = data.embed(self._runner, np.concatenate([sample, self.nodes]))
                points, nodes = np.split(both, [len(sample)])
                tree = nodes, data.codes[self.nodes], self.parent
                error = learned.tree_error(points, data.codes[sample], *tree)
                entry = {"epoch": epoch + 1, "loss": loss, "error": error, "nodes": len(nodes)}
                self.history.append(entry)
        optimizer.zero_grad()

    def _build_tree(self, sample: Ints, points: Array) -> None:
        codes, limit = self._data.codes[sample], self._settings.max_nodes or 0
        if self._settings.growth == "inserted":
            rows, self.parent = learned.insert_tree(points, codes, limit, self._inserted_rows)
        else:
            rows, self.parent = learned.select_tree(points, codes, limit, _TRAINING_GAIN)
        self.nodes = sample[rows]
        self._index = TreeIndex(self.parent, codes[rows], 0, self._runner.device)
        self._node_rows = self._data.take(self.nodes)
        self._head = partial(_loss_and_gradient, self._loss, self._index)
        # A greedy path is found on the host, and an inserted tree is gone before a graph pays.
        waits = set(self._loss.objective) & set(ON_GREEDY_PATH)
        if self._runner.device.type == "cuda" and not waits and self._settings.growth != "inserted":
            self._head = Replayed(self._head)

    def _epoch(self, optimizer: torch.optim.AdamW, report: Callable[[int], None] | None) -> float:
        """Takes one epoch's steps, and returns the mean loss."""
        data, runner = self._data, self._runner
        orders = [self._random.permutation(len(data)) for _ in range(self._passes)]
        batches = [batch for order in orders for batch in np.array_split(order, self._batches)]
        parts = [batch[data.own(batch)] for batch in batches]
        # A rank's sum of losses is divided by the size of the whole batch.
        scales = upload(1 / np.array([len(batch) for batch in batches], "f"), runner.device)
        steps = zip(data.read(parts), scales, strict=True)
        total = torch.zeros((), device=runner.device)
        for start in range(0, len(parts), _ROUND_STEPS):
            if start and self._settings.growth == "inserted":
                sample = self._sampler.draw(min(SAMPLE_ROWS, self._inserted_rows))
                self._build_tree(sample, data.embed(runner, sample))
            runner.encoder.train()
            targets = self._targets(parts[start : start + _ROUND_STEPS])
            for weights, (rows, scale) in zip(targets, islice(steps, len(targets)), strict=True):
                optimizer.zero_grad()
                if rows is not None:
                    embedded = self._embed(rows)
                    loss, gradient = self._head(embedded.detach(), scale, *weights)
                    embedded.backward(gradient)  # type: ignore[no-untyped-call]
                    total += loss
                data.ranks.add_gradients(self._parameters)
                for group in optimizer.param_groups:
                    group["lr"] = self._settings.learning_rate * rate_at(self._step, self._steps)
                optimizer.step()
                self._step += 1
                if report:
                    report(self._step)
        return sum(data.ranks.gather(total.item)) / (self._passes * len(data))

    def _targets(self, parts: Sequence[Ints]) -> list[tuple[Tensor, ...]]:
        codes = upload(self._data.codes[np.concatenate(parts)], self._runner.device)
        one_hot = (self._index.classes.unsqueeze(1) == codes).float()
        sizes = [len(part) for part in parts]
        weights = self._loss._target_weights(one_hot, self._index)
        return list(zip(*(table.split_with_sizes(sizes, 1) for table in weights), strict=True))

    def _embed(self, rows: Block) -> Tensor:
        """The rows, and then the nodes."""
        runner, mixed = self._runner, self._settings.mixed_precision
        with torch.autocast(runner.device.type, torch.bfloat16) if mixed else nullcontext():
            embedded = runner(runner.send(rows, self._node_rows))
        return embedded.to(torch.promote_types(embedded.dtype, torch.float32))


def _loss_and_gradient(
    loss: BoundaryTreeLoss, index: TreeIndex, embedded: Tensor, scale: Tensor, *weights: Tensor
) -> tuple[Tensor, Tensor]:
    """The sum of the rows' losses, and `scale` times its gradient."""
    embedded, count = embedded.detach().requires_grad_(), len(index.host_parent)
    queries, nodes = embedded.split_with_sizes([len(embedded) - count, count])
    distances = distance_table(queries, nodes, None, "euclidean")
    total = loss._terms(Walk(distances, 1.0, index), *weights).sum()
    return total.detach(), torch.autograd.grad(total, embedded, scale)[0]
