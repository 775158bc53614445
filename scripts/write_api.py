"""Writes docs/api.md from the docstrings of the installed package."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

MODULES = ("hedgerow", "hedgerow.nn", "hedgerow.distributed", "hedgerow.plot", "hedgerow.river")
PROPERTY = property | cached_property
PAGE = Path(__file__).parent.parent / "docs" / "api.md"
HEADER = """# API reference

<!-- Written by `python scripts/write_api.py` from the docstrings. -->

The estimators also have scikit-learn's `get_params`, `set_params` and, where they predict, `score`.
"""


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
        if not is_routing and (isinstance(member, PROPERTY) or inspect.isroutine(member)):
            yield name, member


def parameters(value: Any) -> list[inspect.Parameter]:
    found = inspect.signature(value).parameters.values()
    return [p.replace(annotation=p.empty) for p in found if p.name != "self"]


def signature(value: Any) -> str:
    return "" if isinstance(value, PROPERTY) else str(inspect.Signature(parameters(value)))


def markdown(value: Any) -> str:
    """A numpydoc docstring, with each of its lists of fields as a Markdown list."""
    text = (inspect.getdoc(value) or "").replace("``", "`")
    summary, *sections = re.split(r"\n+(\w[\w ]*)\n-{3,}\n", text)
    parts = [summary]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            body = f"```pycon\n{body}\n```"
        elif title not in ("Notes", "References"):
            body = "\n".join(field(entry) for entry in re.split(r"\n+(?=\S)", body))
        parts += [f"*{title}*", body]
    return "\n\n".join(parts)


def field(entry: str) -> str:
    head, _, rest = entry.partition("\n")
    name, _, kind = head.partition(" : ")
    meaning = " ".join(rest.split())
    return f"- `{name}`" + (f" ({kind})" if kind else "") + (f": {meaning}" if meaning else "")


def page() -> str:
    parts, described = [HEADER.rstrip()], {}
    for module in MODULES:
        parts.append(f"## {module}")
        for name, value in public_objects(module):
            short = name.rpartition(".")[2]
            parts += [f"### {short}", f"`{name}{signature(value)}`", markdown(value)]
            shared: dict[str, list[str]] = {}
            for member_name, member in public_members(value) if inspect.isclass(value) else ():
                entry = f"`{member_name}{signature(member)}`", markdown(member)
                if (first := described.setdefault(entry, short)) == short:
                    parts += [f"#### {short}.{member_name}", *entry]
                else:
                    shared.setdefault(first, []).append(f"`{member_name}`")
            for first, names in shared.items():
                parts.append(f"As in [{first}](#{first.lower()}): {', '.join(names)}.")
    return "\n\n".join(part for part in parts if part) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
