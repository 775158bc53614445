"""Writes a tree with its answers: NEXUS, NHX, or Auspice's node data."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow._atomic import check_path, replacing
from hedgerow._core import __version__
from hedgerow._wording import show
from hedgerow.bayes._annotations import fields_of, key_of, value_of
from hedgerow.bayes._tree import RootedTree

_NEXUS, _NHX = (".nex", ".nexus", ".tree"), (".nwk", ".newick", ".nhx", ".tre")
# Other readers turn an underscore outside quotes into a space.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9.]+")
_OUR_ENDINGS = ("", ".prob", ".set", ".set.prob", ".variance", ".interval")

# By node. A trait's keys are the endings that follow its name.
Fields = Iterator[dict[str, Any]]


def write(
    path: Any,
    tree: RootedTree,
    traits: Mapping[str, Callable[[bool], Fields]],
    support: NDArray[np.float64] | None,
) -> None:
    """Each trait gives its fields: those of ``augur traits`` if asked with True, or BEAST's."""
    path = check_path(path)
    suffix = Path(path).suffix.lower()
    if suffix not in (*_NEXUS, *_NHX, ".json"):
        raise ValueError(
            "path must end in .nex (NEXUS), .nwk (Newick with NHX) or .json (Auspice's node data), "
            f"got {show(path)}. For a table, use to_frame()"
        )
    # Biopython, and so augur, takes any number on an inner node for a support value.
    nodes = np.arange(len(tree), dtype=np.int32)
    names = tree._distinct_names(nodes, numbers=suffix in _NEXUS).tolist()
    fields = {trait: fields_for(suffix == ".json") for trait, fields_for in traits.items()}
    merged = _merged(fields, tree, names, support)
    if suffix == ".json":
        text = _auspice(tree, names, merged)
    else:
        text = _annotated(tree, names, merged, traits, suffix in _NHX)
    with replacing(path) as file:
        file.write(text.encode())


def _merged(
    traits: dict[str, Fields],
    tree: RootedTree,
    names: list[str],
    support: NDArray[np.float64] | None,
) -> Fields:
    for node, (name, original) in enumerate(zip(names, tree.names.tolist(), strict=True)):
        merged: dict[str, Any] = {}
        for trait, fields in traits.items():
            for ending, value in next(fields).items():
                # A trait's own field wins over another field of the same name.
                if not ending or trait + ending not in merged:
                    merged[trait + ending] = value
        if support is not None:
            merged.setdefault("clade_support", float(support[node]))
        if original and original != name:
            merged.setdefault("original_label", original)
        yield merged


def _quoted(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else "'" + name.replace("'", "''") + "'"


def _annotated(
    tree: RootedTree, names: list[str], nodes: Fields, traits: Iterable[str], nhx: bool
) -> str:
    given, parts = defaultdict(list), tree._comments.split("\0")
    for number, comment in zip(parts[::2], parts[1::2], strict=False):
        given[int(number)].append(comment)
    ours = {key_of(trait + ending, nhx) for trait in traits for ending in _OUR_ENDINGS}
    comments = []
    for node, fields in enumerate(nodes):
        texts = {key_of(key, nhx): value_of(value, nhx) for key, value in fields.items()}
        for comment in given.get(node, ()):
            for key, value in fields_of(comment, nhx):
                while key in ours or texts.setdefault(key, value) != value:
                    key = f"original_{key}"
        pairs = map("=".join, texts.items())
        comments.append(f"[&&NHX:{':'.join(pairs)}]" if nhx else f"[&{','.join(pairs)}]")
    quoted = list(map(_quoted, names))
    before = list(quoted) if nhx else list(map(str.__add__, quoted, comments))
    before[tree.root] += "" if tree._root_length is None else f":{tree._root_length!r}"
    newick = tree._core.annotated(before, comments if nhx else [])
    if nhx:
        return newick + "\n"
    taxa = "".join(f"\t\t{quoted[leaf]}\n" for leaf in tree.leaves.tolist())
    return (
        f"#NEXUS\n\nBegin taxa;\n\tDimensions ntax={len(tree.leaves)};\n\tTaxlabels\n{taxa}\t\t;\n"
        f"End;\n\nBegin trees;\n\ttree hedgerow = [&R] {newick}\nEnd;\n"
    )


def _auspice(tree: RootedTree, names: list[str], nodes: Fields) -> str:
    # augur adds these up to each node's divergence, without which Auspice has nothing to draw.
    each = zip(names, tree.lengths.tolist(), nodes, strict=True)
    data = {
        "generated_by": {"program": "hedgerow", "version": __version__},
        "nodes": {name: {"branch_length": length} | fields for name, length, fields in each},
    }
    return json.dumps(data, ensure_ascii=False) + "\n"
