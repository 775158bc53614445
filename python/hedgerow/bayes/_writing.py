"""Writes a tree with its answers: NEXUS, NHX, or Auspice's node data."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow._atomic import check_path, replacing
from hedgerow._core import __version__
from hedgerow._wording import show
from hedgerow.bayes._annotations import Annotation
from hedgerow.bayes._tree import RootedTree

_NEXUS, _NHX, _AUSPICE = (
    (".nex", ".nexus", ".tree"),
    (".nwk", ".newick", ".nhx", ".tre"),
    (".json",),
)
SUFFIXES = (*_NEXUS, *_NHX, *_AUSPICE)

_Nodes = Iterable[dict[str, Any]]
# Other readers turn an underscore outside quotes into a space.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9.]+")
# Comments have no escapes, so these are written as in a URL.
_NEXUS_SPECIAL = re.compile(r"""[][{},="\x00-\x1f]|%(?=[0-9A-Fa-f]{2})""")
_NHX_SPECIAL = re.compile(r"""[][(),:;="'|\x00-\x1f]|%(?=[0-9A-Fa-f]{2})""")


def write(
    path: Any,
    tree: RootedTree,
    traits: Mapping[str, Annotation],
    support: NDArray[np.float64] | None,
) -> None:
    path = check_path(path)
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(
            "path must end in .nex (NEXUS), .nwk (Newick with NHX) or .json (Auspice's node data), "
            f"got {show(path)}. For a table, use to_frame()"
        )
    names = tree._distinct_names(np.arange(len(tree), dtype=np.int32)).tolist()
    fields = [
        trait.for_auspice(name) if suffix in _AUSPICE else trait.for_tree(name)
        for name, trait in traits.items()
    ]
    nodes = _merged(fields, tree, names, support)
    writer = _auspice if suffix in _AUSPICE else _nexus if suffix in _NEXUS else _nhx
    text = writer(tree, names, nodes)
    with replacing(path) as file:
        file.write(text.encode())


def _merged(
    fields: list[Iterator[dict[str, Any]]],
    tree: RootedTree,
    names: list[str],
    support: NDArray[np.float64] | None,
) -> _Nodes:
    """A trait's own field wins over another field of the same name."""
    for node, (name, original) in enumerate(zip(names, tree.names.tolist(), strict=True)):
        merged: dict[str, Any] = {}
        for each in fields:
            own = next(each)
            trait = next(iter(own))
            merged = merged | own | merged | {trait: own[trait]}
        if support is not None:
            merged.setdefault("clade_support", float(support[node]))
        if original and original != name:
            merged.setdefault("original_label", original)
        yield merged


def _quoted(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else "'" + name.replace("'", "''") + "'"


def _escaper(special: re.Pattern[str]) -> Callable[[str], str]:
    return cache(lambda text: special.sub(lambda found: f"%{ord(found[0]):02X}", text))


def _nexus(tree: RootedTree, names: list[str], nodes: _Nodes) -> str:
    escaped = _escaper(_NEXUS_SPECIAL)

    def text_of(value: Any) -> str:
        if isinstance(value, list):
            return "{" + ",".join(map(text_of, value)) + "}"
        return f'"{escaped(value)}"' if isinstance(value, str) else repr(value)

    def comment(fields: dict[str, Any]) -> str:
        pairs = (f"{escaped(key).replace(' ', '_')}={text_of(v)}" for key, v in fields.items())
        return f"[&{','.join(pairs)}]"

    quoted = list(map(_quoted, names))
    texts = [name + comment(fields) for name, fields in zip(quoted, nodes, strict=True)]
    taxa = "".join(f"\t\t{quoted[leaf]}\n" for leaf in tree.leaves.tolist())
    return (
        f"#NEXUS\n\nBegin taxa;\n\tDimensions ntax={len(tree.leaves)};\n\tTaxlabels\n{taxa}\t\t;\n"
        f"End;\n\nBegin trees;\n\ttree hedgerow = [&R] {tree._core.annotated(texts, [])}\nEnd;\n"
    )


def _nhx(tree: RootedTree, names: list[str], nodes: _Nodes) -> str:
    escaped = _escaper(_NHX_SPECIAL)

    def text_of(value: Any) -> str:
        if isinstance(value, list):
            return "|".join(map(text_of, value))
        return escaped(value) if isinstance(value, str) else repr(value)

    def comment(fields: dict[str, Any]) -> str:
        pairs = (f":{escaped(key).replace(' ', '_')}={text_of(v)}" for key, v in fields.items())
        return f"[&&NHX{''.join(pairs)}]"

    return tree._core.annotated(list(map(_quoted, names)), list(map(comment, nodes))) + "\n"


def _auspice(_: RootedTree, names: list[str], nodes: _Nodes) -> str:
    data = {
        "generated_by": {"program": "hedgerow", "version": __version__},
        "nodes": dict(zip(names, nodes, strict=True)),
    }
    return json.dumps(data, ensure_ascii=False) + "\n"
