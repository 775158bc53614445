"""The tree that labels are inferred on."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._core import rooted_tree as _core
from hedgerow._wording import counted, show, warn
from hedgerow.bayes import _arrays

NUMBER = r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
# Such as 95, 0.98 or, from IQ-TREE, 80.5/95.
_MADE_NAME = re.compile(r"(?:node )?([0-9]{1,9})\+*")
_SUPPORT = re.compile(rf"/*{NUMBER}%?(/+({NUMBER}%?|[-*]|NA))*/*")


class RootedTree:
    """A rooted tree with branch lengths and names. It never changes.

    Make one with `hedgerow.read_tree`, `from_newick`, `from_parents` or `from_linkage`. A node may
    have any number of children, and the tree any depth. ``len(tree)`` is the number of nodes.

    Examples
    --------
    >>> tree = RootedTree.from_newick("((A:1,X:1):1,B:2);")
    >>> tree.names[tree.leaves].tolist()
    ['A', 'X', 'B']
    """

    def __init__(self, core: _core.Tree) -> None:
        if not isinstance(core, _core.Tree):
            raise TypeError(
                "make a RootedTree with read_tree, RootedTree.from_newick, from_parents or "
                f"from_linkage, got {show(core)}"
            )
        self._core = core
        self._weight = 1.0
        self._root_length: float | None = None
        self._comments = ""  # Node numbers and texts in turn, each followed by a zero.
        self._from_text = False  # Only there can an inner node's label be a support value.

    @classmethod
    def from_newick(cls, text: str) -> RootedTree:
        """Read one tree from Newick text.

        Nodes are numbered in the order in which they begin, so the root is 0 and the leaves keep
        their order. If no branch has a length, each gets length 1, with a warning.

        Raises
        ------
        ValueError
            With the line, the column and the cause, unless the text holds exactly one tree.
        """
        if not isinstance(text, str):
            raise TypeError(f"text must be a str (read_tree reads files), got {show(text)}")
        trees, notes = _core.read_trees(np.frombuffer(text.encode(), np.uint8), 2)
        if len(trees) > 1:
            raise ValueError("text must hold one tree, got several: read_trees reads them all")
        return from_text(trees, notes, "text", cls)[0]

    @classmethod
    def from_parents(
        cls, parent: ArrayLike, lengths: ArrayLike, names: Iterable[object] | None = None
    ) -> RootedTree:
        """Make a tree from arrays. Nodes keep their numbers, which may be in any order.

        Parameters
        ----------
        parent : array of int, shape (nodes,)
            Each node's parent, and -1 for the root.
        lengths : array of shape (nodes,), or one number for all
            The length of the branch above each node, NaN if it is missing. The root's is ignored.
        names : sequence of shape (nodes,) or (leaves,), optional
            Converted to text. None and ``""`` mean no name. Leaves may not share a name.
        """
        parents = _arrays.check_parent(parent)
        branches = _arrays.check_lengths(lengths, len(parents))
        return cls(_core.Tree(parents, branches, _arrays.check_names(names, parents)))

    @classmethod
    def from_linkage(cls, Z: ArrayLike, names: Iterable[object] | None = None) -> RootedTree:
        """Make a tree from a hierarchical clustering. Leaf distances equal ``cophenet(Z)``.

        Parameters
        ----------
        Z : array of shape (leaves - 1, 4)
            As from `scipy.cluster.hierarchy.linkage`, without inversions. Nodes keep its numbers:
            leaf i is row i of the clustered data, and the root is last.
        names : sequence of shape (leaves,) or (nodes,), optional
        """
        return cls.from_parents(*_arrays.linkage_to_parents(Z), names)

    @property
    def parent(self) -> NDArray[np.int32]:
        """Each node's parent, and -1 for the root. Shape (nodes,)."""
        return self._core.parent

    @property
    def lengths(self) -> NDArray[np.float64]:
        """The branch above each node: 0 for the root, NaN if missing. Shape (nodes,)."""
        return self._core.lengths

    @cached_property
    def names(self) -> NDArray[np.object_]:
        """Each node's name, or ``""``. Shape (nodes,)."""
        names = np.array(self._core.names_of(np.arange(len(self), dtype=np.int32)), dtype=object)
        names.flags.writeable = False
        return names

    @property
    def leaves(self) -> NDArray[np.int32]:
        """The nodes without children, in ascending order. Shape (leaves,)."""
        return self._core.leaves

    @property
    def root(self) -> int:
        """The root's number."""
        return self._core.root

    @property
    def weight(self) -> float:
        """What the tree counts for among several: the number in ``[&W 0.25]``, or else 1."""
        return self._weight

    @property
    def nbytes(self) -> int:
        """The memory that the tree takes, without the Python strings that `names` makes."""
        return self._core.nbytes

    def index(self, name: str) -> int:
        """The number of the node with this name. A leaf wins over inner nodes of the same name.

        The names in results, such as ``"node 7"``, are found too, and so is ``"root"``.

        Raises
        ------
        KeyError
            If no node has the name, or several inner nodes do.
        """
        node = int(self._core.find([str(name)])[0])
        node = self._find_unnamed(str(name)) if node == -1 else node
        if node == _core.AMBIGUOUS:
            raise KeyError(f"several inner nodes are named {show(name)}")
        if node < 0:
            raise KeyError(f"no node is named {show(name)}{spelling_hint(self, [str(name)])}")
        return node

    def common_ancestor(self, names: Iterable[str | int]) -> int:
        """The number of the lowest node that has all the named nodes at or below it.

        In a tree without names, give node numbers.

        Raises
        ------
        KeyError
            As `index` does.
        """
        nodes = [self._node(name) for name in ([names] if isinstance(names, str) else names)]
        if not nodes:
            raise ValueError("names must hold at least one name, got none")
        return self._ancestor(nodes)

    def _ancestor(self, nodes: list[int]) -> int:
        parent, path = self.parent, [nodes[0]]
        while path[-1] != self.root:
            path.append(parent.item(path[-1]))
        # For each node seen, where the way up from it meets that path.
        meets = {node: place for place, node in enumerate(path)}
        for node in nodes:
            climbed = [node]
            while climbed[-1] not in meets:
                climbed.append(parent.item(climbed[-1]))
            meets.update(dict.fromkeys(climbed, meets[climbed[-1]]))
        return path[max(meets[node] for node in nodes)]

    def _node(self, name: Any) -> int:
        if self._core.named or not isinstance(name, int | np.integer) or not 0 <= name < len(self):
            return self.index(name)
        return int(name)

    @cached_property
    def _supports(self) -> set[str]:
        """The inner nodes' labels that are support values, and so name nothing."""
        if not self._from_text:
            return set()
        inner = np.delete(np.arange(len(self), dtype=np.int32), self.leaves)
        labels = set(self._core.names_of(inner))
        if len(labels) == len(inner) > 1 and all(x.isdecimal() and len(x) < 12 for x in labels):
            numbers = list(map(int, labels))
            # Some programs number all the inner nodes, without a gap.
            if max(numbers) - min(numbers) == len(inner) - 1:
                return set()
        return set(filter(_SUPPORT.fullmatch, labels))

    def _find(self, names: list[str]) -> NDArray[np.int32]:
        """As the core's `find`, where a support value matches nothing."""
        nodes = self._core.find(names)
        is_leaf = np.isin(nodes, self.leaves, kind="table")
        for place in np.flatnonzero((nodes != -1) & ~is_leaf).tolist():
            if names[place] in self._supports:
                nodes[place] = -1
        return nodes

    def _find_unnamed(self, name: str) -> int:
        """The node that results show under this name, which the tree itself lacks; or -1."""
        if name == "root":
            return self.root
        node = int(made[1]) if (made := _MADE_NAME.fullmatch(name)) else len(self)
        is_shown = node < len(self) and name in (self._name(node), self._name(node, numbers=False))
        return node if is_shown else -1

    def _name(self, node: int, numbers: bool = True) -> str:
        return str(self._distinct_names(np.array([node], np.int32), numbers)[0])

    def _distinct_names(
        self, nodes: NDArray[np.int32], numbers: bool = True
    ) -> NDArray[np.object_]:
        """The names in tables and written trees. A node without one of its own gets its number.

        Without `numbers`, so does an inner node whose name is a number.
        """
        if self._core.named:
            own = self._core.names_of(nodes)
            unnamed = self._find(own) != nodes
        else:
            own, unnamed = list(map(str, nodes.tolist())), np.zeros(len(nodes), dtype=bool)
        if not numbers:
            inner = np.flatnonzero(~unnamed & ~np.isin(nodes, self.leaves, kind="table"))
            unnamed[inner] = [bool(_SUPPORT.fullmatch(own[place])) for place in inner.tolist()]
        made = [f"node {node}" for node in nodes[unnamed].tolist()]
        while len(taken := np.flatnonzero(self._core.find(made) >= 0)):
            for place in taken.tolist():
                made[place] += "+"
        names = np.array(own, dtype=object)
        names[unnamed] = np.array(made, dtype=object)
        return names

    def with_lengths(self, lengths: ArrayLike) -> RootedTree:
        """A tree with this one's shape and names, and `lengths` as in `from_parents`."""
        tree = RootedTree(self._core.with_lengths(_arrays.check_lengths(lengths, len(self))))
        vars(tree).update(self._notes())
        return tree

    def to_newick(self) -> str:
        """The tree as Newick text, with every digit of its lengths, and quotes where needed."""
        return self._core.to_newick()

    def __len__(self) -> int:
        return len(self._core)

    def __repr__(self) -> str:
        return f"<RootedTree: {counted(len(self), 'node')}, {len(self.leaves):,} of them leaves>"

    def __reduce__(self) -> tuple[Any, ...]:
        nodes = np.arange(len(self), dtype=np.int32)
        names = self._core.names_of(nodes) if self._core.named else None
        return type(self).from_parents, (self.parent, self.lengths, names), self._notes()

    def _notes(self) -> dict[str, Any]:
        keys = "_weight", "_root_length", "_comments", "_from_text"
        return {key: getattr(self, key) for key in keys}


def from_text(
    trees: list[_core.Tree], notes: list[Any], source: str, kind: type[RootedTree] = RootedTree
) -> list[RootedTree]:
    """Wraps parsed trees. One with no length at all gets length 1 on every branch."""
    bare = [0 < tree.summary.missing == len(tree) - 1 for tree in trees]
    if any(bare):
        which = "the tree has" if len(trees) == 1 else f"{sum(bare)} of {len(trees)} trees have"
        warn(f"{source}: {which} no branch lengths, so every branch gets length 1")
    made = [
        kind(tree.with_lengths(np.ones(len(tree))) if replace else tree)
        for tree, replace in zip(trees, bare, strict=True)
    ]
    for each, own in zip(made, notes, strict=True):
        (each._weight, each._root_length, each._comments), each._from_text = own, True
    return made


def spelling_hint(tree: RootedTree, absent: list[str]) -> str:
    """A sentence for the end of a message, if the tree has one of the names spelled another way."""
    for name in absent[:100]:
        plain = name.strip().strip("'\"")
        spellings = [plain, plain.replace(" ", "_"), plain.replace("_", " ")]
        for change in (str.lower, str.upper, str.capitalize):
            spellings += map(change, spellings[:3])
        if plain.removesuffix(".0").isdecimal():
            spellings += [plain.removesuffix(".0").zfill(width) for width in range(1, 12)]
        for spelling, node in zip(spellings, tree._find(spellings), strict=True):
            if node >= 0:
                return (
                    f". Hint: for {show(name)} the tree has {show(spelling)}; names must match "
                    "exactly, and underscores are not spaces"
                )
    return ""
