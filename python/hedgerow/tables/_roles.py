"""Which columns are categories, which are text, and which only name or count the rows."""

import re
from collections import Counter
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import scipy

from hedgerow._types import Array
from hedgerow._wording import warn
from hedgerow.tables._categories import MARKS
from hedgerow.tables._cells import Typed, is_missing, merged_spellings
from hedgerow.tables._columns import SURE_ROWS, as_written
from hedgerow.tables._hints import Declared, is_named_id
from hedgerow.tables._numbers import enough_rows
from hedgerow.tables._report import IS_ID, IS_RUNNING
from hedgerow.tables._schema import NUMBER, STRING, VECTOR
from hedgerow.tables._table import read_table, sample_rows
from hedgerow.tables.reading.columns import detect
from hedgerow.tables.reading.strings import Strings, Style

_MAX_ROWS = 20_000
_CHANCE = 1e-3  # That a column which tells nothing of the target seems to.
_BINS = 8
_COUNTER = re.compile(r"(?i)year|month|week|day|date|hour|time|step|rank|(^|[\W_])age|epoch")
# The scripts that put no spaces between words: Thai to Myanmar, Khmer, the Tai and Indonesian
# scripts, kana, Han and Yi.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u1950-\u1aaf\u1b00-\u1c4f\u3040-\u312f\u3400-\ua4cf\ua900-\uaadf"
    "\uff66-\uff9f\U00020000-\U0003ffff]"
)


class Roles:
    """Decides on a sample. ``table`` is the whole one, with any column that it newly typed.

    ``roles`` gives "categories", "text" or "ignore" by position, and ``notes`` says why a column
    is left out. A column that is in neither is taken as its kind suggests.
    """

    def __init__(self, X: Any, named: Declared, y: Any) -> None:
        if not len(table := read_table(X, hints=named.hints())):
            raise ValueError("X has no rows")
        declared = named.roles(table.schema)
        self.roles, self._y = dict(declared), y
        self.notes = {j: "left out: ignored" for j, role in declared.items() if role == "ignore"}
        self.repeated_ids: list[int] = []
        self.table = self._sample = table
        self.rows: Array | slice = slice(None)
        if table.schema.source == "sparse":
            return
        if len(table) > (most := max(min(_MAX_ROWS, 2**22 // table.schema.width), 2000)):
            self.rows = sample_rows(len(table), most)
            self._sample = table.take(self.rows)
        self._type_strings()
        schema, doubtful = self.table.schema, {}
        judges = {NUMBER: self._of_numbers, STRING: self._of_strings}
        for j in [*self._whole_numbers(), *schema.others]:
            kind = schema.columns[j].kind
            if j in declared:
                if declared[j] == "categories" and is_named_id(schema, j):
                    self._note_repeats(j)
            elif kind in judges and (note := judges[kind](j)):
                doubtful[j] = note
        others = [j for j in range(schema.width) if j not in doubtful and j not in self.notes]
        # With nothing else to learn from, what looks like an id must be the data.
        has_others = any(map(self._varies, others))
        for j, note in doubtful.items():
            if has_others and not self._is_useful(j, others):
                self.roles[j], self.notes[j] = "ignore", note
            elif schema.columns[j].kind == STRING:
                self.roles[j] = "text"
        self.repeated_ids.sort()

    def _type_strings(self) -> None:
        """The reader leaves as strings what came in too few rows to be sure of, and any id."""
        schema = self.table.schema
        columns = list(schema.columns)
        for j in schema.others:
            column, cells = columns[j], self._sample.cells(j)
            if column.kind != STRING or schema.source == "text":
                continue
            if column.categorical and len(cells.values) < max(len(cells) / 2, MARKS):
                continue
            written = as_written(Typed(column, cells), schema.label(j), Style())
            found = None if j in self.roles else detect(written, column)
            if found and found.doubt and len(cells) >= SURE_ROWS:
                warn(f"{found.doubt}; until then it counts as strings")
            if not found or found.doubt:
                continue
            if is_named_id(schema, j):
                is_unique = found.column.kind == NUMBER and len(written.values) == len(cells)
                if not (is_unique and self.tells(_waves(found.values[cells.codes]))):
                    continue
            columns[j] = found.column
        if (typed := schema.with_columns(columns)) is not schema:
            self.table = read_table(self.table, typed)
            self._sample = self.table.take(self.rows)

    def _whole_numbers(self) -> list[int]:
        """The numeric columns that may be ids. The first rows rule out most at once."""
        schema = self.table.schema
        first = np.sort(self._sample.block[:64].astype(np.float64), axis=0)
        are_whole = np.asarray(~(first > np.floor(first)).any(axis=0))
        are_distinct = np.asarray((first[1:] > first[:-1]).all(axis=0))
        whole = compress(enumerate(schema.numeric), are_whole)
        return [j for place, j in whole if are_distinct[place] or is_named_id(schema, j)]

    def _of_numbers(self, j: int) -> str:
        """Why the column may tell nothing, or an empty string."""
        cells, schema = self._sample.cells(j).astype(np.float64), self.table.schema
        cells, is_named = cells[~np.isnan(cells)], is_named_id(schema, j)
        if len(cells) <= 2 or (cells % 1).any():
            return ""
        if is_named and self._note_repeats(j):
            self.roles[j] = "categories"
            return ""
        if is_named:
            return IS_ID
        # Measurements that lay this densely would repeat a value, but for a chance of e^-10.
        is_dense = np.ptp(cells) < min(4 * len(self.table), len(cells) ** 2 / 20)
        is_running = is_dense and len(np.unique(cells)) == len(self._sample)
        return IS_RUNNING if is_running and not _COUNTER.search(str(schema.name(j))) else ""

    def _note_repeats(self, j: int) -> bool:
        cells = self.table.cells(j)
        values = cells.codes if isinstance(cells, Strings) else cells
        repeats = not pd.Index(values[~is_missing(cells)].astype(np.float64)).is_unique
        self.repeated_ids += [j] * repeats
        return repeats

    def _of_strings(self, j: int) -> str:
        """Gives the column its role, or says why it may tell nothing."""
        schema = self.table.schema
        if schema.source == "text":
            self.roles[j] = "text"
            return ""
        cells = merged_spellings(self._sample.others[j])
        values, counts = cells.values, cells.counts
        present, is_named = int(counts.sum()), is_named_id(schema, j)
        if is_named and not self._note_repeats(j) and present > 2:
            return IS_ID
        some = values[:: len(values) // 500 + 1]
        words = sum(len(x.split()) + len(_UNSPACED.findall(x)) / 2 for x in some) / len(some or " ")
        is_varied = len(values) > present / 2
        # "Order 1041", "Order 1042" and so on are no text.
        is_numbered = words < 8 and len({re.sub(r"\d+", "", x) for x in some}) <= len(some) / 20
        if is_named or is_numbered or (schema.columns[j].categorical and not is_varied):
            is_text = False
        elif len(values) > MARKS:
            is_text = words >= 3 or (words >= 1.5 and len(values) > present / 4)
        else:
            is_text = words >= 8 or (words >= 3 and is_varied)
        self.roles[j] = "text" if is_text else "categories"
        is_common = counts >= min(enough_rows(len(cells)), 3)
        if is_text or is_named or len(self.table) > len(cells) > len(values) / 0.99:
            return ""
        return IS_ID if len(values) > 2 and counts[is_common].sum() < 0.05 * present else ""

    def _varies(self, j: int) -> bool:
        cells = self._sample.cells(j)
        if cells is None:
            return False
        values = cells.codes if isinstance(cells, Strings) else cells.reshape(len(cells), -1)[:, 0]
        return len(np.unique(values)) > 1

    def _is_useful(self, j: int, others: list[int]) -> bool:
        """Whether a column tells of the target, and not just by numbering a table sorted by it."""
        cells = self._sample.cells(j)
        if not self.targets:
            return False
        if isinstance(cells, Strings):
            if self.tells(_letters(cells)):
                return True
            cells = cells.map(lambda text: float(re.sub(r"\D", "", text)[:15] or 0), np.nan, float)
        if not self.tells(_waves(cells)):
            return False
        groups = self.targets[0]
        changes = np.count_nonzero(np.diff(groups[np.argsort(cells)]))
        by_chance = len(groups) - (np.bincount(groups) ** 2).sum() / len(groups)
        is_named = is_named_id(self.table.schema, j)
        is_sorted = changes <= groups.max() or (is_named and changes < by_chance / 4)
        return not (is_sorted and self.any_tells(others))

    def any_tells(self, columns: list[int]) -> bool:
        return any(self.tells(self._probes(j)) for j in columns[:100] if j not in self.notes)

    def _probes(self, j: int) -> Array:
        cells, kind = self._sample.cells(j), self.table.schema.columns[j].kind
        if isinstance(cells, Strings):
            return _letters(cells)
        if cells is None:
            return np.empty((0, len(self._sample)))
        return np.nan_to_num(cells.T[:64]) if kind == VECTOR else _waves(cells)

    @cached_property
    def targets(self) -> list[Array]:
        """For each output, each row's class or bin of numbers."""
        if self._y is None:
            return []
        y = np.asarray(self._y.toarray() if hasattr(self._y, "toarray") else self._y)
        if y.ndim not in (1, 2) or len(y) != len(self.table):
            raise ValueError(f"y must have an entry for each of {len(self.table)} rows")
        targets = []
        for output in y[self.rows].reshape(len(self._sample), -1).T[:32]:
            groups = pd.factorize(output, use_na_sentinel=False)[0]
            most = _BINS if output.dtype.kind == "f" else max(len(output) / 3, _BINS)
            if output.dtype.kind in "fiu" and groups.max() >= most:
                edges = np.nanquantile(output, np.arange(1, _BINS) / _BINS)
                groups = pd.factorize(np.digitize(output, edges, right=True))[0]
            targets.append(groups)
        return targets

    def tells(self, probes: Array) -> bool:
        """Whether the mean of some probe of the sample's ``rows`` depends on the target."""
        for groups in self.targets:
            sizes = np.bincount(groups)
            freedom = len(sizes) - 1, len(groups) - len(sizes)
            for probe in probes if min(freedom) > 0 else ():
                centered = probe - probe.mean()
                between = (np.bincount(groups, centered) ** 2 / sizes).sum()
                ratio = between / max(centered @ centered - between, 1e-9) * freedom[1] / freedom[0]
                chance = scipy.special.fdtrc(*freedom, ratio)
                if probe.dtype == bool:  # To the F-test, one rare run in a rare class is proof.
                    chance = max(chance, _chance_of_counts(np.bincount(groups, probe), sizes))
                if chance < _CHANCE / len(probes) / len(self.targets):
                    return True
        return False


def _chance_of_counts(hits: Array, sizes: Array) -> float:
    """That groups of these sizes would differ so much in their hits, by the G-test."""
    counts = np.array([hits, sizes - hits])
    expected = counts.sum(axis=1, keepdims=True) * sizes / sizes.sum()
    deviance = 2 * scipy.special.rel_entr(counts, expected).sum()
    return float(scipy.special.chdtrc(len(sizes) - 1, deviance))


def _waves(values: Array) -> Array:
    """Slow and quick waves along the ranks of the values, which between them fit any curve."""
    series = pd.Series(values if values.dtype.kind in "mM" else values.astype(float))
    ranks = series.rank(pct=True, na_option="top").to_numpy()
    return np.cos(np.pi * np.arange(1, 9)[:, None] * ranks)


def _letters(cells: Strings) -> Array:
    """Which rows have each of the commonest runs of letters. Numbers only give their order."""
    texts = [re.sub(r"\d\d+", "0", f"^{text[:200].casefold()}$") for text in cells.values]
    some = texts[:: len(texts) // 1000 + 1]
    counts = Counter(x for text in some for x in {text[i : i + 3] for i in range(len(text) - 2)})
    runs = sorted((-count, run) for run, count in counts.items() if count >= 0.02 * len(some))[:128]
    found = [np.array([*(run in text for text in texts), False])[cells.codes] for _, run in runs]
    return np.array(found, bool)
