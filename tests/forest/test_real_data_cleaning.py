"""clean=True finds wrong labels, and spares right ones and rare classes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hedgerow
from hedgerow import BoundaryForestClassifier
from tests.reference.cleaning import suspects as plain_suspects


def clusters(sizes, seed=0, gap=8):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), len(sizes)))
    return X + gap * np.eye(len(sizes))[y], y


def flipped(y, share, seed=0):
    rng = np.random.default_rng(seed)
    wrong = np.sort(rng.choice(len(y), round(share * len(y)), replace=False))
    labels = y.astype(np.int64)
    labels[wrong] = (y[wrong] + rng.integers(1, y.max() + 1, len(wrong))) % (y.max() + 1)
    return labels, wrong


def cleaner(trees=3, **options):
    return BoundaryForestClassifier(trees, clean=True, random_state=0, **options)


@pytest.mark.parametrize(("sizes", "share"), [([70] * 4, 0.2), ([150] * 2, 0.05), ([12] * 3, 0.1)])
def test_equals_the_plain_version(sizes, share):
    X, y = clusters(sizes, gap=3)
    labels, _ = flipped(y, share)
    expected = plain_suspects(X, labels.tolist())
    assert expected
    assert cleaner().fit(X, labels).suspect_ids_.tolist() == expected


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("size", [20, 200, 2700], ids=["tiny", "exact search", "forest search"])
def test_a_few_wrong_labels_are_found(size, metric):
    X, y = clusters([size] * 3)
    labels, wrong = flipped(y, 0.02)
    model = cleaner(metric=metric).fit(X, labels)
    assert set(model.suspect_ids_) <= set(wrong)
    assert len(model.suspect_ids_) >= 0.95 * len(wrong)
    assert not np.isin(model.suspect_ids_, model.example_ids_).any()
    assert model.n_samples_seen_ == len(y)
    assert len(cleaner(metric=metric).fit(X, y).suspect_ids_) == 0


def test_a_metric_function_is_obeyed():
    X, y = clusters([40] * 2)
    labels, wrong = flipped(y, 0.05)
    X = np.c_[X[:, 0], 1e3 * np.random.default_rng(1).normal(size=len(y))]
    model = cleaner(metric=lambda a, b: abs(a[0] - b[0])).fit(X, labels)
    assert_array_equal(model.suspect_ids_, wrong)


def test_two_classes_with_a_fifth_wrong():
    X, y = clusters([1500] * 2)
    labels, wrong = flipped(y, 0.2)
    found = cleaner().fit(X, labels).suspect_ids_
    assert np.isin(wrong, found).mean() > 0.9
    assert np.isin(found, wrong).mean() > 0.95


@pytest.mark.parametrize("share", [0.05, 0.2])
def test_pendigits_with_wrong_labels(dataset, share):
    X, y, X_test, y_test = dataset("pendigits")
    labels, _ = flipped(y, share)
    assert BoundaryForestClassifier(random_state=0).fit(X, labels).score(X_test, y_test) < 0.92
    assert cleaner(50).fit(X, labels).score(X_test, y_test) > 0.97


@pytest.mark.parametrize("size", [1, 2, 8, 15])
def test_a_small_class_inside_a_large_one_is_left_alone(size):
    X, y = clusters([300, 300])
    y[:size] = 2
    assert len(cleaner().fit(X, y).suspect_ids_) == 0


def test_a_rare_class_keeps_its_outvoted_rows_and_loses_its_wrong_ones():
    X, y = clusters([2000, 2000, 25], gap=12)
    X[y == 2] += [13, 0, -12]  # It overlaps class 0, with a hundredth of the density.
    y[2000] = 2
    found = cleaner().fit(X, y).suspect_ids_
    assert found[y[found] == 2].tolist() == [2000]


def test_no_class_is_erased_even_if_its_labels_mean_nothing():
    X, y = clusters([400, 400])
    y[::5] = 2
    y[1::40] = 3
    found = cleaner().fit(X, y).suspect_ids_
    assert len(found) > 50
    assert set(np.delete(y, found)) == {0, 1, 2, 3}


@pytest.mark.parametrize("labels", [[0], [0, 1], [7] * 30, list(range(30)), [0, 1] * 3])
def test_tables_too_small_to_judge(labels):
    X = np.arange(len(labels))[:, None] * 1.0
    assert len(cleaner().fit(X, labels).suspect_ids_) == 0


def test_among_copies_of_a_row_the_majority_stays():
    X = np.repeat([[0.0], [5.0]], 400, axis=0)
    y = np.repeat([1, 0, 1], [20, 380, 400])
    model = cleaner().fit(X, y)
    assert model.suspect_ids_.tolist() == list(range(20))


def test_a_bad_row_is_named_by_its_place_in_the_input():
    X, y = clusters([50, 50])
    X[37, 1] = np.nan
    with pytest.raises(ValueError, match=r"NaN in row 37\b"):
        cleaner().fit(X, y)


def test_suspects_have_the_callers_ids_and_are_saved(tmp_path):
    X, y = clusters([50, 50])
    y[3] = 1
    cleaner().fit(X, y, ids=[f"row {i}" for i in range(100)]).save(tmp_path / "m")
    model = hedgerow.load(tmp_path / "m")
    assert model.suspect_ids_.tolist() == ["row 3"]
    model.forget("row 3")
    assert len(model.suspect_ids_) == 0


def test_rebuild_cleans_what_a_stream_brought():
    X, y = clusters([300] * 3)
    labels, wrong = flipped(y, 0.05)
    order = np.random.default_rng(0).permutation(len(y))
    model = cleaner(20, replay=300).partial_fit(X[order], labels[order], ids=order)
    assert model.score(X, y) < 0.96
    assert sorted(model.rebuild().suspect_ids_) == wrong.tolist()
    assert model.score(X, y) == 1


def test_a_label_that_was_corrected_is_no_suspect():
    X, y = clusters([60] * 2)
    model = cleaner(5, replay=200).fit(X, y)
    model.partial_fit(X[:1], [0], ids=[500]).partial_fit(X[:1], [1], ids=[501])
    model.partial_fit(X[:1], [0], ids=[502])
    model.partial_fit(X[-1:] + 1e-3, [0], ids=[503])
    assert model.rebuild().suspect_ids_.tolist() == [503]


@pytest.mark.threads
def test_threads_change_nothing():
    X, y = clusters([250] * 9, gap=3)
    one, two = (cleaner(n_jobs=jobs).fit(X, y).suspect_ids_ for jobs in (1, 2))
    assert len(one) > 0
    assert_array_equal(one, two)
