"""Whatever a label, an id or a note can be comes back as it was given."""

import datetime as dt
import enum
import uuid
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from safetensors.numpy import load_file

import hedgerow

TEXTS = ["", "a\0b", "end\0", "\ud800", "\ud83d\ude00", "\U0001f600", '"\\\n', "$tensor", "é"]
SCALARS = [
    *(None, True, 0, -(2**63), 2**64, -(10**400), 0.1, -0.0, float("nan"), float("-inf"), 1 - 2j),
    *TEXTS,
    *(b"\0\xff\0", Decimal("1.10"), Fraction(1, 3), uuid.UUID(int=7), (1, ("a", None)), ()),
    *(dt.date(1, 2, 3), dt.time(1, 2, 3, 4), dt.timedelta(-1, 2, 3), dt.datetime(2020, 1, 2, 3)),
    dt.datetime(2020, 1, 2, tzinfo=dt.UTC),
    dt.datetime(2021, 10, 31, 2, 30, tzinfo=ZoneInfo("Europe/Paris"), fold=1),
    pd.Timestamp("2020-01-02 03:04:05.123456789"),
    pd.Timestamp("2020-06-01", tz="Asia/Kolkata"),
    *(pd.Timedelta(1, "ns"), pd.Period("2020Q3"), pd.Interval(0.5, 1.5, "left"), pd.NA, pd.NaT),
    *(np.True_, np.int8(-3), np.uint64(2**64 - 1), np.float16(0.1), np.float32("nan")),
    *(np.float64(0.1), np.longdouble(1) / 3, np.complex64(1j), np.datetime64("NaT", "s")),
    *(np.datetime64("2020-01-02"), np.timedelta64(3, "15m"), np.str_("a\0"), np.bytes_(b"a\0")),
]


def assert_same(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, np.ndarray):
        assert (got.dtype, got.shape) == (expected.dtype.newbyteorder("="), expected.shape)
        if expected.dtype == object:
            assert_same(got.ravel().tolist(), expected.ravel().tolist())
        elif expected.dtype == np.longdouble:
            np.testing.assert_array_equal(got, expected)
        else:
            assert got.tobytes() == expected.astype(got.dtype).tobytes()
    elif isinstance(expected, dict):
        assert_same(list(got.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    else:
        assert repr(got) == repr(expected)
        if isinstance(expected, str | bytes):
            assert len(got) == len(expected)


@pytest.fixture
def reload(box, path):
    def round_trip(value):
        box(value).save(path)
        assert "checksum" in load_file(path)
        return hedgerow.load(path).value

    return round_trip


@pytest.mark.parametrize("value", SCALARS, ids=lambda value: ascii(value)[:30])
def test_a_scalar_survives_alone_in_an_array_and_as_a_key(reload, value):
    labels = np.empty((2, 1), object)
    labels[0, 0] = labels[1, 0] = value
    state = [value, labels, {value: 1}]
    assert_same(reload(state), state)


def test_an_integer_may_have_more_digits_than_python_will_parse(reload):
    assert reload(10**5000) == 10**5000


@pytest.mark.parametrize(
    "array",
    [
        np.array(TEXTS),
        np.array([b"", b"a\0b", b"\xff"]),
        np.array([], "U3"),
        np.array("alone"),
        np.array([[1, 2], [3, 4]], ">i4").T,
        np.array(["big", "endian"], ">U6"),
        np.arange(24.0).reshape(2, 3, 4)[::-1, :, ::2],
        np.broadcast_to(np.float32(3), (4, 5)),
        np.empty((3, 0, 2), np.uint8),
        np.array([1, 2], np.longlong),
        np.array([1, 3], np.longdouble) / 7,
        np.array(["2020-01-01", "NaT"], "M8[ns]")[::-1],
        np.arange(700_000, dtype=np.int32),
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_an_array_survives_in_any_layout(reload, array):
    got = reload(array)
    assert_same(got, array)
    assert got.flags.c_contiguous
    assert got.flags.writeable
    assert got.flags.aligned


def test_variable_width_text_survives(reload):
    labels = np.array(["a\0", "é"], "T" if hasattr(np.dtypes, "StringDType") else object)
    got = reload(labels)
    assert (got.dtype, got.tolist()) == (labels.dtype, ["a\0", "é"])


TEXT = st.text(st.characters(exclude_categories=()), max_size=5)
LEAVES = st.one_of(
    st.sampled_from(SCALARS),
    st.integers(),
    st.floats(),
    TEXT,
    arrays.arrays(
        arrays.scalar_dtypes() | arrays.byte_string_dtypes() | arrays.unicode_string_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
    ),
)
KEYS = TEXT | st.sampled_from(["$tuple", "$", "a.b", "a", "b", 1, None])
STATES = st.recursive(LEAVES, lambda s: st.lists(s) | st.tuples(s) | st.dictionaries(KEYS, s))


@settings(suppress_health_check=list(HealthCheck))
@given(STATES)
def test_any_nested_state_survives(reload, state):
    assert_same(reload(state), state)


def test_arrays_whose_names_collide_stay_apart(reload):
    state = {"a.b": np.array([1]), "a": {"b": np.array([2])}, "é": np.ones(1), "è": np.zeros(1)}
    assert_same(reload(state), state)


def test_no_array_keeps_another_alive(reload):
    rows = np.zeros(1000)
    first, second = reload([rows, rows])
    assert first.base is None
    assert not np.shares_memory(first, second)


def test_a_random_state_goes_on_where_it_was(reload):
    generator = np.random.RandomState(5)
    generator.normal(size=3)
    np.testing.assert_array_equal(reload(generator).normal(size=700), generator.normal(size=700))


def test_enum_members_come_back_as_their_values(reload):
    size, color = enum.IntEnum("Size", "small"), enum.Enum("Color", {"red": "r"}, type=str)
    state = [size.small, color.red, {color.red: 1}]
    assert_same(reload(state), [1, "r", {"r": 1}])


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (len, "state.value is of type builtin_function_or_method"),
        (np.array([1, {2}], object), "state.value.1 is of type set"),
        (np.zeros(2, "i4,f4"), "state.value has dtype"),
    ],
)
def test_what_a_file_cannot_hold_is_named(box, path, value, message):
    with pytest.raises(ValueError, match=message):
        box(value).save(path)
    assert not path.exists()


def test_metadata_survives(box, path):
    model = box(1)
    model.metadata_ = {"texts": TEXTS, 3: (1.5, None), "$int": {"nan": float("nan"), "n": 2**80}}
    model.save(path)
    assert_same(hedgerow.load(path).metadata_, model.metadata_)


def endless():
    notes = {}
    notes["self"] = notes
    return notes


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        (
            {"a": [1, {"b": {2}}]},
            r"metadata_\['a'\]\[1\]\['b'\] must be JSON data .* got set \{2\}",
        ),
        ({"n": np.int64(3)}, r"metadata_\['n'\] must be JSON .*tolist"),
        ({"day": dt.date(2020, 1, 1)}, r"metadata_\['day'\] must be JSON"),
        ({(1, 2): 3}, r"keys of metadata_ must be text or numbers, got \(1, 2\)"),
        (["a"], "metadata_ must be a dict"),
        (endless(), "contains itself"),
    ],
)
def test_metadata_that_is_not_json_leaves_the_file_as_it_was(box, path, metadata, message):
    model = box(1)
    model.save(path)
    before = path.read_bytes()
    model.metadata_ = metadata
    with pytest.raises(ValueError, match=message):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
