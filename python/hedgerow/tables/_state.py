"""Plain states, and the checks that they pass on the way back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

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
    """A dataclass whose fields are declared in FIELDS, from which its state is made and checked.

    A field is a type, ``[str]`` for a list of distinct strings, or an array's dtype followed by
    its shape. Letters in a shape stand for sizes that must agree.
    """

    FIELDS: ClassVar[dict[str, Any]]

    def state(self) -> dict[str, Any]:
        return {"type": type(self).__name__} | self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.FIELDS}  # Without what is cached.

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        sizes: dict[str, int] = {}
        for name, form in cls.FIELDS.items():
            value = state[name]
            if isinstance(form, type):
                require(type(value) is form, name)
            elif isinstance(form, list):
                require(is_list_of(value, str) and len(set(value)) == len(value), name)
            else:
                require(isinstance(value, np.ndarray) and value.dtype == form[0], name)
                require(value.ndim == len(form) - 1 and np.isfinite(value).all(), name)
                for size, found in zip(form[1:], value.shape, strict=True):
                    wanted = sizes.setdefault(size, found) if isinstance(size, str) else size
                    require(found == wanted, f"shape of {name}")
        return cls(**{name: state[name] for name in cls.FIELDS})
