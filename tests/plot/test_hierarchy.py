"""The array passes against plain loops, and the promises of the folding."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hedgerow.plot._hierarchy import Hierarchy, arrange, unfold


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
def test_sums_and_leaf_ranks(parent):
    tree, values = Hierarchy(parent), np.arange(len(parent)) + 1
    lines = [lineage(parent, node) for node in range(len(parent))]
    below = [[n for n, line in enumerate(lines) if node in line] for node in range(len(parent))]
    assert tree.sum_above(values).tolist() == [values[line].sum() for line in lines]
    assert tree.sum_below(values).tolist() == [values[nodes].sum() for nodes in below]

    leaves = sorted(set(range(len(parent))) - set(parent), key=lines.__getitem__)
    first = tree.first_leaf(tree.sum_below(tree.is_leaf).astype(int))
    assert first.tolist() == [min(leaves.index(n) for n in nodes if n in leaves) for nodes in below]


@given(parents(), st.integers(1, 70), st.integers(1, 70), st.integers(1, 70))
def test_folding_keeps_its_limits_and_loses_no_node(parent, lanes, levels, nodes):
    tree = Hierarchy(parent)
    parts = unfold(tree, tree.size, lanes=lanes, levels=levels, nodes=nodes)
    places, stand_ins, used = arrange(parts)
    assert used <= lanes
    assert len(parts) <= nodes
    assert max(part.level for part in parts) < levels
    hidden = sum(tree.size[part.folded_children(tree)].sum() for part in parts)
    assert len(parts) + hidden == len(parent)
    if tree.is_leaf.sum() <= lanes and len(parent) <= min(levels, nodes):
        assert hidden == 0
    for level in range(1, min(levels, len(parts)) + 1):
        row = [places[part.node] for part in parts if part.level == level]
        row += [stand_ins[p.node] for p in parts if p.level == level - 1 and p.folded]
        assert (np.diff(sorted(row)) >= 1).all()
