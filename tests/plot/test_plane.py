import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hedgerow
from hedgerow import plot
from hedgerow.plot import _colors
from tests.plot.looking import tagged, texts


def pixels(ax):
    """The colors of the regions, and the point that each stands for."""
    (image,) = ax.images
    left, right, bottom, top = image.get_extent()
    side = len(image.get_array())
    assert image.origin == "lower"
    x, y = np.meshgrid(np.linspace(left, right, side), np.linspace(bottom, top, side))
    return np.asarray(image.get_array()).reshape(-1, 3), np.column_stack([x.flat, y.flat])


def test_edges_join_each_node_to_its_parent(moons):
    tree = moons[0].estimators_[1]
    ax = plot.tree_2d(moons[0], tree=1)
    drawn = {segment.tobytes() for segment in tagged(ax, "edges")[0].get_segments()}
    pairs = list(enumerate(tree.parent))[1:]
    assert drawn == {tree.points[list(pair)].tobytes() for pair in pairs}
    np.testing.assert_array_equal(tagged(ax, "root")[0].get_offsets(), tree.points[:1])


def test_a_huge_tree_is_cut_to_its_largest_subtrees():
    model = hedgerow.BoundaryForestNeighbors(1).fit(np.random.default_rng(0).random((6000, 2)))
    ax = plot.tree_2d(model)
    assert len(tagged(ax, "edges")[0].get_segments()) == 4999
    assert texts(ax)[-1].startswith("5,000 of 6,000 nodes drawn")


@pytest.mark.parametrize("kind", ["forest", "tree", "pipeline"])
def test_regions_have_the_color_of_the_prediction(moons, kind):
    forest, X, y = moons
    model = {
        "forest": forest,
        "tree": forest.estimators_[0],
        "pipeline": make_pipeline(StandardScaler(), type(forest)(3)).fit(X, y),
    }[kind]
    ax = plot.decision_regions(model, X if kind == "pipeline" else None, resolution=30)
    colors, points = pixels(ax)
    best = model.labels[model.query(points)[0]] if kind == "tree" else model.predict(points)
    # Class 0 is blue and class 1 orange.
    np.testing.assert_array_equal(colors[:, 0] > colors[:, 2], best == 1)


def test_a_tree_goes_on_top_of_regions_and_unknown_labels_are_gray(moons):
    model, X, y = moons
    ax = plot.decision_regions(model, X, np.where(np.arange(150) < 100, -1, y), resolution=10)
    gray, known = tagged(ax, "rows")
    np.testing.assert_array_equal(gray.get_offsets(), X[:100])
    np.testing.assert_array_equal(known.get_facecolors()[:, :3], _colors.class_colors(2)[y[100:]])
    limits = ax.axis()
    assert plot.tree_2d(model, ax=ax) is ax
    assert (ax.axis(), ax.get_title(loc="left")) == (limits, "Decision regions")


def test_a_regressor_gets_a_scale_and_named_axes(moons):
    X = pd.DataFrame(moons[1], columns=["east", "north"])
    model = hedgerow.BoundaryForestRegressor(3, random_state=0).fit(X, 100 * X.east)
    ax = plot.decision_regions(model, X, 100 * X.east, resolution=20)
    colors, points = pixels(ax)
    assert np.corrcoef(colors[:, 1], points[:, 0])[0, 1] > 0.9
    assert ax.child_axes[0].get_ylim() == pytest.approx((100 * X.east.min(), 100 * X.east.max()))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("east", "north")


def test_a_model_of_one_example_has_one_region():
    model = hedgerow.BoundaryForestClassifier(2).fit([[3, 4]], ["only"])
    ax = plot.tree_2d(model, ax=plot.decision_regions(model, resolution=4))
    assert ax.axis() == (2.5, 3.5, 3.5, 4.5)
    assert len(np.unique(pixels(ax)[0], axis=0)) == 1


def test_many_classes_get_distinct_colors_and_a_short_legend():
    X = np.random.default_rng(0).random((150, 2))
    ax = plot.tree_2d(hedgerow.BoundaryForestClassifier(1).fit(X, np.arange(150)))
    assert len(np.unique(tagged(ax, "nodes")[0].get_facecolors(), axis=0)) == 149
    assert ax.get_legend().get_texts()[-1].get_text() == "and 134 more"


def test_rows_and_labels_must_match(moons):
    model, X, y = moons
    with pytest.raises(ValueError, match="each of the 150 rows"):
        plot.decision_regions(model, X, y[:5])
    with pytest.raises(ValueError, match="y needs X"):
        plot.decision_regions(model, y=y)
    with pytest.raises(ValueError, match="no NaN"):
        plot.decision_regions(model, X * np.nan)


def test_a_semi_supervised_model_shows_its_few_labels(moons):
    _, X, y = moons
    labels = np.array(["up", "down", None], object)[np.where(np.arange(150) < 10, y, 2)]
    model = hedgerow.TreeBayesClassifier(2, random_state=0).fit(X, labels)
    ax = plot.decision_regions(model, X, labels, resolution=12)
    assert [len(dots.get_offsets()) for dots in tagged(ax, "rows")] == [140, 10]
    colors, points = pixels(ax)
    np.testing.assert_array_equal(colors[:, 0] > colors[:, 2], model.predict(points) == "up")


def test_the_rows_of_a_frame_go_by_the_names_of_their_columns(moons):
    X = pd.DataFrame(moons[1], columns=["east", "north"])
    model = hedgerow.BoundaryForestRegressor(3, random_state=0).fit(X, X.east)
    ax = plot.decision_regions(model, X[["north", "east"]], resolution=4)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("east", "north")
    assert np.array_equal(tagged(ax, "rows")[0].get_offsets(), X)
    with pytest.raises(ValueError, match="the model's columns"):
        plot.decision_regions(model, X.rename(columns={"east": "west"}))


def test_a_frame_of_one_column_of_labels_colors_the_rows(moons):
    X, y = moons[1], (moons[1][:, 0] > 0.5) + 1
    model = hedgerow.BoundaryForestClassifier(3, random_state=0).fit(X, y)
    flat, column = (plot.decision_regions(model, X, x, resolution=4) for x in (y, pd.DataFrame(y)))
    assert np.array_equal(*(tagged(ax, "rows")[0].get_facecolors() for ax in (flat, column)))


def test_only_a_row_without_a_target_is_gray(moons):
    X = moons[1]
    model = hedgerow.BoundaryForestRegressor(3, random_state=0).fit(X, X[:, 0])
    ax = plot.decision_regions(model, X, np.r_[np.nan, X[1:, 0]], resolution=4)
    gray, others = tagged(ax, "rows")
    assert np.array_equal(gray.get_offsets(), X[:1])
    assert np.corrcoef(others.get_facecolors()[:, 1], X[1:, 0])[0, 1] > 0.9


def test_dates_as_classes_are_told_apart_in_the_key():
    days = np.array(["2020-01-01", "2020-01-01T12:30"], "M8[ns]")
    ax = plot.tree_2d(hedgerow.BoundaryForestClassifier(1).fit([[0, 0], [1, 1]], days))
    first, second = (text.get_text() for text in ax.get_legend().get_texts())
    assert (first, second[:16]) == ("2020-01-01", "2020-01-01 12:30")
