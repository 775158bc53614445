import gc
import os
from collections import Counter
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

import hedgerow
from hedgerow import BoundaryForestClassifier as Classifier
from hedgerow import BoundaryForestNeighbors as Neighbors
from hedgerow import BoundaryForestRegressor as Regressor
from hedgerow.cli import main
from hedgerow.distributed import kneighbors, predict, predict_proba
from tests.distributed.cases import NAMES, Witness, X, Y, lazy

pytestmark = [pytest.mark.usefixtures("client"), pytest.mark.unsanitized]

QUERIES = X[::3] + 0.5
FRAME = pd.DataFrame(X, columns=list("abcd"))


def assert_lazily_equal(answer, expected):
    assert isinstance(answer, da.Array)
    assert (answer.dtype, answer.shape[1:]) == (expected.dtype, expected.shape[1:])
    assert_array_equal(answer.compute(), expected, strict=True)


@pytest.mark.parametrize("chunks", [(70, 4), ((100, 0, 200), (3, 1))])
def test_answers_are_the_model_s_own(chunks):
    queries = da.from_array(QUERIES, chunks=chunks)
    classifier = Classifier(5).fit(X, NAMES[Y].astype(str)).calibrate(X + 1, NAMES[Y])
    assert_lazily_equal(predict_proba(classifier, queries), classifier.predict_proba(QUERIES))
    for model in classifier, Regressor(5).fit(X, Y), Regressor(5).fit(X, X[:, :2]):
        assert_lazily_equal(predict(model, queries), model.predict(QUERIES))
        assert predict(model, queries).chunks[0] == queries.chunks[0]
    for ids in None, NAMES:
        model = Neighbors(5).fit(X, ids=ids)
        for pair in zip(kneighbors(model, queries, 3), model.kneighbors(QUERIES, 3), strict=True):
            assert_lazily_equal(*pair)


def test_frames(client):
    model = Classifier(5).fit(FRAME, NAMES[Y])
    whole = dd.from_pandas(FRAME.astype({"a": "Int64"}), npartitions=5)
    some, kept = (frame[frame.index.to_series() >= 400] for frame in (whole, FRAME))
    assert_lazily_equal(predict(model, some), model.predict(kept))
    assert_lazily_equal(predict_proba(model, some), model.predict_proba(kept))
    labeled = some.assign(answer=predict(model, some))
    gc.collect()
    client.nthreads()  # A round trip, so that the scheduler has heard of all that was released.
    assert labeled.compute().answer.tolist() == model.predict(kept).tolist()
    with pytest.raises(ValueError, match="feature names"):
        predict(model, whole[list("abdc")])


@pytest.mark.parametrize("scheduler", [None, "synchronous"])
@pytest.mark.parametrize("kind", [Classifier, hedgerow.HedgerowClassifier])
def test_a_file_that_is_read_into_one_partition(kind, scheduler, client, tmp_path, monkeypatch):
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    model, frame = kind(3).fit(FRAME, NAMES[Y]), dd.read_csv(tmp_path / "rows.csv")
    assert frame.npartitions == 1
    if scheduler:
        monkeypatch.setattr("hedgerow.distributed._answers.get_client", partial(int, "none"))
    with dask.config.set(scheduler=scheduler or client):
        assert_lazily_equal(predict(model, frame), model.predict(FRAME))
        assert_lazily_equal(predict_proba(model, frame), model.predict_proba(frame.compute()))
        labeled = frame.assign(answer=predict(model, frame)).compute()
    assert labeled.answer.tolist() == model.predict(FRAME).tolist()


STEPS = {
    "repartition": lambda frame: frame.repartition(npartitions=3),
    "shuffle": lambda frame: frame.shuffle("k", ignore_index=True),
    "merge": lambda frame: frame.merge(dd.from_pandas(pd.DataFrame({"k": range(6), "z": 1}), 2)),
    "set_index": lambda frame: frame.set_index("k"),
}


@pytest.mark.parametrize("step", STEPS)
def test_answers_are_assigned_to_their_own_rows(step, tmp_path):
    model, columns = Classifier(3).fit(FRAME, NAMES[Y]), list("abcd")
    dd.from_pandas(FRAME.assign(k=np.arange(900) % 7), npartitions=5).to_parquet(tmp_path)
    frame = STEPS[step](dd.read_parquet(tmp_path))
    answers = predict(model, frame[columns])
    labeled = frame.assign(answer=answers)
    assert np.unique(answers).compute().tolist() == model.classes_.tolist()
    for result in dask.compute(labeled, labeled[labeled.a > 0][[*columns, "answer"]]):
        assert len(result) > 100
        assert result.answer.tolist() == model.predict(result[columns]).tolist()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("method", ["forest", "hedgerow"])
def test_a_model_from_the_command_line_takes_raw_columns(method, tmp_path):
    table = FRAME.assign(color=np.array(["red", "blue", "green"])[Y])
    table.assign(kind=NAMES[Y]).to_csv(tmp_path / "table.csv", index=False)
    paths = [str(tmp_path / "table.csv"), "-o", str(tmp_path / "model")]
    assert main(["fit", *paths, "--target", "kind", "--method", method]) == 0
    model = hedgerow.load(tmp_path / "model")
    assert_lazily_equal(predict(model, dd.from_pandas(table, 3)), model.predict(table))


def test_nothing_is_read_until_asked_and_the_model_is_the_one_of_the_call(tmp_path):
    def load():
        (tmp_path / "read").touch()
        return QUERIES

    model = Classifier(5).fit(X, Y)
    expected = model.predict(QUERIES)
    answer = predict(model, da.from_delayed(dask.delayed(load)(), QUERIES.shape, QUERIES.dtype))
    model.partial_fit(QUERIES, np.full(len(QUERIES), 7))
    assert not (tmp_path / "read").exists()
    assert_lazily_equal(answer, expected)


def test_each_worker_gets_the_model_once_and_uses_its_one_thread(tmp_path, client):
    witness = Witness(tmp_path)
    model = Classifier(3, metric=witness, n_jobs=1).fit(X[:200], Y[:200]).set_params(n_jobs=4)
    (tmp_path / "callers").unlink()
    dask.compute(predict(model, lazy(X, 30)), predict_proba(model, lazy(X, 30)))
    workers = Counter(map(str, client.run(os.getpid).values()))
    assert Counter(witness.read("arrivals")) == workers
    assert Counter(caller.partition("/")[0] for caller in witness.read("callers")) == workers


def test_bad_rows_are_named():
    model, rows = Classifier(5).fit(X, Y), X.copy()
    rows[777] = np.nan
    with pytest.raises(ValueError, match="NaN in row 777,"):
        predict(model, lazy(rows)).compute()
    with pytest.raises(ValueError, match="in chunk 3 of X: X contains NaN in row 177,"):
        predict(model, lazy(rows)[lazy(Y) >= 0]).compute()


def test_mistakes_are_refused_at_the_call():
    classifier, neighbors = Classifier(2).fit(X, Y), Neighbors(2).fit(X)
    for call, error, message in [
        (lambda: predict(Classifier(), lazy(X)), NotFittedError, "not fitted"),
        (lambda: predict(classifier, lazy(X[:, :3])), ValueError, "3 features.* 4 features"),
        (lambda: predict(classifier, lazy(Y)), ValueError, r"shape \(rows, columns\)"),
        (lambda: predict(classifier, dd.from_pandas(FRAME.a)), ValueError, "got a series"),
        (lambda: predict(classifier, X), TypeError, "Dask array or data frame, got a ndarray"),
        (lambda: predict(neighbors, lazy(X)), TypeError, "must have predict"),
        (lambda: kneighbors(neighbors, lazy(X), 901), ValueError, "1 to 900, got 901"),
    ]:
        with pytest.raises(error, match=message):
            call()
