"""Two training processes against one."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.distributed as dist

from bench import datasets
from bench.learned import default_model, error
from hedgerow.nn import DifferentiableBoundaryTreeClassifier as Learned
from tests.nn.launch import run_ranks


def train(folder, name, rank):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", (folder / "rendezvous").as_uri(), world_size=2, rank=rank)
    model = Learned(device="cpu", random_state=0).fit(*datasets.load(name)[:2])
    (folder / f"rank{rank}").write_bytes(pickle.dumps(model))
    dist.barrier()
    dist.destroy_process_group()


@pytest.mark.parametrize("name", ["letter", "mnist"])
def test_two_ranks(name, tmp_path, figures):
    run_ranks(["-m", "bench.test_learned_ranks", tmp_path, name], timeout=3600)
    a, b = (pickle.loads((tmp_path / f"rank{rank}").read_bytes()) for rank in range(2))
    torch.testing.assert_close(a.encoder_.state_dict(), b.encoder_.state_dict(), rtol=0, atol=0)
    for part in ("parent", "ids", "points"):
        np.testing.assert_array_equal(*(getattr(m.estimators_[0], part) for m in (a, b)))
    test = datasets.load(name)[2:]
    two, one = error(a, *test), error(default_model(name, "cpu", 0), *test)
    detail = f"{two:.2f}% against {one:.2f}%"
    figures.add(
        f"{name}: two ranks against one, points", abs(two - one), at_most=0.3, detail=detail
    )


if __name__ == "__main__":
    train(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
