"""Differentiable Boundary Trees as published: half moons, then mnist with its tree of digits.

The method is that of Zoran, Lakshminarayanan and Blundell, arXiv 1702.08833. mnist, by LeCun,
Cortes and Burges, is fetched from OpenML unless a file is given, and takes about two minutes.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import torch
from sklearn.base import clone
from sklearn.datasets import fetch_openml, make_moons

from hedgerow import plot
from hedgerow.nn import DifferentiableBoundaryTreeClassifier, Perceptron

PUBLISHED = {
    "growth": "inserted",
    "objective": "neighborhood",
    "unreached": "floor",
    "label_smoothing": 0,
    "pull": 0,
}


def summary(model, X, y):
    return f"{len(model.estimators_[0])} nodes, test error {1 - model.score(X, y):.2%}"


def half_moons(folder, seed):
    X, y = make_moons(6000, noise=0.1, random_state=seed)
    (X, X_test), (y, y_test) = np.split(X, [1000]), np.split(y, [1000])
    torch.manual_seed(seed)
    encoder = Perceptron(2, widths=(100, 100, 30, 2))
    after = DifferentiableBoundaryTreeClassifier(encoder, random_state=seed, **PUBLISHED)
    before = clone(after).set_params(epochs=0)

    figure = plt.figure(figsize=(12, 9), layout="constrained")
    panels = zip(("before", "after"), (before, after), figure.subfigures(2), strict=True)
    for name, model, panel in panels:
        title = f"Half moons, {name} training: {summary(model.fit(X, y), X_test, y_test)}"
        print(title)
        panel.suptitle(title, fontsize="x-large")
        left, right = panel.subplots(1, 2)
        plot.tree_2d(model, ax=plot.decision_regions(model, X, y, ax=left))
        plot.embedding(model, X, y, ax=right)
    figure.savefig(folder / "half-moons.png")
    plt.close(figure)


def mnist(folder, seed, file, epochs):
    if file:
        with np.load(file) as data:
            X, y, X_test, y_test = (data[k] for k in ("X_train", "y_train", "X_test", "y_test"))
    else:
        X, y = fetch_openml(data_id=554, return_X_y=True, as_frame=False)
        (X, X_test), (y, y_test) = np.split(X.astype(np.uint8), [60_000]), np.split(y, [60_000])
    model = DifferentiableBoundaryTreeClassifier(
        epochs=epochs, random_state=seed, verbose=True, **PUBLISHED
    )
    print(f"mnist: {summary(model.fit(X, y), X_test, y_test)}")
    for name, ax in (
        ("mnist-tree", plot.boundary_tree(model, image_shape=(28, 28))),
        ("mnist-embedding", plot.embedding(model, X_test, y_test, image_shape=(28, 28))),
    ):
        ax.figure.savefig(folder / f"{name}.png")
        plt.close(ax.figure)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(), help="the folder for the pictures")
    parser.add_argument("--mnist", help="an .npz file of X_train, y_train, X_test and y_test")
    parser.add_argument("--epochs", type=int, default=30, help="for mnist; 0 leaves mnist out")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    options.out.mkdir(parents=True, exist_ok=True)
    half_moons(options.out, options.seed)
    if options.epochs:
        mnist(options.out, options.seed, options.mnist, options.epochs)


if __name__ == "__main__":
    main()
