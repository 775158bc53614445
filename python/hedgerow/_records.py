"""Typed records as plain states, and the checks that they pass on the way back.

A record is a dataclass or a NamedTuple. Its annotations say what a state may hold:

- ``bool``, ``str``, ``int``, a finite ``float``, a ``Literal``, an ``Array``, or ``Any``.
- Lists, tuples and dicts of these, other records, and ``X | None``. In a union of records, each
  is saved with the name of its class.
- A class that has ``state`` and ``from_state`` of its own.
- ``Annotated[Array, "f4|f8 rows 2"]``: the dtypes or their kinds, then the shape, where ``*`` is
  any size and a last ``...`` any further axes. The numbers must be finite.
- ``Annotated[int, "[0, rows)"]``: an interval. After an array's shape, it holds for each number.
  ``"any"`` in its place admits NaN too.
- ``Annotated[X, UNSAVED]``: left out, and then filled from the scope or by its default.

Names come from the scope: the keywords of `from_state`, and the earlier fields of the record and
of those around it. As a size, a list or an array stands for its length, and a new name takes the
first size that it meets. A record's ``check_saved`` method runs last. Its parameters, and the
further ones of a ``from_state``, are filled from the scope too.
"""

import dataclasses
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import numpy as np

from hedgerow._types import Array

UNSAVED = "unsaved"
_FINITE = "(-inf, inf)"

Record = TypeVar("Record")
_Scope = dict[str, Any]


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


def are_within(indices: Array, start: int, stop: int) -> bool:
    return not indices.size or bool(start <= indices.min() and indices.max() < stop)


def to_state(record: Any) -> dict[str, Any]:
    """The record's saved fields as plain values. The arrays are not copied."""
    forms = _forms(type(record)).items()
    return {name: _plain(form, getattr(record, name)) for name, form in forms if _is_saved(form)}


def from_state(kind: type[Record], state: Any, /, **scope: Any) -> Record:
    """The record that `to_state` was given. Raises ValueError, naming the field, if unsound."""
    require(isinstance(state, dict), kind.__name__)
    values = {}
    for name, form in _forms(kind).items():
        if _is_saved(form):
            require(name in state, f"{kind.__name__}, which lacks {name}")
            values[name] = scope[name] = _read(form, state[name], name, scope)
        elif name in scope:
            values[name] = scope[name]
    record = kind(**values)
    if check := getattr(record, "check_saved", None):
        _call(check, scope)
    return record


def _forms(kind: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(kind):
        return {field.name: field.type for field in dataclasses.fields(kind) if field.init}
    return {name: kind.__annotations__[name] for name in kind._fields}


def _is_saved(form: Any) -> bool:
    return UNSAVED not in getattr(form, "__metadata__", ())


def _is_record(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")


@cache
def _parts(form: Any) -> tuple[Any, list[Any], list[str]]:
    """An annotation's type, that type's arguments, and its notes."""
    form, *notes = get_args(form) if get_origin(form) is Annotated else [form]
    origin = get_origin(form) or form
    return UnionType if origin is Union else origin, list(get_args(form)), notes


def _item_forms(origin: type, arguments: list[Any], count: int) -> list[Any]:
    return arguments[:1] * count if origin is list or ... in arguments else arguments


def _plain(form: Any, value: Any) -> Any:
    origin, arguments, _ = _parts(form)
    if value is None or origin is Any:
        return value
    if origin is UnionType:
        choices = [choice for choice in arguments if choice is not NoneType]
        if len(choices) == 1:
            return _plain(choices[0], value)
        plain = _plain(type(value), value)
        return {"type": type(value).__name__, **plain} if isinstance(plain, dict) else plain
    if origin in (list, tuple):
        if arguments == [str]:
            return list(value)
        return list(map(_plain, _item_forms(origin, arguments, len(value)), value))
    if origin is dict:
        return {key: _plain(arguments[1], item) for key, item in value.items()}
    if origin in (bool, int, float):
        return origin(value)
    if hasattr(value, "state"):
        return value.state()
    return to_state(value) if _is_record(origin) else value


def _read(form: Any, value: Any, name: str, scope: _Scope) -> Any:
    origin, arguments, notes = _parts(form)
    if origin is UnionType:
        if value is None and NoneType in arguments:
            return None
        choices = [choice for choice in arguments if choice is not NoneType]
        if len(choices) > 1:
            tag = value.get("type") if isinstance(value, dict) else type(value).__name__
            choices = [choice for choice in choices if _parts(choice)[0].__name__ == tag]
            require(choices, f"type of {name}")
        chosen = Annotated[choices[0], *notes] if notes else choices[0]
        return _read(chosen, value, name, scope)
    if origin is get_origin(Array):
        require(isinstance(value, np.ndarray), name)
        return _read_array(value, name, scope, *notes) if notes else value
    if origin in (list, tuple):
        require(type(value) in (list, tuple), name)
        if arguments == [str] and set(map(type, value)) <= {str}:  # Spares a vocabulary the calls.
            return origin(value)
        forms = _item_forms(origin, arguments, len(value))
        require(len(forms) == len(value), f"length of {name}")
        return origin(_read(x, item, name, scope) for x, item in zip(forms, value, strict=True))
    if origin is dict:
        require(type(value) is dict and set(map(type, value)) <= {arguments[0]}, name)
        return {key: _read(arguments[1], item, name, scope) for key, item in value.items()}
    if hasattr(origin, "from_state"):
        return _call(origin.from_state, scope, value)
    if _is_record(origin):
        return from_state(origin, value, **scope)
    if origin is Literal:
        require(type(value) is type(arguments[0]) and value in arguments, name)
    elif origin is not Any:
        require(type(value) is origin, f"type of {name}")
        if origin in (int, float):
            _check_range(value, value, name, scope, *notes)
    return value


def _read_array(array: Array, name: str, scope: _Scope, layout: str, span: str = _FINITE) -> Array:
    dtypes, *shape = layout.split()
    kind = array.dtype.kind
    require({kind, f"{kind}{array.itemsize}"} & set(dtypes.split("|")), f"dtype of {name}")
    if shape[-1:] == ["..."]:
        shape[-1:] = "*" * (array.ndim - len(shape) + 1)
    require(array.ndim == len(shape), f"shape of {name}")
    for size, found in zip(shape, array.shape, strict=True):
        if size.isidentifier():
            scope.setdefault(size, found)
        require(size == "*" or _number(size, scope) == found, f"shape of {name}")
    if array.size and span != "any" and (kind == "f" or span != _FINITE):
        _check_range(array.min().item(), array.max().item(), name, scope, span)
    # Pickle may hand over an array that is not aligned.
    return np.require(array, requirements=["C", "A"])


def _check_range(least: float, most: float, name: str, scope: _Scope, span: str = _FINITE) -> None:
    if span != "any":
        low, high = (_number(word, scope) for word in span[1:-1].split(", "))
        is_above = least >= low if span[0] == "[" else least > low
        is_below = most <= high if span[-1] == "]" else most < high
        require(is_above and is_below, f"{name}, which must lie in {span}")


def _number(word: str, scope: _Scope) -> float:
    value = scope[word] if word in scope else float(word)
    return len(value) if hasattr(value, "__len__") else value


@cache
def _parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)


def _call(method: Any, scope: _Scope, *given: Any) -> Any:
    names = _parameters(method.__func__)[1 + len(given) :]
    return method(*given, **{name: scope[name] for name in names if name in scope})
