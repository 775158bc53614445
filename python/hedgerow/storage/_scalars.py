"""The single values that JSON lacks and that labels can be, each as a tag and plain arguments."""

import datetime as dt
import operator
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import chain
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo


class _Kind(NamedTuple):
    type: Any
    arguments: Callable[[Any], list[Any]]
    build: Callable[..., object]


def take_apart(value: object) -> tuple[str, list[Any]] | None:
    """The tag and the arguments that `builder` needs to make the value again, if it has any."""
    # No pandas value can exist before pandas is loaded. They subclass the standard ones.
    first = _pandas_kinds() if "pandas" in sys.modules else {}
    for tag, kind in chain(first.items(), _KINDS.items()):
        if isinstance(value, kind.type):
            return tag, kind.arguments(value)
    return None


def builder(tag: str) -> Callable[..., object] | None:
    kind = (_pandas_kinds() if tag.startswith("pandas.") else _KINDS).get(tag)
    return kind and kind.build


def _zone(value: dt.datetime | dt.time) -> str | dt.timedelta | None:
    """A zone's name in the time zone database, or else its offset from UTC."""
    name = getattr(value.tzinfo, "key", None) or getattr(value.tzinfo, "zone", None)
    return name if isinstance(name, str) else value.utcoffset()


def _tzinfo(zone: str | dt.timedelta | None) -> dt.tzinfo | None:
    if zone is None:
        return None
    return ZoneInfo(zone) if isinstance(zone, str) else dt.timezone(zone)


def _clock(kind: type[dt.datetime] | type[dt.time]) -> _Kind:
    return _Kind(
        kind,
        lambda x: [x.replace(tzinfo=None).isoformat(), _zone(x), x.fold],
        lambda text, zone, fold: kind.fromisoformat(text).replace(tzinfo=_tzinfo(zone), fold=fold),
    )


def _fraction(top: int, bottom: int) -> Fraction:
    return Fraction(operator.index(top), operator.index(bottom))


_KINDS = {
    "int": _Kind(int, lambda x: [hex(x)], lambda text: int(text, 16)),
    "float": _Kind(float, lambda x: [repr(float(x))], lambda text: float(text)),
    "complex": _Kind(complex, lambda x: [x.real, x.imag], lambda real, imag: complex(real, imag)),
    "bytes": _Kind(bytes, lambda x: [x.hex()], bytes.fromhex),
    "decimal": _Kind(Decimal, lambda x: [str(x)], lambda text: Decimal(text)),
    "fraction": _Kind(Fraction, lambda x: [x.numerator, x.denominator], _fraction),
    "uuid": _Kind(UUID, lambda x: [x.hex], lambda text: UUID(text)),
    "datetime": _clock(dt.datetime),  # before date, which it subclasses
    "time": _clock(dt.time),
    "date": _Kind(dt.date, lambda x: [x.isoformat()], dt.date.fromisoformat),
    "timedelta": _Kind(dt.timedelta, lambda x: [x.days, x.seconds, x.microseconds], dt.timedelta),
}


@cache
def _pandas_kinds() -> dict[str, _Kind]:
    import pandas as pd

    def timestamp(instant: Any, zone: str | dt.timedelta | None) -> object:
        stamp = pd.Timestamp(instant)
        return stamp if zone is None else stamp.tz_localize("UTC").tz_convert(_tzinfo(zone))

    def period(ordinal: int, unit: str) -> object:
        return pd.Period(ordinal=ordinal, freq=unit)

    gaps = {"<NA>": pd.NA, "NaT": pd.NaT}
    return {
        "pandas.missing": _Kind((type(pd.NA), type(pd.NaT)), lambda x: [str(x)], gaps.__getitem__),
        "pandas.Timestamp": _Kind(pd.Timestamp, lambda x: [x.to_datetime64(), _zone(x)], timestamp),
        "pandas.Timedelta": _Kind(pd.Timedelta, lambda x: [x.to_timedelta64()], pd.Timedelta),
        "pandas.Period": _Kind(pd.Period, lambda x: [x.ordinal, x.freqstr], period),
        "pandas.Interval": _Kind(pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    }
