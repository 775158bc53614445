"""Checks of numeric arguments."""

import math
from numbers import Integral, Real

import numpy as np


def check_count(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {value!r}")
    return int(value)


def check_number(
    name: str, value: object, *, positive: bool = False, below: float = math.inf
) -> float:
    """A finite number that is not negative, as a float."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not 0 <= number < below or (positive and number == 0):
        rule = "above 0" if positive else "of at least 0"
        rule += f" and below {below:g}" if below < math.inf else ""
        raise ValueError(f"{name} must be a finite number {rule}, got {value!r}")
    return number


def check_switch(name: str, value: object) -> bool | None:
    """True, False, or None for "auto"."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if not isinstance(value, str) or value != "auto":
        raise ValueError(f"{name} must be 'auto', True or False, got {value!r}")
    return None
