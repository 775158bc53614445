"""The sums against plain loops, and the promises of the folding."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow._core.folding import Hierarchy


@st.composite
def parents(draw):
    """Trees from bushes to chains, with their nodes in any order."""
    count, reach = draw(st.integers(1, 60)), draw(st.sampled_from([1, 3, 60]))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    number = random.permutation(count)
    parent = np.full(count, -1)
    for node in range(1, count):
        parent[number[node]] = number[random.integers(max(node - reach, 0), node)]
    return parent


def lineage(parent, node):
    return [] if node < 0 else [*lineage(parent, parent[node]), node]


@given(parents())
def test_sums(parent):
    tree, values = Hierarchy(parent), np.arange(len(parent)) + 1
    lines = [lineage(parent, node) for node in range(len(parent))]
    below = [[n for n, line in enumerate(lines) if node in line] for node in range(len(parent))]
    assert tree.sum_above(values).tolist() == [values[line].sum() for line in lines]
    assert tree.sum_below(values).tolist() == [values[nodes].sum() for nodes in below]


@given(parents(), st.integers(1, 70), st.integers(1, 70), st.integers(1, 70))
def test_folding_keeps_its_limits_and_loses_no_node(parent, lanes, levels, nodes):
    tree = Hierarchy(parent)
    sizes = tree.sum_below(np.ones(len(parent)))
    marks, mark_of = tree.fold(sizes, lanes, levels, nodes, [])
    shown = {mark.node: at for at, mark in enumerate(marks) if not mark.hidden}
    stand_ins = {mark.node: at for at, mark in enumerate(marks) if mark.hidden}
    assert max(mark.lane for mark in marks) < lanes
    assert len(shown) <= nodes
    assert max(marks[at].level for at in shown.values()) < levels
    for node in range(len(parent)):
        nearest = [above for above in lineage(parent, node) if above in shown][-1]
        assert mark_of[node] == (shown if nearest == node else stand_ins)[nearest]
    assert [mark.hidden or 1 for mark in marks] == np.bincount(mark_of).tolist()
    assert all(marks[at].above == shown.get(parent[node], 0) for node, at in shown.items())
    if (sizes == 1).sum() <= lanes and len(parent) <= min(levels, nodes):
        assert not stand_ins
        leaves = sorted(np.flatnonzero(sizes == 1), key=lambda leaf: lineage(parent, leaf))
        assert [marks[shown[leaf]].lane for leaf in leaves] == list(range(len(leaves)))
    for level in range(1, min(levels, len(marks)) + 1):
        assert (np.diff(sorted(mark.lane for mark in marks if mark.level == level)) >= 1).all()


@pytest.mark.parametrize("path", [[0, 2], [3], [-1]])
def test_a_path_must_lead_down_the_tree(path):
    with pytest.raises(ValueError, match="lead down"):
        Hierarchy([-1, 0, 1]).fold([1, 1, 1], 3, 3, 3, path)
