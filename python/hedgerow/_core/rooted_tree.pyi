from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

# What a file said: the weight, the root's length and the comments.
Notes: TypeAlias = tuple[float, float | None, str]

MAX_TREES: int
AMBIGUOUS: int

class Tree:
    root: int
    parent: NDArray[np.int32]
    lengths: NDArray[np.float64]
    leaves: NDArray[np.int32]
    missing: int
    nbytes: int
    named: bool
    weight: float
    notes: Notes | None
    def __init__(
        self,
        parent: NDArray[Any],
        lengths: NDArray[Any],
        names: list[Any] | None,
        notes: Notes | None,
        /,
    ) -> None: ...
    def __len__(self) -> int: ...
    def describe(self, node: int, /) -> str: ...
    def names_of(self, nodes: ArrayLike, /) -> list[str]: ...
    def shown_names(self, nodes: ArrayLike, /) -> list[str]:
        """The distinct names in tables and written trees, among which `find` looks."""
    def find(self, keys: list[Any], /) -> NDArray[np.int32]: ...
    def index(self, name: str, /) -> int: ...
    def with_lengths(self, lengths: NDArray[Any], /) -> Tree: ...
    def with_usable_lengths(self, clamps: bool, fill: float | None, /) -> Tree | None: ...
    def common_ancestor(self, nodes: ArrayLike, /) -> int: ...
    def to_newick(self) -> str: ...
    def write(self, traits: list[Any], support: ArrayLike, kind: str, /) -> bytes: ...

def read_trees(text: NDArray[np.uint8], wanted: int, /) -> list[Tree]: ...
def read_linkage(Z: NDArray[Any], /) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...
