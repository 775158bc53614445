"""How often a training step waits for its device, for which the meta device stands in."""

import traceback
from contextlib import suppress

import numpy as np
import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from hedgerow.nn import Perceptron

aten = torch.ops.aten


class Waits(TorchDispatchMode):
    """Counts downloads, and uploads but by `upload`, which pins its memory on CUDA.

    Any other operation that needs a value, such as `nonzero`, fails on the meta device.
    """

    def __init__(self):
        super().__init__()
        self.steps = [0]

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        given = [x for x in tree_leaves(args) if isinstance(x, torch.Tensor)]
        if function is aten._local_scalar_dense.default and args[0].is_meta:
            self.steps[-1] += 1
            return 1.0
        to_host = function is aten._to_copy.default and kwargs.get("device") == torch.device("cpu")
        if to_host and args[0].is_meta:
            self.steps[-1] += 1
            return torch.rand(args[0].shape)
        result = function(*args, **kwargs)
        if any(not x.is_meta and x.ndim for x in given) and getattr(result, "is_meta", False):
            self.steps[-1] += all(frame.name != "upload" for frame in traceback.extract_stack())
        return result


def waits_by_step(model, X, y):
    """Those of the seven steps that follow the first, before the tree can change."""
    waits = Waits()

    def after_step(*_):
        waits.steps.append(0)
        if len(waits.steps) > 8:
            raise InterruptedError

    with waits, register_optimizer_step_post_hook(after_step), suppress(InterruptedError):
        model.set_params(device="meta").fit(X, y)
    return waits.steps[1:8]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 0),
        ({"growth": "inserted"}, 0),
        ({"objective": "greedy"}, 1),
        ({"growth": "inserted", "objective": "neighborhood", "unreached": "floor"}, 1),
        ({"growth": "inserted", "objective": ["path", "greedy", "set"]}, 1),
    ],
)
def test_a_step_waits_at_most_once(options, expected, make, blobs):
    model = make(Perceptron(6, (8, 4), dropout=0.1).fit_scale(blobs[0]), **options)
    assert waits_by_step(model, blobs[0], np.arange(400) % 3) == [expected] * 7


def test_each_kind_of_wait_is_counted(make, blobs):
    def wait_thrice(_, __, out):
        out.sum().item(), out.cpu(), torch.ones(2).to(out.device)

    encoder = torch.nn.Linear(6, 4)
    encoder.register_forward_hook(wait_thrice)
    assert waits_by_step(make(encoder), *blobs) == [3] * 7
