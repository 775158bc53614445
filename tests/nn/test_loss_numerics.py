"""Inputs on which a loss of this kind tends to fail, and the use of devices."""

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from hedgerow import BoundaryTree
from hedgerow.nn import BoundaryTreeLoss, class_log_scores, transition_log_probs
from tests.nn.test_loss import OBJECTIVES, each_objective, problem


def losses_and_gradients(objective, queries, targets, nodes, tree, **options):
    queries, nodes = (t.detach().float().requires_grad_() for t in (queries, nodes))
    loss = BoundaryTreeLoss(objective, reduction="none", **options)
    values = loss(queries, targets, nodes, tree)
    values.sum().backward()
    assert all(t.isfinite().all() for t in (values, queries.grad, nodes.grad))
    return values.detach(), queries.grad, nodes.grad


@each_objective
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_distances_of_zero(objective, metric, device):
    queries, targets, nodes, tree = problem(device=device, metric=metric)
    losses_and_gradients(objective, nodes[:6], targets, nodes, tree, pull=0.1)
    for value in (0, 1):
        same = (torch.full_like(queries, value), targets, torch.full_like(nodes, value), tree)
        assert losses_and_gradients(objective, *same)[0].any()


@each_objective
def test_a_tree_of_one_node(objective, device):
    queries, targets, nodes, tree = problem(rows=1, classes=1, device=device)
    assert not losses_and_gradients(objective, queries, targets, nodes, tree)[0].any()


@pytest.mark.parametrize("objective", ["greedy", "path", "neighborhood"])
def test_a_class_outside_the_final_neighborhood_still_pulls(objective, device):
    tree = BoundaryTree()
    tree.insert([[0.0], [-2], [2], [3]], [0, 1, 1, 2])
    nodes, query = torch.tensor(tree.points, device=device), torch.tensor([[-1.5]], device=device)
    assert class_log_scores(query, nodes, tree, objective)[0, 2] == -np.inf
    case = (query, torch.tensor([2], device=device), nodes, tree)
    value, to_query, to_nodes = losses_and_gradients(objective, *case)
    assert value == losses_and_gradients("all_paths", *case)[0]
    assert to_query < 0
    assert to_nodes[3] > 0
    value, to_query, to_nodes = losses_and_gradients(objective, *case, unreached="floor")
    assert value.item() == pytest.approx(-np.log(1e-8))
    assert not to_query.any()
    assert not to_nodes.any()


def test_a_distance_within_rounding_gives_no_burst_of_gradient():
    tree = BoundaryTree()
    tree.insert([[1000.0, 1e-6], [1001, 1]], [0, 1])
    case = torch.tensor([[1000, 2e-6]]), torch.tensor([1]), torch.tensor(tree.points), tree
    _, to_query, _ = losses_and_gradients("set", *case)
    assert to_query[0].tolist() == pytest.approx([-0.569, -0.569], abs=1e-3)


@each_objective
def test_huge_embeddings_drop_no_row(objective, device):
    queries, _, nodes, tree = problem(rows=60, device=device)
    whole = "set" if objective == "set" else "all_paths"
    worst = class_log_scores(queries * 1e4, nodes * 1e4, tree, whole).argmin(1)
    values, gradients, _ = losses_and_gradients(objective, queries * 1e4, worst, nodes * 1e4, tree)
    assert (values > 100).all()
    assert gradients.any(1).all()


@each_objective
@pytest.mark.parametrize("scale", [1, 1e4])
def test_autocast_changes_nothing(objective, scale, device):
    queries, targets, nodes, tree = problem(device=device, metric="cosine")
    queries, nodes = ((t * scale).detach().bfloat16().requires_grad_() for t in (queries, nodes))
    with torch.autocast(device.type, torch.bfloat16):
        values = BoundaryTreeLoss(objective, reduction="none")(queries, targets, nodes, tree)
    values.sum().backward()
    assert torch.allclose(values, losses_and_gradients(objective, queries, targets, nodes, tree)[0])
    assert queries.grad.isfinite().all()
    assert queries.grad.any(1).all()


class Tf32(TorchDispatchMode):
    """Cuts the factors of each matrix product to 10 bits of mantissa, as a GPU may."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        products = ("mm", "addmm", "bmm", "baddbmm", "_euclidean_dist")
        if function.overloadpacket.__name__ in products and args[-1].dtype == torch.float32:
            args = (*args[:-2], *((x.view(torch.int32) & -8192).view(x.dtype) for x in args[-2:]))
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_near_points_far_from_the_origin_under_tf32(metric):
    queries, targets, nodes, tree = problem(rows=60, metric=metric)
    queries, nodes = (
        (t.detach() + 100).float().double().requires_grad_() for t in (queries, nodes)
    )
    options = {"temperature": 1e-4 if metric == "cosine" else 1}
    exact = BoundaryTreeLoss("set", reduction="none", **options)(queries, targets, nodes, tree)
    exact.sum().backward()
    with Tf32():
        assert not torch.equal(nodes.float() @ torch.eye(3), nodes.float())
        found = losses_and_gradients("set", queries, targets, nodes, tree, **options)
    for value, expected in zip(found, (exact, queries.grad, nodes.grad), strict=True):
        torch.testing.assert_close(value, expected.float(), rtol=1e-4, atol=1e-4)


@each_objective
def test_a_diverged_encoder_shows_in_the_loss(objective):
    queries, targets, nodes, tree = problem()
    assert BoundaryTreeLoss(objective)(queries * np.nan, targets, nodes, tree).isnan()


@each_objective
def test_every_device_agrees_with_the_cpu(objective, device):
    exact = BoundaryTreeLoss(objective, reduction="none")(*(case := problem()))
    exact.sum().backward()
    found = losses_and_gradients(objective, *problem(device=device))
    for value, expected in zip(found, (exact, case[0].grad, case[2].grad), strict=True):
        torch.testing.assert_close(value.cpu(), expected.float(), rtol=1e-4, atol=1e-5)


class Elsewhere(TorchFunctionMode):
    """Makes the meta device stand in for a GPU, and records what crosses to or from the host."""

    def __init__(self):
        super().__init__()
        self.downloads, self.strays, self.calls = 0, [], 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.calls += 1
        if function is torch.Tensor.cpu:
            self.downloads += 1
            return torch.rand(args[0].shape, dtype=args[0].dtype)
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and not result.is_meta:
            self.strays.append(function)
        return result


@pytest.mark.parametrize("objective", [*OBJECTIVES, OBJECTIVES])
def test_no_tensor_is_made_on_the_wrong_device(objective):
    queries, targets, nodes, tree = problem(device="meta", max_children=3)
    with Elsewhere() as watch:
        loss = BoundaryTreeLoss(objective, label_smoothing=0.1, pull=0.1)
        loss(queries, targets, nodes, tree).backward()
    assert watch.downloads == (objective not in ("all_paths", "set"))
    with watch:
        assert class_log_scores(queries, nodes, tree, objective).is_meta
        assert transition_log_probs(queries, nodes, tree).is_meta
    assert not watch.strays
    assert nodes.grad.is_meta


def test_the_work_in_python_does_not_grow_with_the_batch():
    queries, targets, nodes, tree = problem(device="meta")
    calls = []
    for copies in (1, 1, 50):
        with Elsewhere() as watch:
            BoundaryTreeLoss(OBJECTIVES)(
                queries.repeat(copies, 1), targets.repeat(copies), nodes, tree
            )
        calls.append(watch.calls)
    assert calls[1] == calls[2]


def test_the_compiled_loss_takes_trees_that_it_has_not_seen():
    torch.compiler.reset()
    plain = BoundaryTreeLoss(["path", "set"], label_smoothing=0.1, pull=0.1)
    compiled = torch.compile(plain, backend="aot_eager")
    for seed in (101, 102):
        queries, targets, nodes, tree = case = problem(seed, rows=20)
        torch.testing.assert_close(*(value_and_gradients(f, *case) for f in (compiled, plain)))
    tree.insert([[9.0, 9, 9]], [7])
    nodes = torch.tensor(tree.points, requires_grad=True)
    case = queries, targets, nodes, tree
    torch.testing.assert_close(*(value_and_gradients(f, *case) for f in (compiled, plain)))


def value_and_gradients(loss, queries, targets, nodes, tree):
    value = loss(queries, targets, nodes, tree)
    return value, torch.autograd.grad(value, (queries, nodes))
