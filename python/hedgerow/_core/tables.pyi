from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

class Vocabulary:
    def __init__(self, labels: list[str], gap: int, fold: Callable[[str], str], /) -> None: ...
    def place(self, label: str, /) -> int: ...
    def codes(
        self, labels: list[str], rows: ArrayLike, first: int, first_rare: int, /
    ) -> NDArray[np.int32]: ...

class Reader:
    def __init__(
        self,
        plans: Sequence[Sequence[int]],
        vocabularies: Sequence[Vocabulary],
        positions: dict[Any, int],
        read_other: Callable[[Any], tuple[int, float]],
        texts: list[Any],
        normal: Callable[[str], str],
        as_sparse: Callable[..., Any],
        /,
    ) -> None: ...
    def rows(self, rows: list[Any], /) -> tuple[Any, ...] | None: ...
    def columns(self, columns: list[Any], count: int, /) -> tuple[Any, ...] | None: ...

def time_parts(instants: ArrayLike, local: ArrayLike, /) -> NDArray[np.float64]: ...
def unknown_code(label: str, /) -> int: ...
