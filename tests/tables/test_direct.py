"""The direct reader gives what the full reader does, or leaves the rows to it."""

import re
import unicodedata
from datetime import date

import numpy as np
import pandas as pd
import pytest

from hedgerow import TableEncoder
from hedgerow._core.tables import Vocabulary, time_parts
from hedgerow.tables._direct import DirectReader
from hedgerow.tables.reading.text import NO_VALUE, category_key


@pytest.fixture(scope="module")
def frame():
    rng, count = np.random.default_rng(0), 700
    days = pd.Timestamp("1965-03-01") + pd.to_timedelta(rng.integers(0, 10**9, count), "s")
    colors = ["red", "Green", "École", "a rather long name of a color", None]
    return pd.DataFrame(
        {
            "id": np.arange(count),
            "size": np.where(rng.random(count) < 0.2, np.nan, rng.normal(size=count)),
            "small": rng.normal(size=count).astype(np.float32),
            "count": rng.integers(0, 9, count),
            "flag": rng.random(count) < 0.5,
            "color": rng.choice(np.array(colors, object), count),
            "shop": rng.zipf(1.3, count) % 300,
            "day": days,
            "written": days.strftime("%Y-%m-%d %H:%M")[::-1],
            "wait": pd.to_timedelta(rng.integers(-(10**6), 10**6, count), "ms"),
            "same": 1.0,
        }
    )


def fitted(frame):
    encoder = TableEncoder(categories=["shop"]).fit(frame[:500]).fitted_
    return encoder, DirectReader(encoder, "it")


def polars_frame(frame, kind=None):
    pl = pytest.importorskip("polars")
    whole = pl.from_pandas(frame)
    whole = pl.concat([whole[:300], whole[300:]], rechunk=False)
    return whole.with_columns(pl.col("color").cast(getattr(pl, kind))) if kind else whole


FORMS = {
    "frame": lambda x: x,
    "a slice": lambda x: x[3:690:2],
    "a later slice": lambda x: x[13:],
    "one row": lambda x: x[5:6],
    "reordered, with no id": lambda x: x.iloc[:, :0:-1].assign(other="x"),
    "respelled names": lambda x: x.rename(columns=str.upper),
    "chunks": lambda x: pd.concat([x[:100], x[100:400], x[400:]]),
    "objects": lambda x: x.astype({"color": object, "size": object, "day": object}),
    "categories": lambda x: x.astype(dict.fromkeys(["color", "shop", "written"], "category")),
    "few rows of many categories": lambda x: x.astype({"shop": "category"})[:2],
    "nullable": lambda x: x.astype(
        {"size": "Float64", "count": "Int64", "color": "string[python]"}
    ),
    "respelled": lambda x: x.assign(color=" " + x["color"].str.upper()),
    "unknown": lambda x: x.assign(color=x["color"] + "ish", shop=x["shop"] + 0.0),
    "polars": polars_frame,
    "polars categories": lambda x: polars_frame(x, "Categorical"),
    "dicts": lambda x: x.drop(columns="wait").to_dict("records"),
    "dicts in another order": lambda x: x.drop(columns="wait").iloc[:, ::-1].to_dict("records"),
    "narrow integers": lambda x: x.astype({"count": "i1", "flag": "u1", "same": "i2", "id": "i4"}),
    "a dict": lambda _: {"color": "RED\udc80", "day": date(2001, 2, 3), "size": np.float32(0.1)},
}


@pytest.mark.parametrize("form", FORMS)
def test_it_gives_the_full_readers_inputs(frame, form):
    (encoder, reader), X = fitted(frame), FORMS[form](frame)
    (found, count), expected = reader.read(X), encoder.inputs(X)
    assert count == len(expected.codes)
    np.testing.assert_array_equal(found.numbers, expected.numbers)
    np.testing.assert_array_equal(found.codes, expected.codes)


def test_lists_warn_as_they_do_in_the_full_reader(frame):
    frame = frame.drop(columns="wait")
    (encoder, reader), rows = fitted(frame), frame.to_numpy(object).tolist()
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        found, _ = reader.read(rows)
    np.testing.assert_array_equal(found.numbers, encoder.inputs(frame).numbers)
    assert reader.read([rows[0], rows[1][1:]]) is reader.read([]) is None


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *[("size", x) for x in (np.inf, "1,5", 2**60, [1.0], pd.Timestamp("2020"))],
        *[("color", x) for x in (True, 0.5, b"red")],
        *[("written", x) for x in ("3/4/2020", "2020-02-30", "2020-01-01 10:00+02:00", 5)],
        ("day", pd.Timestamp("2020", tz="UTC")),
        ("same", -np.inf),
    ],
)
def test_it_leaves_a_cell_that_needs_care(frame, name, cell):
    _, reader = fitted(frame)
    assert reader.read({name: cell}) is None
    assert reader.read(frame[:2].assign(**{name: [cell, cell]})) is None


def test_it_leaves_other_columns_than_the_models(frame):
    _, reader = fitted(frame)
    assert reader.read({"size": 1, "new": 2}) is None
    assert reader.read(frame.drop(columns="size")) is None
    assert reader.read(pd.concat([frame, frame["size"]], axis=1)) is None


@pytest.mark.parametrize("kind", ["string", "large_string"])
def test_labels_that_share_their_first_bytes_stay_apart(kind):
    pa = pytest.importorskip("pyarrow")
    labels = ["x" * size + end for size in range(36) for end in ("a", "b", "a\0")]
    encoder = TableEncoder(categories=["label"]).fit(pd.DataFrame({"label": labels * 20})).fitted_
    cells = [*labels, None, "x" * 16 + "c", "x" * 30, "c", *labels[::-1]]
    X = pd.DataFrame({"label": pd.array(cells, pd.ArrowDtype(getattr(pa, kind)()))})
    codes = DirectReader(encoder, "it").read(X)[0].codes[:, 0]
    assert len(set(codes[: len(labels)])) == len(labels)
    assert codes[len(labels) + 1 : len(labels) + 4].tolist() == [-1] * 3
    np.testing.assert_array_equal(codes, encoder.inputs(X).codes[:, 0])


def test_a_time_has_the_waves_of_its_day_week_and_year():
    times = np.r_[np.random.default_rng(0).integers(-(10**10), 10**10, 2000), 21600 * np.arange(9)]
    periods = 86400 * np.array([1, 7, 365.2425])
    angles, parts = 2 * np.pi * (times[:, None] % periods / periods), time_parts(times, times)
    np.testing.assert_allclose(parts[:, 1:], np.c_[np.sin(angles), np.cos(angles)], 0, 6e-10)
    assert parts[-9:, 1].tolist() == [0, 1, 0, -1] * 2 + [0]


def plain_place(labels, text):
    def key(text):
        text = unicodedata.normalize("NFKC", re.sub("[\u200b\ufeff]", "", text))
        return " ".join(text.casefold().split())

    def number(text):
        match = re.fullmatch(r"([-+]?)0*(\d+)(?:(\.\d*[1-9])0*|\.0*)?", key(text), re.A)
        return "".join(match.groups("")) if match else {"false": "0", "true": "1"}.get(key(text))

    for function in (str, key, number):
        if function is number and key(text) in NO_VALUE:
            return len(labels)
        if function(text) is not None and function(text) in (keys := list(map(function, labels))):
            return keys.index(function(text))
    return -1


def test_categories_are_found_as_by_the_plain_rules():
    rng = np.random.default_rng(0)
    pieces = [*"001.7-aAß \t\x1cé\u200b\uff17", "e\u0301", "SS", "True", "n/a", "None"]
    texts = ["".join(rng.choice(pieces, rng.integers(0, 4))) for _ in range(1500)]
    labels = list(dict.fromkeys(texts[:60]))
    place = Vocabulary(labels, len(labels), category_key).place
    assert list(map(place, texts)) == [plain_place(labels, text) for text in texts]


@pytest.fixture(scope="module")
def messages():
    rng, count = np.random.default_rng(0), 400
    words = ["red", "Green", "école", "big", "small", "box", "of", "tea", "ﬁne", "茶", "cup", "old"]
    notes, titles = ([" ".join(x) for x in rng.choice(words, (count, size))] for size in (7, 5))
    frame = pd.DataFrame({"note": notes, "size": rng.normal(size=count), "title": titles})
    frame.loc[::9, "note"] = None
    return frame


ODD_TEXTS = [
    "",
    "\u00a0N/A ",
    "none of it",
    "zzz qqq xxx",
    "RED\udc80 tea",
    "a\0b",
    None,
    "tea " * 6000,
]
TEXT_FORMS = {
    "frame": lambda x: x,
    "categories": lambda x: x.astype({"note": "category"}),
    "polars": lambda x: pytest.importorskip("polars").from_pandas(x),
    "a dict": lambda _: {"title": "Tea cup"},
    "odd dicts": lambda _: [{"note": x, "size": 1, "title": x} for x in ODD_TEXTS * 2],
}


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_it_gives_the_full_readers_n_grams(messages, form):
    encoder, X = (
        TableEncoder(text=["note", "title"]).fit(messages).fitted_,
        TEXT_FORMS[form](messages),
    )
    (found, _), expected = DirectReader(encoder, "it").read(X), encoder.inputs(X)
    assert expected.numbers.shape[1] == 2  # The size, and a mark for a missing note.
    np.testing.assert_array_equal(found.numbers, expected.numbers)
    found.sparse.check_format()
    for part in ("shape", "indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(found.sparse, part), getattr(expected.sparse, part))


def test_it_takes_bare_texts_only_where_they_are_the_whole_row(messages):
    encoder, texts = TableEncoder().fit(list(messages["title"])).fitted_, ODD_TEXTS[:6]
    found, _ = DirectReader(encoder, "it").read(texts)
    np.testing.assert_array_equal(found.sparse.toarray(), encoder.inputs(texts).sparse.toarray())
    wider = DirectReader(TableEncoder(text=["note", "title"]).fit(messages).fitted_, "it")
    assert wider.read(texts) is wider.read({"note": 5}) is None
