"""Public names that are imported on first use."""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import Any


def lazy_names(
    namespace: dict[str, Any], homes: dict[str, str], submodules: Collection[str] = ()
) -> tuple[Callable[[str], object], Callable[[], list[str]], list[str]]:
    """A package's ``__getattr__``, ``__dir__`` and ``__all__``, given each name's module."""
    package = namespace["__name__"]

    def find(name: str) -> object:
        if name in submodules:
            return import_module(f"{package}.{name}")
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = namespace[name] = getattr(import_module(f"{package}.{homes[name]}"), name)
        return value

    return find, lambda: sorted({*homes, *namespace}), sorted(homes)
