"""The tree that labels are inferred on."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._arguments import real_numbers
from hedgerow._core import rooted_tree as _core
from hedgerow._wording import counted, show, warn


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
        trees = _core.read_trees(np.frombuffer(text.encode(), np.uint8), 2)
        if len(trees) > 1:
            raise ValueError("text must hold one tree, got several: read_trees reads them all")
        return from_text(trees, "text", cls)[0]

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
        return cls._from_parts(parent, lengths, names, None)

    @classmethod
    def _from_parts(cls, parent: Any, lengths: Any, names: Any, notes: Any) -> RootedTree:
        is_unordered = isinstance(names, set | frozenset | dict)
        if is_unordered or isinstance(names, str | bytes) or not isinstance(names, Iterable | None):
            raise TypeError(f"names must be a sequence of names, got {show(names)}")
        arrays = real_numbers("parent", parent, "iuf"), real_numbers("lengths", lengths, "iuf")
        return cls(_core.Tree(*arrays, None if names is None else list(names), notes))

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
        return cls.from_parents(*_core.read_linkage(real_numbers("Z", Z, "iuf")), names)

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
        names = np.array(self._core.names_of(np.arange(len(self))), dtype=object)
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
        return self._core.weight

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
        node = self._core.index(str(name))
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
        nodes = [self.index(str(name)) for name in ([names] if isinstance(names, str) else names)]
        if not nodes:
            raise ValueError("names must hold at least one name, got none")
        return self._core.common_ancestor(nodes)

    def with_lengths(self, lengths: ArrayLike) -> RootedTree:
        """A tree with this one's shape and names, and `lengths` as in `from_parents`."""
        return RootedTree(self._core.with_lengths(real_numbers("lengths", lengths, "iuf")))

    def to_newick(self) -> str:
        """The tree as Newick text, with every digit of its lengths, and quotes where needed."""
        return self._core.to_newick()

    def __len__(self) -> int:
        return len(self._core)

    def __repr__(self) -> str:
        return f"<RootedTree: {counted(len(self), 'node')}, {len(self.leaves):,} of them leaves>"

    def __reduce__(self) -> tuple[Any, ...]:
        names = self._core.names_of(np.arange(len(self))) if self._core.named else None
        return self._from_parts, (self.parent, self.lengths, names, self._core.notes)


def from_text(
    trees: list[_core.Tree], source: str, kind: type[RootedTree] = RootedTree
) -> list[RootedTree]:
    """Wraps parsed trees. One with no length at all gets length 1 on every branch."""
    if bare := {tree for tree in trees if 0 < tree.missing == len(tree) - 1}:
        which = "the tree has" if len(trees) == 1 else f"{len(bare)} of {len(trees)} trees have"
        warn(f"{source}: {which} no branch lengths, so every branch gets length 1")
    return [kind(tree.with_lengths(np.ones(())) if tree in bare else tree) for tree in trees]


def spelling_hint(tree: RootedTree, absent: list[str]) -> str:
    """A sentence for the end of a message, if the tree has one of the names spelled another way."""
    for name in absent[:100]:
        plain = name.strip().strip("'\"")
        spellings = [plain, plain.replace(" ", "_"), plain.replace("_", " ")]
        for change in (str.lower, str.upper, str.capitalize):
            spellings += map(change, spellings[:3])
        if plain.removesuffix(".0").isdecimal():
            spellings += [plain.removesuffix(".0").zfill(width) for width in range(1, 12)]
        for spelling, node in zip(spellings, tree._core.find(spellings), strict=True):
            if node >= 0:
                return (
                    f". Hint: for {show(name)} the tree has {show(spelling)}; names must match "
                    "exactly, and underscores are not spaces"
                )
    return ""
