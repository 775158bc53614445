"""Targets as people have them: wild, skewed or counted, with constraints and quantiles."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow
from hedgerow._core.labels import fit_tag_map
from hedgerow.models.objectives._shape import bounds_of
from tests.models.cases import answers, classifier, data, plain_vote, regressor
from tests.reference import calibration


def rows(count, seed=0, columns=3):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, columns)), rng


def claims(count, seed=0):
    X, rng = rows(count, seed)
    chance = np.minimum(0.1 * np.exp(0.6 * X[:, 0]), 1)
    return X, (rng.random(count) < chance) * rng.lognormal(7, 1.2, count), chance * np.exp(7.72)


def test_the_blend_beats_the_vote_on_a_threshold_and_an_interaction():
    X, rng = rows(3000, columns=6)
    truth = X[:, 0] * X[:, 1] + 2 * (X[:, 2] > 0.5) + np.sin(3 * X[:, 3])
    model = regressor().fit(X[:2000], truth[:2000] + 0.1 * rng.normal(size=2000))
    vote = plain_vote(model, X[2000:])[:, 0]
    blended, alone = (np.std(x - truth[2000:]) for x in (model.predict(X[2000:]), vote))
    assert blended < min(0.4, 0.7 * alone)


@pytest.mark.parametrize("typo", [1e9, 1e4, -1e6])
@pytest.mark.parametrize("comes_later", [False, True])
def test_a_wild_target_is_named_and_spoils_nothing(typo, comes_later):
    (X, y), (new, truth) = data("numbers", 400), data("numbers", 200, 1)
    y[-1], model = typo, regressor()
    if comes_later:
        model.fit(X[:-1], y[:-1])
    first = 399 if comes_later else 0
    with pytest.warns(UserWarning, match="in row 399, far from all"):
        model.partial_fit(X[first:], y[first:])
    assert np.quantile(np.abs(model.predict(new) - truth), 0.95) < 8
    assert model.get_labels([399]) == typo


@pytest.mark.parametrize("tail", ["lognormal", "pareto", "standard_cauchy"])
def test_a_heavy_tail_is_not_wild(tail):
    shape = {"lognormal": (0, 2.5), "pareto": (1.1,), "standard_cauchy": ()}[tail]
    for seed in range(30):
        values = getattr(np.random.default_rng(seed), tail)(*shape, size=2000)
        low, high = bounds_of(values)
        assert low <= values.min()
        assert values.max() <= high


def test_claims_keep_their_mean_and_beat_it():
    (X, y, _), (new, _, expected) = claims(2500), claims(2000, 1)
    model = regressor().fit(X, y)
    assert model.loss_ == "tweedie"
    assert_allclose(model.predict(X).mean(), y.mean(), rtol=0.05)
    assert np.mean((model.predict(new) - expected) ** 2) < 0.6 * expected.var()
    assert not model.predict_quantiles(new, [0.1, 0.5]).any()


def test_counts_get_no_negative_answers_or_bounds():
    X, rng = rows(2000)
    y = rng.poisson(np.exp(0.8 * X[:, 0]))
    model = regressor().fit(X[:1200], y[:1200])
    low, high = model.predict_interval(X[1200:]).T
    assert model.loss_ == "poisson"
    assert low.min() == 0 <= model.predict(X[1200:]).min()
    assert np.mean((low <= y[1200:]) & (y[1200:] <= high)) > 0.86
    assert model.partial_fit(X[:50], y[:50] - 9).predict_interval(X).min() < 0


def test_absolute_error_estimates_the_median():
    X, rng = rows(2000)
    y = 3 * X[:, 0] + rng.exponential(3, 2000)
    for loss, wanted in (("absolute_error", 3 * np.log(2)), ("squared_error", 3)):
        model = regressor(loss=loss).fit(X, y)
        assert model.loss_ == loss
        assert_allclose(np.mean(model.predict(X) - 3 * X[:, 0]), wanted, atol=0.35)


def test_a_loss_refuses_what_it_cannot_take():
    X, y = data("numbers", 50)
    with pytest.raises(ValueError, match=r"loss must be 'auto', .* got 'huber'"):
        regressor(loss="huber").fit(X, y)
    model = regressor(loss="poisson").fit(X, y)
    with pytest.raises(ValueError, match="no negative target, got -2 in row 1"):
        model.partial_fit(X[:2], [1, -2])
    assert model.n_samples_seen_ == 50


def test_quantiles_hold_their_rates_and_never_cross():
    X, rng = rows(4000)
    y, levels = 2 * X[:, 0] + rng.exponential(size=4000), [0.05, 0.3, 0.5, 0.5001, 0.95]
    model = regressor().fit(X[:2500], y[:2500])
    quantiles = model.predict_quantiles(X[2500:], levels)
    assert np.diff(quantiles).min() >= 0
    assert_allclose((y[2500:, None] <= quantiles).mean(axis=0), levels, atol=0.055)
    assert_allclose(model.predict_interval(X[2500:], 0.9), quantiles[:, [0, -1]])
    assert regressor().fit(*data("outputs", 200)).predict_quantiles(
        data("outputs", 7)[0], [0.2, 0.5, 0.8]
    ).shape == (7, 2, 3)
    for wrong in ([0.5, 1], [], [[0.5]], ["half"]):
        with pytest.raises(ValueError, match="quantiles"):
            model.predict_quantiles(X, wrong)


def lending(count, seed=0):
    """The target falls with the debt, and rises with the income but for a dip."""
    X, rng = rows(count, seed)
    y = X[:, 0] + np.sin(3 * X[:, 0]) - X[:, 1] + X[:, 2] ** 2 + 0.3 * rng.normal(size=count)
    return pd.DataFrame(X, columns=["income", "debt", "age"]), y


def moves(model, column):
    """The steps of the answer as one column grows, for a few rows."""
    grid = lending(8, 5)[0].iloc[np.repeat(np.arange(8), 300)]
    found = answers(model, grid.assign(**{column: np.tile(np.linspace(-5, 5, 300), 8)}))
    return np.diff(found.reshape(8, 300, -1)[..., -1])


@pytest.mark.parametrize("drift", [False, True])
@pytest.mark.parametrize("make", [classifier, regressor])
def test_a_constraint_holds_whatever_is_learned(make, drift, tmp_path):
    (X, y), (more, against) = lending(500), lending(100, 1)
    y, against = (y > 1, against < 1) if make is classifier else (y, -against)
    model = make(monotonic_cst={"income": 1, "debt": -1}, drift=drift).partial_fit(X[:10], y[:10])
    assert moves(model, "income").min() >= 0
    assert moves(model.partial_fit(X[10:], y[10:]), "income").sum(axis=1).mean() > 0.2
    model.partial_fit(more, against).save(tmp_path / "model")
    for each in (model, hedgerow.load(tmp_path / "model").rebuild()):
        assert moves(each, "income").min() >= 0 >= moves(each, "debt").max()


def test_constraints_that_cannot_hold_are_refused():
    X, y = lending(200)
    X["plan"] = np.where(X["age"] > 0, "free", "pro")
    for constraint, message in [
        ({"plan": 1}, "needs a column of numbers or dates, but column 'plan'"),
        ({"wage": 1}, "'wage', but X has the columns"),
        ({"debt": 2}, "got 2 for 'debt'"),
        ("debt", "must be a dict or a list"),
    ]:
        with pytest.raises(ValueError, match=message):
            regressor(monotonic_cst=constraint).fit(X, y)
    with pytest.raises(ValueError, match="takes two classes"):
        classifier(monotonic_cst={"debt": 1}).fit(X, np.digitize(y, [0, 1]))
    with pytest.raises(ValueError, match="takes two classes"):
        classifier(monotonic_cst={"debt": 1}).fit(X, 1 * (y > 0)).partial_fit(X[:1], [2])
    listed, named = (regressor(monotonic_cst=x).fit(X, y) for x in ([0, -1, 0, 0], {"debt": -1}))
    assert_array_equal(listed.predict(X), named.predict(X))


def test_counts_as_weights_are_like_repeated_rows():
    cells = pd.DataFrame({"plan": list("abcabc"), "region": list("eeewww")})
    bought = np.array([20, 170, 90, 140, 50, 110])
    X, y, counts = pd.concat([cells, cells]), np.repeat([1, 0], 6), np.r_[bought, 200 - bought]
    model = classifier().fit(X, y, sample_weight=counts)
    assert_allclose(model.predict_proba(cells)[:, 1], bought / 200, atol=0.05)
    assert len(model.example_ids_) == 12
    assert model.forget([0]) == 1


@pytest.mark.parametrize("noise", [100, 400, 1500])
def test_a_few_columns_among_many_useless_ones(noise):
    X, _ = rows(1000, columns=3 + noise)
    y = X[:, 0] + X[:, 1] - np.abs(X[:, 2]) > -0.8
    assert classifier().fit(X[:700], y[:700]).score(X[700:], y[700:]) > 0.92


@pytest.mark.parametrize("noise", [100, 400])
def test_a_few_columns_among_many_useless_ones_that_move_together(noise):
    X, rng = rows(1000, columns=3 + noise)
    y = X[:, 0] + X[:, 1] - np.abs(X[:, 2]) > -0.8
    X[:, 3:] = 0.5 * X[:, 3:] + rng.normal(size=(1000, 5)) @ rng.normal(0, 0.45, (5, noise))
    assert classifier().fit(X[:700], y[:700]).score(X[700:], y[700:]) > 0.94


@pytest.mark.parametrize("is_numeric", [True, False])
def test_a_few_columns_among_many_useless_categories(is_numeric):
    X, rng = rows(1000, columns=3)
    table = pd.DataFrame(rng.choice(["AA", "AB", "BB"], (1000, 400))).add_prefix("locus ")
    y = (table["locus 7"] == "AA") | (table["locus 70"] == "BB")
    if is_numeric:
        table[["a", "b", "c"]], y = X, X[:, 0] + X[:, 1] - np.abs(X[:, 2]) > -0.8
    model = classifier().fit(table[:700], y[:700])
    assert model.encoder_.columns_["locus 0"].startswith("left out")
    assert model.score(table[700:], y[700:]) > 0.94


def test_an_embedding_that_tells_a_little_everywhere_stays_whole():
    factors, rng = rows(1000, columns=30)
    X = factors @ rng.normal(size=(30, 200)) + rng.normal(size=(1000, 200))
    for count in (100, 300, 1000):
        encoder = hedgerow.TableEncoder().fit(X[:count], factors[:count, 0] > 0)
        assert all("one of 200 columns" in note for note in encoder.columns_.values())


def test_one_huge_claim_counts_in_the_mean_and_not_for_the_rows_like_it():
    (X, y, _), (new, _, expected) = claims(2500), claims(2000, 1)
    y[np.argmin(X[:, 0] + 9 * (y == 0))] = 0.5 * y.sum()
    model = regressor().fit(X, y)
    assert_allclose(model.predict(X).mean(), y.mean(), rtol=0.1)
    assert np.corrcoef(model.predict(new), expected)[0, 1] > 0.6


def test_quantiles_for_later_dates_follow_a_skewed_target():
    rng, count = np.random.default_rng(0), 6000
    X = pd.DataFrame({"day": pd.date_range("2000", periods=count), "x": rng.normal(size=count)})
    y = X["x"] + 3 * rng.exponential(size=count) ** 2
    model = hedgerow.HedgerowRegressor(random_state=0).fit(X[:4000], y[:4000])
    levels = np.array([0.05, 0.1, 0.11, 0.25, 0.5, 0.75, 0.89, 0.9, 0.95])
    found = model.predict_quantiles(X[4000:], levels)
    assert (np.diff(found, axis=1) >= 0).all()
    below = (y[4000:].to_numpy()[:, None] <= found).mean(axis=0)
    # Three standard errors, from 800 held-out rows and 2,000 new ones. Below the median the
    # targets are so dense that a small shift of the fitted mean counts for more than sampling.
    assert np.abs(below - levels)[4:6].max() < 3 * np.sqrt(0.25 / 800 + 0.25 / 2000)


@pytest.mark.parametrize("count", [0, 5, 400])
def test_each_tag_gets_its_likeliest_line(count):
    rng = np.random.default_rng(0)
    fractions, weights = rng.beta(0.5, 0.5, (count, 3)).round(2), rng.lognormal(size=count)
    truth = rng.random((count, 3)) < fractions ** [0.5, 1, 3]
    expected = [calibration.tag_line(fractions[:, j], truth[:, j], weights) for j in range(3)]
    assert_allclose(np.transpose(fit_tag_map(fractions, truth, weights)[1:]), expected, atol=1e-4)


@pytest.mark.parametrize(("rows", "count", "value"), [(12, 1, 1e9), (800, 8, 999_999)])
def test_wild_targets_in_a_tiny_table_or_several_of_them(rows, count, value):
    x = np.random.default_rng(0).normal(size=(rows, 1))
    y = 50 + x[:, 0]
    y[:count] = value
    with pytest.warns(UserWarning, match="in row 0, .*far from all the other values"):
        model = hedgerow.HedgerowRegressor(random_state=0).fit(x, y)
    assert np.abs(model.predict(x) - 50).max() < 6


def test_the_intervals_of_counts_are_narrow_where_the_counts_are_small():
    X, rng = rows(6000)
    means = 30 * np.exp(X[:, 0] + 0.5 * X[:, 1])
    y = rng.poisson(means * rng.gamma(20, 1 / 20, 6000))
    model = regressor().fit(X[:3000], y[:3000])
    low, high = model.predict_interval(X[3000:], coverage=0.9).T
    is_inside = (low <= y[3000:]) & (y[3000:] <= high)
    fifths = np.split(is_inside[np.argsort(means[3000:])], 5)
    assert model.loss_ == "poisson"
    assert is_inside.mean() > 0.86
    assert np.ptp(np.mean(fifths, axis=1)) < 0.15  # By the examples' spread alone, it is 0.18.
