"""A short run of the fuzzer: files with a right checksum and wrong contents."""

import pytest

import hedgerow
from fuzz.model_file.fuzzer import Fuzzer
from tests.storage.samples import NAMES

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("name", NAMES)
def test_a_changed_state_is_refused_or_makes_a_working_model(tmp_path, name):
    fuzzer = Fuzzer(tmp_path, [name], seed=0)
    for _ in range(60):
        fuzzer.step()
    assert not fuzzer.findings
    assert 0 < fuzzer.counts["loaded"] < 60


def test_the_fuzzer_notices_a_model_that_loads_and_answers_nonsense(tmp_path, monkeypatch):
    fuzzer = Fuzzer(tmp_path, ["young_classifier"], seed=0)
    monkeypatch.setattr(hedgerow.BoundaryForestClassifier, "novelty", lambda self, X: X * 0 / 0)
    for _ in range(20):
        fuzzer.step()
    (finding,) = fuzzer.findings.values()
    assert "AssertionError" in finding
    assert list(tmp_path.glob("0-young_classifier.*"))
