"""Records come back from their states whole, and each broken annotation is refused by name."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pytest

from hedgerow._records import UNSAVED, from_state, require, to_state
from hedgerow._types import Array
from hedgerow.storage import _codec


class Leaf(NamedTuple):
    rows: Annotated[Array, "i4 *", "[0, count)"]
    link: Annotated[str, UNSAVED]

    def check_saved(self, names):
        require(len(self.rows) <= len(names), "rows of a leaf")


class Empty(NamedTuple):
    reason: str | int


class Own:
    def __init__(self, size):
        self.size = size

    def state(self):
        return {"twice": 2 * self.size}

    @classmethod
    def from_state(cls, state, count):
        require(state["twice"] == 2 * count, "twice")
        return cls(count)


@dataclass
class Whole:
    count: Annotated[int, "[1, 9]"]
    rate: Annotated[float | None, "(0, 1]"]
    method: Literal["a", "b"]
    names: list[str]
    points: Annotated[Array, "f4|f8 count width"]
    center: Annotated[Array, "f width"] | None
    flags: Annotated[Array, "b names 2"]
    cells: Annotated[Array, "f8 count ...", "any"]
    parts: list[Leaf | Empty]
    pair: tuple[Leaf, float]
    notes: dict[int, str]
    own: Own
    anything: Any
    cache: Annotated[Any, UNSAVED] = None
    memo: dict = field(default_factory=dict, init=False)


def state():
    leaf = Leaf(np.array([0, 2], np.int32), "old")
    arrays = np.ones((3, 4), "f4"), np.ones(4), np.ones((2, 2), bool), np.full((3, 1, 2), np.nan)
    rest = [leaf, Empty(7)], (leaf, np.float32(0.5)), {1: "x"}, Own(3), (1, None), object()
    whole = Whole(np.int64(3), 1, "b", ["p", "q"], *arrays, *rest)
    return _codec.decode(_codec.encode(to_state(whole)))


def test_a_record_comes_back_through_a_file():
    found = from_state(Whole, state(), link="new")
    assert (found.count, found.rate, found.method, found.names) == (3, 1.0, "b", ["p", "q"])
    assert found.parts[0].rows.tolist() == [0, 2]
    assert (found.parts[0].link, found.parts[1]) == ("new", Empty(7))
    assert (found.pair[1], found.notes, found.own.size) == (0.5, {1: "x"}, 3)
    assert (found.anything, found.cache) == ((1, None), None)
    assert np.isnan(found.cells).all()


def test_an_optional_field_may_be_none():
    found = from_state(Whole, state() | {"rate": None, "center": None}, link="")
    assert found.rate is found.center is None


def leaf(*rows):
    return {"type": "Leaf", "rows": np.array(rows, np.int32)}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("count", 0, "count, which must lie in"),
        ("count", 10**400, "count, which must lie in"),
        ("count", True, "type of count"),
        ("count", None, "type of count"),
        ("rate", 0.0, "rate, which"),
        ("rate", np.nan, "rate, which"),
        ("method", "c", "method"),
        ("method", np.array(["a"]), "method"),
        ("names", ["p", 1], "type of names"),
        ("names", "pq", "names"),
        ("names", ["p"], "shape of flags"),
        ("points", [[1.0]], "points"),
        ("points", np.ones((3, 4), "f2"), "dtype of points"),
        ("points", np.ones((2, 4)), "shape of points"),
        ("points", np.ones(3), "shape of points"),
        ("points", np.full((3, 4), np.inf), "points, which"),
        ("center", np.array([0, np.nan, 0, 0]), "center, which"),
        ("center", np.ones(5), "shape of center"),
        ("cells", np.ones(()), "shape of cells"),
        ("parts", [leaf(3)], "rows, which"),
        ("parts", [leaf(-1)], "rows, which"),
        ("parts", [leaf(0, 1, 2)], "rows of a leaf"),
        ("parts", [{"type": "Whole"}], "type of parts"),
        ("parts", [{"type": "Leaf"}], "Leaf, which lacks rows"),
        ("parts", [{"type": "Empty", "reason": 1.0}], "type of reason"),
        ("pair", [leaf(0)], "length of pair"),
        ("pair", [None, 0.5], "Leaf"),
        ("notes", {"1": "x"}, "notes"),
        ("own", {"twice": 5}, "twice"),
    ],
)
def test_what_breaks_an_annotation_is_refused(name, value, message):
    with pytest.raises(ValueError, match=f"unsound {message}"):
        from_state(Whole, state() | {name: value}, link="")
