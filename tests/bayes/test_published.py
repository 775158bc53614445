"""Published phylogenies and real tree files, against the answers of other programs."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import read_tree, read_trees, tree_bayes, tree_nearest_neighbor, tree_regression

CASES = ["sunfish_feeding", "eel_feeding", "dengue_region", "hiv1c_region", "hiv_albania_country"]
CAUSES = {
    "nhx_duplicate_tips.nhx": "2 duplicated names: 'ADH2', 'ADH1'",
    "bad_truncated.nwk": "brackets do not close",
    "bad_length.nwk": "line 1, column 9: 'abc' is not a branch length",
    "bad_empty.nwk": "no tree",
    "bad_fasta.nwk": "FASTA",
}


def load(shared, name):
    folder = shared / "phylogenies" / name
    labels = pd.read_csv(folder / "labels.csv", index_col="name")["label"]
    return (
        read_tree(folder / "tree.nwk"),
        labels,
        json.loads((folder / "expected.json").read_text()),
    )


@pytest.mark.parametrize("name", CASES)
def test_fixed_rates(shared, name):
    tree, labels, expected = load(shared, name)
    assert len(expected["fixed"]) == 3
    for fixed in expected["fixed"]:
        result = tree_bayes(tree, labels, fixed["q"])
        assert result.classes.tolist() == expected["classes"]
        assert result.log_likelihood == pytest.approx(fixed["log_likelihood"], abs=1e-9)
        assert_allclose(result.proba[tree.root], fixed["root_posterior"], rtol=0, atol=1e-9)
        found = result.to_frame().loc[list(fixed["posterior"])]
        assert_allclose(found, list(fixed["posterior"].values()), rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_fitted_rate(shared, name):
    tree, labels, expected = load(shared, name)
    result = tree_bayes(tree, labels)
    assert result.rate == pytest.approx(expected["ml"]["q"], rel=1e-5)
    assert result.log_likelihood == pytest.approx(expected["ml"]["log_likelihood"], abs=1e-9)


def load_rates(shared, name):
    tree, labels, _ = load(shared, name)
    return tree, labels, json.loads((shared / "phylogenies" / name / "rates.json").read_text())


@pytest.mark.filterwarnings("ignore:different labels lie at distance 0")
@pytest.mark.parametrize("name", [*CASES, "hiv_albania_conflict"])
def test_a_given_matrix(shared, name):
    tree, labels, expected = load_rates(shared, name)
    fixed = expected["fixed"]
    result = tree_bayes(tree, labels, fixed["Q"], classes=expected["states"])
    assert result.log_likelihood == pytest.approx(float(fixed["log_likelihood"]), abs=1e-9)
    nodes = [tree.common_ancestor(node["mrca"]) for node in fixed["nodes"]]
    posteriors = [node["posterior"] for node in fixed["nodes"]]
    assert_allclose(result.proba[nodes], posteriors, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.unsanitized] * ("region" in name)) for name in CASES],
)
def test_fitted_matrices(shared, name):
    tree, few, expected = load_rates(shared, name)
    others = pd.read_csv(shared / "phylogenies" / name / "truth.csv", index_col="name")["label"]
    for labels, fits in ((few, expected), (pd.concat([few, others]), expected["all_labels"])):
        for model in ("ER", "SYM", "ARD"):
            if fits and fits[model]:
                result = tree_bayes(tree, labels, model=model, classes=expected["states"])
                assert result.log_likelihood > fits[model]["log_likelihood"] - 1e-3
                assert result.aic < fits[model]["AIC"] + 2e-3


def test_a_continuous_trait(shared):
    path = shared / "continuous-traits" / "mammal_home_range"
    tree = read_tree(path.with_suffix(".nwk"))
    values = pd.read_csv(path.with_suffix(".csv"), index_col="name")["value"]
    expected = json.loads(path.with_suffix(".json").read_text())
    result = tree_regression(tree, values)
    assert result.rate == pytest.approx(expected["sigma2_reml"], abs=1e-9)
    assert result.log_likelihood == pytest.approx(expected["log_likelihood_ml"], abs=1e-9)
    for node in expected["nodes"]:
        found = tree.common_ancestor(node["mrca"])
        assert result.mean[found] == pytest.approx(node["estimate"], abs=1e-9)
        assert result.variance[found] == pytest.approx(node["variance"], abs=1e-9)
    pagel = expected["pagel"]
    for signal, key in ((0, "at_0"), (0.5, "at_half"), ("auto", "tol_1e_10")):
        result = tree_regression(tree, values, signal=signal)
        assert result.log_likelihood == pytest.approx(pagel[f"log_likelihood_{key}"], abs=1e-9)
    assert result.signal == pytest.approx(pagel["lambda_tol_1e_10"], abs=1e-6)


def test_the_eels_have_16_ties(shared):
    tree, labels, _ = load(shared, "eel_feeding")
    assert (~tree_nearest_neighbor(tree, labels).unique[tree.leaves]).sum() == 16


def test_conflict_at_distance_zero(shared):
    tree, labels, _ = load(shared, "hiv_albania_conflict")
    with pytest.warns(UserWarning, match="distance 0") as caught:
        result = tree_bayes(tree, labels)
    for name in ("'01ALAY1715'", "'01ALAY1715a'", "'01ALAY1715b'"):
        assert name in str(caught[0].message)
    assert result.log_likelihood == -np.inf
    short = tree_bayes(tree.with_lengths(np.maximum(tree.lengths, 1e-14)), labels, result.rate)
    assert result.rate == pytest.approx(load(shared, "hiv_albania_country")[2]["ml"]["q"], rel=1e-5)
    assert_allclose(result.proba, short.proba, atol=1e-5)


@pytest.fixture
def manifest(shared):
    files = json.loads((shared / "tree-files" / "manifest.json").read_text("utf-8"))["files"]
    return {shared / "tree-files" / name: entry for name, entry in files.items()}


def test_bad_files_are_refused(manifest):
    refused = [path for path, entry in manifest.items() if "refuse" in entry]
    assert {path.name for path in refused} == set(CAUSES)
    for path in refused:
        with pytest.raises(ValueError, match=f"{path.name}: line .*") as caught:
            read_tree(path)
        assert CAUSES[path.name] in str(caught.value)


def test_good_files_are_read(manifest, tmp_path):
    for path, entry in manifest.items():
        if "refuse" in entry:
            continue
        if entry["total_branch_length"] is None:
            with pytest.warns(UserWarning, match="every branch gets length 1"):
                trees = read_trees(path)
            assert trees[0].lengths.tolist() == [0] + [1] * entry["missing_lengths"]
        else:
            trees = read_trees(path)
            total = np.nansum(trees[0].lengths)
            assert total == pytest.approx(entry["total_branch_length"], rel=1e-9), path
            assert np.isnan(trees[0].lengths).sum() == entry["missing_lengths"], path
            packed = tmp_path / "packed"
            packed.write_bytes(gzip.compress(path.read_bytes()))
            assert_array_equal(read_tree(packed).lengths, trees[0].lengths)
        tips = trees[0].names[trees[0].leaves].tolist()
        assert (len(trees), len(tips)) == (entry["trees"], entry["tips"]), path
        assert tips[:3] == entry["first_tips"], path


def test_what_inference_does_with_odd_lengths(shared):
    folder, labels = shared / "tree-files", {"A": 0, "C": 1}
    assert read_tree(folder / "internal_labels.nwk").index("Ginkgo") > 0
    assert read_tree(folder / "tiny_negative_roundoff.nwk").lengths.min() == 0
    for name, option in [
        ("nj_negative.nwk", {"clamp_negative": True}),
        ("some_lengths_missing.nwk", {"default_length": 1}),
    ]:
        tree = read_tree(folder / name)
        with pytest.raises(ValueError, match=next(iter(option))):
            tree_bayes(tree, labels, 1)
        assert_allclose(tree_bayes(tree, labels, 1, **option).proba.sum(axis=1), 1)
