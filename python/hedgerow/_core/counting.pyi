from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._core.views import Projection

_Floats: TypeAlias = NDArray[np.float64]
_Numbers: TypeAlias = NDArray[np.uint32]
# view, max_children, admit, fade, tolerance, seed
_Rule: TypeAlias = tuple[int, int, float, float, float, int]

MAX_TREES: int

class VotingRule:
    def __init__(
        self,
        labels: ArrayLike,
        factors: ArrayLike,
        floor: float,
        lead: float,
        is_automatic: bool = False,
        /,
    ) -> None: ...

class Forest:
    is_sharp: bool
    def __init__(
        self,
        views: int,
        points: ArrayLike,
        targets: NDArray[Any],
        weights: ArrayLike,
        rules: Sequence[_Rule],
        threads: int,
        progress: Callable[[int], None] | None,
        /,
    ) -> None: ...
    @staticmethod
    def restore(
        state: dict[str, Any], targets: NDArray[Any], weights: ArrayLike, threads: int, /
    ) -> Forest: ...
    def state(self) -> dict[str, Any]: ...
    def compacted(self, threads: int, /) -> Forest: ...
    def update(
        self,
        removed: ArrayLike | None,
        points: ArrayLike,
        targets: NDArray[Any],
        weights: ArrayLike,
        corrections: ArrayLike | None,
        threads: int,
        /,
    ) -> None: ...
    def set_corrections(self, slots: ArrayLike, threads: int, /) -> None: ...
    def match(self, points: ArrayLike, /) -> tuple[NDArray[np.int64], ...]:
        """The rows near a correction, its slot if it reaches each, and which may equal it."""
    def opposing_copies(self, slot: int, /) -> _Numbers: ...
    def group_trees(self, groups: ArrayLike, errors: ArrayLike, /) -> None: ...
    def winners(
        self, views: Projection | None, given: Any, rows: int, rule: VotingRule, threads: int, /
    ) -> NDArray[np.int64]: ...
    def means(
        self, views: Projection | None, given: Any, rows: int, rule: VotingRule, threads: int, /
    ) -> tuple[_Floats, _Floats, _Floats]: ...
    def ballots(
        self, views: Projection | None, given: Any, rows: int, rule: VotingRule, threads: int, /
    ) -> tuple[_Numbers, _Floats, _Floats]: ...
    def follow(
        self, points: ArrayLike, targets: NDArray[Any], weights: ArrayLike, rule: VotingRule, /
    ) -> tuple[_Floats, _Floats, _Floats]: ...
    def describe(
        self, nodes: ArrayLike, places: ArrayLike, /
    ) -> tuple[NDArray[np.int64], _Floats, _Floats]: ...
    def points(self, slots: ArrayLike, /) -> NDArray[np.int8]: ...
    def tree(self, index: int, /) -> tuple[_Numbers, _Numbers]: ...
    def rows_of(self, label: int, /) -> int: ...
    def class_weights(self) -> _Floats: ...
    def __len__(self) -> int: ...
    @property
    def count(self) -> int: ...
    @property
    def has_corrections(self) -> bool: ...
    @property
    def errors(self) -> list[float]: ...
    @property
    def least_error(self) -> float: ...
    @property
    def rules(self) -> list[_Rule]: ...
    @property
    def views(self) -> int: ...
    @property
    def memory(self) -> int: ...
    @property
    def layout_memory(self) -> int: ...
