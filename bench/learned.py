"""The learned classifier's peers: the same encoder and recipe, with other heads and loops."""

from functools import cache

import numpy as np
import pytest
import torch

from bench import datasets
from hedgerow.nn import (
    BoundaryTreeLoss,
    DifferentiableBoundaryTreeClassifier,
    Perceptron,
    select_tree,
)
from hedgerow.nn._training import count_batches, make_optimizer, rate_at

PUBLISHED = {
    "growth": "inserted",
    "objective": "neighborhood",
    "unreached": "floor",
    "label_smoothing": 0,
    "pull": 0,
}
each_device = pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])


@cache
def default_model(name, device, seed):
    """Trained once for all the benchmarks of a run."""
    X, y, *_ = datasets.load(name)
    return DifferentiableBoundaryTreeClassifier(device=device, random_state=seed).fit(X, y)


class Peer:
    """The default perceptron, trained with the classifier's optimizer, schedule and precision."""

    def __init__(self, X, y, device, seed=0, **options):
        torch.manual_seed(seed)
        self.recipe = DifferentiableBoundaryTreeClassifier(**options)._training_settings(
            torch.device(device)
        )
        self.X, self.y = torch.tensor(X, device=device), torch.tensor(y, device=device).long()
        self.encoder = Perceptron(X.shape[1]).fit_scale(X).to(device)
        self.head = torch.nn.Linear(20, int(y.max()) + 1, device=device)
        parameters = [*self.encoder.parameters(), *self.head.parameters()]
        self.optimizer = make_optimizer(parameters, self.recipe)

    def encode(self, rows):
        mixed = self.recipe.mixed_precision
        with torch.autocast(rows.device.type, torch.bfloat16, enabled=mixed):
            return self.encoder(rows).float()

    def step(self, batch):
        self.optimizer.zero_grad()
        self.loss(batch).backward()
        self.optimizer.step()

    def fit(self):
        passes, batches = count_batches(len(self.X), self.recipe.batch_size)
        steps = self.recipe.epochs * passes * batches
        self.encoder.train()
        for step in range(steps):
            if step % batches == 0:
                order = torch.randperm(len(self.X), device=self.X.device).tensor_split(batches)
            for group in self.optimizer.param_groups:
                group["lr"] = self.recipe.learning_rate * rate_at(step, steps)
            self.step(order[step % batches])
        return self

    @torch.no_grad()
    def embed(self, X):
        return self.encoder.eval()(torch.as_tensor(X, device=self.X.device))


class SoftmaxHead(Peer):
    def loss(self, batch):
        logits, smoothing = self.head(self.encode(self.X[batch])), self.recipe.label_smoothing
        return torch.nn.functional.cross_entropy(logits, self.y[batch], label_smoothing=smoothing)

    def predict(self, X):
        return self.head(self.embed(X)).argmax(1).cpu().numpy()


class FixedTree(Peer):
    """`BoundaryTreeLoss` in a loop of the caller's own, with one node for each class."""

    def __init__(self, X, y, device):
        super().__init__(X, y, device)
        smoothing, pull = self.recipe.label_smoothing, self.recipe.pull
        self.loss_fn = BoundaryTreeLoss(label_smoothing=smoothing, pull=pull)
        self.tree = select_tree(self.embed(X[:1000]), y[:1000], max_nodes=int(y.max()) + 1)
        self.nodes = torch.tensor(self.tree.ids, device=device)
        self.encoder.train()

    def loss(self, batch):
        embedded = self.encode(self.X[torch.cat([batch, self.nodes])])
        queries, nodes = embedded.split([len(batch), len(self.nodes)])
        return self.loss_fn(queries, self.y[batch], nodes, self.tree)


def error(model, X, y):
    """In percent."""
    return 100 * np.mean(model.predict(X) != y)
