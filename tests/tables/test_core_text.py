"""The core's numbers, dates and n-grams, against their slow versions."""

import datetime as dt

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from hedgerow._core import text as core
from hedgerow.tables.reading.numbers import is_number, parse_numbers
from hedgerow.tables.reading.strings import Style, Written
from hedgerow.tables.reading.text import tidy
from tests.reference import dates, ngrams, numbers

LETTERS = "ab_1 \n.é\u0301жकि卡ก😀\ud800\0"
TEXTS = st.lists(st.sampled_from(LETTERS), max_size=14).map("".join)


@given(st.lists(TEXTS, min_size=1, max_size=6), st.lists(TEXTS, min_size=1, max_size=3))
def test_ngrams(texts, queries):
    counts = core.count_terms(texts, 1, (9, 30))
    for kind, most in enumerate((9, 30)):
        assert list(counts[kind].items()) == ngrams.commonest(texts, kind, 1, most)
    words, grams = map(list, counts)
    idf = np.arange(1, len(words) + len(grams) + 1, dtype=np.float32)
    rows = [*texts, *queries]
    found = core.Ngrams(words, grams, idf, 8).rows(rows)
    expected = [ngrams.row(text, words, grams, idf, 8) for text in rows]
    shape = len(rows), len(idf) + 8
    np.testing.assert_allclose(sparse.csr_array(found, shape).toarray(), expected, atol=1e-6)


BEFORE = ["", "", "", "-", "+", "(", "$", "-€ ", "Rs. ", "~", ".", "Rs.", "$ (", "%", "CAD"]
DIGITS = ["1", "0", "23", "456", "456", ".", ",", ",", " ", "'", "\xa0", "٣", "e5", "E-3"]
AFTER = ["", "", "", ")", "-", "k", " million", "+", "%", " kg", " m2", "/5", " sq ft", "x y"]
AFTER += [") €", ",-", " Lbs.", " years old"]
NUMBERS = st.tuples(
    st.sampled_from(BEFORE),
    st.lists(st.sampled_from(DIGITS), min_size=1, max_size=5).map("".join),
    st.sampled_from(AFTER),
).map("".join)


@settings(max_examples=500)
@given(NUMBERS.filter(lambda text: any(map(str.isdigit, text))), st.sampled_from(".,"))
def test_numbers(text, mark):
    expected = numbers.read(text)
    assert is_number(text) == bool(expected)
    found = parse_numbers(Written([text], np.zeros(1, int), "x", Style(mark)), None)
    unit, values = expected or ("", {})
    np.testing.assert_allclose(found.values, values.get(mark, np.nan), rtol=0, atol=1e-300)
    assert found.column.unit == unit or mark not in values


DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%d/%m/%Y", "%m-%d-%y", "%d. %m. %Y", "%d.%m.%y"]
DAYS += ["%m/%Y", "%Y-%m", "%Y%m%d", "%dth %B, %Y", "%d%b%y", "%A, %b. %d, %Y", "%b %Y", "%b-%y"]
DAYS += ["%Y-%b-%d", "%b/%d/%Y", "%Y. %m. %d.", "%Y %B", "%Y年%m月", "%YQ3", "Q2 %Y", "%d.%m.%Y."]
TIMES = ["", "T%H:%M:%S.%fZ", " %H:%M", ", %I:%M\u202f%p", " %H:%M:%S,5 CET+01:00", ":%H:%M -0530"]
TIMES += ["T%H%M%S", " at %I.%M p.m.", " - %H:%M GMT+2", " %H:%M PDT", " %H:%M:%S GMT+0100 (CET)"]
FORMS = [day + time for day in DAYS for time in TIMES] + ["%a %b %d %H:%M:%S UTC %Y"] * 5
SLIPS = st.tuples(st.integers(0, 40), st.integers(0, 1), st.sampled_from(["", *"0139 -/.:,at"]))


def ticks(moment):
    if moment is None:
        return -(2**63)
    since = moment.replace(tzinfo=moment.tzinfo or dt.UTC) - dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
    return since // dt.timedelta(microseconds=1)


@settings(max_examples=500)
@given(st.datetimes(dt.datetime(1850, 1, 1)), st.sampled_from(FORMS), st.lists(SLIPS, max_size=2))
def test_dates(moment, form, slips):
    text = moment.strftime(form)
    for at, gone, new in slips:
        text = text[:at] + new + text[at + gone :]
    ((*found, has_zone),), expected = core.read_dates([text], tidy), dates.readings(text)
    assert found == list(map(ticks, expected))
    assert all(has_zone == bool(each.tzinfo) for each in expected if each)


SPANS = ["1:05", "12:30:09", "58:30", "2 days ", "1 day, ", "P", "P2D", "T", "1.5H", "20M", "3S"]
SPANS += ["-", "+", " ", ".5", ",25", "pm", "AM", "1h", "30 min", "2.5 secs", "7ms", "4d", ":", "9"]
SPANS += ["2 Weeks", "1 yr", "3 months", ", ", "4 Mins"]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(SPANS), min_size=1, max_size=5).map("".join))
def test_durations(text):
    ((found, _),), expected = core.read_durations([text], tidy), dates.duration(text)
    if expected is None:
        assert np.isnat(found.view("m8[us]"))
    else:
        assert abs(found - min(max(expected, -1e12), 1e12) * 1e6) <= 1 + 1e-15 * abs(found)
