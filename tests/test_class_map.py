"""The core fits the maps that SciPy does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from hedgerow._probabilities import ClassMap
from tests.reference import class_map as twin


def votes(rows, classes):
    rng = np.random.default_rng(rows)
    chances = rng.dirichlet(np.linspace(0.1, 0.8, classes), rows)
    truth = rng.multinomial(1, chances).argmax(axis=1)
    return rng.multinomial(10, chances) / 10, truth, rng.uniform(1, 9, rows)


@pytest.mark.parametrize(("rows", "classes"), [(3, 1), (5, 2), (400, 2), (61, 6), (500, 4)])
def test_it_matches_the_reference(rows, classes):
    fractions, truth, weights = votes(rows, classes)
    for found, wanted in (
        (ClassMap.fit(csr_array(fractions), truth, weights), twin.fit(fractions, truth, weights)),
        (ClassMap.fit_by_class(csr_array(fractions), truth), twin.fit_by_class(fractions, truth)),
    ):
        assert_allclose(found.floor, wanted[0], rtol=5e-3)
        assert_allclose([found.slopes, found.biases], wanted[1:], atol=2e-3)


def test_the_floor_is_still_fitted_with_the_slope_at_its_limit():
    rng = np.random.default_rng(1)
    chances = rng.dirichlet(np.linspace(0.0002, 0.0018, 100), 9000)
    fractions, truth = rng.multinomial(50, chances) / 50, chances.argmax(axis=1)
    found = ClassMap.fit(csr_array(fractions), truth)
    assert_allclose(found.slopes, np.exp(1.5))

    def objective(floor):
        loss = twin.loss((floor, found.slopes, found.biases), fractions, truth, np.ones(9000))
        return loss + (np.log(floor / 3e-5) / 2) ** 2 / 2

    assert objective(found.floor) < min(objective(found.floor * x) for x in (0.95, 1.05))


def test_without_rows_it_is_the_prior():
    found = ClassMap.fit(csr_array((0, 3)), np.zeros(0, int), np.zeros(0))
    assert_allclose([found.floor, *found.slopes, *found.biases], [0.001, 1, 1, 1, 0, 0, 0])


def test_a_class_out_of_range_is_refused():
    with pytest.raises(ValueError, match="needs votes, a class and a weight"):
        ClassMap.fit(csr_array(np.eye(2)), np.array([0, 2]))
