"""Fitting the features of each column on a sample."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow._wording import counted, show
from hedgerow.tables._categories import (
    MARKS,
    Categories,
    fit_categories,
    fit_repeats,
    labels,
    merged_spellings,
)
from hedgerow.tables._cells import is_missing
from hedgerow.tables._components import Components, fit_components
from hedgerow.tables._derived import CYCLES, Dates, Derived, Durations, Gaps, gaps_in
from hedgerow.tables._embedded import Embedded, name_of
from hedgerow.tables._encoder import Encoder, read_numbers
from hedgerow.tables._hints import Declared
from hedgerow.tables._numbers import Numbers, Summary, enough_rows, fit_numbers
from hedgerow.tables._roles import Roles
from hedgerow.tables._schema import DURATION, EMPTY, NUMBER, STRING, TIME, VECTOR
from hedgerow.tables._screen import chances_of_noise
from hedgerow.tables._table import Table
from hedgerow.tables._text import MAX_LENGTH, Ngrams
from hedgerow.tables._wide import (
    MAX_SEPARATE,
    Block,
    DenseBlock,
    SparseBlock,
    are_independent,
    find_blocks,
    separate_columns,
    sparse_scales,
)

_MAX_ROWS = 50_000
_MAX_CELLS = 2_000_000  # For the numbers' quantiles.
_MAX_BLOCK_ROWS, _MAX_BLOCK_CELLS, _MAX_STORED = 20_000, 32_000_000, 4_000_000
_MAX_CHARACTERS = 1_500_000
_MAX_EMBEDDED = 4_000
_MAX_MARKS = 2048
_FEWEST_SCREENED, _MAX_SCREENED_CELLS = 200, 4_000_000
_NOISE = "left out: one of many that tell nothing of the target"
_CONSTANT, _ALL_MISSING = "left out: constant", "left out: always missing"


def fit_encoder(X: Any, y: object, declared: Declared, text_model: Any) -> Encoder:
    if text_model is not None:
        name_of(text_model)  # Refuses what is no model.
    return _Fitting(Roles(X, declared, y), text_model).run(declared)


def _usual_keys(table: Table) -> list[int]:
    """The columns that nearly every dict is expected to have. Few dicts do not show which."""
    schema = table.schema
    if schema.source != "dicts":
        return list(range(len(schema.names or ())))
    rows = table.take(slice(-200, None))
    found = ((j, rows.cells(j)) for j in range(schema.width if len(rows) >= 20 else 0))
    return [j for j, cells in found if cells is not None and is_missing(cells).mean() < 0.1]


class _Fitting:
    def __init__(self, roles: Roles, text_model: object) -> None:
        self.table = roles.table
        self.schema = roles.table.schema
        self.roles, self._chosen = roles.roles, roles
        self.text_model = text_model
        self.sample = self._sample(_MAX_ROWS if self.schema.width < 640 else _MAX_BLOCK_ROWS)
        self.notes = dict(roles.notes)
        self.plain: list[int] = []
        self.derived: list[Derived] = []
        self.categorical: list[int] = []
        self.blocks: list[Block] = []
        self.components: list[Components] = []

    def _sample(self, most: int, table: Table | None = None) -> Table:
        table = self.table if table is None else table
        if len(table) <= most:
            return table
        return table.take(np.sort(np.random.default_rng(0).choice(len(table), most, replace=False)))

    def run(self, declared: Declared) -> Encoder:
        if self.schema.source == "sparse":
            self._add_sparse()
        else:
            for j in range(self.schema.width):
                if j not in self.notes:
                    self._add(j)
            self._add_wide()
        summary, varying, marked = self._survey_numbers()
        categories = self._fit_categories()
        numbers = fit_numbers(summary, varying, marked)
        self._describe_numbers(summary, numbers)
        if not len(numbers.sources):
            self.plain, self.derived = [], []
        counts = [len(part.shift) for part in self.components]
        return Encoder(
            self.schema,
            self.plain,
            self.derived,
            numbers,
            categories,
            self.blocks,
            counts,
            self.components,
            self.notes,
            _usual_keys(self.table),
            declared,
            self.text_model,
            self._chosen.repeated_ids,
        )

    def _add(self, j: int) -> None:
        column, role = self.schema.columns[j], self.roles.get(j)
        allowed = {"text": (STRING,), "categories": Categories.KINDS}.get(role or "")
        if column.kind == EMPTY:
            self.notes[j] = _ALL_MISSING
        elif allowed and column.kind not in allowed:
            raise ValueError(f"{role} names {self.schema.label(j)}, which holds {column.kind}s")
        elif role == "categories":
            self.categorical.append(j)
        elif role == "text":
            self._add_text(j)
        elif column.kind == NUMBER:
            self.plain.append(j)
        elif column.kind in (TIME, DURATION):
            self.derived.append(Dates(j) if column.kind == TIME else Durations(j))
        elif column.kind == VECTOR:
            sample = self._block_sample(column.width)
            block = DenseBlock.fit(np.full(column.width, j, np.int64), self._sample(2000))
            self._add_block(
                block, block.read(sample), f"vector of {counted(column.width, 'number')}"
            )
            self._add_gaps(j)

    def _add_text(self, j: int) -> None:
        most = _MAX_BLOCK_ROWS if self.text_model is None else _MAX_EMBEDDED
        sample = self._sample(most, self.sample)
        block: Block
        if self.text_model is not None:
            block = Embedded.fit(j, self.text_model)
            what = f"text, by {show(block.model)}"
        else:
            length = sample.others[j].map(len, 0, np.int64).clip(max=MAX_LENGTH).mean()
            sample = self._sample(max(int(_MAX_CHARACTERS / max(length, 1)), 200), sample)
            block = Ngrams.fit(j, sample.others[j].values)
            what = f"text, as {counted(len(block.idf), 'n-gram')}"
        if len(block.origins()):
            self._add_block(block, block.read(sample), what)
        else:
            self.notes[j] = "left out: its rows share no words"
        self._add_gaps(j)

    def _add_gaps(self, j: int) -> None:
        if self._needs_mark(gaps_in(self.sample.others[j]).sum(), len(self.sample)):
            self.derived.append(Gaps(j))

    @staticmethod
    def _needs_mark(gaps: Any, rows: int) -> Any:
        return np.minimum(gaps, rows - gaps) >= enough_rows(rows)

    def _block_sample(self, width: int) -> Table:
        return self._sample(min(_MAX_BLOCK_ROWS, max(_MAX_BLOCK_CELLS // width, 1000)), self.sample)

    def _add_block(self, block: Block, rows: Any, what: str, scales: Array | None = None) -> None:
        components = fit_components(rows, block.COMPONENTS, scales)
        note = _CONSTANT
        if count := len(components.shift):
            self.blocks.append(block)
            self.components.append(components)
            note = f"{what}: {counted(count, 'component')}"
        self.notes.update(dict.fromkeys(np.unique(block.origins()).tolist(), note))

    def _add_sparse(self) -> None:
        if named := {role for role in self.roles.values() if role != "ignore"}:
            raise ValueError(f"{min(named)} cannot name the columns of a sparse matrix")
        stored = max(self.sample.block.nnz / len(self.sample), 1)
        sample = self._sample(max(int(_MAX_STORED / stored), 1000), self.sample)
        self.plain = [j for j in separate_columns(sample.block) if j not in self.roles]
        block = SparseBlock.fit(sample.block, [*self.roles, *self.plain])
        if len(block.columns):
            rows, what = block.read(sample), f"one of {len(block.columns):,} sparse columns"
            self._add_block(block, rows, what, sparse_scales(rows))

    def _add_wide(self) -> None:
        if len(self.plain) < 64:
            return
        probe = self._sample(max(min(2000, _MAX_CELLS // len(self.plain)), 200), self.sample)
        blocks = find_blocks(probe, self.plain)
        rest = sorted(set(self.plain).difference(*map(np.ndarray.tolist, blocks)))
        telling = [j for x in blocks for j in self._screen(x)]
        telling += self._screen(np.array(rest)) if len(rest) > MAX_SEPARATE else []
        self.plain = sorted(set(self.plain).difference(self.notes, telling))
        for found in blocks:
            if not len(columns := np.intersect1d(found, self.plain)):
                continue
            block = DenseBlock.fit(columns, probe)
            rows = block.read(self._block_sample(len(columns)))
            self._add_block(block, rows, f"one of {len(columns):,} columns on one scale")
        self.plain = [j for j in self.plain if j not in self.notes]
        if len(self.plain) > MAX_SEPARATE:
            block = DenseBlock.fit(np.array(self.plain, np.int64), probe, on_one_scale=False)
            rows = block.read(self._block_sample(len(self.plain)))
            what = f"one of {len(self.plain):,} standardized columns"
            self._add_block(block, rows, what, _standardizing(rows))
            self.plain = []
        self.plain = sorted(self.plain + telling)

    def _screen(self, columns: Array) -> list[int]:
        """The few of many columns that tell of the target, which components would bury.

        The others are left out, if they look like noise and have nothing in common.
        """
        if len(columns) < _FEWEST_SCREENED or not (targets := self._chosen.targets):
            return []
        rows = np.arange(len(self.table))[self._chosen.rows]
        some = slice(None, None, 1 + len(rows) * len(columns) // _MAX_SCREENED_CELLS)
        cells = self.table.block[rows[some]][:, self.schema.places_of(columns.tolist())]
        if not are_independent(cells[:, :: 1 + len(columns) // 300].astype(np.float64)):
            return []
        chances = chances_of_noise(
            cells, np.hstack([x[some, None] == np.unique(x)[:8] for x in targets[:2]])
        )
        is_telling = chances < 0.01 / len(columns)
        if not 0 < is_telling.sum() <= len(columns) / 10:
            return []
        if np.mean(chances[~is_telling] < 0.05) < 0.08:
            self.notes |= dict.fromkeys(columns[~is_telling].tolist(), _NOISE)
        telling: list[int] = columns[is_telling].tolist()
        return telling

    def _fit_categories(self) -> list[Categories]:
        cells = {j: merged_spellings(labels(self.sample, j)) for j in self.categorical}
        most = MARKS
        while most > 2 and sum(min(len(x.values), 1.5 * most) for x in cells.values()) > _MAX_MARKS:
            most //= 2
        parts = []
        for j, column in cells.items():
            distinct = len(column.values)
            if part := fit_categories(j, column, most):
                parts.append(part)
                self.notes[j] = part.describe()
            elif distinct <= 1:
                self.notes[j] = _CONSTANT if distinct else _ALL_MISSING
            else:
                self.notes[j] = "left out: no category has enough rows"
        texts = [int(x.origins()[0]) for x in self.blocks if isinstance(x, Embedded | Ngrams)]
        if self.schema.width > 1:
            parts += filter(None, (fit_repeats(j, self.sample.others[j]) for j in texts))
        return parts

    def _number_columns(self) -> list[int]:
        return self.plain + [part.column for part in self.derived for _ in part.PARTS]

    def _survey_numbers(self) -> tuple[Summary, Array, Array]:
        """Which numbers vary, and which need a mark for missing."""
        columns = self._number_columns()
        sample = self._sample(_MAX_CELLS // max(len(columns), 1), self.sample)
        values = read_numbers(sample, self.schema.places_of(self.plain), self.derived)
        summary = Summary(values)
        is_single = [self.schema.column(j).dtype == "float32" for j in columns]
        is_single_block = values.dtype == np.float32
        varying = ~summary.flat(
            np.where(np.array(is_single, bool) | is_single_block, 2.0**-23, 2.0**-52)
        )
        marked = self._needs_mark(summary.rows - summary.present, summary.rows)
        start = len(self.plain)
        for part in self.derived:
            stop = start + len(part.PARTS)
            marked[start + 1 : stop] = False
            if isinstance(part, Dates):
                # Less than most of a cycle would only repeat the trend.
                periods = np.tile(list(CYCLES.values()), 2)
                varying[start + 1 : stop] &= summary.range[start] > 0.75 * periods
            start = stop
        return summary, varying, marked

    def _describe_numbers(self, summary: Summary, numbers: Numbers) -> None:
        used = {source: i for i, source in enumerate(numbers.sources.tolist())}
        readers: list[Derived | None] = [None] * len(self.plain)
        start = 0
        for j, part in zip(
            [*self.plain, *(x.column for x in self.derived)], [*readers, *self.derived], strict=True
        ):
            i, note = used.get(start), ""
            if isinstance(part, Gaps):
                note = "" if self.notes[j].startswith("left out") else self.notes[j]
            elif i is not None and numbers.scales[i]:
                if isinstance(part, Dates):
                    waves = [end for k, end in enumerate(part.PARTS, start) if k in used]
                    note = _date_note(waves)
                else:
                    note = "duration" if isinstance(part, Durations) else "number"
                    note = "two values" if summary.distinct[start] == 2 else note
                    note += f", with {numbers.ramps[i]} ramps" if numbers.ramps[i] else ""
            if i is not None and numbers.marked[i]:
                note = f"{note}, and a mark where missing" if note else "a mark where missing"
            if not note and summary.range[start]:
                note = "left out: nearly constant"
            self.notes[j] = note or (_CONSTANT if summary.present[start] else _ALL_MISSING)
            start += len(part.PARTS) if part else 1


def _date_note(parts: Iterable[str]) -> str:
    cycles = [cycle for cycle in CYCLES if cycle in " ".join(parts)]
    return "date: a trend" + (f", and its place in the {', '.join(cycles)}" if cycles else "")


def _standardizing(rows: Array) -> Array:
    """One over each column's spread. The range stands in for it where one row is far out."""
    ranges = rows.max(axis=0).astype(float) - rows.min(axis=0)
    spreads = np.maximum(rows[:: len(rows) // 2000 + 1].std(axis=0, dtype=float), ranges / 8)
    is_trace = (spreads < 1e-20) | (
        (ranges < 1e-4 * np.median(ranges)) & ((rows != rows[0]).mean(axis=0) < 0.01)
    )
    return np.where(is_trace, 0, 1 / np.maximum(spreads, 1e-20))
