import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import hedgerow
from hedgerow import plot
from tests.plot.looking import assert_legible, tagged, texts, thumbnails, title


def test_images_stand_in_the_order_of_their_weights(digits):
    model, X, _ = digits
    ax = plot.explanation(model, X[1700], n=3, image_shape=(8, 8))
    top = model.explain(X[1700:1701]).top(3)
    expected = X[[1700, *top.ids[0]]].reshape(4, 8, 8) / 16
    np.testing.assert_array_equal(thumbnails(ax), expected)
    bars = np.array([bar.get_width() for bar in tagged(ax, "weight")])
    np.testing.assert_allclose(bars / bars[0], top.weights[0] / top.weights[0, 0])
    assert title(ax) == f"Prediction: {model.predict(X[1700:1701])[0]}"
    assert texts(ax)[-1] == f"3 examples with {top.weights.sum():.0%} of the vote"
    assert_legible(ax)


def test_a_table_shows_original_values_and_shades_those_that_match():
    table = pd.DataFrame({"town": ["Ely", "Rye"], "lat": [52.39951, 52.39957]}, index=["a", "b"])
    model = hedgerow.BoundaryForestNeighbors(2).fit([[0], [3]], ids=table.index)
    ax = plot.explanation(model, [1], examples=table, shown_as={"lat": 52.3995, "town": "Rye"})
    assert " ".join(filter(None, texts(ax))) == (
        "query example a b distance 1 2 town Rye Ely Rye lat 52.3995 52.39951 52.39957 "
        "The 2 nearest examples"
    )
    assert len(tagged(ax, "alike")) == 1


def test_an_exact_match_stands_alone(iris):
    model, X, _ = iris
    stored = model.estimators_[0].ids[-1]
    ax = plot.explanation(model, X.iloc[2 * stored])
    assert texts(ax)[-1] == "1 example with 100% of the vote"
    assert f"#{stored}" in texts(ax)


def test_a_regressor_shows_its_prediction_and_targets():
    model = hedgerow.BoundaryForestRegressor(2, tolerance=0).fit([[0], [10]], [1.25, 80])
    ax = plot.explanation(model, [1])
    assert title(ax) == "Prediction: 1.25"
    assert "1.25" in texts(ax)


@pytest.mark.parametrize("inches", [None, (5, 2)])
@pytest.mark.parametrize("image_shape", [None, (8, 8)])
def test_what_does_not_fit_is_left_out(digits, image_shape, inches):
    model, X, _ = digits
    given = inches and plt.figure(figsize=inches).add_axes((0.03, 0.03, 0.94, 0.65))
    ax = plot.explanation(model, X[1700], n=9, image_shape=image_shape, ax=given)
    assert ("of 64 columns" in texts(ax)[-1]) == (image_shape is None)
    assert_legible(ax)
