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
