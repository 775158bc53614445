"""Counting trees equal their plain twins, node for node, under every kernel that this CPU runs."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hedgerow._core import counting as core
from tests.counting.cases import (
    ask,
    assert_same_trees,
    assert_same_votes,
    learn,
    part,
    remove,
    rows,
    voting,
)
from tests.reference.counting import Forest, Rule, horizons


def compare(kernels, views, examples, rules, first, steps, lead=0, groups=None, is_automatic=False):
    """Grow on the first rows. Each step then learns that many more, or removes a list of slots."""
    outputs = examples[1][0].size if examples[1].ndim > 1 else 0
    plain = Forest(views, *part(examples, slice(first)), rules)
    forests = [core.Forest(views, *part(examples, slice(first)), rules, 1, None) for _ in kernels()]
    if groups is not None:
        plain.groups, plain.errors = groups, np.linspace(0, 1, groups.max() + 1)
        for forest in forests:
            forest.group_trees(groups, plain.errors)
    held = np.arange(first)
    for step in [0, *steps]:
        if isinstance(step, int):
            more, first = part(examples, slice(first, first + step)), first + step
            plain.learn(*more)
            held = np.r_[held, len(forests[0]) + np.arange(len(more[0]))]
            for i, _ in enumerate(kernels()):
                learn(forests[i], more)
        else:
            slots = sorted({slot for slot in step if slot < len(plain.rows)})
            plain.remove(slots)
            for i, _ in enumerate(kernels()):
                remove(forests[i], held[slots])
            held = np.delete(held, slots)
        for forest in forests:
            assert_same_trees(forest, plain)
            assert forest.errors == pytest.approx(plain.errors, rel=1e-5)
    if plain.rows:
        queries, fields = (
            np.r_[examples[0][-6:], examples[0][:3]],
            voting(outputs, lead, is_automatic),
        )
        for plain.is_sharp in (True, False):
            votes = [plain.vote(query, *fields) for query in queries]
            for forest in forests:
                forest.is_sharp = plain.is_sharp
                assert_same_votes(forest, ask(forest, queries, fields), votes)
    return plain


@pytest.mark.parametrize("outputs", [0, 1, 5])
@pytest.mark.parametrize("width", [16, 32, 48, 64])
def test_growing_learning_and_removing(kernels, width, outputs):
    rules = [
        Rule(0, 63, 1.0, 1.0, 0.0, 1),
        Rule(1, 3, 0.3, 1.0, 0.37, 2**64 - 1),
        Rule(1, 9, 0.7, 0.5, 0.37, 3),
    ]
    examples = rows(130, 2 * width, outputs, seed=width)
    compare(kernels, 2, examples, rules, 80, [25, [0, 7, 90], 15])


@pytest.mark.parametrize("max_children", [7, 8, 15, 16, 31, 32, 47, 48, 63])
def test_a_node_with_as_many_children_as_it_may_have(kernels, max_children):
    points = np.vstack([np.zeros(64), 100 * np.eye(64), -100 * np.eye(64)[:9]]).astype(np.int8)
    examples = points, np.minimum(np.arange(74), 1).astype(np.int32), np.ones(74, np.float32)
    plain = compare(kernels, 1, examples, [Rule(max_children=max_children)], 1, [70, [3], 2])
    assert len(plain.trees[0].nodes[0].children) == max_children


def test_a_tree_that_fades_grows_from_the_newest_rows(kernels):
    rules = [Rule(admit=0.002, fade=0.5)]
    plain = compare(kernels, 1, rows(3205, 16), rules, 3200, [5, [3, 3100]])
    assert plain.trees[0].nodes[0].row is plain.rows[199]


def test_the_farthest_points_do_not_overflow(kernels):
    points = np.repeat([[-128], [127], [-128], [0], [127]] * 2, 64, axis=1).astype(np.int8)
    points[5:, 0] = 0
    examples = points, np.arange(10, dtype=np.int32) % 7, np.ones(10, np.float32)
    compare(kernels, 1, examples, [Rule()], 1, [1])
    compare(kernels, 1, examples, [Rule()], 10, [])


@pytest.mark.parametrize("lead", [1, 2.5, 7, 19, 20])
def test_the_vote_stops_at_the_lead(kernels, lead):
    points, labels, weights = rows(40, 16, seed=1)
    points[:, 1:] //= 16
    rules = [Rule(seed=seed) for seed in range(20)]
    plain = compare(kernels, 1, (points, labels, weights), rules, 34, [], lead)
    asked = {len(plain.vote(point, *voting(0, lead)).nodes) for point in points[-6:]}
    assert asked == {20} if lead >= 19 else min(asked) < 20


def test_an_automatic_vote_goes_on_but_keeps_its_early_winner(kernels):
    asked = set()
    for seed in range(6):
        points, labels, weights = rows(40, 16, seed=seed)
        points[:, 1:] //= 16
        rules = [Rule(admit=0.5, seed=seed) for seed in range(20)]
        plain = compare(kernels, 1, (points, labels, weights), rules, 34, [], 0.1, None, True)
        asked |= {len(plain.vote(point, *voting(0, 0.1, True)).nodes) for point in points[-6:]}
    assert min(asked) < max(asked) == 20


@pytest.mark.parametrize("outputs", [0, 3])
def test_groups_of_trees_are_trusted_by_their_recent_errors(kernels, outputs):
    rules = [Rule(t % 2, admit=1 / (1 + t), fade=0.5 if t > 5 else 1, seed=t) for t in range(9)]
    groups = np.array([np.arange(9) // 3, 3 + np.arange(9) % 2])
    compare(kernels, 2, rows(70, 32, outputs), rules, 20, [1, 30, [4], 12], groups=groups)


def test_the_first_row_of_a_class_is_always_attached(kernels):
    plain = compare(kernels, 1, rows(80, 16), [Rule(admit=0.0)], 80, [])
    assert sorted(node.row.label for node in plain.trees[0].nodes) == list(range(7))
    plain = compare(kernels, 1, rows(80, 16), [Rule(admit=0.0)], 20, [60])
    assert {node.row.label for node in plain.trees[0].nodes} == set(range(7))


@pytest.mark.parametrize("outputs", [0, 2])
def test_a_new_node_leaves_every_row_in_the_cell_that_it_descends_to(outputs):
    examples, rules = rows(400, 16, outputs), [Rule(0, 5, 0.5), Rule(0, 63, 1.0)]
    forest = core.Forest(1, *part(examples, slice(20)), rules, 1, None)
    state = learn(forest, part(examples, slice(20, None))).state()
    reached = ask(forest, examples[0], voting(outputs))[4].T
    for tree, cells in enumerate(state["cells"].reshape(2, -1)):
        others = np.delete(np.arange(400), forest.tree(tree)[1])
        assert cells[others].tolist() == reached[tree, others].tolist()


@pytest.mark.parametrize("outputs", [0, 2])
def test_corrections_reach_part_of_the_way_to_the_nearest_other_target(outputs):
    examples, rng = rows(300, 32, outputs, reach=9), np.random.default_rng(0)
    forest = core.Forest(2, *part(examples, slice(50)), [Rule()], 1, None)
    plain = dict(enumerate(Forest(2, *examples, []).rows))
    held, corrected = set(range(50)), set()
    for begin in range(50, 300, 25):
        gone, own = (
            np.sort(rng.choice(sorted(held), 9, False)),
            np.flatnonzero(rng.random(25) < 0.5),
        )
        learn(forest, part(examples, slice(begin, begin + 25)), 1, gone, own)
        held = held.difference(gone) | set(range(begin, begin + 25))
        corrected = held & corrected.union(begin + own)
        found = horizons(*([plain[slot] for slot in sorted(x)] for x in (held, corrected)))
        assert forest.state()["horizons"].tolist() == found
    slots = sorted(corrected)
    assert len(slots) > 64
    every = [*range(len(slots))]
    assert [x.tolist() for x in forest.match(examples[0][slots])] == [every, slots, every]
    for shift, share in ((1, 1), (6, 0)):
        moved = examples[0][slots] + shift * (np.arange(32) % 2).astype(np.int8)
        assert len(forest.match(moved)[0]) >= 0.95 * share * len(slots)
        assert share or not len(forest.match(moved)[0])


RULES = st.builds(
    Rule,
    view=st.integers(0, 1),
    max_children=st.sampled_from([1, 2, 5, 47]),
    admit=st.sampled_from([0.0, 0.25, 1.0]),
    fade=st.sampled_from([1.0, 0.5]),
    tolerance=st.sampled_from([0.0, 0.37, 1.13]),
    seed=st.integers(0, 2**64 - 1),
)
STEPS = st.integers(0, 8) | st.lists(st.integers(0, 20)) | st.just(list(range(60)))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(
    rules=st.lists(RULES, min_size=1, max_size=3),
    outputs=st.sampled_from([0, 0, 1, 4]),
    used=st.sampled_from([1, 2, 16]),
    seed=st.integers(0, 999),
    first=st.integers(1, 20),
    steps=st.lists(STEPS, max_size=4),
)
def test_any_history_with_ties_and_copies(kernels, rules, outputs, used, seed, first, steps):
    examples = rows(60, 32, outputs, seed=seed, reach=1)
    examples[0][:, np.arange(32) % 16 >= used] = 0
    compare(kernels, 2, examples, rules, first, steps)
