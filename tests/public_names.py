"""Lists the public names of the installed package."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from typing import Any

MODULES = ("hedgerow", "hedgerow.nn", "hedgerow.distributed", "hedgerow.plot", "hedgerow.river")
PROPERTY = (property, cached_property)


def public_objects(module_name: str) -> Iterator[tuple[str, Any]]:
    module = import_module(module_name)
    for name in sorted(module.__all__):
        if callable(value := getattr(module, name)):
            yield f"{module_name}.{name}", value


def public_members(cls: type) -> Iterator[tuple[str, Any]]:
    """The methods and properties that hedgerow itself defines, its base classes included."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("hedgerow")]
    for name in sorted({name for base in ours for name in vars(base) if name[0] != "_"}):
        member = getattr(cls, name)
        is_routing = re.fullmatch(r"set_\w+_request", name)
        is_private = ":meta private:" in (inspect.getdoc(member) or "")
        if not (is_routing or is_private) and (
            isinstance(member, PROPERTY) or inspect.isroutine(member)
        ):
            yield name, member


def parameters(value: Any) -> list[inspect.Parameter]:
    found = inspect.signature(value).parameters.values()
    return [p.replace(annotation=p.empty) for p in found if p.name != "self"]
