"""Writes docs/api.md from the docstrings of the installed package, saying each thing once."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

MODULES = ("hedgerow", "hedgerow.nn", "hedgerow.distributed", "hedgerow.plot", "hedgerow.river")
PROPERTY = property | cached_property
PAGE = Path(__file__).parent.parent / "docs" / "api.md"
HEADER = """# API reference

<!-- Written by `python scripts/write_api.py` from the docstrings. -->

Each argument and method is described where it first appears. `help()` adds types, shapes, errors and
examples. Estimators also have scikit-learn's `get_params`, `set_params` and, where they predict, `score`.
"""
# These pages hold the details, so the names that match get only their docstrings' first paragraphs.
GUIDES = {
    r"Hedgerow|TableEncoder": "model",
    r"BoundaryForest|show_config": "forests",
    r"Tree\w+Classifier": "few-labels",
    r"RootedTree|Tree\w+Result|read_tree|tree_": "tree-bayes",
    r"nn\.(Differentiable|select_tree)": "learned-trees",
    r"merge|distributed": "many-machines",
    r"load": "file-format",
}


class Field(NamedTuple):
    """One entry of a numpydoc list."""

    section: str
    name: str
    kind: str
    meaning: str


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
    if isinstance(value, PROPERTY):
        return ""
    found = parameters(value)
    is_made_by_us = any(p.name.startswith("_") for p in found)
    return "" if is_made_by_us else str(inspect.Signature(found))


def parse(value: Any) -> tuple[list[str], list[Field]]:
    """A numpydoc docstring's paragraphs, and its fields."""
    text = (inspect.getdoc(value) or "").replace("``", "`")
    prose, *sections = re.split(r"\n+(\w[\w ]*)\n-{3,}\n", text)
    fields = []
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Notes":
            prose += f"\n\n{body}"
        elif title in ("Parameters", "Attributes", "Returns"):
            fields += [field(title, entry) for entry in re.split(r"\n+(?=\S)", body)]
    return [" ".join(paragraph.split()) for paragraph in prose.split("\n\n")], fields


def field(section: str, entry: str) -> Field:
    """Of the type, only the choices stay, or the shape of an attribute that has no other words."""
    head, _, rest = entry.partition("\n")
    name, _, kind = head.partition(" : ")
    if section == "Returns" and not kind:
        name = ""
    meaning = " ".join(rest.split())
    choices = re.findall(r'"\w+"', kind.partition("default")[0])
    kind = ", ".join(choice for choice in choices if choice not in meaning)
    if kind:
        kind = ", ".join(choices) + (", …" if re.search(r"\bor\b", head) else "")
    elif section == "Attributes" and not meaning and (shape := re.search(r"\((.*?)\)", head)):
        kind = shape[1]
    return Field(section, name, kind, meaning)


def sentence(entry: Field) -> str:
    words = [
        "Returns" if entry.section == "Returns" else "",
        entry.name and f"`{entry.name}`",
        entry.kind and f"({entry.kind})",
    ]
    return " ".join(filter(None, words)) + (f": {entry.meaning}" if entry.meaning else "")


class Writer:
    """Writes one public name after another, and remembers where each thing was first said."""

    def __init__(self) -> None:
        self.homes: dict[object, str] = {}

    def section(self, name: str, value: Any) -> list[str]:
        inner, short = name.partition(".")[2], name.rpartition(".")[2]
        guide = next((page for names, page in GUIDES.items() if re.match(names, inner)), None)
        depth = 1 if guide else None
        prose, fields = parse(value)
        lines: list[str] = []
        borrowed: dict[str, list[str]] = {}
        for entry in fields:
            if lender := re.fullmatch(r"As in `([\w.]+)`\.", entry.meaning):
                home = lender[1]
            elif entry.meaning or entry.kind or entry.section == "Attributes":
                home = self.homes.setdefault(entry, short) if entry.meaning else short
            else:
                continue
            if home == short:
                lines.append(sentence(entry))
            elif entry.section == "Attributes":
                borrowed.setdefault(home, []).extend(entry.name.split(", "))
            else:
                borrowed.setdefault(home, []).append("")
        listed = {entry.name for entry in fields if entry.section == "Attributes"}
        for member_name, member in public_members(value) if inspect.isclass(value) else ():
            if member_name in listed:
                continue
            paragraphs, own = parse(member)
            line = f"`{member_name}{signature(member)}`: {' '.join(paragraphs[:depth])}"
            if (home := self.homes.setdefault(line, short)) == short:
                lines.append(" ".join([line, *self.unsaid(own, short)]))
            else:
                borrowed.setdefault(home, []).append(member_name)
        for home, names in borrowed.items():
            what = ["other arguments"] * ("" in names) + [f"`{each}`" for each in names if each]
            lines.append(f"As in [{home}](#{home.lower()}): {', '.join(what)}.")
        summary = " ".join(prose[:depth]) + (f" [Guide]({guide}.md)." if guide else "")
        bullets = "\n".join(f"- {line}" for line in lines)
        return [f"### {short}", f"`{name}{signature(value)}`", summary, bullets]

    def unsaid(self, fields: list[Field], short: str) -> list[str]:
        fresh = [entry for entry in fields if entry.meaning and entry not in self.homes]
        self.homes.update(dict.fromkeys(fresh, short))
        return [sentence(entry) for entry in fresh]


def page() -> str:
    parts, writer = [HEADER.rstrip()], Writer()
    for module in MODULES:
        parts.append(f"## {module}")
        for name, value in public_objects(module):
            parts += writer.section(name, value)
    return "\n\n".join(part for part in parts if part) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
