"""The single values that JSON lacks and that labels can be, each as a tag and plain arguments."""

import datetime as dt
import operator
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo


def take_apart(value: object) -> tuple[str, list[Any]] | None:
    """The tag and the arguments that `BUILDERS` needs to make the value again, if it has any."""
    # No pandas value can exist before pandas is loaded. They subclass the standard ones.
    if "pandas" in sys.modules and (parts := _take_pandas_apart(value)):
        return parts
    match value:
        case int():
            return "int", [hex(value)]
        case float():
            return "float", [repr(float(value))]
        case complex():
            return "complex", [value.real, value.imag]
        case bytes():
            return "bytes", [value.hex()]
        case Decimal():
            return "decimal", [str(value)]
        case Fraction():
            return "fraction", [value.numerator, value.denominator]
        case UUID():
            return "uuid", [value.hex]
        case dt.datetime() | dt.time():
            tag = "datetime" if isinstance(value, dt.datetime) else "time"
            return tag, [value.replace(tzinfo=None).isoformat(), _zone(value), value.fold]
        case dt.date():
            return "date", [value.isoformat()]
        case dt.timedelta():
            return "timedelta", [value.days, value.seconds, value.microseconds]
    return None


def _take_pandas_apart(value: object) -> tuple[str, list[Any]] | None:
    import pandas as pd

    if value is pd.NA or value is pd.NaT:
        return "pandas.missing", [str(value)]
    match value:
        case pd.Timestamp():
            return "pandas.Timestamp", [value.to_datetime64(), _zone(value)]
        case pd.Timedelta():
            return "pandas.Timedelta", [value.to_timedelta64()]
        case pd.Period():
            return "pandas.Period", [value.ordinal, value.freqstr]
        case pd.Interval():
            return "pandas.Interval", [value.left, value.right, value.closed]
    return None


def _zone(value: dt.datetime | dt.time) -> str | dt.timedelta | None:
    """A zone's name in the time zone database, or else its offset from UTC."""
    name = getattr(value.tzinfo, "key", None) or getattr(value.tzinfo, "zone", None)
    return name if isinstance(name, str) else value.utcoffset()


def _tzinfo(zone: str | dt.timedelta | None) -> dt.tzinfo | None:
    if zone is None:
        return None
    return ZoneInfo(zone) if isinstance(zone, str) else dt.timezone(zone)


def _pandas() -> Any:
    import pandas

    return pandas


def _timestamp(instant: Any, zone: str | dt.timedelta | None) -> Any:
    stamp = _pandas().Timestamp(instant)
    return stamp if zone is None else stamp.tz_localize("UTC").tz_convert(_tzinfo(zone))


def _clock(kind: type[dt.datetime] | type[dt.time]) -> Callable[..., object]:
    return lambda text, zone, fold: kind.fromisoformat(text).replace(
        tzinfo=_tzinfo(zone), fold=fold
    )


BUILDERS: dict[str, Callable[..., object]] = {
    "int": lambda text: int(text, 16),
    "float": lambda text: float(text),
    "complex": lambda real, imaginary: complex(real, imaginary),
    "bytes": bytes.fromhex,
    "decimal": lambda text: Decimal(text),
    "fraction": lambda top, bottom: Fraction(operator.index(top), operator.index(bottom)),
    "uuid": lambda text: UUID(text),
    "datetime": _clock(dt.datetime),
    "time": _clock(dt.time),
    "date": dt.date.fromisoformat,
    "timedelta": lambda days, seconds, microseconds: dt.timedelta(days, seconds, microseconds),
    "pandas.missing": lambda name: {"<NA>": _pandas().NA, "NaT": _pandas().NaT}[name],
    "pandas.Timestamp": _timestamp,
    "pandas.Timedelta": lambda span: _pandas().Timedelta(span),
    "pandas.Period": lambda ordinal, unit: _pandas().Period(ordinal=ordinal, freq=unit),
    "pandas.Interval": lambda left, right, closed: _pandas().Interval(left, right, closed),
}
