"""Reads the tables of ``hedgerow label --tree``: the traits, and a matrix of rates."""

import re
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hedgerow._types import Array
from hedgerow.cli import _targets as targets
from hedgerow.cli._console import BadInput, listed, quoted, warn
from hedgerow.cli._options import NUMBERS, Options
from hedgerow.cli._tables.layout import Expected
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.rows import Cells, Rows, Source
from hedgerow.cli._tables.text import tidy
from hedgerow.tables.reading.numbers import is_number
from hedgerow.tables.reading.text import is_missing, name_key

# Each has floats or classes, by the tree's names where it has them.
Traits: TypeAlias = "dict[str, pd.Series[Any]]"
_LABEL_NAMES = ("label", "class", "state", "trait")
_USUAL_HEADER = ("name", "tip", "taxon", *_LABEL_NAMES)
# "None" is more often a state, as of wings, than a gap.
_STATES = ("none", "nil")
_BRACKETED = re.compile(r"\{(.+)\}|\((.+)\)")
# What the library calls the nodes that have no name of their own.
_INNER_NODE = re.compile(r"root|node \d+")
_OR = re.compile(r" *[&|/] *| or ")


def read_traits(options: Options, tree: Any) -> Traits:
    # Cells are tidied as they are read, so the tree's names are matched in the same form.
    names = {tidy(name): name for name in tree.names.tolist() if name}
    # A table without a header has columns called 'column 1' and so on.
    given = [x for x in (options.id, *options.target) if x and not re.fullmatch(r"column \d+", x)]

    def is_data(cells: list[str]) -> bool:
        texts = [text for text in map(tidy, cells) if text]
        return not given and len(texts) > 1 and not names.keys().isdisjoint(texts)

    expected = Expected(given or _USUAL_HEADER, is_data=is_data, last_is_optional=True)
    with open_table(options, expected) as table:
        rows = table.whole()
        places = table.named("target")
        if len(table.names) < max(len(places) + 1, 2):
            raise BadInput(
                f"{table.name} needs a column of names and one of labels, "
                f"and has only {listed(table.names)}"
            )
        name_place = table.named("id")[0] if options.id else _name_place(rows, places, names)
        places, first = places or [_label_place(table, name_place)], table.names[name_place]
        if first in names and first not in rows.cells(name_place).values and not options.id:
            raise BadInput(
                f"{table.name}: {quoted(first)} is a name in the tree, and not a column's name. "
                "Add a header that names the columns, or leave out --target"
            )
        table.check_header(places[0])
        traits = (_read_trait(rows.cells(place), name_place, names, options) for place in places)
        return {str(trait.name): trait for trait in traits}


def _name_place(rows: Rows, label_places: list[int], names: dict[str, str]) -> int:
    """The column that matches the most names. If they are all misspelled, an error must say so."""
    cells = [rows.cells(n) for n in range(len(rows.source.names)) if n not in label_places]
    counts = [sum(value in names for value in each.values) for each in cells]
    if 2 * max(counts) <= len(rows):
        spellings = set(map(name_key, names))

        def is_close(value: str) -> bool:  # An authority or a strain may follow a species' name.
            return any(name_key(x) in spellings for x in (value, " ".join(value.split()[:2])))

        counts = [sum(map(is_close, each.values)) for each in cells]

    def merit(index: int) -> tuple[bool, int, int]:
        # A nameless column of row numbers may match a tree's names by chance.
        is_likely = counts[index] > 0 and cells[index].column not in rows.source.unnamed
        words = sum(not is_number(value) for value in cells[index].values[:99])
        return is_likely, counts[index], 0 if counts[index] else words

    return cells[max(range(len(cells)), key=merit)].column


def _label_place(source: Source, name_place: int) -> int:
    others = [place for place in range(len(source.names)) if place != name_place]
    named = [place for place in others if place not in source.unnamed]
    likely = [place for place in others if name_key(source.names[place]) in _LABEL_NAMES]
    for places in (others, named, likely):
        if len(places) == 1:
            return places[0]
    choices = listed(source.names[place] for place in others)
    raise BadInput(f"{source.name}: say with --target which column holds the labels: {choices}")


def _read_trait(cells: Cells, name_place: int, names: dict[str, str], options: Options) -> Any:
    table, cells = cells.source, cells.without({"", *map(tidy, options.missing)})
    if not len(rows := cells.rows):
        raise BadInput(f"{table.name}: column {quoted(cells.name)} is empty")
    if cells.column in table.named("category"):
        values = cells.objects()
    elif options.task == NUMBERS if options.task else _is_measured(cells, options):
        values = targets.read_numbers(cells, None, "If it means unknown, name it with --missing")[0]
        rows, values = rows.take(~np.isnan(values)), values[~np.isnan(values)]
    else:
        values = _classes(cells)

    known: dict[str, Any] = {}
    keys = targets.read_ids(rows.cells(name_place), unique=False)
    for row, (key, value) in enumerate(zip(keys, values.tolist(), strict=True)):
        # Names that the tree lacks are ignored later, so they cannot conflict.
        agrees = known.setdefault(names.get(key, key), value) == value
        if not agrees and (key in names or _INNER_NODE.fullmatch(str(key))):
            texts = rows.cells(cells.column).objects()
            raise BadInput(
                f"{rows.place(row)}, column {quoted(cells.name)}: {quoted(key)} is "
                f"{quoted(texts[row])} here, but {quoted(texts[keys == key][0])} further up. "
                f"The names are taken from {quoted(table.names[name_place])}; "
                "--id names another column"
            )
    name = "state" if cells.column in table.unnamed else cells.name
    return pd.Series(known, dtype=values.dtype, name=name)


def _is_measured(cells: Cells, options: Options) -> bool:
    cells = cells.without(set(filter(is_missing, cells.values)))
    (task, reason), numeric = targets.choose_task(cells), targets.look_like_numbers(cells)
    if task != NUMBERS:
        return False
    # Whole numbers, and a few fractions that repeat, may be codes for classes.
    are_varied = numeric.sum() > min(targets.MOST_CLASSES, cells.counts[numeric].sum() / 2)
    is_rated = options.rate is not None and len(set(options.target)) < 2
    wants_classes = is_rated or options.method == "nearest"
    if targets.count_fractions(cells) and are_varied and not wants_classes:
        return True
    if numeric.sum() >= 5:
        warn(
            f"{cells.source.name}: column {quoted(cells.name)} {reason}, and each is a class. "
            "For measurements use --task regression; --task classification keeps the classes"
        )
    return False


def _classes(cells: Cells) -> Array:
    """Each row's class, or its set of classes."""
    gaps = {text for text in cells.values if is_missing(text) and text.lower() not in _STATES}
    gaps |= {text for text in cells.values if text.lower() == "unknown"}
    for text in sorted(gaps):
        cause = f"counts as a class; if it means unknown, pass --missing {quoted(text)}"
        cells.report([cells.values.index(text)], cause)
    targets.notice_doubtful_labels(cells.without(gaps))
    plain = set(cells.values) - gaps
    classes = [text if text in gaps else _one_of(text, plain) for text in cells.values]
    sets = (code for code, value in enumerate(classes) if isinstance(value, frozenset))
    cells.report(sets, 'is read as "one of these classes"; --category keeps a column as typed')
    return np.fromiter(classes, object, len(classes))[cells.codes]


def _one_of(text: str, classes: set[str]) -> str | frozenset[str]:
    """Splits 0&1, a/b or {0 1}, but not Trinidad & Tobago: the parts must be classes too."""
    if bracketed := _BRACKETED.fullmatch(text):
        inner = bracketed[1] or bracketed[2]
        parts = re.split(r" *[,&|/] *", inner.strip())
        parts = parts if len(parts) > 1 else inner.split()
        parts = list(inner) if inner.isdecimal() and inner not in classes else parts
    else:
        parts = _OR.split(text)
    if len(parts) < 2 or not all(parts):
        return text
    # With & or brackets, a state may be one that never occurs alone.
    is_marked = bracketed or re.fullmatch(r"[^ /|]+", text)
    is_likely = any(part in classes for part in parts) or all(map(str.isdecimal, parts))
    return frozenset(parts) if classes.issuperset(parts) or (is_marked and is_likely) else text


def read_rates(path: str, traits: Traits) -> pd.DataFrame:
    """A square table, with the classes across its header and down its first column."""
    classes = {label for trait in traits.values() for label in trait if isinstance(label, str)}
    with open_table(Options(table=path), Expected(sorted(classes))) as table:
        rows, header = table.whole(), table.names[1:]
        columns = [targets.read_numbers(rows.cells(n + 1), None)[0] for n in range(len(header))]
        return pd.DataFrame(np.transpose(columns), rows.cells(0).objects().tolist(), header)
