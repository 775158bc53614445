"""HedgerowClassifier and HedgerowRegressor on a cluster."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import hedgerow
from hedgerow.distributed import _models, fit, predict, predict_proba
from hedgerow.models._training import train
from tests.distributed.cases import lazy

pytestmark = pytest.mark.usefixtures("client")

_RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "size": _RNG.normal(size=600),
        "town": _RNG.choice(["Ely", "Rye", "Hay"], 600),
        "plan": pd.Categorical(_RNG.choice(["free", "pro"], 600)),
        "since": pd.Timestamp("2020") + pd.to_timedelta(_RNG.integers(900, size=600), "D"),
        # The first partition has none of these.
        "late": np.where(np.arange(600) < 250, np.nan, _RNG.random(600)),
    }
)
SCORE = FRAME["size"] + (FRAME["town"] == "Ely")
KIND = pd.Series(np.where(SCORE > 0.5, "big", "small"))
ARRAY = _RNG.normal(size=(600, 3))


def classifier(**options):
    return hedgerow.HedgerowClassifier(7, n_views=2, random_state=0, n_jobs=1, **options)


def spread(data, parts=3):
    return dd.from_pandas(data, parts)


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(_models, "SAMPLE_ROWS", 150)


@pytest.fixture(scope="module")
def alone():
    return classifier().fit(FRAME, KIND)


@pytest.mark.parametrize("options", [{}, {"max_rows": 90}, {"max_rows": 90, "drift": True}])
def test_rows_that_fit_in_the_sample_give_the_model_of_one_process(options):
    estimator = classifier(**options)
    model = fit(estimator, spread(FRAME), spread(KIND, 4), "rows")
    assert not hasattr(estimator, "classes_")
    estimator.fit(FRAME, KIND)
    for _ in range(2):
        np.testing.assert_array_equal(model.predict_proba(FRAME), estimator.predict_proba(FRAME))
        np.testing.assert_array_equal(model.example_ids_, estimator.example_ids_)
        for each in (model, estimator):
            each.partial_fit(FRAME[:20], KIND[:20])


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("is_sharp", [False, True])
def test_past_the_sample_every_tree_learns_every_row(is_sharp, tmp_path, monkeypatch):
    def trained(*arguments):
        predictor, uses = train(*arguments)
        predictor.forest.is_sharp = is_sharp
        return predictor, uses

    monkeypatch.setattr(_models, "train", trained)
    kind, ids = KIND.mask(KIND.index == 599, "rare"), pd.Series([f"r{i}" for i in range(600)])
    first, second = (
        fit(classifier(), spread(FRAME, parts), spread(kind), split, ids=spread(ids))
        for split, parts in (("trees", 3), ("rows", 5))
    )
    first.save(tmp_path / "model")
    for model in (second, hedgerow.load(tmp_path / "model")):
        np.testing.assert_array_equal(model.predict_proba(FRAME), first.predict_proba(FRAME))
    assert first.classes_.tolist() == ["big", "rare", "small"]
    assert first.get_labels(ids).tolist() == kind.tolist()
    kept = first.get_examples(ids)
    pd.testing.assert_frame_equal(kept.astype(FRAME.dtypes), FRAME)
    why = first.explain(FRAME)
    nearest = first.transform(first.get_examples(why.ids[:, 0])) - first.transform(FRAME)
    in_first_view = np.split(nearest, 2, axis=1)[0]
    np.testing.assert_allclose(why.distances[:, 0], np.linalg.norm(in_first_view, axis=1), 1e-5)
    assert first.score(FRAME, kind) > 0.95
    assert first.forget(["r5"]) == 1


@pytest.mark.usefixtures("small_sample")
def test_splitting_rows_moves_none_between_workers(monkeypatch):
    monkeypatch.setattr(_models, "_grow", None)  # Only this gathers chunks on a worker.
    model = fit(classifier(max_rows=400), lazy(ARRAY), lazy(ARRAY[:, 0] > 0), "rows")
    assert (len(model.example_ids_), model.n_samples_seen_) == (400, 600)
    np.testing.assert_array_equal(model.get_examples(model.example_ids_), ARRAY[model.example_ids_])


@pytest.mark.usefixtures("small_sample")
def test_numbers_tags_and_text():
    regressor = hedgerow.HedgerowRegressor(6, random_state=0, n_jobs=1)
    for estimator, y in ((regressor, ARRAY[:, :2] * 50), (classifier(), (ARRAY > 0).astype(int))):
        model = fit(estimator, lazy(ARRAY), lazy(y, 170))
        assert model.score(ARRAY, y) > 0.9
        np.testing.assert_array_equal(predict(model, lazy(ARRAY)).compute(), model.predict(ARRAY))
    text = "a " + KIND + " order from " + FRAME["town"]
    model = fit(classifier(), spread(text), KIND.tolist())
    assert predict(model, spread(text)).compute().tolist() == KIND.tolist()


def vectors(width, form=np.asarray):
    """A frame with a column of them, one missing, and labels that only their direction tells."""
    cells = np.random.default_rng(0).normal(size=(300, width))
    cells[::2] += 12 / np.sqrt(width)
    return pd.DataFrame({"embedding": [*map(form, cells[:-1]), None]}), np.arange(300) % 2


@pytest.mark.parametrize(
    ("width", "form", "source"),
    [(16, np.asarray, "pandas"), (8, list, "pandas"), (96, np.float32, "parquet")],
)
def test_a_column_of_vectors_that_dask_turns_into_text(width, form, source, tmp_path):
    X, y = vectors(width, form)
    X.to_parquet(tmp_path / "X")
    frame = dd.from_pandas(X, 3) if source == "pandas" else dd.read_parquet(tmp_path / "X")
    plain, model = classifier().fit(X, y), fit(classifier(), frame, y)
    assert model.encoder_.columns_ == plain.encoder_.columns_
    assert model.score(X, y) > 0.98
    np.testing.assert_array_equal(predict(plain, frame).compute(), plain.predict(X))


def test_vectors_that_dask_cuts_short_are_refused_with_the_remedy():
    X, y = vectors(1100)
    plain, frame = classifier().fit(X, y), dd.from_pandas(X, 3)
    for call in (lambda: fit(classifier(), frame, y), predict(plain, frame).compute):
        with pytest.raises(ValueError, match=r"'embedding'.*dataframe\.convert-string"):
            call()
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_pandas(X, 3)
    assert fit(classifier(), frame, y).score(X, y) > 0.98
    np.testing.assert_array_equal(predict(plain, frame).compute(), plain.predict(X))


def test_lazy_answers_are_the_model_s_own(alone):
    frame = spread(FRAME.assign(extra=1)[["extra", *FRAME.columns[::-1]]])
    frame, rows = frame[frame["late"] > 0], FRAME[250:]  # One partition is left empty.
    answers, probabilities = predict(alone, frame), predict_proba(alone, frame)
    assert (answers.dtype, probabilities.shape[1]) == (alone.classes_.dtype, 2)
    np.testing.assert_array_equal(answers.compute(), alone.predict(rows))
    np.testing.assert_array_equal(probabilities.compute(), alone.predict_proba(rows))
    frame = frame.shuffle("town").repartition(npartitions=2)
    done = frame.assign(answer=predict(alone, frame[list(FRAME)])).compute()
    assert done["answer"].tolist() == alone.predict(done).tolist()


def test_mistakes_are_named(alone):
    bad, before = (
        FRAME.assign(size=FRAME["size"].mask(FRAME.index == 450, np.inf)),
        pickle.dumps(alone),
    )
    X, y, ids = lazy(ARRAY), lazy(np.arange(600) % 2), np.arange(600)
    for call, error, message in [
        (lambda: fit(classifier(), spread(bad), spread(KIND)), ValueError, "'size', row 450"),
        (
            lambda: fit(classifier(), X, lazy(np.where(ids == 450, np.nan, 1))),
            ValueError,
            "row 450",
        ),
        (lambda: fit(classifier(), X, y, ids=lazy(ids % 450)), ValueError, "in row 450"),
        (lambda: fit(classifier(), X, y, ids=lazy(ids + 0.5)), (TypeError, ValueError), "0.5"),
        (lambda: fit(classifier(), X, y[1:]), ValueError, "each of 600 rows"),
        (lambda: fit(classifier(), X), ValueError, "requires y"),
        (lambda: fit(classifier(max_rows=0), X, y), ValueError, "max_rows must be"),
        (lambda: predict(classifier(), X), NotFittedError, "not fitted"),
        (lambda: predict(alone, FRAME), TypeError, "must be a Dask array"),
        (lambda: predict(alone, da.ones((4, 2))), ValueError, "has 2 features"),
        (lambda: predict(alone, spread(FRAME.drop(columns="town"))), ValueError, "missing.*'town'"),
        (lambda: predict(alone, spread(bad)).compute(), ValueError, "chunk 2 .*'size', row 50"),
        (lambda: hedgerow.merge([alone, alone]), TypeError, "cannot be merged.*partial_fit"),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert pickle.dumps(alone) == before


def test_partitions_do_not_each_settle_how_a_column_is_written():
    grams = np.sort(_RNG.integers(100, 2000, 300))
    days = pd.Timestamp("2020") + pd.to_timedelta(np.repeat([4, 20, 40], 100), "D")
    X = pd.DataFrame({"mass": [f"{n} g" if n < 1000 else f"{n / 1000} kg" for n in grams]})
    X, y = X.assign(day=days.strftime("%d/%m/%Y")), grams % 1000 < 500
    model = fit(hedgerow.HedgerowClassifier(random_state=0), dd.from_pandas(X, 3), y)
    alone = hedgerow.HedgerowClassifier(random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X), alone.predict_proba(X))
    assert model.holdout_ == alone.holdout_
