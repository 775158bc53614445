"""A trained model as one torch module, in operations that every device and ONNX have."""

import copy
from typing import Any

import torch
from torch import Tensor

from hedgerow._core.learned import SKETCH_WIDTH
from hedgerow.nn._devices import without_autocast
from hedgerow.nn._encoding import EncoderRunner, unwrapped
from hedgerow.nn._memory import Memory

# Bounds the differences that are held at once to batch × this × width.
_CORRECTIONS_AT_ONCE = 128


class TreeModule(torch.nn.Module):
    """Maps rows to indices into ``classes_``, or to -1 where the embedding is not finite.

    The nodes of all trees are numbered together. Each step of the descent is unrolled, so the
    graph has no branch that depends on the data.
    """

    roots: Tensor
    neighborhoods: Tensor  # by node: itself, its children, and itself again as padding
    points: Tensor
    labels: Tensor
    correction_points: Tensor
    correction_sketches: Tensor
    correction_labels: Tensor
    center: Tensor  # these two as in `Sketcher`
    weights: Tensor

    def __init__(self, memory: Memory) -> None:
        super().__init__()
        with memory.lock.reading:
            tables, self._n_classes = memory.forest.tables(), len(memory.forest.classes)
        runner = EncoderRunner(memory.encoder)
        self.encoder = copy.deepcopy(unwrapped(memory.encoder)).requires_grad_(False)
        self._takes_indices, self._is_perceptron = runner.takes_indices, runner.is_perceptron
        self._dtype = runner.dtype
        self._widths, self._reach, self._radius = map(tables.pop, ("widths", "reach", "radius"))
        tables |= {"center": memory.sketcher.center, "weights": memory.sketcher.weights}
        for name, array in tables.items():
            self.register_buffer(name, torch.tensor(array, device=runner.device))
        self.eval()

    def forward(self, x: Tensor) -> Tensor:
        """Class indices of shape (B,) for rows of shape (B, ...)."""
        with without_autocast(x.device):
            queries = self._embed(x)
            nodes = self.roots.expand(queries.shape[0], -1)
            # A node that is nearest in its neighborhood stays so, and ends the descent.
            for width in self._widths:
                candidates = self.neighborhoods[:, :width][nodes]
                nearest = _squared(queries[:, None, None], self.points[candidates]).argmin(2, True)
                nodes = candidates.gather(2, nearest).squeeze(2)
            squared = _squared(queries[:, None], self.points[nodes])
            answers = self._vote(self.labels[nodes], squared.sqrt())
            if len(self.correction_labels):
                if self._reach:
                    limit = self._reach**2 * squared.amin(1)
                    answers = self._correct(answers, queries, self.correction_points, limit)
                sketches = self._sketch(x)
                answers = self._correct(
                    answers, sketches, self.correction_sketches, self._radius**2
                )
            return torch.where(squared[:, 0].isfinite(), answers, -1)

    def _embed(self, x: Tensor) -> Tensor:
        if self._takes_indices and not x.is_floating_point():
            x = x.to(torch.int64, copy=True)
        elif not self._is_perceptron:
            x = x.to(self._dtype, copy=True)
        else:
            x = _with_all_digits(x)
        embedded: Tensor = self.encoder(x)
        return embedded.reshape(x.shape[0], self.points.shape[1]).to(self.points.dtype)

    def _vote(self, labels: Tensor, distances: Tensor) -> Tensor:
        if len(self.roots) == 1:
            return labels[:, 0]
        nearest = distances.amin(1, keepdim=True)
        weights = torch.where(distances == nearest, 1, nearest / distances)
        totals = weights.new_zeros(labels.shape[0], self._n_classes)
        return totals.scatter_add(1, labels, weights).argmax(1)

    def _sketch(self, x: Tensor) -> Tensor:
        scaled = ((_with_all_digits(x).flatten(1) - self.center) * self.weights).float()
        padded = torch.nn.functional.pad(scaled, (0, -len(self.center) % SKETCH_WIDTH))
        return padded.reshape(x.shape[0], padded.shape[1] // SKETCH_WIDTH, SKETCH_WIDTH).sum(1)

    def _correct(self, answers: Tensor, own: Tensor, stored: Tensor, limit: Any) -> Tensor:
        """The nearest correction answers, if its squared distance is within the limit."""
        parts = torch.split(stored, _CORRECTIONS_AT_ONCE)
        gaps = torch.cat([_squared(own[:, None], part) for part in parts], 1)
        is_reached = (gaps.amin(1) <= limit) & (limit > 0)
        return torch.where(is_reached, self.correction_labels[gaps.argmin(1)], answers)


def _with_all_digits(x: Tensor) -> Tensor:
    is_large = not x.is_floating_point() and x.element_size() > 2
    return x.double() if is_large and x.device.type != "mps" else x


def _squared(a: Tensor, b: Tensor) -> Tensor:
    return (a - b).square().sum(-1)
