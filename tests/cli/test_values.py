"""Numbers and dates, cell by cell."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow._schema.dates import look_like_dates, read_dates
from hedgerow._schema.numbers import is_number, read_numbers
from hedgerow._schema.rows import Rows, Source
from hedgerow.cli._choices import DateOrder, Decimal
from hedgerow.cli._console import BadInput


def table(separator=",", **options):
    mark = options["decimal"].mark if "decimal" in options else None
    return Source("t", mark, options.get("dates"), separator=separator, names=["x"])


def cells(*texts, source=None):
    frame = pd.DataFrame(list(texts), dtype=object)
    return Rows.of(source or table(), frame, np.arange(len(texts)) + 2).cells(0)


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("1e-3", "", 0.001),
        ("1,5E+03", "", 1500),
        (".5", "", 0.5),
        ("+5.", "", 5),
        ("0,125", "", 0.125),
        ("1,234,567", "", 1234567),
        ("12,34,567.5", "", 1234567.5),
        ("1.234.567", "", 1234567),
        ("1'234.5", "", 1234.5),
        ("1\u202f234,5", "", 1234.5),
        ("\u22123", "", -3),
        ("3.5-", "", -3.5),
        ("\uff11\uff12", "", 12),
        ("($1,200.50)", "$", -1200.5),
        ("-$3", "$", -3),
        ("3,50 €", "€", 3.5),
        ("12.5%", "%", 12.5),
        ("3 km/h", "km/h", 3),
        ("21°C", "°C", 21),
        ("3", "kg", 3),
    ],
)
def test_numbers(text, unit, value):
    assert read_numbers(cells(text), unit) == [value]


@pytest.mark.parametrize(
    "text", ["1_000", "0x1F", "1.2.3", "1,23,4", "--3", "A1", "1-2", "2024-01-31", "10:30", "1 2"]
)
def test_not_numbers(text):
    assert not is_number(text)
    with pytest.raises(BadInput, match="not a number"):
        read_numbers(cells("1", text))


def test_missing_numbers():
    assert np.isnan(read_numbers(cells("", "NA", "n/a", "-", "?", "#DIV/0!"))).all()


def test_a_share_is_not_taken_for_a_percentage():
    with pytest.raises(BadInput, match="has no unit, but the numbers of this column are in '%'"):
        read_numbers(cells("0.12"), "%")


@pytest.mark.parametrize(("text", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";")])
def test_an_ambiguous_number_is_not_guessed(text, separator):
    with pytest.raises(BadInput, match=r"row 2 \(line 3\), column 'x'.*1.234 or 1234.*--decimal"):
        read_numbers(cells("7", text, source=table(separator)))
    for decimal in Decimal:
        value = read_numbers(cells(text, source=table(separator, decimal=decimal)))
        assert value == [1.234 if decimal.mark in text else 1234]


def test_what_settles_an_ambiguous_number():
    assert read_numbers(cells("1.234")) == [1.234]
    assert read_numbers(cells("1,234", "0,5"))[0] == 1.234
    assert read_numbers(cells("1,234", "0.5"))[0] == 1234
    assert read_numbers(cells("1,234"), mark=",") == [1.234]


def test_a_later_block_cannot_change_the_meaning_of_an_earlier_one():
    source = table("\t")
    read_numbers(cells("1.234", source=source))
    with pytest.raises(BadInput, match="decimal point"):
        read_numbers(cells("1.234,5", source=source))
    read_dates(cells("31/01/2024", source=source))
    with pytest.raises(BadInput, match="is not day-first"):
        read_dates(cells("01/31/2024", source=source))


@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=9), st.sampled_from(Decimal))
def test_every_float_is_read_exactly(values, decimal):
    texts = [f"{value:,}".translate(str.maketrans(",.", " " + decimal.mark)) for value in values]
    found = read_numbers(cells(*texts, source=table(decimal=decimal)))
    assert found.tolist() == values


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2024-01-31T10:00:00+05:30", "2024-01-31 04:30"),
        ("2024-01-31 10:00:00 -0100", "2024-01-31 11:00"),
        ("2024-01-31 10:00:00.25 UTC", "2024-01-31 10:00:00.25"),
        ("2024/1/31", "2024-01-31"),
        ("2024-03", "2024-03-01"),
        ("01.02.2024", "2024-02-01"),
        ("31/1/24 1:05 PM", "2024-01-31 13:05"),
        ("1/31/1999 12:05 am", "1999-01-31 00:05"),
        ("05/05/2024", "2024-05-05"),
        ("31-Jan-24", "2024-01-31"),
        ("September 3rd, 2024", "2024-09-03"),
        ("9:30", "1970-01-01 09:30"),
    ],
)
def test_dates(text, iso):
    assert read_dates(cells(text)) == [pd.Timestamp(iso, tz="UTC").timestamp()]


def test_not_dates():
    assert not look_like_dates(cells("1.2.10", "12-34", "May", "3 cats 24", "32/32/2024")).any()


def test_what_settles_an_ambiguous_date():
    first_of_february = pd.Timestamp("2024-02-01", tz="UTC").timestamp()
    with pytest.raises(BadInput, match="--dates"):
        read_dates(cells("01/02/2024"))
    assert read_dates(cells("01/02/2024", "13/02/2024"))[0] == first_of_february
    assert read_dates(cells("02/01/2024"), "month-first") == [first_of_february]
    told = table(dates=DateOrder.DAY_FIRST)
    assert read_dates(cells("01/02/2024", source=told), "month-first") == [first_of_february]
