"""Asking about a row spares the descent that learning it needs, and must change nothing else."""

import copy

import numpy as np
import pytest

from tests.forest.cases import DTYPES, METRICS, blobs, lattice
from tests.forest.compare import forest, snapshot


def assert_asking_changes_nothing(asked, X, y, between=lambda model, i: None):
    """The other model is copied before it learns, and a copy remembers no query."""
    model = copy.deepcopy(asked)
    for i in range(len(X)):
        row, target = X[i : i + 1], y[i : i + 1]
        if i:
            asked.explain(row)
        between(asked, i)
        between(model, i)
        asked.partial_fit(row, target)
        model = copy.deepcopy(model).partial_fit(row, target)
    assert snapshot(asked) == snapshot(model)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("rows", "columns"), [(lattice, 4), (blobs, 300)])
def test_every_kind_of_row(task, rows, columns, dtype, metric):
    model = forest(task, max_children=4, metric=metric)
    assert_asking_changes_nothing(model, *rows(80, columns, dtype))


@pytest.mark.parametrize("options", [{"vote_lead": 2}, {"max_nodes": 12}, {"replay": 9}])
def test_options(options):
    assert_asking_changes_nothing(forest("classification", 9, **options), *blobs(200))


X, Y = blobs(150, dtype="uint8")


def forget_nearest(model, i):
    if i > 20:
        model.forget(copy.deepcopy(model).explain(X[i : i + 1]).ids[0, 0])


def learn_nearby(model, i):
    model.partial_fit(X[i : i + 1] ^ 1, Y[i : i + 1] + 1)


def learn_a_batch(model, i):
    model.partial_fit(X[i] ^ np.arange(1, 20, dtype="uint8")[:, None], np.arange(19) % 3)


def widen(model, i):
    if i == 70:
        model.partial_fit(X[i : i + 1] + 0.5, Y[i : i + 1] + 1)


def rebuild(model, i):
    if i % 30 == 29:
        model.rebuild()


def ask_about_another(model, i):
    if i:
        model.explain(X[i - 1 : i])


@pytest.mark.parametrize(
    "between", [forget_nearest, learn_nearby, learn_a_batch, widen, rebuild, ask_about_another]
)
def test_other_calls_in_between(between):
    assert_asking_changes_nothing(forest("classification"), X, Y, between)


def assert_lone_rows_answer_as_batches(model, queries):
    """Floats hold these bytes and their distances exactly, and take neither narrow path."""
    wide = np.vstack([queries] * 2).astype(float)
    expected = copy.deepcopy(model).partial_fit(wide[:1] + 1e6, [0], ids=["far"])
    expected.forget("far")
    expected = expected.explain(wide)
    together, alone = model.explain(queries), [model.explain(row) for row in queries[:, None]]
    for found in (together.distances, [each.distances[0] for each in alone]):
        assert np.array_equal(found, expected.distances[: len(queries)])
    for found in (together.ids, [each.ids[0] for each in alone]):
        assert np.array_equal(found, expected.ids[: len(queries)])


@pytest.mark.parametrize(
    ("columns", "dtype", "max_children"),
    [(3, "uint8", 2), (16, "int8", 9), (17, "uint8", 63), (40, "int8", 64), (64, "uint8", 50)],
)
def test_the_tops_of_trees_follow_every_change(columns, dtype, max_children):
    rows, _ = blobs(900, columns, dtype)
    rows[600:640] = rows[:40]  # With other labels, so that nodes change hands.
    labels = np.arange(len(rows)) % 9
    model = forest("classification", max_children=max_children).fit(rows[:300], labels[:300])
    queries = np.vstack([rows[:20], rows[-30:]])
    for i in range(300, 850):
        model.partial_fit(rows[i : i + 1], labels[i : i + 1])
        if i == 450:
            model.forget(model.example_ids_[-1])
        if i == 750:
            model.forget(model.example_ids_[::7])
        if i % 50 == 0 or i == 610:
            assert_lone_rows_answer_as_batches(model, queries)


@pytest.mark.parametrize("columns", [2, 16, 64])
def test_the_tops_at_most_double_the_memory(columns):
    rows, _ = blobs(2000, columns, "uint8")
    labels = np.arange(len(rows)) % 9
    # No node has this many children, and a limit of 64 is one too many for the layout.
    laid_out, plain = (forest("classification", max_children=most) for most in (63, 64))
    for model in (laid_out, plain):
        model.fit(rows[:500], labels[:500])
    assert plain.nbytes_ < laid_out.nbytes_ <= 2 * plain.nbytes_
    for begin in range(500, len(rows), 25):
        for model in (laid_out, plain):
            model.partial_fit(rows[begin : begin + 25], labels[begin : begin + 25])
        assert laid_out.nbytes_ <= 2 * plain.nbytes_
