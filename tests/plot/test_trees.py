import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import hedgerow
from hedgerow import plot
from tests.plot.looking import assert_legible, cards, folded, tagged, texts, thumbnails, title

pytestmark = pytest.mark.filterwarnings("ignore:.*chain")


def chain(count):
    tree = hedgerow.BoundaryTree()
    tree.insert(np.arange(count)[:, None], np.arange(count) % 2)
    return tree


def test_a_small_tree_is_drawn_whole_with_children_beyond_their_parents(iris):
    model, X, _ = iris
    tree = model.estimators_[2]
    ax = plot.boundary_tree(model, tree=2, max_nodes=len(tree))
    drawn = cards(ax)
    assert set(drawn) == {f"#{name}" for name in tree.ids}
    for node, parent in list(enumerate(tree.parent))[1:]:
        above = drawn[f"#{tree.ids[parent]}"]
        assert drawn[f"#{tree.ids[node]}"].get_x() > above.get_x() + above.get_width()
    label, name, values = texts(ax)[:3]
    assert (label, name) == (model.classes_[tree.labels[0]], f"#{tree.ids[0]}")
    assert values == ", ".join(f"{value:g}" for value in X[::2].iloc[tree.ids[0]])
    assert "Values: sepal length (cm), sepal width" in texts(ax)[-1]


def test_thumbnails_are_the_examples(digits):
    model, X, _ = digits
    ax = plot.boundary_tree(model, image_shape=(8, 8))
    expected = [X[int(name[1:])].reshape(8, 8) / 16 for name in cards(ax)]
    np.testing.assert_array_equal(thumbnails(ax), expected)


@pytest.mark.parametrize("shape", [(3, 5, 6), (5, 6, 3)])
def test_color_images_may_have_their_channels_first_or_last(shape):
    image = np.random.default_rng(0).random(shape)
    tree = hedgerow.BoundaryTree()
    tree.insert(image.reshape(1, -1), [0])
    expected = image if shape[2] == 3 else image.transpose(1, 2, 0)
    for options in ({"image_shape": shape}, {"examples": image[None]}):
        np.testing.assert_allclose(thumbnails(plot.boundary_tree(tree, **options)), [expected])


@pytest.mark.parametrize("inches", [None, (4, 3), (11, 5)])
@pytest.mark.parametrize("image_shape", [None, (8, 8)])
def test_a_big_tree_stays_legible_and_counts_what_it_folds(digits, image_shape, inches):
    model = digits[0]
    given = inches and plt.figure(figsize=inches).add_axes((0.03, 0.03, 0.94, 0.8))
    ax = plot.boundary_tree(model, image_shape=image_shape, ax=given)
    assert given in (None, ax)
    assert len(cards(ax)) > 2
    assert len(cards(ax)) + folded(ax) == len(model.estimators_[0])
    assert_legible(ax)


def test_a_chain_shows_its_start_or_the_end_of_the_path():
    tree = chain(1500)
    ax = plot.boundary_tree(tree)
    assert (list(cards(ax))[:2], len(cards(ax)) + folded(ax)) == (["#0", "#1"], 1500)
    assert_legible(ax)
    ax = plot.decision_path(tree, [1200.2])
    assert title(ax) == "The tree answers 0, after 1,200 steps"
    assert "#1200" in cards(ax)
    assert "without the first 1,196 steps" in texts(ax)[-1]
    assert_legible(ax)


@pytest.mark.parametrize("image_shape", [None, (8, 8)])
def test_the_path_is_the_models_and_the_distances_are_true(digits, image_shape):
    model, X, _ = digits
    x = X[1600]
    ax = plot.decision_path(model, x, tree=-1, image_shape=image_shape)
    ids = model.decision_path(x, tree=8)
    strong = [name for name, frame in cards(ax).items() if name and frame.get_linewidth() > 2]
    assert strong == [f"#{name}" for name in ids]
    assert len(tagged(ax, "path")) == len(ids)
    for name in filter(None, cards(ax)):
        distance = f"{np.linalg.norm(X[int(name[1:])] - x):.4g}"
        assert (distance if image_shape else f"{name}  at {distance}") in texts(ax)
    assert_legible(ax)


def test_a_learning_step_adds_one_node_to_a_copy(iris):
    model, X, _ = iris
    state = pickle.dumps(model)
    before, after = plot.learning_step(model, X.iloc[1], "rose", shown_as="mine")
    assert (title(before), title(after)) == (
        "Before: answers setosa",
        "After: stored, and answers rose",
    )
    assert (texts(before).count("mine"), texts(after).count("mine")) == (1, 2)
    assert pickle.dumps(model) == state
    old, new = cards(before), cards(after)
    assert all(new[name].get_facecolor() == old[name].get_facecolor() for name in old if name)
    assert_legible(before)
    assert_legible(after)

    axes = plt.subplots(2)[1]
    assert plot.learning_step(model, X[1:2], "setosa", axes=axes) == tuple(axes)
    assert title(axes[1]).startswith("After: dropped")


def test_every_kind_of_model_can_take_a_step():
    X, names = np.arange(12.0).reshape(6, 2), list("abcdef")
    regressor = hedgerow.BoundaryForestRegressor(2, random_state=0).fit(X, X / 2, ids=names)
    assert title(plot.learning_step(regressor, [0, 0], [40, 50])[1]).endswith("answers 40, 50")
    neighbors = hedgerow.BoundaryForestNeighbors(2, random_state=0).fit(X, ids=names)
    assert title(plot.learning_step(neighbors, [0, 0])[1]) == "After: stored"
    assert title(plot.learning_step(chain(3), 7, -5)[1]).endswith("answers -5")


@pytest.mark.parametrize(
    ("examples", "line"),
    [
        (pd.DataFrame({"n": [7, 2**60], "x": [0.5, 1]}, index=[1, 0]), f"n {2**60}, x 1"),
        ({0: "some text"}, "some text"),
        (["some text", "more"], "some text"),
        ({1: "for another id"}, "0"),
    ],
)
def test_examples_stand_in_for_the_stored_rows(examples, line):
    ax = plot.boundary_tree(chain(2), examples=examples, id_names={0: "first"})
    assert texts(ax)[:3] == ["0", "first", line]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m, X: plot.boundary_tree(m, tree=9), ValueError, "tree must be .* from -9 to 8"),
        (lambda m, X: plot.boundary_tree(m, max_nodes=0), ValueError, "max_nodes must be"),
        (lambda m, X: plot.boundary_tree(m, image_shape=(7, 7)), ValueError, "a row's 64 values"),
        (lambda m, X: plot.boundary_tree(m, image_shape=64), ValueError, "image_shape must be"),
        (lambda m, X: plot.boundary_tree(m, feature_names="ab"), ValueError, "name 64 columns"),
        (lambda m, X: plot.boundary_tree(m, ax=[1]), TypeError, "ax must be one"),
        (lambda m, X: plot.boundary_tree(X), TypeError, "model must be a BoundaryTree"),
        (lambda m, X: plot.boundary_tree(make_pipeline(m)), TypeError, "its last step"),
        (lambda m, X: plot.boundary_tree(type(m)()), NotFittedError, "not fitted"),
        (lambda m, X: plot.boundary_tree(hedgerow.BoundaryTree()), ValueError, "empty"),
        (lambda m, X: plot.decision_path(m, X[:2]), ValueError, "one row, got 2"),
        (lambda m, X: plot.decision_path(m, X[0, :5]), ValueError, "5 features"),
        (lambda m, X: plot.learning_step(m, X[0]), ValueError, "y must be"),
        (lambda m, X: plot.learning_step(m, X[0], 1, axes=[1]), ValueError, "a pair"),
        (lambda m, X: plot.explanation(m, X[0], n=0), ValueError, "n must be"),
        (lambda m, X: plot.tree_2d(m), ValueError, "must have 2 features"),
        (lambda m, X: plot.decision_regions(m), ValueError, "must have 2 features"),
        (lambda m, X: plot.history(m), TypeError, "a learned classifier"),
        (lambda m, X: plot.embedding(m, X), TypeError, "a learned classifier"),
        (lambda m, X: plot.posterior_tree(m), TypeError, "result must come from"),
    ],
)
def test_bad_arguments_are_named_and_leave_no_figure(digits, call, error, message):
    with pytest.raises(error, match=message):
        call(*digits[:2])
    assert not plt.get_fignums()


def test_examples_may_be_a_polars_frame():
    examples = pytest.importorskip("polars").DataFrame({"a": [5, 6], "b": ["u", "v"]})
    assert texts(plot.boundary_tree(chain(2), examples=examples))[2] == "a 5, b u"
