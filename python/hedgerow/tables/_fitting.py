"""Fitting the features of each column on a sample."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow._wording import counted, show
from hedgerow.tables import _wide as wide
from hedgerow.tables._categories import MARKS, Categories, fit_categories, fit_hashed, fit_repeats
from hedgerow.tables._cells import is_missing, merged_spellings
from hedgerow.tables._components import Components, fit_components
from hedgerow.tables._derived import CYCLES, DATES, DURATIONS, GAPS, WAVES, Derived, gaps_in
from hedgerow.tables._embedded import Embedded
from hedgerow.tables._encoder import Block, Encoder
from hedgerow.tables._hints import Declared
from hedgerow.tables._numbers import Linear, Numbers, enough_rows, summarize
from hedgerow.tables._report import ALL_MISSING, CONSTANT
from hedgerow.tables._roles import Roles
from hedgerow.tables._schema import DURATION, EMPTY, NUMBER, STRING, TIME, VECTOR
from hedgerow.tables._screen import screen
from hedgerow.tables._table import Table
from hedgerow.tables._text import MAX_LENGTH, Ngrams
from hedgerow.tables._wide import MAX_SEPARATE, DenseBlock, SparseBlock

_MAX_ROWS = 50_000
_MAX_CELLS = 2_000_000  # For the numbers' quantiles.
_MAX_BLOCK_ROWS, _MAX_BLOCK_CELLS, _MAX_STORED = 20_000, 32_000_000, 4_000_000
_MAX_CHARACTERS = 1_500_000
_MAX_EMBEDDED = 4_000
_MAX_MARKS = 2048
_KEPT_OF_TEXT = 128  # Components, where a file must hold their axes.
_FEWEST_SCREENED, _MOST_SCREENED_LEVELS = 200, 6  # categorical columns, and the levels of one
_NOISE = "left out: one of many that tell nothing of the target"
_RARE = "left out: no category has enough rows"


def fit_encoder(
    X: Any, y: object, declared: Declared, scale: str = "", ramps: bool = True
) -> Encoder:
    """With a ``scale``, the features are for a method that trusts its distances and never refits.

    They then keep new categories apart. "none" leaves numbers as they are,
    "standard" scales each by itself, and "auto" leaves pixels as they are.
    """
    declared.state()  # Refuses a text_model that is no model.
    roles = Roles(X, declared, y)
    known = dict(roles.notes), _usual_keys(roles.table), roles.repeated_ids
    return _Fitting(roles, Encoder(roles.table.schema, declared, *known), scale, ramps).run()


def _usual_keys(table: Table) -> list[int]:
    """The columns that nearly every dict is expected to have. Few dicts do not show which."""
    schema = table.schema
    if schema.source != "dicts":
        return list(range(len(schema.names or ())))
    rows = table.take(slice(-200, None))
    found = ((j, rows.cells(j)) for j in range(schema.width if len(rows) >= 20 else 0))
    gaps = {j: is_missing(cells).mean() for j, cells in found if cells is not None}
    most = 0.5 if max(gaps.values(), default=0) < 0.5 else 0.1  # Rare keys foretell new ones.
    return [j for j, share in gaps.items() if share < most]


def _needs_mark(gaps: Any, rows: int) -> Any:
    return np.minimum(gaps, rows - gaps) >= enough_rows(rows)


class _Fitting:
    """Adds the parts to an encoder that has none."""

    def __init__(self, roles: Roles, made: Encoder, scale: str, has_ramps: bool) -> None:
        self.roles, self.made, self.schema, self.notes = roles, made, made.schema_, made.notes
        self.sample = roles.table.sample(_MAX_ROWS if self.schema.width < 640 else _MAX_BLOCK_ROWS)
        self.scale, self.has_ramps = scale, has_ramps
        self.categorical: list[int] = []
        self.components: list[Components] = []

    def run(self) -> Encoder:
        if self.schema.source == "sparse":
            self._add_sparse()
        else:
            for j in range(self.schema.width):
                if j not in self.notes:
                    self._add(j)
            if self.scale == "auto" and self._has_only_pixels():
                self.scale = "none"
            if self.scale in ("", "auto"):
                self._add_wide()
        self._add_categories()
        if not len((numbers := self._fit_numbers()).sources):
            self.made.plain, self.made.derived = [], []
        counts = [len(part.shift) for part in self.components]
        return replace(self.made, numbers=numbers, counts=counts, components=self.components)

    def _has_only_pixels(self) -> bool:
        has_others = self.categorical or self.made.derived or self.made.blocks
        places = self.schema.places_of(self.made.plain)
        return not has_others and wide.are_pixels(self.sample.block.take(places, axis=1))

    def _add(self, j: int) -> None:
        column, role = self.schema.columns[j], self.roles.roles.get(j)
        allowed = {"text": (STRING,), "categories": Categories.KINDS}.get(role or "")
        if column.kind == EMPTY:
            self.notes[j] = ALL_MISSING
        elif allowed and column.kind not in allowed:
            raise ValueError(f"{role} names {self.schema.label(j)}, which holds {column.kind}s")
        elif role == "categories":
            self.categorical.append(j)
        elif column.kind == NUMBER:
            self.made.plain.append(j)
        elif column.kind in (TIME, DURATION):
            self.made.derived.append(Derived(DATES if column.kind == TIME else DURATIONS, j))
        else:
            if column.kind == VECTOR:
                what, probe = f"vector of {counted(column.width, 'number')}", self.roles.table
                self._add_dense(np.full(column.width, j, np.int64), probe.sample(2000), what)
            else:
                self._add_text(j)
            if _needs_mark(gaps_in(self.sample.others[j]).sum(), len(self.sample)):
                self.made.derived.append(Derived(GAPS, j))

    def _add_text(self, j: int) -> None:
        block: Block
        if (model := self.made.declared.text_model) is not None:
            sample, block = self.sample.sample(_MAX_EMBEDDED), Embedded.fit(j, model)
            what = f"text, by {show(block.model)}"
        else:
            sample = self.sample.sample(_MAX_BLOCK_ROWS)
            length = sample.others[j].map(len, 0, np.int64).clip(max=MAX_LENGTH).mean()
            sample = sample.sample(max(int(_MAX_CHARACTERS / max(length, 1)), 200))
            block = Ngrams.fit(j, sample.others[j].values)
            what = f"text, as {counted(len(block.idf), 'n-gram')}"
        if len(block.columns):
            self._add_block(block, block.read(sample), what)
        else:
            self.notes[j] = "left out: its rows share no words"

    def _add_dense(self, columns: Array, probe: Table, what: str, one_scale: bool = True) -> None:
        block = DenseBlock.fit(columns, probe, one_scale)
        most = min(_MAX_BLOCK_ROWS, max(_MAX_BLOCK_CELLS // len(columns), 1000))
        rows = block.read(self.sample.sample(most))
        self._add_block(block, rows, what, None if one_scale else wide.dense_scales(rows))

    def _add_block(self, block: Block, rows: Any, what: str, scales: Array | None = None) -> None:
        most = _KEPT_OF_TEXT if self.scale and block.IS_SPARSE else block.COMPONENTS
        components = fit_components(rows, most, scales)
        note = CONSTANT
        if count := len(components.shift):
            self.made.blocks.append(block)
            self.components.append(components)
            note = f"{what}: {counted(count, 'component')}"
        self.notes.update(dict.fromkeys(np.unique(block.columns).tolist(), note))

    def _add_sparse(self) -> None:
        if named := set(self.roles.roles.values()) - {"ignore"}:
            raise ValueError(f"{min(named)} cannot name the columns of a sparse matrix")
        stored = max(self.sample.block.nnz / len(self.sample), 1)
        sample = self.sample.sample(max(int(_MAX_STORED / stored), 1000))
        self.made.plain = [j for j in wide.separate_columns(sample.block) if j not in self.notes]
        block = SparseBlock.fit(sample.block, [*self.notes, *self.made.plain])
        if len(block.columns):
            rows, what = block.read(sample), f"one of {len(block.columns):,} sparse columns"
            self._add_block(block, rows, what, wide.sparse_scales(rows))

    def _add_wide(self) -> None:
        if len(plain := self.made.plain) < wide.MANY:
            return
        probe = self.sample.sample(max(min(2000, _MAX_CELLS // len(plain)), 200))
        blocks = wide.find_blocks(probe, plain)
        rest = np.setdiff1d(plain, np.concatenate([np.arange(0), *blocks]))
        telling = [j for x in blocks + [rest] * (len(rest) > MAX_SEPARATE) for j in self._screen(x)]
        for found in blocks:
            if len(columns := np.setdiff1d(found, [*self.notes, *telling])):
                self._add_dense(columns, probe, f"one of {len(columns):,} columns on one scale")
        if len(rest := np.setdiff1d(rest, [*self.notes, *telling])) > MAX_SEPARATE:
            self._add_dense(rest, probe, f"one of {len(rest):,} standardized columns", False)
        self.made.plain = [j for j in plain if j not in self.notes]

    def _screen(self, columns: Array) -> list[int]:
        """Those that tell of the target. The others are left out if they look like noise."""
        telling, noise = screen(self.roles, columns)
        self.notes |= dict.fromkeys(noise, _NOISE)
        return telling

    def _add_categories(self) -> None:
        cells = {j: merged_spellings(self.sample.labels(j)) for j in self.categorical}
        strings = (j for j in cells if self.schema.columns[j].kind == STRING)
        few = [j for j in strings if len(cells[j].values) <= _MOST_SCREENED_LEVELS]
        if len(few) >= _FEWEST_SCREENED:
            self._screen(np.array(few))
        cells = {j: own for j, own in cells.items() if j not in self.notes}
        most, parts = MARKS, self.made.categories
        while most > 2 and sum(min(len(x.values), 1.5 * most) for x in cells.values()) > _MAX_MARKS:
            most //= 2
        mark = 2 if self.has_ramps else 1  # Ramps make each number count for more.
        for j, column in cells.items():
            fit = partial(fit_hashed, mark=mark) if self.scale else fit_categories
            if part := fit(j, column, most):
                parts.append(part)
            why = {0: ALL_MISSING, 1: CONSTANT}.get(len(column.values), _RARE)
            self.notes[j] = part.describe() if part else why
        texts = [x.column for x in self.made.blocks if isinstance(x, Embedded | Ngrams)]
        if self.schema.width > 1 and not self.scale:
            parts += filter(None, (fit_repeats(j, self.sample.others[j]) for j in texts))

    def _fit_numbers(self) -> Numbers | Linear:
        parts = self.made.number_parts()
        sample = self.sample.sample(_MAX_CELLS // max(len(parts), 1))
        summary = summarize(cells := self.made.read_numbers(sample))
        is_single = [
            cells.itemsize == 4 or self.schema.column(j).dtype == "float32" for j, _ in parts
        ]
        varying, present, ranges = summary.flat(is_single) == 0, summary.present, summary.range
        marked = _needs_mark(len(sample) - present, len(sample))
        for place in self.made.dates():
            waves = slice(place + 1, place + 1 + len(WAVES))
            # Less than most of a cycle would only repeat the trend.
            varying[waves] &= ranges[place] > 0.75 * np.tile(list(CYCLES.values()), 2)
            marked[waves] = False
        numbers: Numbers | Linear
        is_raw = (np.arange(len(parts)) < len(self.made.plain)) & (self.scale == "none")
        if is_raw.any():
            varying |= is_raw  # An image keeps its empty border.
            centers = np.where(is_raw, 0, summary.median)
            scales = np.where(is_raw | ~varying, 1, summary.deviation)
            places = np.flatnonzero(varying), np.flatnonzero(marked)
            numbers, ramps = Linear.of(places[0], centers, scales, summary.median, places[1]), {}
        else:
            # Distances do better where only a number's tails are drawn in.
            widening = (2 if self.has_ramps else 4) if self.scale else 1
            numbers = Numbers(*summary.fit(varying, marked, self.has_ramps, widening))
            ramps = dict(zip(numbers.sources.tolist(), numbers.ramps.tolist(), strict=True))
        are_two = summary.distinct == 2
        for place, j in ((place, j) for place, (j, end) in enumerate(parts) if not end):
            # A text or a vector has its note already, and here only its gaps.
            note = "" if self.notes.get(j, "left out").startswith("left out") else self.notes[j]
            if varying[place]:
                kind = self.schema.column(j).kind
                note = "two values" if are_two[place] else kind
                note += f", with {ramps[place]} ramps" if ramps.get(place) else ""
                note += ", not scaled" * bool(is_raw[place])
                note = _describe_date(varying[place + 1 :][: len(WAVES)]) if kind == TIME else note
            if marked[place]:
                note += ", and " * bool(note) + "a mark where missing"
            if not note and ranges[place]:
                note = "left out: nearly constant"
            self.notes[j] = note or (CONSTANT if present[place] else ALL_MISSING)
        return numbers


def _describe_date(waves: Array) -> str:
    cycles = ", ".join(x for i, x in enumerate(CYCLES) if waves[i :: len(CYCLES)].any())
    return "date: a trend" + f", and its place in the {cycles}" * bool(cycles)
