"""Fitted matrices, the choice among them, and several traits at once."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import RootedTree, tree_bayes
from tests.bayes.cases import balanced, evolved

TRUE = {
    "ER": 0.08 * (1 - np.eye(3)),
    "SYM": np.array([[0, 0.25, 0], [0.25, 0, 0.03], [0, 0.03, 0]]),
    "ARD": np.array([[0, 0.2, 0], [0, 0, 0.2], [0.2, 0, 0]]),
}


def simulated(rates, tips=512, seed=0):
    rng = np.random.default_rng(seed)
    tree = balanced(tips, rng)
    return tree, evolved(tree, rates, rng)[0][tree.leaves]


def assert_is_a_peak(result, solve):
    for a, b in zip(*np.nonzero(1 - np.eye(len(result.classes))), strict=True):
        for step in (-1e-3, 1e-3):
            rates = result.rate_matrix * (1 - np.eye(len(result.classes)))
            rates[a, b] = max(rates[a, b] + step, 0)
            if result.model == "SYM":
                rates[b, a] = rates[a, b]
            fitted = 3 if result.model == "SYM" else 6
            assert solve(rates).aic + 2 * fitted > result.aic - 1e-6


@pytest.mark.parametrize("model", TRUE)
def test_auto_finds_the_model_and_its_rates(model):
    tree, labels = simulated(TRUE[model])
    result = tree_bayes(tree, labels, model="auto")
    assert result.model == model
    assert_allclose(result.rate_matrix * (1 - np.eye(3)), TRUE[model], atol=0.07)
    fits = {name: tree_bayes(tree, labels, model=name) for name in TRUE}
    assert result.aics == {name: fit.aic for name, fit in fits.items()}
    assert_array_equal(result.proba, fits[model].proba)
    for fit, rates in zip(fits.values(), (1, 3, 6), strict=True):
        assert fit.aic == pytest.approx(2 * rates - 2 * fit.log_likelihood)
    assert_array_equal(fits["SYM"].rate_matrix, fits["SYM"].rate_matrix.T)


@pytest.mark.parametrize("model", ["SYM", "ARD"])
@pytest.mark.parametrize("prior", [None, [0, 0.3, 0.7]])
def test_no_nearby_matrix_is_better(model, prior):
    tree, labels = simulated(TRUE["ARD"], tips=64)
    result = tree_bayes(tree, labels, model=model, prior=prior)
    assert_is_a_peak(result, lambda rates: tree_bayes(tree, labels, rates, prior=prior))


@pytest.mark.filterwarnings("ignore:different labels lie at distance 0")
def test_models_compare_where_labels_conflict_at_distance_zero():
    tree, labels = simulated(TRUE["ARD"], tips=128)
    lengths = tree.lengths.copy()
    lengths[tree.leaves[:40]] = 0
    tree = tree.with_lengths(lengths)
    fits = [tree_bayes(tree, labels, model=model) for model in TRUE]
    assert [fit.log_likelihood for fit in fits] == [-math.inf] * 3
    assert fits[0].aic - 2 >= fits[1].aic - 6 >= fits[2].aic - 12 > 0
    nearly_equal = fits[0].rate * (1 - np.eye(3)) * [1, 1, 1 + 1e-12]
    assert tree_bayes(tree, labels, nearly_equal).aic + 2 == pytest.approx(fits[0].aic, abs=1e-8)
    assert_is_a_peak(fits[2], lambda rates: tree_bayes(tree, labels, rates))
    # The order does not depend on the units.
    longer = tree_bayes(tree.with_lengths(lengths * 1e6), labels, model="auto")
    assert list(longer.aics.values()) == pytest.approx([fit.aic for fit in fits], abs=1e-4)


@pytest.mark.parametrize("model", ["SYM", "ARD", "auto"])
@pytest.mark.parametrize("labels", [[0, 0, 0, 0], [0, 1, 0, 1], [0, -1, -1, -1]])
def test_labels_that_do_not_bound_the_rates(model, labels):
    tree = RootedTree.from_newick("((A:1,B:1):1,(C:1,D:1):1);")
    with pytest.warns(UserWarning, match="does not bound the rate"):
        result = tree_bayes(tree, labels, model=model, classes=[0, 1])
    assert np.isfinite(result.rate_matrix).all()
    assert_allclose(result.proba.sum(axis=1), 1)


@pytest.fixture(scope="module")
def traits():
    tree, first = simulated(TRUE["ARD"], tips=64)
    names = [f"t{i}" for i in range(64)]
    second = simulated([[0, 0.1], [0.2, 0]], tips=64, seed=1)[1]
    frame = pd.DataFrame({"diet": np.array(list("uvw"))[first], "wings": second * 1.0}, names)
    frame.iloc[::3, 0], frame.iloc[::5, 1] = None, np.nan
    return RootedTree.from_parents(tree.parent, tree.lengths, names), frame


@pytest.mark.threads
@pytest.mark.parametrize("model", ["ER", "ARD", "auto"])
def test_a_frame_gives_what_its_columns_give_on_any_threads(traits, model):
    tree, frame = traits
    results = tree_bayes(tree, frame, model=model, n_jobs=3)
    assert list(results) == ["diet", "wings"]
    for name, result in results.items():
        alone = tree_bayes(tree, frame[name], model=model, n_jobs=2)
        assert_array_equal(result.classes, alone.classes)
        assert_array_equal(result.proba, alone.proba)


def test_the_names_may_be_the_first_column(traits):
    tree, frame = traits
    expected = tree_bayes(tree, frame, 0.1)
    table = frame.reset_index()
    polars = pytest.importorskip("polars")
    for other in (table, polars.from_pandas(table)):
        found = tree_bayes(tree, other, 0.1)
        assert list(found) == list(expected)
        for name in found:
            assert_array_equal(found[name].proba, expected[name].proba)


def test_messages_name_the_column(traits):
    tree, frame = traits
    with pytest.raises(ValueError, match="column 'none': labels must give a class"):
        tree_bayes(tree, frame.assign(none=None))
    with pytest.raises(ValueError, match="column 'wings': prior must have one entry"):
        tree_bayes(tree, frame, prior=[1, 1, 2])
    with pytest.warns(UserWarning, match="column 'same': the data does not bound"):
        tree_bayes(tree, frame.assign(same="x"))
    with pytest.warns(UserWarning, match="1 of .* ignored: 'stray'") as caught:
        tree_bayes(tree, frame.rename(index={"t1": "stray"}))
    assert len(caught) == 1


def test_many_labels_start_from_a_rough_rate_and_reach_the_same_peak():
    tree, labels = simulated([[0, 0.03], [0.03, 0]], tips=2048)
    equal, symmetric = (tree_bayes(tree, labels, model=model) for model in ("ER", "SYM"))
    assert symmetric.log_likelihood == pytest.approx(equal.log_likelihood, abs=1e-6)
