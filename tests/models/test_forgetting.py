"""`forget` removes a row, and all that only it had, at once."""

import gc
import pickle
import types

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow
from tests.models.cases import answers, classifier, data, fitted, orders, snapshot


def traces(model, path):
    """The bytes of its file, of its pickle, and of each string and array that it holds."""
    model.save(path)
    found, seen, due = [path.read_bytes(), pickle.dumps(model)], set(), [model]
    while due:
        item = due.pop()
        if id(item) in seen or isinstance(item, type | types.ModuleType | types.FunctionType):
            continue
        seen.add(id(item))
        if isinstance(item, str):
            found.append(item.encode())
        elif isinstance(item, np.ndarray):
            found.append(item.tobytes())
            due += [item.base, *(item.ravel().tolist() if item.dtype == object else ())]
        due += [*gc.get_referents(item), *(item if isinstance(item, dict) else ())]
    return b"\n".join(found)


@pytest.mark.parametrize("how", ["fit", "partial_fit", "correct"])
def test_a_forgotten_row_leaves_no_trace(tmp_path, how):
    X, y = orders(64)
    secret = {"note": "my card Zorblax Quux owes money", "price": 1234.5678, "color": "Vermilion"}
    X = pd.concat([X[:60], X[60:].assign(**secret)]).astype({"color": "category"})
    ids = [*range(60), *(f"Customer-{i}" for i in range(4))]
    model = classifier().fit(
        X[: 64 if how == "fit" else 60],
        y[: 64 if how == "fit" else 60],
        ids=ids[: 64 if how == "fit" else 60],
    )
    if how != "fit":
        getattr(model, how)(X[60:], y[60:], ids=ids[60:])
    model.explain(X), model.get_examples(ids), model.feature_importances_
    cells = [secret["note"].encode(), np.float64(secret["price"]).tobytes(), b"Customer-"]
    assert all(cell in traces(model, tmp_path / "model") for cell in cells)

    assert model.forget(ids[60:]) == 4
    assert [cell for cell in cells if cell in traces(model, tmp_path / "model")] == []
    assert "Vermilion" not in model.get_examples([0])["color"].cat.categories
    left = traces(model, tmp_path / "model").lower()
    assert [word for word in (b"zorbl", b"quux", b"vermilion") if word in left] == []


def test_its_words_leave_the_vocabulary_at_once():
    X, y = orders(60)
    X.loc[:5, "note"] += " zorblax"
    model = classifier().fit(X, y)
    asked = (
        X[10:12].assign(note=["lost card", "lost card zorblax"]).assign(**X.iloc[10].drop("note"))
    )
    model.forget(range(5))
    assert not np.array_equal(*model.transform(asked))
    model.forget(5)
    assert_array_equal(*model.transform(asked))


def test_its_counts_go_at_once():
    model = classifier().fit(np.zeros((10, 1)), [0] * 6 + [1] * 4)
    model.forget([0, 1, 2, 3, 4])
    explanation = model.explain([[0]])
    assert explanation.answers == [1]
    assert_allclose(explanation.cases, 5)
    assert_allclose(explanation.votes, 0.8)


def test_forgetting_roots_and_inner_nodes(task):
    model, (X, y) = fitted(task), data(task, 200)
    gone = {name for tree in range(12) for name in model.decision_path(X[0], tree)}
    assert model.forget(gone | {999, "nobody"}) == len(gone)
    assert set(model.example_ids_) == set(range(200)) - gone
    assert not gone & {*model.explain(X).ids.ravel(), *model.suspects(200)}
    assert model.score(X, y) > 0.75
    with pytest.raises(ValueError, match=f"no stored example has the id {min(gone)}"):
        model.get_examples([min(gone)])


def test_forgetting_nothing_changes_nothing(task):
    model = fitted(task)
    assert model.forget([]) == model.forget("nobody") == 0
    assert snapshot(model) == snapshot(fitted(task))


@pytest.mark.parametrize("task", ["classes", "tags", "numbers", "orders"])
def test_forgetting_everything_and_learning_again(task, tmp_path):
    model, (X, y) = fitted(task), orders(60) if task == "orders" else data(task, 60)
    assert model.forget(model.example_ids_) == 200
    model.save(tmp_path / "model")
    model = hedgerow.load(tmp_path / "model")
    for call in (model.predict, model.explain, model.decision_path, lambda _: model.rebuild()):
        with pytest.raises(ValueError, match="no examples left"):
            call(X[:1])
    assert not len(model.suspects())
    assert not model.feature_importances_.any()
    assert model.partial_fit(X, y, ids=range(60)).score(X, y) > 0.7


def test_a_class_goes_with_its_last_row_and_may_come_back(tmp_path):
    model, (X, y) = fitted("classes"), data("classes", 200)
    first, *others = np.flatnonzero(y == "elm")
    model.forget(others)
    assert model.classes_.tolist() == ["ash", "elm", "yew"]
    model.forget(first)
    assert "elm".encode("utf-32-le") not in traces(model, tmp_path / "model")
    for _ in range(2):
        assert model.classes_.tolist() == ["ash", "yew"]
        assert_allclose(answers(model, X).sum(axis=1), 1)
        assert model.score(X[y != "elm"], y[y != "elm"]) > 0.9
        model = hedgerow.load(tmp_path / "model").set_params(class_weight="balanced").rebuild()
    assert model.partial_fit(X[y == "elm"], y[y == "elm"]).score(X, y) > 0.9


@pytest.mark.parametrize("is_held_out", [False, True])
def test_a_forgotten_target_is_gone(tmp_path, is_held_out):
    model, (X, y) = fitted("numbers"), data("numbers", 200)
    if is_held_out:
        X, y = data("numbers", 50, 1)
        model.calibrate(X, y)
    ids = model.calibration_ids_[:20] if is_held_out else range(60)
    rows = model.holdout_.rows
    assert all(target.tobytes() in traces(model, tmp_path / "model") for target in y[:3])
    assert model.forget(ids) == len(ids)
    left = traces(model, tmp_path / "model")
    assert not any(x.tobytes() in left for x in [*y[: len(ids)], *X[: len(ids)]])
    assert model.holdout_.rows < rows


def test_a_row_that_the_limit_drops_leaves_no_trace_either(tmp_path):
    X, y = orders(230)
    X["note"] += [f" zorblax{i // 2:03}x" for i in range(230)]
    model = classifier(max_rows=200).fit(X[:200], y[:200]).partial_fit(X[200:], y[200:])
    kept, left = {i // 2 for i in model.example_ids_}, traces(model, tmp_path / "model")
    assert len(kept) < 115
    assert {i for i in range(115) if f"zorblax{i:03}x".encode() in left} == kept


def test_a_relabeled_row_takes_its_first_target_with_it(tmp_path):
    model, (_, y) = fitted("numbers"), data("numbers", 200)
    model.relabel(range(50), 0.0).forget(range(50))
    left = traces(model, tmp_path / "model")
    assert not any(target.tobytes() in left for target in y[:50])
