"""Checks of single arguments. Each names the argument, the rule and the value received."""

import math
from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow._wording import show


def whole_number(
    name: str, value: Any, least: int, most: float = math.inf, *, optional: bool = False
) -> int:
    """The value of an integer argument. An optional one may be None, which gives 0."""
    if optional and value is None:
        return 0
    is_whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not is_whole or not least <= int(value) <= most:
        span = f"from {least:,} to {most:,}" if most < math.inf else f"of at least {least:,}"
        rule = f"an integer {span}{', or None' if optional else ''}"
        raise ValueError(f"{name} must be {rule}, got {show(value)}")
    return int(value)


def finite_number(
    name: str, value: object, *, positive: bool = False, below: float = math.inf, other: str = ""
) -> float:
    """A number that is not negative. ``other`` is a word that the argument takes as well."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            if 0 <= (number := float(value)) < below and not (positive and number == 0):
                return number
    rule = f"a finite number {'above' if positive else 'of at least'} 0"
    rule += f" and below {below:g}" if below < math.inf else ""
    raise ValueError(f"{name} must be {f'{other!r} or ' if other else ''}{rule}, got {show(value)}")


def number_or_auto(name: str, value: Any, least: float = 0, most: float = math.inf) -> float | None:
    """A number within these ends, or None for "auto"."""
    if isinstance(value, str) and value == "auto":
        return None
    if isinstance(value, bool) or not issubclass(type(value), Real) or not least <= value <= most:
        span = f"from {least:g} to {most:g}" if most < math.inf else f"of at least {least:g}"
        raise ValueError(f"{name} must be 'auto' or a number {span}, got {show(value)}")
    return float(value)


def real_numbers(name: str, values: Any, kinds: str = "biuf") -> Array:
    """An array with a dtype of one of these kinds. Objects become floats."""
    with suppress(TypeError, ValueError, OverflowError):
        array = np.asarray(values)
        array = array.astype(np.float64) if array.dtype == object and array.ndim else array
        if array.dtype.kind in kinds:
            return array
    raise ValueError(f"{name} must be an array of real numbers, got {show(values)}")


def one_of(name: str, value: object, choices: Sequence[str], other: str = "") -> str:
    """``other`` describes what else the caller takes."""
    if not isinstance(value, str) or value not in choices:
        *others, last = *map(repr, choices), *[other] * bool(other)
        raise ValueError(f"{name} must be {', '.join(others)} or {last}, got {show(value)}")
    return value


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {show(value)}")
    return bool(value)


def switch(name: str, value: object) -> bool | None:
    """True, False, or None for "auto"."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if not isinstance(value, str) or value != "auto":
        raise ValueError(f"{name} must be 'auto', True or False, got {show(value)}")
    return None


def draw_seed(random_state: Any) -> int:
    """A seed of 63 bits from anything that ``random_state`` may be."""
    from sklearn.utils import check_random_state

    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    try:
        return int(check_random_state(random_state).randint(2**63, dtype=np.int64))
    except ValueError:
        raise ValueError(
            "random_state must be an integer from 0 to 2**32 - 1, a NumPy generator or None, "
            f"got {random_state!r}"
        ) from None
