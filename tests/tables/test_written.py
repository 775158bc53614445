"""Cells as people write them: one reading for frames and dicts, settled by fit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow import HedgerowClassifier, HedgerowRegressor, TableEncoder
from hedgerow.tables._restore import restore
from hedgerow.tables._schema import Column
from hedgerow.tables._table import read_table
from hedgerow.tables.reading import columns
from hedgerow.tables.reading.dates import is_date
from hedgerow.tables.reading.numbers import is_number, write_number
from hedgerow.tables.reading.strings import Style, Written

N = 200
RNG = np.random.default_rng(0)
AMOUNTS = RNG.integers(100, 9900, N)
DAYS = pd.Timestamp("2021-01-01") + pd.to_timedelta(RNG.integers(0, 900, N), "D")


def read(kind, *texts, style=None, **form):
    cells = Written(list(texts), np.arange(len(texts)), "column 'x'", style or Style())
    return columns.read(cells, kind, Column(kind, **form), exact=True).values


def column(cells):
    return pd.DataFrame({"x": pd.Series(list(cells), dtype=object)})


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("1e-3", "", 0.001),
        ("1,5E+03", "", 1500),
        (".5", "", 0.5),
        (" +5. ", "", 5),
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
        ("$2,642", "$", 2642),
        ("USD 3.5", "USD", 3.5),
        ("3,50 €", "€", 3.5),
        ("12.5%", "%", 12.5),
        ("3 km/h", "km/h", 3),
        ("21°C", "°C", 21),
        ("3", "kg", 3),
        ("$3", "", 3),
        ("1.1 kg", "g", 1100),
        ("1 year", "years", 1),
        ("1,000+", "", 1000),
        ("19M", "", 19e6),
        ("8.7k", "", 8700),
        ("10K+", "", 10_000),
        ("$1.2bn", "$", 1.2e9),
        ("£5m", "£", 5e6),
        ("2 million", "", 2e6),
        ("300 K", "K", 300),
        ("300K", "K", 300),
        ("TRUE", "", 1),
        ("500k", "m", 0.5),
        ("3 KG", "kg", 3),
        ("~1,200.5 sq ft", "sq ft", 1200.5),
        ("$9.99/mo", "$/mo", 9.99),
        ("4.5/5", "/5", 4.5),
        ("\u0664\u0667", "", 47),
        ("\u0661\u066c\u0662\u0660\u0660\u066b\u0665", "", 1200.5),
        ("\u200e-3.5", "", -3.5),
        (" $  (1,200.50)", "$", -1200.5),
        ("(3,50) €", "€", -3.5),
        ("(2.5)%", "%", -2.5),
        (" $ -   ", "$", 0),
        ("CHF 20.-", "CHF", 20),
        ("1.385,- €", "€", 1385),
        ("Rs.500/-", "Rs", 500),
        ("CAD 3.5", "CAD", 3.5),
        ("₺3,50", "₺", 3.5),
        ("%12,5", "%", 12.5),
        ("$1.3 B", "$", 1.3e9),
        ("$2.1T", "$", 2.1e12),
        ("₹45 Lakhs", "₹", 45e5),
        ("₹1.2 Cr", "₹", 1.2e7),
        ("1,5 Mio. €", "€", 1.5e6),
        ("3.5万円", "円", 35_000),
        ("3.5万元", "万元", 3.5),
        ("12 lbs.", "lb", 12),
        ("2 Years", "year", 2),
        ("1.1 Kg", "g", 1100),
    ],
)
def test_numbers(text, unit, value):
    assert read("number", text, unit=unit) == [value]


@pytest.mark.parametrize(
    "text", ["1_000", "0x1F", "1.2.3", "1,23,4", "--3", "A1", "1-2", "2024-01-31", "10:30", "1 2"]
)
def test_not_numbers(text):
    assert not is_number(text)
    with pytest.raises(ValueError, match="not a number"):
        read("number", "1", text)


def test_missing_numbers():
    with pytest.warns(UserWarning, match="'#DIV/0!' is a spreadsheet error"):
        assert np.isnan(read("number", "", " ", "NA", "n/a", "-", "?", "#DIV/0!")).all()


def test_a_share_is_not_taken_for_a_percentage():
    with pytest.raises(ValueError, match="has no unit, but the numbers of this column are in '%'"):
        read("number", "0.12", unit="%")
    table = read_table(column(f"{n / 100}%" for n in AMOUNTS))
    for X in pd.DataFrame({"x": [0.12] * 9}), {"x": 0.12}:
        with pytest.raises(ValueError, match=r"'x', row 0: 0.12 could be 0.12% or 12%"):
            read_table(X, table.schema)
    np.testing.assert_array_equal(read_table(restore(table), table.schema).block, table.block)


@pytest.mark.parametrize(("text", "doubts"), [("1,234", False), ("1,234", True), ("1.234", True)])
def test_an_ambiguous_number_is_not_guessed(text, doubts):
    with pytest.raises(ValueError, match=r"column 'x', row 1: .* could be 1.234 or 1234\."):
        read("number", "7", text, style=Style(doubts_points=doubts))
    for mark in ".,":
        expected = [1.234 if mark in text else 1234]
        assert read("number", text, style=Style(mark)) == expected
        assert read("number", text, style=Style(doubts_points=doubts), mark=mark) == expected


def test_what_settles_an_ambiguous_number():
    assert read("number", "1.234") == [1.234]
    assert read("number", "1,234", "0,5", mark=".")[0] == 1.234
    assert read("number", "1,234", "0.5")[0] == 1234
    for mark in ".,":
        counts = read_table(column(f"{n:,}".replace(",", mark) for n in AMOUNTS))
        assert counts.block[:, 0].tolist() == AMOUNTS.tolist()
    beside = pd.DataFrame({"x": [f"{n}.250" for n in range(1, 41)], "y": "0,5"})
    assert read_table(beside).block[0].tolist() == [1250, 0.5]


def test_a_later_block_cannot_change_the_meaning_of_an_earlier_one():
    style = Style()
    read("number", "1.234", style=style)
    with pytest.raises(ValueError, match="decimal point"):
        read("number", "1.234,5", style=style)
    style = Style()
    read("time", "31/01/2024", style=style)
    with pytest.raises(ValueError, match="is not day-first"):
        read("time", "01/31/2024", style=style)


@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=9), st.sampled_from(".,"))
def test_every_float_is_read_exactly(values, mark):
    texts = [f"{value:,}".translate(str.maketrans(",.", " " + mark)) for value in values]
    assert read("number", *texts, style=Style(mark)).tolist() == values
    for value in values:
        assert read("number", write_number(value), mark=mark) == [value]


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
        ("01.31.2024", "2024-01-31"),
        ("2024年1月31日", "2024-01-31"),
        ("03/2024", "2024-03-01"),
        ("Wed Jan 31 10:00:00 +0100 2024", "2024-01-31 09:00"),
        ("31/Jan/2024:10:00:00 +0000", "2024-01-31 10:00"),
        ("31-Jan-24", "2024-01-31"),
        ("2024-Jan-31", "2024-01-31"),
        ("Jan-31-2024", "2024-01-31"),
        ("2024. 1. 31.", "2024-01-31"),
        ("2024년 1월 31일", "2024-01-31"),
        ("\uff12\uff10\uff12\uff14年\uff13月", "2024-03-01"),
        ("Mon Apr 06 22:19:45 PDT 2009", "2009-04-07 05:19:45"),
        ("2024-06-01 10:00 BST", "2024-06-01 09:00"),
        ("2024Q3", "2024-07-01"),
        ("Q4 2024", "2024-10-01"),
        ("20240131T103005Z", "2024-01-31 10:30:05"),
        ("January 31, 2024 at 1:05 p.m.", "2024-01-31 13:05"),
        ("31-JAN-24 01.05.00.000000 PM", "2024-01-31 13:05"),
        ("2024/01/31 1:05:00 PM GMT+2", "2024-01-31 11:05"),
        ("Wed Jan 31 2024 10:00:00 GMT+0100 (Central European Time)", "2024-01-31 09:00"),
        ("September 3rd, 2024", "2024-09-03"),
        ("Wed, 31 Jan 2024 10:00:00 GMT", "2024-01-31 10:00"),
    ],
)
def test_dates(text, iso):
    assert read("time", text, unit="UTC") == [np.datetime64(iso)]


def test_not_dates():
    assert not any(map(is_date, ["1.2.10", "12-34", "May", "3 cats 24", "32/32/2024", "9:30"]))


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("9:30", 34_200),
        ("1:05 PM", 47_100),
        ("58:30:00.5", 210_600.5),
        ("-0:00:02", -2),
        ("2 days 10:30:00", 210_600),
        ("1 day, 0:00:01", 86_401),
        ("-1 days +23:00:00", -3600),
        ("P2DT10H", 208_800),
        ("1h 30m", 5400),
        ("3d", 259_200),
        ("PT78M57S", 4737),
        ("2 hrs 5 mins", 7500),
        ("1 Hour, 5 Minutes", 3900),
        ("2 weeks 1 day", 15 * 86_400),
        ("1:23.5", 83.5),
    ],
)
def test_durations(text, seconds):
    assert read("duration", text) / np.timedelta64(1, "s") == [seconds]


def test_race_times_have_their_minutes_first():
    table = read_table(column(["59:30", "1:02:10"] * 20))
    later = read_table({"x": "20:00"}, table.schema)
    assert [*table.cells(0)[:2], *later.cells(0)] == [
        np.timedelta64(seconds, "s") for seconds in (3570, 3730, 1200)
    ]


@pytest.mark.parametrize("count", [12, N])
def test_the_day_order_is_settled_by_fit_or_refused(count):
    firsts = pd.date_range("2020-01-01", periods=count, freq="MS")
    with pytest.raises(ValueError, match=r"'x', row 1: '01/02/2020' could be 1 February or 2 Jan"):
        TableEncoder().fit(column(firsts.strftime("%d/%m/%Y")))
    for form in "%d/%m/%Y", "%m/%d/%Y":
        encoder = TableEncoder().fit(column(DAYS[:count].strftime(form)))
        np.testing.assert_array_equal(
            encoder.transform(column(firsts.strftime(form))), encoder.transform(column(firsts))
        )


@pytest.mark.parametrize("write", [lambda times: times, lambda times: times.astype(str)])
def test_times_may_change_their_zone_but_not_gain_or_lose_it(write):
    local = (DAYS + pd.Timedelta("9h")).tz_localize("America/Chicago")
    zoned, naive = (pd.DataFrame({"x": write(x)}) for x in (local, local.tz_localize(None)))
    encoder = TableEncoder().fit(zoned)
    elsewhere = pd.DataFrame({"x": write(local.tz_convert("Asia/Tokyo"))})
    np.testing.assert_array_equal(encoder.transform(elsewhere), encoder.transform(zoned))
    for rows in slice(None), slice(1):
        with pytest.raises(ValueError, match=r"'x', row 0: .* has no time zone"):
            encoder.transform(naive[rows])
        with pytest.raises(ValueError, match=r"'x', row 0: .* has a time zone"):
            TableEncoder().fit(naive).transform(zoned[rows])


@pytest.mark.parametrize("count", [12, N])
@pytest.mark.parametrize(
    "write",
    [
        "{}".format,
        "${:,.2f}".format,
        "{:,}+".format,
        "{} kg".format,
        lambda n: f"{n:,.1f} €".translate(str.maketrans(",.", ".,")),
        lambda n: f"{n / 1000:g}k" if n >= 1000 else str(n),
    ],
)
def test_written_numbers_give_the_features_of_plain_ones(write, count):
    plain, written = column(AMOUNTS[:count]), column(map(write, AMOUNTS[:count]))
    encoder, expected = TableEncoder().fit(written), TableEncoder().fit_transform(plain)
    for X in written, plain:
        np.testing.assert_allclose(encoder.transform(X), expected, atol=1e-6)
    np.testing.assert_allclose(encoder.transform(dict(written.iloc[0])), expected[:1], atol=1e-6)


@pytest.mark.parametrize("write", [str, lambda x: str(x.tolist()), lambda x: str(x * 1e-9)])
def test_vectors_may_come_as_text(write):
    vectors = RNG.normal(size=(40, 20))
    table = read_table(column([*map(write, vectors), None]))
    scale = table.cells(0)[0, 0] / vectors[0, 0]
    np.testing.assert_allclose(table.cells(0)[:40] / scale, vectors, atol=1e-5)
    with pytest.raises(ValueError, match="is not a list of 20 numbers"):
        read_table({"x": "[1, 2]"}, table.schema)
    with pytest.raises(ValueError, match="middle was cut out"):
        read_table(column(map(str, RNG.normal(size=(40, 1001)))))


@pytest.mark.parametrize("strays", [["see note"], ["ND"] * 80, [f"note {n}" for n in range(9)]])
def test_a_few_stray_cells_do_not_lose_a_column(strays):
    cells = [*strays, *(AMOUNTS / 7).tolist()[len(strays) :]]
    with pytest.warns(UserWarning, match=f"'x', row 0: '{strays[0]}' is not a number"):
        table = read_table(column(cells))
    assert np.isnan(table.block[:, 0]).tolist() == [isinstance(cell, str) for cell in cells]


def test_many_stray_cells_are_refused_later():
    schema = read_table(column(AMOUNTS)).schema
    with pytest.raises(ValueError, match="'x', row 0: 'a' is not a number"):
        read_table(column("abcdef"), schema)
    with pytest.raises(ValueError, match="'3 kg' is in 'kg', but the numbers of this column have"):
        read_table({"x": "3 kg"}, schema)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", "many"],
        ["<=50K", ">50K"],
        ["1st", "2nd", "3rd"],
        ["4A", "4B", "5C"],
        ["007", "012", "130"],
        [*(f"V{n}" for n in range(4)), *map(str, range(400, 496))],
        ["A+", "0+", "0-", "B-"],
        [*map(str, range(1, 23)), "X", "Y"],
        ["2D", "3D", "4D", "5S"],
        ["RON91", "RON95", "RON97"],
        [f"{'XR-' * (n % 5 == 0)}{n}" for n in range(100, 300)],
    ],
)
def test_codes_stay_strings(cells):
    assert read_table(column((cells * N)[:N])).schema.columns[0].kind == "string"


def test_the_first_rows_of_a_stream_settle_nothing():
    table = read_table([{"size": size} for size in ("8", "10", "12")])
    assert read_table({"size": "XL"}, table.schema).cells(0).values == ["XL"]
    sizes = [{"size": size} for size in ("S", "M", "L", "XL", "4A")]
    model = HedgerowClassifier(2).partial_fit([{"size": "8"}, {"size": "10"}], [0, 1])
    with pytest.warns(UserWarning, match="'S' is not a number|'4A' is in"):
        model.predict(sizes)
    model.partial_fit(sizes * 9, [0, 0, 1, 1, 0] * 9)
    assert model.predict(sizes).tolist() == [0, 0, 1, 1, 0]


def test_a_category_is_the_same_in_any_spelling_or_dtype():
    names = RNG.choice(["Pro plan", "007", "True", "None"], N)
    encoder = TableEncoder().fit(column(names))
    for cells, same in [
        ([" pro  PLAN", "\uff30ro plan"], "Pro plan"),
        ([7, 7.0], "007"),
        ([True, np.True_], "True"),
        ([None, "n/a"], "None"),
    ]:
        for X in column(cells * 3).infer_objects(), {"x": cells[0]}:
            assert (encoder.transform(X) == encoder.transform({"x": same})).all()
    mixed = [name.upper() if n % 9 == 0 else name for n, name in enumerate(names)]
    np.testing.assert_array_equal(
        TableEncoder().fit_transform(column(mixed)), encoder.transform(column(names))
    )


def test_none_and_namibia_differ_from_gaps():
    for cells in ["None", "brick", None], ["NA", "DE", None]:
        features = TableEncoder().fit_transform(column(cells * 20))
        assert len(np.unique(features, axis=0)) == 3


def test_dicts_with_other_keys_are_refused():
    rows = [dict(zip("abcd", row, strict=True)) for row in RNG.normal(size=(40, 4))]
    for X in rows, pd.DataFrame(rows):
        encoder = TableEncoder().fit(X)
        assert len(encoder.transform([{"a": 1}, {"a": 1, "b": 2, "z": 3}])) == 2
        with pytest.raises(ValueError, match=r"lacks the keys 'b', 'c', 'd'.* has 'y', 'z' in"):
            encoder.transform({"a": 1, "y": 2, "z": 3})
    words = TableEncoder().fit([{f"word {n % 9}": 1} for n in range(40)])
    assert len(words.transform({"new word": 1})) == 1


def test_names_on_one_side_only_are_pointed_out():
    frame = pd.DataFrame(RNG.normal(size=(40, 2)), columns=["Weight (kg)", "b"])
    encoder = TableEncoder().fit(frame)
    for X in frame.to_numpy(), frame.to_numpy().tolist():
        with pytest.warns(UserWarning, match="X does not have valid feature names"):
            encoder.transform(X)
    with pytest.warns(UserWarning, match="X has feature names"):
        TableEncoder().fit(frame.to_numpy()).transform(frame)
    respelled = frame.set_axis(["weight_kg", "B"], axis=1).iloc[:, ::-1]
    np.testing.assert_array_equal(encoder.transform(respelled), encoder.transform(frame))


def test_a_spreadsheets_months_are_dates():
    months = pd.date_range("2019-01-01", periods=40, freq="MS")
    table = read_table(pd.DataFrame({"month": months.strftime("%b-%y")}))
    np.testing.assert_array_equal(table.cells(0), months)


@pytest.mark.parametrize("count", [1, 30])
def test_a_fitted_column_takes_other_plain_spellings(count):
    frame = pd.DataFrame(
        {"day": pd.date_range("2024-01-01", periods=30), "paid": [True, False] * 15}
    )
    later = frame.assign(day=frame["day"].dt.strftime("%Y%m%d"), paid=["Yes", "no"] * 15)
    found, expected = (read_table(X[:count], read_table(frame).schema) for X in (later, frame))
    np.testing.assert_array_equal(found.block, expected.block)
    np.testing.assert_array_equal(found.cells(0), expected.cells(0))


def test_a_few_cells_in_a_larger_unit_of_time_are_converted():
    table = read_table(column([*(f"{n} min" for n in range(1, 60)), "1 hr"]))
    assert (table.cells(0) / np.timedelta64(1, "m")).tolist() == list(range(1, 61))
    with pytest.raises(ValueError, match=r"'300 ms' is in 'ms', but the numbers .* are in 'm'"):
        read("number", "300 ms", unit="m")


def test_a_year_that_may_stand_first_is_not_taken_for_the_day():
    with pytest.raises(ValueError, match=r"'x', row 0: '23/02/05' could be in 2005 or 2023"):
        read_table(column(["23/02/05", *DAYS.strftime("%y/%m/%d")]))
    ends = pd.date_range("2001-01-01", periods=300, freq="ME")
    np.testing.assert_array_equal(read_table(column(ends.strftime("%d/%m/%y"))).cells(0), ends)


def test_limits_of_a_measurement_keep_their_side():
    cells = ["<0,5", "> 200"] * 30 + [f"{n},5" for n in range(140)]
    with pytest.warns(UserWarning, match=r"'<0,5' counts as its limit \(59 more"):
        table = read_table(column(cells))
    assert table.cells(0)[:3].tolist() == [0.5, 200, 0.5]
    with pytest.warns(UserWarning, match="'≥300' counts as its limit"):
        assert read_table({"x": "≥300"}, table.schema).cells(0) == [300]


def test_dicts_may_spell_the_usual_keys_otherwise():
    frame = pd.DataFrame(RNG.normal(size=(40, 4)), columns=["Weight (kg)", "b", "c", 7])
    model = HedgerowClassifier(2, random_state=0).fit(frame, frame["b"] > 0)
    rows = frame.set_axis(["weight_kg", "B", "c", "7"], axis=1).to_dict("records")
    rows[1] = dict(frame.iloc[1])
    np.testing.assert_array_equal(model.predict_proba(rows), model.predict_proba(frame))
    assert model.partial_fit(rows, frame["b"] > 0).n_features_in_ == 4


def test_other_keys_are_refused_in_one_dict_of_many_and_after_dicts_with_gaps():
    rows = [{key: n for key in "abcd" if key != "abcd"[n % 4]} for n in range(40)]
    with pytest.raises(ValueError, match="has 'y', 'z' in their place"):
        TableEncoder().fit(rows).transform([*rows, {"y": 2, "z": 3}])


@pytest.mark.parametrize(
    ("names", "later"),
    [
        (["İzmir", "Diyarbak\u0131r"], ["izmir", "DİYARBAKIR"]),
        (["רמלה", "צפת"], ["\u200fרמלה", "\u202bצפת\u202c"]),
        (pd.to_datetime(["2024-01-31 00:00", "2024-02-01 09:30"]),) * 2,
        (pd.to_datetime(["2024-01-31", "2024-02-01"]), ["2024-01-31", "2024-02-01T00:00:00"]),
        (
            ["2024-01-31T23:00", "2024-02-01"],
            pd.to_datetime(["2024-01-31 23:00Z", "2024-02-01 00:00Z"]),
        ),
    ],
)
def test_categories_in_other_scripts_and_of_dates_are_found_again(names, later):
    frame = pd.DataFrame({"x": pd.Categorical(list(names) * 20)})
    encoder = TableEncoder().fit(frame)
    found = encoder.transform([{"x": name} for name in later])
    np.testing.assert_array_equal(found, encoder.transform(frame)[:2])


def test_lists_of_words_are_read_as_their_text():
    tags = [["red", "sale"], ["blue"], [], None] * 20
    encoder = TableEncoder().fit(column(tags))
    expected = encoder.transform(column(["['red', 'sale']", "['blue']", None, None]))
    assert len(np.unique(expected, axis=0)) == 3
    np.testing.assert_array_equal([encoder.transform([{"x": x}])[0] for x in tags[:4]], expected)
    with pytest.raises(ValueError, match="X is a dict of columns"):
        encoder.transform({"x": ["red", "blue"]})


def test_long_whole_numbers_keep_their_digits_in_a_list_of_rows():
    rows = [[2**60 + n % 3, n / 7] for n in range(60)]
    schema = read_table(np.array(rows, object)).schema
    assert read_table(rows[:2], schema).cells(0).values == [str(2**60), str(2**60 + 1)]


@pytest.mark.parametrize("names", [["soon", "late"], [7, 30]])
def test_targets_are_matched_by_any_names_in_any_frame(names):
    X = pd.DataFrame({"x": AMOUNTS})
    y = pd.DataFrame(dict(zip(names, [AMOUNTS, -AMOUNTS], strict=True)))
    model = HedgerowRegressor(2, random_state=0).fit(X, y)
    assert model.score(X, y[names[::-1]]) == model.score(X, y) > 0.9
    assert model.score(X, pytest.importorskip("pyarrow").table(y[names[::-1]])) > 0.9
