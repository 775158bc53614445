"""A column that looks like an id is left out only if it tells nothing of the target."""

import numpy as np
import pandas as pd
import pytest

from hedgerow import TableEncoder

N = 400
RNG = np.random.default_rng(0)
NOISE, COUNT, KIND = RNG.normal(size=N), np.arange(1, N + 1), RNG.integers(0, 3, N)


def made_of(cells, y, name="it", other=NOISE):
    return TableEncoder().fit(pd.DataFrame({name: cells, "other": other}), y).columns_[name]


@pytest.mark.parametrize("name", ["dose", "batch_id"])
@pytest.mark.parametrize("write", [int, str])
@pytest.mark.parametrize(
    "y",
    [
        COUNT / (COUNT + 80) + RNG.normal(0, 0.02, N),
        (COUNT > 150).astype(np.int32),
        np.abs(COUNT - 200) + RNG.normal(0, 60, N) > 100,
        np.column_stack([RNG.normal(size=N), np.sin(COUNT / 40)]),
    ],
)
def test_a_running_number_that_tells_is_kept(name, write, y):
    assert made_of(list(map(write, COUNT)), y, name).startswith("number")


@pytest.mark.parametrize("y", [KIND, NOISE, KIND.astype(str), np.eye(3)[KIND], COUNT * 0])
@pytest.mark.parametrize("cells", [COUNT, [f"{'AB'[n % 2]}-{n}" for n in COUNT]])
def test_one_that_does_not_is_left_out(cells, y):
    assert made_of(cells, y).startswith("left out")


@pytest.mark.parametrize("name", ["it", "Id"])
def test_the_numbers_of_a_sorted_table_tell_nothing(name):
    y = np.sort(KIND)
    assert made_of(COUNT, y, name, other=y + NOISE).startswith("left out")


def test_ids_whose_letters_tell_are_text():
    cells = [f"{['vip', 'new', 'old'][kind]}-{n}" for n, kind in enumerate(KIND)]
    assert made_of(cells, KIND, "ticket_id").startswith("text")
    assert made_of([f"lot-{n}" for n in COUNT], COUNT + 30 * NOISE).startswith("text")


@pytest.mark.parametrize("first", [0x0E01, 0x0F49, 0x1A20, 0xA000, 0xA98F])
def test_any_script_without_spaces_is_text(first):
    messages = ["".join(map(chr, first + RNG.integers(0, 20, 24))) for _ in range(N)]
    assert made_of(messages, None).startswith("text")


def test_repeated_ids_are_listed():
    X = pd.DataFrame(
        {"row_id": COUNT, "customer_id": COUNT // 8, "shop": COUNT // 8, "x": NOISE}
    ).assign(userId=lambda X: "u" + X["shop"].astype(str))
    assert TableEncoder().fit(X, KIND).fitted_.repeated_ids_ == [1, 4]


@pytest.mark.parametrize("seed", range(6))
def test_rare_classes_do_not_make_random_ids_seem_to_tell(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"token": [rng.bytes(15).hex() for _ in range(500)], "x": rng.random(500)})
    encoder = TableEncoder().fit(X, rng.zipf(2, 500).astype(str))
    assert encoder.columns_["token"] == "left out: an id"


def test_a_digit_of_an_id_may_tell():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 300)
    X = pd.DataFrame({"ticket": [f"T{n:05}-{k}" for n, k in enumerate(y)], "x": rng.random(300)})
    assert TableEncoder().fit(X, y).columns_["ticket"].startswith("text")
