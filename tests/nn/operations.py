"""Counts what training asks of torch."""

from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils._python_dispatch import TorchDispatchMode


class _Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.steps = [[]]

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.overloadpacket.__name__
        is_free = function.is_view or name in ("_unsafe_view", "promote_types")
        if function.namespace == "aten" and not is_free:
            self.steps[-1].append(name)
        return function(*args, **(kwargs or {}))


def operations_by_step(model, X, y):
    """Fits the model, and gives the names of the operations of each step but the first."""
    with (
        _Recorder() as recorder,
        register_optimizer_step_post_hook(lambda *_: recorder.steps.append([])),
    ):
        model.fit(X, y)
    return recorder.steps[1:-1]
