from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_NODES: int
MAX_TREES: int
AMBIGUOUS: int

class LengthSummary:
    missing: int
    negative: int
    first_missing: int
    most_negative: int

class Tree:
    root: int
    parent: NDArray[np.int32]
    lengths: NDArray[np.float64]
    leaves: NDArray[np.int32]
    summary: LengthSummary
    nbytes: int
    named: bool
    def __init__(
        self, parent: NDArray[np.int32], lengths: NDArray[np.float64], names: list[str], /
    ) -> None: ...
    def __len__(self) -> int: ...
    def describe(self, node: int, /) -> str: ...
    def names_of(self, nodes: NDArray[np.int32], /) -> list[str]: ...
    def find(self, names: list[str], /) -> NDArray[np.int32]: ...
    def with_lengths(self, lengths: NDArray[np.float64], /) -> Tree: ...
    def common_ancestor(self, nodes: ArrayLike, /) -> int: ...
    def to_newick(self) -> str: ...

class NodeNames:
    def __init__(self, tree: Tree, from_text: bool, /) -> None: ...
    def of(self, nodes: ArrayLike, /) -> list[str]: ...
    def find(self, names: list[str], /) -> NDArray[np.int32]: ...
    def write(
        self,
        notes: tuple[float, float | None, str],
        traits: list[Any],
        support: ArrayLike,
        kind: str,
        /,
    ) -> bytes: ...

def read_trees(
    text: NDArray[np.uint8], wanted: int, /
) -> tuple[list[Tree], list[tuple[float, float | None, str]]]: ...
def read_linkage(Z: ArrayLike, /) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...
