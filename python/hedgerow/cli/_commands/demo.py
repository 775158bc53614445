"""``hedgerow demo``: a table of customers, then the three methods on scikit-learn's digits."""

import sys
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

import hedgerow
from hedgerow._wording import how_to_install
from hedgerow.cli._commands.demo_table import show_customers
from hedgerow.cli._console import installed, interactive, refusing_on, show, show_table
from hedgerow.cli._destination import check_picture, save_picture
from hedgerow.cli._options import Options


def run(options: Options) -> None:
    if (folder := options.pictures) is not None:
        with refusing_on(OSError, f"cannot make the folder {folder}: "):
            Path(folder).mkdir(parents=True, exist_ok=True)
        check_picture(f"{folder}/forest-tree.png", option="--pictures")
    # On a busy machine, scikit-learn's threads would wait for each other, and flatter us.
    with threadpool_limits(1):
        show_customers(options.seed)
        digits = _Digits(options.seed)
        digits.show_stream()
        digits.show_speed()
    digits.show_answer()
    digits.show_learned()
    digits.show_few_labels()
    if folder is None:
        show("To see the trees drawn:  hedgerow demo --pictures FOLDER")
    else:
        digits.draw(folder)
    show("To try your own table:   hedgerow fit TABLE --target COLUMN -o MODEL")


class _Digits:
    def __init__(self, seed: int) -> None:
        X, y = load_digits(return_X_y=True)
        self.X, self.y, self.seed = X.astype(np.uint8), y, seed
        self.train, self.test = train_test_split(np.arange(len(y)), stratify=y, random_state=seed)
        self.forest = hedgerow.BoundaryForestClassifier(random_state=seed, n_jobs=1)
        self.learned: Any = None
        show("Three published methods, each on its own", bold=True)
        show(f"{len(y):,} handwritten digits of 8 x 8 pixels; {len(self.test)} are kept to test.")

    def _accuracy(self, model: Any) -> str:
        return f"{model.score(self.X[self.test], self.y[self.test]):.1%}"

    def show_stream(self) -> None:
        show("1. A Boundary Forest learns them as a stream", bold=True)
        forest, lines = self.forest, []
        for rows in np.split(self.train, [10, 30, 100, 300]):
            forest.partial_fit(self.X[rows], self.y[rows], ids=rows)
            nodes = np.mean([len(tree) for tree in forest.estimators_])
            lines.append([f"{forest.n_samples_seen_:,}", f"{nodes:.0f}", self._accuracy(forest)])
        show_table(["digits seen", "kept by each tree", "test accuracy"], lines)

    def show_speed(self) -> None:
        def timed(model: Any, X: Any) -> list[str]:
            calls = partial(model.predict, X), partial(model.predict, X[:1])
            batch, alone = (min(timeit.repeat(call, number=1)) * 1e6 for call in calls)
            return [self._accuracy(model), f"{batch / len(X):,.1f} us", f"{alone:,.1f} us"]

        floats = self.X.astype(np.float32)  # scikit-learn's quick path takes only floats.
        knn = KNeighborsClassifier(3, weights="distance", algorithm="brute")
        knn.fit(floats[self.train], self.y[self.train])
        ours = ["Boundary Forest", *timed(self.forest, self.X[self.test])]
        theirs = ["scikit-learn's kNN", *timed(knn, floats[self.test])]
        titles = ["on one thread", "test accuracy", "an answer, in a batch", "an answer, alone"]
        show_table(titles, [ours, theirs])
        show("kNN's time grows with the examples; the forest's grows with their logarithm.")

    def show_answer(self) -> None:
        query = self.X[self.test[:1]]
        show(f"Why is this a {self.forest.predict(query)[0]}? The stored examples that weigh most:")
        best = self.forest.explain(query).top(3)
        votes = {n: w for n, w in zip(best.ids[0], best.weights[0], strict=True) if w > 0}
        titles = [f"the query, a {self.y[self.test[0]]}"]
        titles += [f"#{n}: {self.y[n]}, {weight:.0%}" for n, weight in votes.items()]
        shades = " ░▒▓█" if (sys.stdout.encoding or "").lower().startswith("utf") else " .+#@"
        inks = (self.X[[self.test[0], *votes]].reshape(-1, 8, 8).swapaxes(0, 1) + 1) // 4
        show_table(titles, [["".join(2 * shades[n] for n in x) for x in line] for line in inks])

    def show_learned(self) -> None:
        show("2. A Differentiable Boundary Tree learns a space where few examples do", bold=True)
        if not installed("torch"):
            show(f"Left out, as torch is not installed: {how_to_install('torch')}")
            return
        kind = hedgerow.nn.DifferentiableBoundaryTreeClassifier
        plain, lines = hedgerow.BoundaryForestClassifier(1, random_state=self.seed), []
        self.learned = kind(random_state=self.seed, verbose=interactive())
        for space, model in ("on the pixels", plain), ("in the learned space", self.learned):
            model.fit(self.X[self.train], self.y[self.train], ids=self.train)
            lines.append([space, str(len(model.estimators_[0])), self._accuracy(model)])
        show_table(["one tree", "examples kept", "test accuracy"], lines)

    def show_few_labels(self) -> None:
        X, y, lines = self.X, self.y, []
        show(f"3. Tree-Based Bayes labels all {len(y):,} digits from a few", bold=True)
        model = hedgerow.TreeBayesClassifier(random_state=self.seed).fit(X, np.full(len(y), -1))
        for each in (1, 3, 10):
            known = np.concatenate([self.train[y[self.train] == k][:each] for k in range(10)])
            nearest = KNeighborsClassifier(1).fit(X[known], y[known]).predict(X)
            answers = model.add_labels(known, y[known]).transduction_, nearest
            lines.append(
                [str(len(known)), *(f"{np.delete(x == y, known).mean():.1%}" for x in answers)]
            )
        show_table(["labels given", "accuracy on the rest", "nearest labeled digit"], lines)

    def draw(self, folder: str) -> None:
        plot, X, y = hedgerow.plot, self.X[self.test], self.y[self.test]
        look: dict[str, Any] = {"image_shape": (8, 8)}
        pictures: dict[str, Any] = {
            "forest-tree": plot.boundary_tree(self.forest, **look),
            "forest-path": plot.decision_path(self.forest, X[0], **look),
            "forest-answer": plot.explanation(self.forest, X[0], **look),
        }
        if self.learned is not None:
            pictures["learned-tree"] = plot.boundary_tree(self.learned, **look)
            pictures["learned-space"] = plot.embedding(self.learned, X, y)
            pictures["learned-history"] = plot.history(self.learned)
        for name, axes in pictures.items():
            save_picture(axes, path := str(Path(folder, f"{name}.png")))
            show(f"Wrote {path}")
