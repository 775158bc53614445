"""Plain states, and the checks that they pass on the way back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, Self

import numpy as np

from hedgerow._types import Array


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"unsound {what}")


@contextmanager
def checking(what: str) -> Iterator[None]:
    """Report a state of the wrong structure as a ValueError, like one with wrong values."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"the state of {what} is not valid: {error!s:.200}") from error


def is_list_of(items: object, *types: type) -> bool:
    return isinstance(items, list) and set(map(type, items)) <= set(types)


def are_within(indices: Array, start: int, stop: int) -> bool:
    return not indices.size or bool(start <= indices.min() and indices.max() < stop)


class Saved:
    """A dataclass whose state is made and checked from its annotations.

    A field is a plain type, a list of distinct strings, or an array that is annotated with its
    dtype and shape, as in "f4 p 7". Words in a shape stand for sizes that must agree. A field of
    any type is not saved.
    """

    @classmethod
    def _forms(cls) -> dict[str, Any]:
        return {x.name: x.type for x in fields(cls) if x.type is not Any}  # type: ignore[arg-type]

    def state(self) -> dict[str, Any]:
        return {"type": type(self).__name__} | self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._forms()}  # Without what is cached.

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        sizes: dict[str, int] = {}
        for name, form in cls._forms().items():
            value = state[name]
            if form == list[str]:
                require(is_list_of(value, str) and len(set(value)) == len(value), name)
            elif hasattr(form, "__metadata__"):
                dtype, *shape = form.__metadata__[0].split()
                require(isinstance(value, np.ndarray) and value.dtype == dtype, name)
                require(value.ndim == len(shape) and np.isfinite(value).all(), name)
                for size, found in zip(shape, value.shape, strict=True):
                    wanted = int(size) if size.isdecimal() else sizes.setdefault(size, found)
                    require(found == wanted, f"shape of {name}")
            else:
                require(type(value) is form, name)
        return cls(**{name: state[name] for name in cls._forms()})
