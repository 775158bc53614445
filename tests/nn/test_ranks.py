"""Data-parallel training, in two real processes on the loopback interface."""

import pickle

import numpy as np
import pytest
import torch

from tests.nn import ranks_worker as worker
from tests.nn.launch import run_ranks


@pytest.fixture(scope="module")
def ranks(blobs, tmp_path_factory):
    """Each rank's results, by name."""
    folder = tmp_path_factory.mktemp("ranks")
    (folder / "data").write_bytes(pickle.dumps(blobs))
    run_ranks([worker.__file__, folder], timeout=300)
    return [pickle.loads((folder / f"rank{rank}").read_bytes()) for rank in "01"]


@pytest.mark.parametrize("case", ["copies", "shards", "unseeded", "inserted", "starved"])
def test_ranks_end_identical(ranks, case):
    a, b = (results[case] for results in ranks)
    torch.testing.assert_close(a.encoder_.state_dict(), b.encoder_.state_dict(), rtol=0, atol=0)
    assert a.history_ == b.history_
    for one, other in zip(a.estimators_, b.estimators_, strict=True):
        for part in ("parent", "ids", "labels", "points"):
            np.testing.assert_array_equal(getattr(one, part), getattr(other, part))


def test_two_ranks_take_the_steps_of_one_process(ranks, blobs):
    together, alone = ranks[0]["copies"], ranks[0]["alone"]
    losses = [[epoch["loss"] for epoch in model.history_] for model in (together, alone)]
    np.testing.assert_allclose(*losses, rtol=1e-4)
    np.testing.assert_array_equal(together.example_ids_, alone.example_ids_)
    np.testing.assert_array_equal(together.predict(blobs[0]), alone.predict(blobs[0]))


def test_shards_that_hold_different_classes_make_one_model(ranks, blobs):
    (X, y), model = blobs, ranks[1]["shards"]
    assert model.n_samples_seen_ == len(X)
    assert model.score(X, y) > 0.95
    rows = [int(name[1:]) for name in model.example_ids_]
    np.testing.assert_array_equal(model.get_examples(model.example_ids_), X[rows])


def test_bad_input_on_one_rank_stops_both(ranks):
    assert all("NaN or infinity in row 101" in results["bad row"] for results in ranks)
    assert ranks[0]["bad labels"].startswith("fit failed on rank 1")
    assert all("ids must differ for different rows" in results["bad ids"] for results in ranks)
    assert "399" in ranks[1]["bad labels"]


def test_the_loss_under_distributed_data_parallel(ranks, blobs):
    whole = worker.own_loop_gradients(*blobs, range(64), lambda model: model)
    for results in ranks:
        torch.testing.assert_close(results["own loop"], whole)


def test_a_missing_process_group(blobs, monkeypatch):
    with pytest.raises(ValueError, match="init_process_group"):
        worker.classifier(None, distributed=True).fit(*blobs)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.warns(UserWarning, match="each process trains alone"):
        worker.classifier(None, epochs=0).fit(*blobs)
