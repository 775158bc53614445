import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits
from sklearn.metrics import silhouette_score

from hedgerow import plot
from hedgerow.nn import DifferentiableBoundaryTreeClassifier, Perceptron
from hedgerow.plot import _colors
from tests.plot.looking import assert_legible, cards, tagged, texts, thumbnails, title


@pytest.fixture(scope="module")
def learned():
    """(model, images, y), with rows of shape (8, 8) and three dimensions to the embedding."""
    X, y = load_digits(n_class=4, return_X_y=True)
    images = X.reshape(-1, 8, 8)
    model = DifferentiableBoundaryTreeClassifier(
        Perceptron(64, (16, 3)), epochs=3, device="cpu", random_state=0
    )
    return model.fit(images[:200], y[:200]), images, y


def test_the_tree_shows_inputs_and_needs_no_image_shape(learned):
    model, images, _ = learned
    ax = plot.boundary_tree(model)
    np.testing.assert_array_equal(thumbnails(ax), [images[int(n[1:])] / 16 for n in cards(ax)])
    assert len(cards(ax)) == len(model.estimators_[0])


@pytest.mark.parametrize("index", [300, slice(300, 301)])
def test_distances_are_those_of_the_embedding(learned, index):
    model, images, _ = learned
    distance = f"{model.explain(images[300:301]).distances[0, 0]:.4g}"
    ax = plot.decision_path(model, images[index])
    assert distance in texts(ax)
    assert_legible(ax)
    assert f"at {distance}" in texts(plot.explanation(model, images[index]))


def test_tensors_that_numpy_cannot_read_are_drawn(learned):
    """Those with a gradient stand in for those on a GPU."""
    model, images, y = learned
    X, labels = (torch.tensor(values, dtype=float, requires_grad=True) for values in (images, y))
    np.testing.assert_array_equal(
        thumbnails(plot.decision_path(model, X[300], shown_as=X[300], examples=X)),
        thumbnails(plot.decision_path(model, images[300])),
    )
    (rows,) = tagged(plot.embedding(model, X[:60], labels[:60], projection="pca"), "rows")
    np.testing.assert_array_equal(rows.get_facecolors()[:, :3], _colors.class_colors(4)[y[:60]])


def test_a_new_class_is_learned_on_a_copy(learned):
    model, images, _ = learned
    assert title(plot.learning_step(model, images[300], 9)[1]) == "After: stored, and answers 9"
    assert 9 not in model.classes_


def test_the_embedding_projects_rows_and_nodes_together(learned):
    model, images, y = learned
    ax = plot.embedding(model, images[:60], y[:60], projection="pca")
    (rows,) = tagged(ax, "rows")
    np.testing.assert_array_equal(rows.get_facecolors()[:, :3], _colors.class_colors(4)[y[:60]])
    drawn = pdist(np.vstack([rows.get_offsets(), tagged(ax, "root")[0].get_offsets()]))
    true = pdist(np.vstack([model.transform(images[:60]), model.estimators_[0].points[:1]]))
    assert (drawn <= true + 1e-5).all()
    assert np.corrcoef(drawn, true)[0, 1] > 0.8
    assert len(thumbnails(ax)) == len(model.estimators_[0])


def test_the_default_projection_is_linear_and_keeps_classes_apart(learned):
    model, images, _ = learned
    flat = np.asarray(tagged(plot.embedding(model, images[:80]), "rows")[0].get_offsets())
    points = np.column_stack([model.transform(images[:80]), np.ones(80)])
    np.testing.assert_allclose(points @ np.linalg.lstsq(points, flat, None)[0], flat, atol=1e-4)
    assert silhouette_score(flat, model.predict(images[:80])) > 0.3


def test_tsne_and_its_misspelling(learned):
    model, images, _ = learned
    ax = plot.embedding(model, images[:8], projection="tsne")
    assert texts(ax)[-1].endswith("by t-SNE from 3 dimensions")
    with pytest.raises(
        ValueError, match="projection must be 'classes', 'pca' or 'tsne', got 'umap'"
    ):
        plot.embedding(model, images, projection="umap")


def test_the_history_has_a_scale_for_each_key(learned):
    model = learned[0]
    ax = plot.history(model)
    for scale, key in zip(ax.figure.axes, ("loss", "error"), strict=True):
        assert scale.get_ylabel() == key
        expected = [[number, epoch[key]] for number, epoch in enumerate(model.history_, 1)]
        assert scale.lines[0].get_xydata().tolist() == expected
    assert len(plot.history(model, keys="nodes").figure.axes) == 1
    with pytest.raises(ValueError, match=r"keys must be one or two of .*'loss'"):
        plot.history(model, keys=["speed"])
