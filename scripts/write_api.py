"""Writes docs/api.md from the docstrings of the installed package, saying each thing once."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

MODULES = ("hedgerow", "hedgerow.nn", "hedgerow.distributed", "hedgerow.plot", "hedgerow.river")
PROPERTY = (property, cached_property)
PAGE = Path(__file__).parent.parent / "docs" / "api.md"
HEADER = """# API reference

<!-- Written by `python scripts/write_api.py` from the docstrings. -->

Each argument and method is described once, here or in its guide. `help()` adds types, shapes,
exceptions and examples. Where they apply, estimators also have scikit-learn's `predict`, `score`,
`get_params`, `set_params`, `fit_transform`, `get_feature_names_out(input_features)`, `classes_`,
`n_features_in_` and `feature_names_in_`, and modules have torch's `train` and `extra_repr`.

`X` holds rows, `x` one row, and `y` their targets. `ids` names rows with non-negative integers or
strings: by default, their positions in all the input so far. `classes` announces classes that `y`
lacks. `ax` is where to draw: by default, a new figure. `n_jobs` is the most threads to use, or -1
for all. With one `random_state`, it never changes a result. `verbose` shows progress.
"""
DATA_ARGUMENTS = {"X", "x", "y", "ids", "classes"}
IN_HEADER = set(re.findall(r"`(\w+)[`(]", HEADER)) - DATA_ARGUMENTS
# scikit-learn and river define these, so they get a signature and no words.
STANDARD = re.compile(r"(partial_)?fit|\w+_one")
# The guide of each of these classes says how its methods differ from the other's.
MODELED_ON = {"DifferentiableBoundaryTreeClassifier": "BoundaryForestClassifier"}
# These pages hold the details, so a name that matches gets only its docstrings' first paragraphs.
GUIDES = {
    r"Hedgerow|TableEncoder": "model",
    r"BoundaryForest|show_config": "forests",
    r"Tree\w+Classifier": "few-labels",
    r"RootedTree|Tree\w+Result|read_tree|tree_": "tree-bayes",
    r"nn\.(Differentiable|select_tree)": "learned-trees",
    r"merge|distributed": "many-machines",
    r"load": "file-format",
    r"plot": "plots",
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
        is_private = ":meta private:" in (inspect.getdoc(member) or "")
        if not (is_routing or is_private) and (
            isinstance(member, PROPERTY) or inspect.isroutine(member)
        ):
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
    """Of the type, only the choices stay, if the meaning does not name them."""
    head, _, rest = entry.partition("\n")
    name, _, kind = head.partition(" : ")
    if section == "Returns" and not kind:
        name = ""
    meaning = " ".join(rest.split())
    choices = re.findall(r'"\w+"', kind.partition("default")[0])
    others = ["…"] if " or " in kind else []
    kind = "" if all(choice in meaning for choice in choices) else ", ".join(choices + others)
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
        if guide:
            is_all_told = guide == "many-machines"
            fields = [f for f in fields if not is_all_told and f.section != "Returns"]
        entries = [*self.fields(short, fields), *self.members(short, value, fields, depth)]
        lines = [text for home, text in entries if home == short]
        for home in dict.fromkeys(home for home, _ in entries if home != short):
            names = ", ".join(dict.fromkeys(text for at, text in entries if at == home))
            lines.append(f"As in [{home}](#{home.lower()}): {names}." if home else f"Also {names}.")
        summary = " ".join(prose[:depth]) + (f" [Guide]({guide}.md)." if guide else "")
        bullets = "\n".join(f"- {line}" for line in lines)
        return [f"### {short}", f"`{name}{signature(value)}`", summary, bullets]

    def fields(self, short: str, fields: list[Field]) -> Iterator[tuple[str, str]]:
        """Each field's home, with its sentence if that is here, and otherwise its name."""
        for entry in fields:
            is_attribute = entry.section == "Attributes"
            names = [f"`{each}`" for each in entry.name.split(", ") if each not in IN_HEADER]
            if lender := re.fullmatch(r"(?:As in|See) `(\w+)`(?: for these two)?\.", entry.meaning):
                yield lender[1], ", ".join(names) if is_attribute else "other arguments"
            elif not names or entry.meaning in ("", "A fitted model."):
                if names and is_attribute:
                    yield "", ", ".join(names)
            elif (home := self.homes.setdefault(entry, short)) == short:
                yield home, sentence(entry)
            elif is_attribute:
                yield home, ", ".join(names)

    def members(
        self, short: str, value: Any, fields: list[Field], depth: int | None
    ) -> Iterator[tuple[str, str]]:
        """The same for the methods and properties that `fields` lacks."""
        listed = {entry.name for entry in fields if entry.section == "Attributes"}
        for name, member in public_members(value) if inspect.isclass(value) else ():
            if name in listed | IN_HEADER:
                continue
            paragraphs, own = parse(member)
            call = f"`{name}{signature(member)}`"
            line = f"{call}: {' '.join(paragraphs[:depth])}"
            home = self.homes.get((MODELED_ON.get(short), name))
            home = self.homes[short, name] = home or self.homes.setdefault(line, short)
            if STANDARD.fullmatch(name):
                yield "", call
            elif home != short:
                yield home, f"`{name}`"
            else:
                told = [f for f in own if f.meaning and f.name not in DATA_ARGUMENTS]
                yield home, " ".join([line, *map(sentence, told)])


def page() -> str:
    parts, writer = [HEADER.rstrip()], Writer()
    for module in MODULES:
        parts.append(f"## {module}")
        for name, value in public_objects(module):
            parts += writer.section(name, value)
    return "\n\n".join(part for part in parts if part) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
