"""Models that were saved from Python and are used in the shell, and the reverse."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import hedgerow
from hedgerow import plot
from tests.cli.tables import save

X = np.random.default_rng(0).normal(size=(60, 3)).round(3).astype(np.float32)
Y = (X[:, 0] > 0).astype(int)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


def saved(estimator, *data, **options):
    estimator.set_params(n_estimators=5, random_state=0).fit(*data, **options).save("m")
    return estimator


@pytest.mark.parametrize("header", [False, True, ["0", "1", "2"]])
def test_columns_go_by_position(run, header):
    model = saved(hedgerow.BoundaryForestClassifier(), X, Y)
    table = save("t.csv", FRAME.to_csv(index=False, header=header))
    assert run("predict", "m", table).column() == list(map(str, model.predict(X)))
    stored = model.example_ids_[0]
    query, example = run("explain", "m", table, "--row", stored + 1).rows
    assert (example["id"], example["distance"]) == (str(stored), "0")
    assert list(query.values())[-3:] == list(example.values())[-3:]
    run("predict", "m", table, "--unknown").assert_refused("calibrated")


def test_other_columns_must_be_set_aside(run):
    saved(hedgerow.BoundaryForestClassifier(), X, Y)
    table = save("t.csv", FRAME.assign(y=Y).to_csv(index=False))
    run("predict", "m", table).assert_refused("takes 3 columns", "has 4", "--ignore")
    assert len(run("predict", "m", table, "--ignore", "y").rows) == 60
    run("predict", "m", stdin=b"a,b,c\n1,,3\n").assert_refused("row 1", "'b'", "missing")


def test_columns_go_by_name(run):
    model = saved(hedgerow.BoundaryForestClassifier(), FRAME, Y)
    model.metadata_["source"] = "[b]trial"
    model.save("m")
    result = run("predict", "m", save("t.csv", FRAME.assign(z=1).iloc[:, ::-1].to_csv()))
    assert (result.column(), result.err) == (list(map(str, model.predict(FRAME))), "")
    assert {"property": "note source", "value": '"[b]trial"'} in run("info", "m").rows


@pytest.mark.parametrize(
    ("y", "text", "label"), [(Y, "7", 7), (Y == 1, "TRUE", True), (Y.astype(str), "007", "007")]
)
def test_update_keeps_the_type_of_the_labels(run, y, text, label):
    saved(hedgerow.BoundaryForestClassifier(), X, y)
    table = save("t.csv", f"y,a,b,c\n{text},9,9,9\n")
    run("update", "m", table).assert_refused("--target")
    assert run("update", "m", table, "--target", "y").status == 0
    assert hedgerow.load("m").predict([[9, 9, 9]]).tolist() == [label]
    if not isinstance(label, str):
        run("update", "m", "--target", "y", stdin=b"y,a,b,c\ncat,1,2,3").assert_refused("'cat'")


def test_several_outputs(run):
    saved(hedgerow.BoundaryForestRegressor(), FRAME, X[:, :2])
    table = save("t.csv", "a,b,c,u,v\n9,9,9,10,20\n")
    run("update", "m", table, "--target", "u").assert_refused("2 outputs")
    assert run("update", "m", table, "--target", "u", "--target", "v").status == 0
    assert run("predict", "m", table).rows == [{"prediction": "10", "prediction (2)": "20"}]
    assert run("explain", "m", table, "--row", 1).column() == ["10 20"] * 2


def test_retrieval_answers_with_the_nearest_id(run):
    saved(hedgerow.BoundaryForestNeighbors(), FRAME, ids=[f"n{n}" for n in range(60)])
    table = save("t.csv", "name,a,b,c\nfar,9,9,9\n")
    run("update", "m", table).assert_refused("--id")
    assert run("update", "m", table, "--id", "name").status == 0
    assert run("predict", "m", table).rows == [{"prediction": "far", "distance": "0"}]
    assert "retrieval" in run("info", "m").out


def test_a_semi_supervised_model_predicts_only(run):
    model = saved(hedgerow.TreeBayesClassifier(), X, np.where(np.arange(60) < 10, Y, -1))
    table = save("t.csv", FRAME.to_csv(index=False))
    assert run("predict", "m", table).column() == list(map(str, model.predict(X)))
    assert "TreeBayesClassifier" in run("info", "m").out
    run("update", "m", table).assert_refused("TreeBayesClassifier")
    run("explain", "m", table, "--row", 1).assert_refused("TreeBayesClassifier")


def test_a_model_that_needs_code_is_refused(run):
    saved(hedgerow.BoundaryForestClassifier(metric=lambda a, b: abs(a - b).sum()), X[:9], Y[:9])
    run("info", "m").assert_refused("metric")


@pytest.mark.parametrize("method", [["forest"], ["learned", "--epochs", 1]])
def test_python_reads_a_series_by_the_columns_of_the_shell(run, method):
    frame = FRAME.assign(a=1000 + 100 * FRAME["a"], kind=np.where(X[:, 1] > 0, "up", "down"))
    table = save("t.csv", frame.assign(y=np.where(Y, "p", "q")).to_csv(index=False))
    assert run("fit", table, "--target", "y", "-o", "m", "--method", *method).status == 0
    model = hedgerow.load("m")
    for row in range(8):
        path = model.decision_path(frame.iloc[row, ::-1])
        assert path[-1] == model.explain(frame.iloc[[row]]).ids[0, 0]


@pytest.fixture
def scaled(run):
    """A forest from the shell, and its table, whose first column is far from 0."""
    frame = FRAME[["a", "b"]].assign(a=1000.0 + 100 * Y + np.arange(60))
    table = save("t.csv", frame.assign(y=np.where(Y, "p", "q")).to_csv(index=False))
    assert run("fit", table, "--target", "y", "-o", "m", "--method", "forest").status == 0
    return hedgerow.load("m"), frame


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("count", [1, 60])
def test_raw_cells_in_an_array_give_a_warning(scaled, order, count):
    model, frame = scaled
    cells, labels = np.array(frame[:count], float, order=order), model.predict(frame[:count])
    model.partial_fit(frame[:1], labels[:1]).predict(frame[:1])
    for call in model.predict, lambda rows: model.partial_fit(rows, labels):
        with pytest.warns(UserWarning, match="features that are already scaled"):
            call(cells)


@pytest.mark.parametrize("columns", [["a", "b"], ["b", "a"]])
def test_pictures_read_the_table_as_the_shell_does(scaled, columns):
    model, frame = scaled
    ax = plot.decision_regions(model, frame[columns], ax=Figure().add_subplot(), resolution=9)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["p", "q"]
    ax = plot.explanation(model, frame[columns].iloc[0].to_dict(), ax=Figure().add_subplot())
    assert ax.get_title("left") == f"Prediction: {model.predict(frame[:1])[0]}"
