"""Rows and targets as people have them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from hedgerow import TableEncoder
from tests.models.cases import (
    answers,
    classifier,
    data,
    fitted,
    messages,
    orders,
    regressor,
    snapshot,
    unfitted,
)

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=140)
SIGNAL = Y + RNG.uniform(0, 0.6, 140)
COLUMNS = {
    "number": SIGNAL,
    "nullable": pd.array(np.where(Y, None, 3), "Int64"),
    "boolean": Y == 1,
    "string": np.where(Y, "yes", "no"),
    "categorical": pd.Categorical(Y * 10 + RNG.integers(3, size=140)),
    "date": pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(SIGNAL * 50, "D"),
    "duration": pd.to_timedelta(SIGNAL, "h"),
    "text": [
        f"{'so glad' if y else 'very angry'} about {x}"
        for y, x in zip(Y, messages(140)[0], strict=True)
    ],
    "embedding": list(RNG.normal(size=(140, 20)) + 2 * Y[:, None]),
}


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_every_kind_of_column_is_learned_from(kind, library):
    X = pd.DataFrame({"user_id": np.arange(140)[::-1], "same": 7, "it": COLUMNS[kind]})
    if library == "polars":
        pl = pytest.importorskip("polars")
        X = pl.DataFrame(
            {name: X[name].astype(object).where(X[name].notna(), None).tolist() for name in X}
        )
    model = classifier().fit(X[:90], Y[:90]).partial_fit(X[90:100], Y[90:100])
    assert model.score(X[100:], Y[100:]) > 0.85
    assert model.feature_importances_.tolist() == [0, 0, 1]
    assert [note.startswith("left out") for note in model.encoder_.columns_.values()] == [1, 1, 0]
    assert type(model.get_examples([3])) is type(X)
    assert_array_equal(model.predict_proba(model.get_examples([95])), model.predict_proba(X[95:96]))
    assert "it" in model.explain(X[:2]).to_frame()


def words_as_counts(X):
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(n_features=2**30).transform(X)


FORMS = {
    "list": list,
    "array": np.array,
    "series": lambda X: pd.Series(X, index=range(5, 5 + len(X))),
    "dicts": lambda X: [dict.fromkeys(x.split(), 1) for x in X],
    "sparse": words_as_counts,  # A dense copy of one row would take 8 GB.
}


@pytest.mark.parametrize("form", FORMS)
def test_messages(form):
    (X, y), (new, truth) = messages(100), messages(40, 1)
    X, new = FORMS[form](X), FORMS[form]([f"{text} unheard" for text in new])
    model = classifier().fit(X, y)
    assert model.score(new, truth) > 0.8
    assert model.partial_fit(new[:5], truth[:5]).rebuild().score(new, truth) > 0.8
    assert model.explain(new[:1]).to_frame()["label"][0] == model.predict(new[:1])[0]
    if form in ("list", "array", "series"):
        assert model.get_examples([7, 2]) == [messages(100)[0][i] for i in (7, 2)]
        assert np.isfinite(model.predict_proba(["", None, "🙂 \ud800"])).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.float16])
def test_pixels(dtype):
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    X = X.repeat(2, axis=1).astype(dtype)
    model = classifier(n_views=1).fit(X[:150], y[:150])
    assert model.score(X[150:300], y[150:300]) > 0.7
    assert_array_equal(model.get_examples([4]), X[4:5], strict=True)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_[0] == 0  # A corner that is always blank.


def test_later_frames_may_differ():
    model, (X, y) = fitted("orders"), orders(60, 1)
    expected = model.predict_proba(X)
    assert_array_equal(model.predict_proba(X.iloc[:, ::-1].assign(more=1)), expected)
    assert_array_equal(model.predict_proba(X.astype({"color": object})), expected)
    assert_array_equal(model.predict_proba(X.to_dict("records")), expected)
    assert_array_equal(model.predict_proba(X.iloc[3]), expected[3:4])
    changed = X.assign(color="mauve", city=None, price=np.nan, note=X["note"] + " asap")
    assert model.score(changed, y) > 0.8
    model.partial_fit(changed[:3], y[:3])
    assert model.get_examples([200])["color"].tolist() == ["mauve"]


def test_a_frame_comes_back_as_it_came():
    X, _ = orders(200)
    pd.testing.assert_frame_equal(fitted("orders").get_examples(range(200)), X)


def test_an_encoder_overrides_the_choices():
    X, y = orders(60)
    model = classifier(encoder=TableEncoder(ignore=["note"], categories=["paid"])).fit(X, y)
    assert model.encoder_.columns_["note"] == "left out: ignored"
    assert_array_equal(model.predict(X.drop(columns="note")), model.predict(X))


def test_useless_columns_do_no_harm():
    X, y = data("classes", 300)
    frame = pd.DataFrame(X, columns=list("abcd"))
    nearly = np.where(np.arange(300) == 7, 1e-12, 0)
    more = frame.assign(
        ticket=[f"T-{i}" for i in range(300)], n=range(300), k=1, gap=None, z=nearly
    )
    model = classifier().fit(more[:200], y[:200])
    assert (
        model.score(more[200:].assign(z=1e-9), y[200:])
        > fitted("classes").score(X[200:], y[200:]) - 0.07
    )


LAYOUTS = {
    "frame": pd.DataFrame,
    "fortran": np.asfortranarray,
    "reversed": lambda X: X[::-1].copy()[::-1],
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "read-only": lambda X: np.frombuffer(X.tobytes()).reshape(X.shape),
    "big-endian": lambda X: X.astype(">f8"),
    "lists": np.ndarray.tolist,
    "objects": lambda X: X.astype(object),
    "tensor": lambda X: pytest.importorskip("torch").tensor(X, requires_grad=True),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_changes_nothing(layout):
    X, y = data("classes", 30)
    model = classifier().fit(LAYOUTS[layout](X), y)
    expected = classifier().fit(X, y).predict_proba(X + 0.3)
    assert_array_equal(model.predict_proba(LAYOUTS[layout](X + 0.3)), expected)


def test_the_model_shares_no_memory_with_the_caller(task):
    (X, y), weights, ids = data(task, 40), np.ones(40), np.arange(40)
    model = unfitted(task).fit(X[:36], y[:36], weights[:36], ids=ids[:36])
    model.partial_fit(X[36:], y[36:], sample_weight=weights[36:], ids=ids[36:]).calibrate(X, y)
    before = snapshot(model)
    given = [model.example_ids_, model.get_examples(ids), model.get_labels(ids), model.predict(X)]
    for array in [X, y, weights, ids, *given, getattr(model, "classes_", X)]:
        array[:] = 0
    assert snapshot(model) == before


def test_a_large_offset_loses_no_digits():
    X, y = np.arange(20.0)[:, None] ** 1.5 // 0.5 / 2, np.arange(20) % 2
    near, far = (classifier().fit(X + offset, y) for offset in (0, 1.7e9))
    assert_array_equal(far.predict_proba(X + 1.7e9), near.predict_proba(X))
    assert far.score(X + 1.7e9, y) > 0.9


@pytest.mark.parametrize("size", [0, 1e30, -1.7e308, np.nan])
def test_any_finite_or_missing_query_gets_an_answer(task, size):
    assert np.isfinite(answers(fitted(task), np.full((2, 4), size))).all()


@pytest.mark.parametrize("size", [1, 19, 20, 21])
def test_batch_size_changes_no_answer(task, size):
    model, (X, _) = fitted(task), data(task, 1024, 1)
    parts = [answers(model, X[begin : begin + size]) for begin in range(0, 3 * size, size)]
    assert_array_equal(np.concatenate(parts), answers(model, X)[: 3 * size])


def test_a_frames_row_alone_gets_the_same_answer():
    model, (X, _) = fitted("orders"), orders(20, 1)
    alone = [model.predict_proba(X[i : i + 1])[0] for i in range(20)]
    assert_array_equal(alone, model.predict_proba(X))


LABELS = {
    "booleans": np.array([True, False]),
    "large": np.array([2**63 + 1, 2**63 + 2], np.uint64),
    "huge": np.array([2**70, -1], object),
    "floats": np.array([2.0, -1.0]),
    "bytes": np.array([b"b", b"a"]),
    "dates": np.array(["2020-01-02", "2020-01-01"], "M8[ns]"),
    "series": pd.Series(["b", "a"]),
    "categorical": pd.Series(pd.Categorical(["b", "a"], ["z", "b", "a"])),
    "nullable": pd.Series([5, 3], dtype="Int64"),
    "nullable booleans": pd.Series([True, False], dtype="boolean"),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_come_back_as_given(kind):
    X, y = np.arange(12)[:, None] % 2, LABELS[kind].take(np.arange(12) % 2)
    model = classifier().fit(X[:10], y[:10]).partial_fit(X[10:11], y[10:11]).correct(X[11:], y[11:])
    assert model.classes_.tolist() == sorted(set(y.tolist()))
    assert model.predict(X).tolist() == model.get_labels(range(12)).tolist() == y.tolist()
    assert set(model.explain(X[:1]).to_frame()["side"]) == {"for"}


@pytest.mark.parametrize(
    "form", [pd.DataFrame, sparse.csr_array, np.ndarray.tolist, lambda y: y > 0]
)
def test_tags_in_any_table(form):
    X, y = data("tags", 30)
    model = classifier().fit(X, form(y))
    assert_array_equal(model.predict(X), classifier().fit(X, y).predict(X))
    assert model.classes_.tolist() == [0, 1, 2]


def test_several_targets_are_each_learned(task):
    X, y = data(task, 300, 1)
    model = fitted(task)
    assert model.predict(X).shape == y.shape
    assert model.score(X, y) > 0.75


@pytest.mark.parametrize("form", [lambda y: pd.Series(y, dtype="Float64"), pd.DataFrame, list])
def test_numbers_keep_their_shape(form):
    X, y = data("numbers", 20)
    predictions = regressor().fit(X, form(y)).predict(X)
    assert predictions.shape == np.shape(form(y))
    assert_allclose(predictions.ravel(), regressor().fit(X, y).predict(X))
