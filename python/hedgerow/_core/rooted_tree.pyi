import numpy as np
from numpy.typing import NDArray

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
    def find_from(self, other: Tree, nodes: NDArray[np.int32], /) -> NDArray[np.int32]: ...
    def with_lengths(self, lengths: NDArray[np.float64], /) -> Tree: ...
    def match_clades(self, other: Tree, leaves: NDArray[np.int32], /) -> NDArray[np.int32]: ...
    def annotated(self, before_length: list[str], after_length: list[str], /) -> str: ...
    def to_newick(self) -> str: ...

def read_trees(
    text: NDArray[np.uint8], wanted: int, /
) -> tuple[list[Tree], list[tuple[float, float | None, str]]]: ...
