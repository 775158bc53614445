"""Made-up tables, as lists of rows with the header first, and the ways that people save them."""

import csv
import datetime as dt
import gzip
import io
import re
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

from hedgerow.cli._options import Options
from hedgerow.cli._tables import reader
from hedgerow.cli._tables.layout import Expected

SPECIES = ["aster", "bétoine", "clover"]
NUMBER = re.compile(r"-?([1-9]\d*|0)(\.\d+)?")


def plants(count=150, seed=0, start=1):
    """The species shows in `width`, and less in `soil`. `seeds` is noise on a large scale."""
    rng = np.random.default_rng(seed)
    rows = [["tag", "width", "seeds", "soil", "sown", "species"]]
    for n in range(start, start + count):
        kind = int(rng.integers(3))
        rows.append(
            [
                f"{n:04}",
                f"{rng.normal(kind - 1, 0.1):.2f}",
                str(rng.integers(100, 90_000)),
                ["clay", "lœss", "dry sand"][kind if rng.random() < 0.8 else rng.integers(3)],
                str(dt.date(2024, 1, 1) + dt.timedelta(int(rng.integers(300)))),
                SPECIES[kind],
            ]
        )
    return rows


def text(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def save(path, content):
    if isinstance(content, list):
        content = text(content)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(path)


def read(content, *names, **options):
    path = save("table", content)
    with reader.open_table(Options(table=str(path), **options), Expected(names)) as table:
        rows = table.whole()
        columns = (rows.cells(n).objects() for n in range(len(table.names)))
        return [table.names, *map(list, zip(*columns, strict=True))]


def column(rows, name):
    return [row[rows[0].index(name)] for row in rows[1:]]


def changed(rows, name, change, only=None):
    """`rows` with a function applied to a column, or to one row of it (counted from 1)."""
    at = rows[0].index(name)
    return [
        [
            change(cell) if c == at and r and only in (None, r) else cell
            for c, cell in enumerate(row)
        ]
        for r, row in enumerate(rows)
    ]


def with_cell(rows, row, name, value):
    return changed(rows, name, lambda _: value, only=row)


def without(rows, name):
    at = rows[0].index(name)
    return [row[:at] + row[at + 1 :] for row in rows]


def typed(cell):
    if NUMBER.fullmatch(cell):
        return float(cell) if "." in cell else int(cell)
    return dt.date.fromisoformat(cell) if re.fullmatch(r"\d{4}-\d\d-\d\d", cell) else cell or None


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(list(map(typed, row)))
    book.save(out)
    return out.getvalue()


def parquet(rows):
    frame = pd.DataFrame([list(map(typed, row)) for row in rows[1:]], columns=rows[0])
    return frame.set_axis(frame.index * 7 % 1000).to_parquet()  # with an index of its own


def each_cell(rows, change, form=r".*"):
    return [[change(cell) if re.fullmatch(form, cell) else cell for cell in row] for row in rows]


def grouped(rows, marks=",."):
    swap = str.maketrans(",.", marks)
    return each_cell(rows, lambda cell: f"{typed(cell):,}".translate(swap), NUMBER)


def dated(rows, form):
    return each_cell(rows, lambda cell: typed(cell).strftime(form), r"\d{4}-\d\d-\d\d")


def padded(rows, *above):
    return [row + [""] * (len(rows[0]) - len(row)) for row in above] + rows


WAYS = {
    "semicolons": lambda rows: text(rows, delimiter=";"),
    "tabs": lambda rows: text(rows, delimiter="\t"),
    "bars": lambda rows: text(rows, delimiter="|"),
    "spaces": lambda rows: text(rows, delimiter=" "),
    "sep line": lambda rows: "sep=;\r\n" + text(rows, delimiter=";"),
    "crlf": lambda rows: text(rows, lineterminator="\r\n"),
    "cr": lambda rows: text(rows, lineterminator="\r"),
    "no last line end": lambda rows: text(rows).rstrip(),
    "all quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "byte-order mark": lambda rows: text(rows, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "utf-16": lambda rows: text(rows, delimiter="\t").encode("utf-16"),
    "utf-16 unmarked": lambda rows: text(rows).encode("utf-16-be"),
    "windows-1252": lambda rows: text(rows).encode("cp1252"),
    "separate accents": lambda rows: unicodedata.normalize("NFD", text(rows)),
    "gzip": lambda rows: gzip.compress(text(rows).encode()),
    "decimal commas": lambda rows: text(grouped(rows, " ,"), delimiter=";"),
    "quoted decimal commas": lambda rows: text(grouped(rows, ".,")),
    "thousands points": lambda rows: text(grouped(rows, ".,"), delimiter=";"),
    "thousands commas": lambda rows: text(grouped(rows)),
    "brackets": lambda rows: text(each_cell(rows, lambda cell: f"({cell[1:]})", r"-\d.*")),
    "day first": lambda rows: text(dated(rows, "%d/%m/%Y")),
    "month first": lambda rows: text(dated(rows, "%m/%d/%y")),
    "month names": lambda rows: text(dated(rows, "%d %b %Y")),
    "title": lambda rows: "Survey, spring; north\n\n" + text(rows),
    "padded title": lambda rows: text(padded(rows, ["Survey"], ["Exported", "today"], [])),
    "remarks": lambda rows: "# exported, by hand\n" + text(rows[:3]) + "# more\n" + text(rows[3:]),
    "empty rows": lambda rows: text([*rows[:2], [], [""] * len(rows[0]), [" "], *rows[2:], []]),
    "stray spaces": lambda rows: text(each_cell(rows, lambda cell: f" {cell}\u00a0")),
    "trailing separator": lambda rows: text([[*row, ""] for row in rows]),
    "column order": lambda rows: text([row[::-1] for row in rows]),
    "header case": lambda rows: text([[name.upper() for name in rows[0]], *rows[1:]]),
    "pandas index": lambda rows: text([[n - 1 if n else "", *row] for n, row in enumerate(rows)]),
    "two files joined": lambda rows: text([*rows[:3], rows[0], *rows[3:]]),
    "total row": lambda rows: text([*rows, ["Total", *["9"] * (len(rows[0]) - 1)]]),
    "total and notes": lambda rows: text(
        [*rows, [], ["Sum", *["9"] * (len(rows[0]) - 1)], *[["Source: ours"]] * (len(rows[0]) > 2)]
    ),
    "markdown": lambda rows: "".join(
        f"| {' | '.join(row)} |\n" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    ),
    "xlsx": lambda rows: workbook(data=rows),
    "xlsx, later sheet": lambda rows: workbook(notes=[["Read me"], ["Soon"]], data=rows),
    "xlsx, offset": lambda rows: workbook(data=[["Survey"], [], *(["", *row] for row in rows)]),
    "parquet": parquet,
}
