"""Small fitted models of every kind, which between them fill every part of a state.

``python -m tests.storage.samples FOLDER`` saves them, with their answers. That made the folders
under ``saved/``, which stand for the files of past releases and are never made again.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import hedgerow

COLUMNS = ["a", "b", "c"]


def rows(count, seed):
    """Rows of small whole numbers, which every dtype holds, and their three classes."""
    y = np.arange(count) % 3
    return np.random.RandomState(seed).randint(0, 40, (count, 3)) + 25 * np.eye(3)[y], y


def widened(X, columns):
    return X[:, np.arange(columns) % X.shape[1]]


def classifier():
    X, y = rows(36, 0)
    y[:2] = y[1], y[0]
    names = np.array(["ash", "elm", "yew"])
    model = hedgerow.BoundaryForestClassifier(
        3, max_children=3, replay=4, clean=True, class_weight={"elm": 2}, random_state=0
    )
    model.fit(pd.DataFrame(X, columns=COLUMNS), names[y], ids=[f"r{i}" for i in range(36)])
    X, y = rows(30, 1)
    model.calibrate(pd.DataFrame(X, columns=COLUMNS), names[y])
    model.metadata_["note"] = "kept"
    return model


def bounded_classifier():
    X, y = rows(60, 2)
    model = hedgerow.BoundaryForestClassifier(4, max_nodes=5, vote_lead=2, random_state=0)
    model.fit(X.astype(np.uint8), y)
    model.forget(model.example_ids_[:1])
    return model


def young_classifier():
    """It has seen fewer rows than it has trees."""
    X, y = rows(3, 3)
    model = hedgerow.BoundaryForestClassifier(6, metric="manhattan", random_state=0)
    return model.partial_fit(X.astype(np.int8), y == 1)


def regressor():
    X, _ = rows(20, 4)
    model = hedgerow.BoundaryForestRegressor(3, metric="cosine", replay=2, random_state=0)
    return model.fit(X.astype(np.float32), X[:, :2] / 10)


def neighbors():
    X, _ = rows(12, 5)
    model = hedgerow.BoundaryForestNeighbors(2, max_children=2, random_state=0)
    return model.fit(X[np.arange(16) % 12], ids=np.arange(16) * 7)


def wide_neighbors():
    """It is big enough to keep a byte copy of its rows, which loading makes anew."""
    X = widened(rows(260, 12)[0], 64).astype(np.float32)
    return hedgerow.BoundaryForestNeighbors(1, random_state=0).fit(X)


def _learned(module, **options):
    return hedgerow.nn.DifferentiableBoundaryTreeClassifier(
        module, epochs=1, device="cpu", random_state=0, **options
    ).fit(*rows(45, 6))


def learned():
    return _learned(_seeded(lambda nn: hedgerow.nn.Perceptron(3, (4, 2)))).calibrate(*rows(30, 7))


def learned_with_own_encoder():
    return _learned(own_encoder(), n_estimators=2)


def own_encoder():
    return _seeded(lambda nn: nn.Sequential(nn.BatchNorm1d(3), nn.Linear(3, 2)))


def _seeded(build):
    import torch

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return build(torch.nn)


def _few_labels():
    X, y = rows(24, 8)
    return X, np.where(np.arange(24) < 6, y, -1)


def tree_bayes():
    return hedgerow.TreeBayesClassifier(2, n_neighbors=4, random_state=0).fit(*_few_labels())


def wide_tree_bayes():
    """It reduces its rows to principal components."""
    X, y = _few_labels()
    model = hedgerow.TreeBayesClassifier(1, metric="cosine", n_neighbors=3, random_state=0)
    return model.fit(widened(X[:9], 41).astype(np.float32), y[:9])


def tree_neighbor():
    X, y = _few_labels()
    labels = np.array(["ash", "elm", "yew", None], object)[y]
    return hedgerow.TreeNeighborClassifier(linkage="average", random_state=0).fit(X, labels)


def orders(X):
    """The rows as a frame with a column of each kind."""
    a, b, c = X[:, :3].astype(int).T
    words = np.array(["ox", "elk", "yak"])
    return pd.DataFrame(
        {
            "price": np.where(a % 5 == 0, np.nan, a),
            "kind": pd.Categorical(words[b // 25]),
            "when": pd.Timestamp(0) + pd.to_timedelta(c, "m"),
            "note": [f"{words[i // 25]} {words[i % 2]}" for i in c],
            "vector": list(X[:, :2].astype(np.float32)),
        }
    )


def table_classifier():
    (X, y), names = rows(50, 13), np.array(["elm", "yew", "oak"])
    encoder = hedgerow.TableEncoder(text=["note"])
    model = hedgerow.HedgerowClassifier(3, n_views=1, encoder=encoder, random_state=0)
    model.fit(orders(X), names[y], 1 + y, ids=[f"r{i}" for i in range(50)])
    return model.correct(orders(X[:1] + 1), ["ash"])


def tag_classifier():
    X, y = rows(30, 14)
    model = hedgerow.HedgerowClassifier(2, n_views=1, random_state=0)
    return model.fit(sparse.csr_array(widened(X, 97) * (np.arange(97) % 3 == y[:, None])), X > 30)


def stream_regressor():
    X, _ = rows(60, 15)
    model = hedgerow.HedgerowRegressor(6, n_views=2, drift=True, random_state=0)
    return model.fit(X, X[:, :2] / 10).relabel(3, [1, 2])


SAMPLES = {
    make.__name__: make
    for make in (
        classifier,
        bounded_classifier,
        young_classifier,
        regressor,
        neighbors,
        wide_neighbors,
        learned,
        learned_with_own_encoder,
        tree_bayes,
        wide_tree_bayes,
        tree_neighbor,
        table_classifier,
        tag_classifier,
        stream_regressor,
    )
}
# Torch is slow to load under the sanitizers, which cannot see into it.
NAMES = [
    pytest.param(name, marks=[pytest.mark.unsanitized] * ("learned" in name)) for name in SAMPLES
]


def supplied(name):
    """What `load` needs for this sample."""
    return {"encoder": own_encoder()} if name == "learned_with_own_encoder" else {}


def table(model, X):
    """The rows as the model wants them."""
    X = widened(X, min(model.n_features_in_, 100))  # A fuzzed model may claim any width.
    names = getattr(model, "feature_names_in_", None)
    if names is not None and hasattr(model, "encoder_"):
        return orders(widened(X, 3))
    return X if names is None else pd.DataFrame(X, columns=names)


def answers(model):
    """What the model says about some new rows, by method."""
    X = table(model, rows(8, 9)[0])
    if hasattr(model, "kneighbors") and not hasattr(model, "predict"):
        return dict(zip(("distances", "ids"), model.kneighbors(X, 3), strict=True))
    methods = [name for name in ("predict", "predict_proba", "novelty") if hasattr(model, name)]
    return {name: getattr(model, name)(X) for name in methods}


def has_tags(model):
    return hasattr(model, "predict_set") and model.get_labels([]).ndim == 2


def teach(model):
    """Go on learning, in whatever way this kind of model does."""
    X, y = rows(15, 10)
    if has_tags(model):
        y = 1 - model.predict(table(model, X))
    elif hasattr(model, "classes_"):
        y = model.classes_[y % len(model.classes_)]
    elif hasattr(model, "predict"):
        y = model.predict(table(model, X)) + 1
    if hasattr(model, "add_labels"):
        model.add_labels([7, 8], y[:2])
    else:
        has_names = model.example_ids_.dtype.kind in "OU"
        ids = [f"new {i}" if has_names else 1000 + i for i in range(len(X))]
        model.partial_fit(table(model, X), y, ids=ids)
    return model


if __name__ == "__main__":
    import json

    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    lines = []
    for name in sorted(SAMPLES.keys() - {"wide_neighbors"}):
        model = SAMPLES[name]()
        model.save(folder / f"{name}.safetensors")
        listed = {method: values.tolist() for method, values in answers(model).items()}
        lines.append(f'"{name}": {json.dumps(listed)}')
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
