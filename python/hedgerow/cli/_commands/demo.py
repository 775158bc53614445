"""``hedgerow demo``: a table of customers, then the three methods on scikit-learn's digits."""

import sys
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

import hedgerow
from hedgerow._types import Array
from hedgerow._wording import how_to_install
from hedgerow.cli._commands.demo_table import show_customers
from hedgerow.cli._console import BadInput, installed, interactive, show, show_table
from hedgerow.cli._destination import check_picture, save_picture
from hedgerow.cli._options import SEED, Options, option

OPTIONS = {"Options": [option("--pictures FOLDER", "Also draw what was learned."), SEED]}
EXAMPLES = ["", "--pictures pictures"]
SHAPE, DIGITS_ACROSS = (8, 8), 4


@dataclass(frozen=True)
class Digits:
    X: Array
    y: Array
    train: Array  # row numbers, in the order of the stream
    test: Array

    def accuracy(self, model: Any) -> str:
        return f"{model.score(self.X[self.test], self.y[self.test]):.1%}"


def run(options: Options) -> None:
    pictures, seed = options.pictures, options.seed
    if pictures is not None:
        try:
            Path(pictures).mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise BadInput(f"cannot make the folder {pictures}: {error.strerror}") from error
        check_picture(f"{pictures}/forest-tree.png", option="--pictures")
    show_customers(seed)
    X, y = load_digits(return_X_y=True)
    train, test = train_test_split(np.arange(len(y)), test_size=0.25, stratify=y, random_state=seed)
    digits = Digits(X.astype(np.uint8), y, train, test)
    show("Three published methods, each on its own", bold=True)
    show(f"{len(y):,} handwritten digits of 8 x 8 pixels; {len(test)} are kept for testing.")
    forest = _stream(digits, seed)
    _speed(digits, forest)
    row = _one_answer(digits, forest)
    learned = _learned(digits, seed)
    _few_labels(digits, seed)
    if pictures is None:
        show("To see the trees drawn:  hedgerow demo --pictures FOLDER")
    else:
        _draw(digits, forest, row, learned, Path(pictures))
    show("To try your own table:   hedgerow fit TABLE --target COLUMN -o MODEL")


def _stream(digits: Digits, seed: int) -> Any:
    show("1. A Boundary Forest learns them as a stream", bold=True)
    forest = hedgerow.BoundaryForestClassifier(random_state=seed)
    lines = []
    for rows in np.split(digits.train, [10, 30, 100, 300]):
        forest.partial_fit(digits.X[rows], digits.y[rows], ids=rows)
        nodes = np.mean([len(tree) for tree in forest.estimators_])
        lines.append([f"{forest.n_samples_seen_:,}", f"{nodes:.0f}", digits.accuracy(forest)])
    show_table(["digits seen", "kept by each tree", "test accuracy"], lines)
    return forest


def _microseconds(work: Callable[[], object], count: int) -> str:
    return f"{min(timeit.repeat(work, number=1, repeat=3)) / count * 1e6:,.1f} us"


def _speed(digits: Digits, forest: Any) -> None:
    def timings(model: Any, queries: Array) -> list[str]:
        singles = np.split(queries[:50], 50)
        return [
            digits.accuracy(model),
            _microseconds(lambda: model.predict(queries), len(queries)),
            _microseconds(lambda: [model.predict(row) for row in singles], len(singles)),
        ]

    floats = digits.X.astype(np.float32)  # scikit-learn's quick path takes only floats.
    knn = KNeighborsClassifier(3, weights="distance", algorithm="brute")
    knn.fit(floats[digits.train], digits.y[digits.train])
    # On a busy machine, scikit-learn's threads would wait for each other, and flatter the forest.
    with threadpool_limits(1):
        lines = [
            ["Boundary Forest", *timings(forest.set_params(n_jobs=1), digits.X[digits.test])],
            ["scikit-learn's kNN", *timings(knn, floats[digits.test])],
        ]
    show_table(
        ["on one thread", "test accuracy", "an answer, in a batch", "an answer, alone"], lines
    )
    show("kNN's time grows with the examples; the forest's grows with their logarithm.")


def _one_answer(digits: Digits, forest: Any) -> int:
    row = int(digits.test[0])
    query = digits.X[[row]]
    best = forest.explain(query).top(DIGITS_ACROSS - 1)
    used = best.weights[0] > 0
    ids = best.ids[0][used]
    show(f"Why is this a {forest.predict(query)[0]}? The stored examples that weigh most:")
    votes = zip(ids, best.labels[0][used], best.weights[0][used], strict=True)
    _show_digits(
        [query[0], *forest.get_examples(ids)],
        [f"the query, a {digits.y[row]}", *(f"#{n}: {label}, {w:.0%}" for n, label, w in votes)],
    )
    return row


def _show_digits(images: Sequence[Array], captions: Sequence[str]) -> None:
    has_blocks = (sys.stdout.encoding or "").lower().startswith("utf")
    shades = " ░▒▓█" if has_blocks else " .+#@"
    lines = [
        ["".join(2 * shades[(int(ink) + 1) // 4] for ink in pixels) for pixels in line]
        for line in zip(*(image.reshape(SHAPE) for image in images), strict=True)
    ]
    show_table(captions, lines)


def _learned(digits: Digits, seed: int) -> Any:
    show("2. A Differentiable Boundary Tree learns a space where few examples suffice", bold=True)
    if not installed("torch"):
        show(f"Left out, as torch is not installed: {how_to_install('torch')}")
        return None
    from hedgerow.nn import DifferentiableBoundaryTreeClassifier

    X, y = digits.X[digits.train], digits.y[digits.train]
    plain = hedgerow.BoundaryForestClassifier(1, random_state=seed).fit(X, y)
    learned = DifferentiableBoundaryTreeClassifier(random_state=seed, verbose=interactive())
    learned.fit(X, y, ids=digits.train)
    show_table(
        ["one tree", "examples kept", "test accuracy"],
        [
            [space, str(len(model.estimators_[0])), digits.accuracy(model)]
            for space, model in (("on the pixels", plain), ("in the learned space", learned))
        ],
    )
    return learned


def _few_labels(digits: Digits, seed: int) -> None:
    show(f"3. Tree-Based Bayes labels all {len(digits.y):,} digits from a few", bold=True)
    X, y = digits.X, digits.y
    model = None
    lines = []
    for each in (1, 3, 10):
        known = np.concatenate([digits.train[y[digits.train] == k][:each] for k in np.unique(y)])
        if model is None:
            given = np.where(np.isin(np.arange(len(y)), known), y, -1)
            model = hedgerow.TreeBayesClassifier(random_state=seed).fit(X, given)
        else:
            model.add_labels(known, y[known])
        rest = np.setdiff1d(np.arange(len(y)), known)
        nearest = KNeighborsClassifier(1).fit(X[known].astype(np.float32), y[known])
        theirs = nearest.score(X[rest].astype(np.float32), y[rest])
        ours = np.mean(model.transduction_[rest] == y[rest])
        lines.append([str(len(known)), f"{ours:.1%}", f"{theirs:.1%}"])
    show_table(["labels given", "accuracy on the rest", "nearest labeled digit"], lines)


def _draw(digits: Digits, forest: Any, row: int, learned: Any, folder: Path) -> None:
    from hedgerow import plot

    x = digits.X[row]
    pictures: dict[str, Callable[[], Any]] = {
        "forest-tree": lambda: plot.boundary_tree(forest, image_shape=SHAPE),
        "forest-path": lambda: plot.decision_path(forest, x, image_shape=SHAPE),
        "forest-answer": lambda: plot.explanation(forest, x, image_shape=SHAPE),
    }
    if learned is not None:
        X, y = digits.X[digits.test], digits.y[digits.test]
        pictures |= {
            "learned-tree": lambda: plot.boundary_tree(learned, image_shape=SHAPE),
            "learned-space": lambda: plot.embedding(learned, X, y),
            "learned-history": lambda: plot.history(learned),
        }
    for name, draw in pictures.items():
        path = str(folder / f"{name}.png")
        save_picture(draw(), path)
        show(f"Wrote {path}")
