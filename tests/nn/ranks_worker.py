"""One of two training processes. Usage: ranks_worker.py FOLDER RANK."""

import pickle
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from hedgerow import BoundaryTree
from hedgerow.nn import BoundaryTreeLoss, DifferentiableBoundaryTreeClassifier, Perceptron


def classifier(encoder, **options):
    options = {"epochs": 3, "random_state": 0, **options}
    return DifferentiableBoundaryTreeClassifier(encoder, **options)


def perceptron(seed=0):
    torch.manual_seed(seed)
    return Perceptron(6, (16, 4))


def own_loop_gradients(X, y, rows, wrap):
    tree = BoundaryTree()
    tree.insert(X[:40, 2:], y[:40])
    model = wrap(perceptron())
    queries, nodes = model(torch.tensor(X[[*rows, *tree.ids]])).split([len(rows), len(tree)])
    BoundaryTreeLoss(["path", "set"])(queries, torch.tensor(y[rows]), nodes, tree).backward()
    return [parameter.grad for parameter in model.parameters()]


def failure(X, y, ids=None):
    try:
        classifier(perceptron()).fit(X, y, ids=ids)
    except (RuntimeError, ValueError) as error:
        return str(error)


def main(folder, rank):
    dist.init_process_group(
        "gloo", (folder / "rendezvous").as_uri(), timedelta(minutes=4), world_size=2, rank=rank
    )
    X, y = pickle.loads((folder / "data").read_bytes())
    half = np.argsort(y, kind="stable")[:150] if rank == 0 else np.argsort(y, kind="stable")[150:]
    damaged = np.where(np.arange(len(X))[:, None] == 101, np.nan, X)
    normalizing = torch.nn.Sequential(torch.nn.Linear(6, 4), torch.nn.BatchNorm1d(4))
    results = {
        # The ranks start from different weights, and must take the first one's.
        "copies": classifier(perceptron(seed=rank)).fit(X, y),
        "shards": classifier(perceptron()).fit(X[half], y[half], ids=[f"r{i}" for i in half]),
        "unseeded": classifier(normalizing, random_state=None, n_estimators=2).fit(X, y),
        "inserted": classifier(perceptron(), growth="inserted", objective="path").fit(
            X[half], y[half]
        ),
        "starved": classifier(perceptron(), batch_size=1, epochs=1).fit(X[:9], y[:9]),
        "bad row": failure(damaged, y),
        "bad labels": failure(X, y[: len(y) - rank]),
        "bad ids": failure(X[half], y[half], range(len(half))),
        "own loop": own_loop_gradients(X, y, range(rank, 64, 2), DistributedDataParallel),
        "alone": rank or classifier(perceptron(), distributed=False).fit(X, y),
    }
    (folder / f"rank{rank}").write_bytes(pickle.dumps(results))
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
