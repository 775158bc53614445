"""The loss and its scores, against explicit loops and finite differences."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow import BoundaryTree
from hedgerow.nn import BoundaryTreeLoss, class_log_scores, select_tree, transition_log_probs
from tests.reference.walk import Walk

OBJECTIVES = ["greedy", "path", "neighborhood", "all_paths", "set"]
each_objective = pytest.mark.parametrize("objective", OBJECTIVES)


def problem(seed=0, rows=25, classes=4, device="cpu", **options):
    """(queries, targets, nodes, tree). The nodes have moved since the tree was built."""
    random = np.random.default_rng(seed)
    tree = BoundaryTree(**options)
    tree.insert(random.normal(size=(rows, 3)), random.integers(classes, size=rows))
    nodes = tree.points + 0.3 * random.normal(size=tree.points.shape)
    queries, nodes = (
        torch.tensor(a, device=device, requires_grad=True)
        for a in (random.normal(size=(6, 3)), nodes)
    )
    return queries, torch.tensor(random.integers(classes, size=6), device=device), nodes, tree


def walks(queries, nodes, tree, **options):
    return [Walk(query, nodes.tolist(), tree, **options) for query in queries.tolist()]


def assert_matches_loops(objective, queries, targets, nodes, tree, temperature=1.0):
    slow = walks(queries, nodes, tree, temperature=temperature)
    scores = class_log_scores(queries, nodes, tree, objective, temperature=temperature)
    expected = [[walk.score(objective, c) for c in range(tree.labels.max() + 1)] for walk in slow]
    np.testing.assert_allclose(scores.exp().tolist(), expected, rtol=1e-9)
    for unreached in ("all_paths", "floor"):
        loss = BoundaryTreeLoss(objective, None, temperature, "none", unreached=unreached)
        pairs = zip(slow, targets.tolist(), strict=True)
        expected = [walk.loss(objective, c, unreached) for walk, c in pairs]
        found = loss(queries, targets, nodes, tree).tolist()
        np.testing.assert_allclose(found, expected, atol=1e-9)


@each_objective
@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**32),
    rows=st.integers(1, 40),
    classes=st.integers(1, 6),
    max_children=st.sampled_from([None, None, 2, 3]),
    temperature=st.sampled_from([0.3, 1.0, 4.0]),
)
def test_equals_explicit_loops(objective, seed, rows, classes, max_children, temperature):
    case = problem(seed, rows, classes, max_children=max_children)
    assert_matches_loops(objective, *case, temperature)


@each_objective
def test_equals_explicit_loops_on_a_flat_tree(objective, device):
    queries, targets, _, _ = problem(device=device)
    tree = select_tree(np.eye(4, 3), [2, 0, 3, 1])
    assert tree.parent.tolist() == [-1, 0, 0, 0]
    nodes = torch.tensor(tree.points, dtype=torch.float64, device=device)
    assert_matches_loops(objective, queries, targets, nodes, tree)


@pytest.mark.parametrize("objective", [*OBJECTIVES, ["path", "set"]])
def test_gradcheck(objective, device):
    queries, targets, nodes, tree = problem(rows=14, device=device)
    temperature = torch.tensor(0.7, dtype=torch.float64, device=device, requires_grad=True)

    def loss(queries, nodes, temperature):
        function = BoundaryTreeLoss(objective, None, temperature, label_smoothing=0.1, pull=0.1)
        return function(queries, targets, nodes, tree)

    assert torch.autograd.gradcheck(loss, (queries, nodes, temperature), nondet_tol=1e-12)
    loss(queries, nodes, temperature).backward()
    assert queries.grad.any()
    assert nodes.grad.any()


@pytest.mark.parametrize("objective", ["neighborhood", "all_paths", "set"])
@pytest.mark.parametrize("max_children", [None, 2])
def test_scores_sum_to_one(objective, max_children, device):
    queries, _, nodes, tree = problem(rows=200, device=device, max_children=max_children)
    totals = class_log_scores(queries, nodes, tree, objective).exp().sum(1)
    np.testing.assert_allclose(totals.tolist(), 1, rtol=1e-12)


def test_a_chain_of_thousands_of_nodes():
    tree = BoundaryTree()
    tree.insert(np.arange(3000.0)[:, None], np.arange(3000) % 2)
    assert tree.parent[-1] == 2998
    nodes = torch.tensor(tree.points)
    scores = class_log_scores(nodes[-1:], nodes, tree, "all_paths", temperature=0.05)
    assert scores.exp().tolist() == [pytest.approx([0, 1], abs=1e-4)]


@pytest.mark.parametrize("max_children", [None, 2])
def test_transitions_line_up_with_the_trees_own_paths(max_children, device):
    queries, _, nodes, tree = problem(device=device, max_children=max_children)
    found = transition_log_probs(queries, nodes, tree, temperature=2.0)
    slow = walks(queries, nodes, tree, temperature=2.0)
    np.testing.assert_allclose(
        found.tolist(), [p for w in slow for p in w.transitions()], atol=1e-12
    )
    paths = tree.with_points(nodes.numpy(force=True)).paths(queries.numpy(force=True))
    again = transition_log_probs(queries, nodes, tree, None, 2.0, paths=paths)
    # A GPU adds a node's children in no fixed order.
    torch.testing.assert_close(again, found, rtol=0, atol=0 if device.type == "cpu" else 1e-14)
    assert torch.autograd.gradcheck(
        lambda q, n: transition_log_probs(q, n, tree),
        (queries, nodes),
        fast_mode=True,
        nondet_tol=1e-12,
    )


def manhattan(a, b):
    return sum(abs(p - q) for p, q in zip(a, b, strict=True))


def cosine(a, b):
    return 1 - np.dot(a, b) / math.hypot(*a) / math.hypot(*b)


@pytest.mark.parametrize(
    ("metric", "distance", "slow"),
    [
        ("manhattan", None, manhattan),
        ("cosine", None, cosine),
        ("euclidean", lambda a, b: (a - b).abs().sum(-1), manhattan),
        ("euclidean", lambda a, b: torch.cdist(a, b, p=1), manhattan),
    ],
)
def test_the_distance_steers_both_the_path_and_the_scores(metric, distance, slow, device):
    queries, targets, nodes, tree = problem(rows=60, device=device, metric=metric)
    found = BoundaryTreeLoss("path", distance, reduction="none")(queries, targets, nodes, tree)
    pairs = zip(walks(queries, nodes, tree, distance=slow), targets.tolist(), strict=True)
    np.testing.assert_allclose(found.tolist(), [w.loss("path", c) for w, c in pairs], rtol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_gradients_equal_those_of_cdist(metric, device, monkeypatch):
    monkeypatch.setattr("hedgerow.nn._distances._BLOCK_VALUES", 50)
    queries, targets, nodes, tree = problem(device=device, metric=metric)
    queries = torch.cat([queries[:4], nodes[:2]]).detach().requires_grad_()

    def cdist(a, b):
        return torch.cdist(a, b, 1 if metric == "manhattan" else 2)

    ours, theirs = (
        torch.autograd.grad(
            BoundaryTreeLoss(distance=distance)(queries, targets, nodes, tree), (queries, nodes)
        )
        for distance in (None, cdist)
    )
    torch.testing.assert_close(ours, theirs)


def test_an_infinite_distance_rules_a_node_out():
    tree = select_tree(np.eye(3), range(3))
    points = torch.eye(3)

    def distance(a, b):
        return (a - b).abs().sum(-1) + torch.tensor([0, 0, math.inf])

    loss = BoundaryTreeLoss(distance=distance, pull=0.1)(
        points[:1], torch.tensor([0]), points, tree
    )
    assert loss.item() == pytest.approx(math.log(1 + math.exp(-2)))


def test_several_objectives_give_their_mean():
    case = problem()
    each = [BoundaryTreeLoss(objective)(*case).item() for objective in OBJECTIVES]
    assert BoundaryTreeLoss(OBJECTIVES)(*case).item() == pytest.approx(np.mean(each))


@pytest.mark.parametrize("flat", [False, True])
def test_smoothing_and_pull(flat):
    queries, targets, nodes, tree = problem()
    if flat:
        tree, nodes = select_tree(np.eye(4, 3), range(4)), nodes[:4]
    case = queries, targets, nodes, tree
    scores = class_log_scores(queries, nodes, tree, "set")
    expected = torch.nn.functional.cross_entropy(scores, targets, label_smoothing=0.2).item()
    pairs = zip(queries.tolist(), targets.tolist(), strict=True)
    near = [min(math.dist(q, n) for n in nodes[tree.labels == c].tolist()) for q, c in pairs]
    found = BoundaryTreeLoss("set", label_smoothing=0.2, pull=0.5)(*case).item()
    assert found == pytest.approx(expected + 0.5 * np.mean(near))


@each_objective
def test_rows_of_a_missing_class_add_nothing_and_are_counted(objective):
    queries, targets, nodes, tree = problem()
    targets[:2] = torch.tensor([99, -1])
    loss = BoundaryTreeLoss(objective)
    value = loss(queries, targets, nodes, tree)
    assert loss.n_missing == 2
    assert value.item() == pytest.approx(loss(queries[2:], targets[2:], nodes, tree).item())
    total = BoundaryTreeLoss(objective, reduction="sum")(queries, targets, nodes, tree)
    assert total.item() == pytest.approx(4 * value.item())
    value.backward()
    assert queries.grad.any(1).tolist() == [False] * 2 + [True] * 4
    assert loss(queries[:2], targets[:2], nodes, tree) == 0
    assert loss(queries[:0], targets[:0], nodes, tree) == 0


def test_a_tree_may_grow_between_calls():
    queries, targets, nodes, tree = problem(rows=5)
    assert_matches_loops("all_paths", queries, targets, nodes, tree)
    tree.insert(np.random.default_rng(1).normal(size=(9, 3)), np.arange(9) % 4)
    assert_matches_loops("all_paths", queries, targets, torch.tensor(tree.points), tree)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": "paths"}, "objective must be one of .* got 'paths'"),
        ({"objective": []}, "objective must be one of"),
        ({"temperature": 0}, "temperature must be a finite number above 0, got 0"),
        ({"temperature": torch.ones(2)}, "temperature must be a scalar"),
        ({"reduction": "max"}, "reduction must be .* got 'max'"),
        ({"distance": "cosine"}, "distance must be None or a function"),
        ({"distance": lambda a, b: a - b}, r"distance must map .* \(6, \d+\), got shape"),
        ({"label_smoothing": 1}, "label_smoothing must be .* below 1"),
        ({"unreached": 1e-8}, "unreached must be 'all_paths' or 'floor', got 1e-08"),
        ({"pull": -1}, "pull must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        BoundaryTreeLoss(**options)(*problem())


def test_bad_arguments():
    queries, targets, nodes, tree = problem()
    for arguments, message in [
        ((queries[0], targets, nodes, tree), "queries must be a 2-d"),
        ((queries, targets[1:], nodes, tree), r"targets must be .* shape \(6,\)"),
        ((queries, targets.float(), nodes, tree), "targets must be an integer"),
        ((queries, targets, nodes[1:], tree), r"nodes, a row for each .* shape \(19, 3\)"),
        ((queries, targets, nodes.to("meta"), tree), "queries' device"),
        ((queries, targets, nodes[:0], BoundaryTree()), "at least one node"),
    ]:
        with pytest.raises(ValueError, match=message):
            BoundaryTreeLoss()(*arguments)
    with pytest.raises(TypeError, match=r"tree must be a hedgerow\.BoundaryTree"):
        BoundaryTreeLoss()(queries, targets, nodes, None)
