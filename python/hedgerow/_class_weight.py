"""The factors that ``class_weight`` puts on votes."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from hedgerow._types import Array, Floats
from hedgerow._wording import listed, show, warn

ClassWeight: TypeAlias = Mapping[Any, float] | str | None

# The power of a class's size that its votes are divided by.
_POWERS = {"balanced": 1.0, "sqrt": 0.5}


def check_class_weight(setting: object) -> None:
    if setting is None or (isinstance(setting, str) and setting in _POWERS):
        return
    if not isinstance(setting, Mapping):
        raise ValueError(
            f"class_weight must be 'balanced', 'sqrt', a dict of factors or None, got {setting!r}"
        )
    for label, factor in setting.items():
        if not isinstance(factor, Real) or not 0 <= float(factor) <= 1e100:
            raise ValueError(
                f"class_weight needs a finite factor of at least 0 for {label!r}, got {factor!r}"
            )


def warn_about_keys(setting: ClassWeight, classes: Array, warned: set[Any]) -> None:
    """Warn of keys that are no class, unless they are in ``warned``, which they then join."""
    if isinstance(setting, Mapping) and (
        unknown := set(setting).difference(classes.tolist(), warned)
    ):
        warned.update(unknown)
        warn(
            f"class_weight has no effect for {listed(show(k) for k in setting if k in unknown)}, "
            f"since the model has no such class; its classes are {listed(map(show, classes))}"
        )


def class_factors(setting: Mapping[Any, float] | str, classes: Array, counts: Array) -> Floats:
    check_class_weight(setting)
    if isinstance(setting, str):
        factors: Floats = np.maximum(counts, 1.0) ** -_POWERS[setting]
        return factors
    # A class of weight 0 still wins where no other class has a vote.
    return np.maximum([float(setting.get(label, 1)) for label in classes.tolist()], 1e-100)
