"""The forms that rows, labels and ids may take, and the refusal of bad ones."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, IterableDataset, TensorDataset

from hedgerow.nn import Perceptron


class OnDemand(Dataset):
    def __init__(self, X, y=None):
        self.X, self.y = X, y

    def __len__(self):
        return len(self.X)

    def __getitem__(self, row):
        assert type(row) is int
        return self.X[row] if self.y is None else (self.X[row], self.y[row])


class Stream(IterableDataset):
    def __init__(self, X, y):
        self.X, self.y = X, y

    def __iter__(self):
        return zip(self.X, self.y, strict=True)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


FORMS = {
    "tensors": lambda X, y: (torch.tensor(X, requires_grad=True), torch.tensor(y)),
    "lists": lambda X, y: (X.tolist(), y.tolist()),
    "frame": lambda X, y: (pd.DataFrame(X, columns=list("abcdef")), pd.Series(y)),
    "fortran": lambda X, y: (np.asfortranarray(X), y),
    "strided": lambda X, y: (np.repeat(X[::-1], 2, axis=1)[::-1, ::2], y),
    "read-only": lambda X, y: (read_only(X), read_only(y)),
    "big-endian": lambda X, y: (X.astype(">f4"), y),
    "tensor dataset": lambda X, y: (TensorDataset(torch.tensor(X), torch.tensor(y)), None),
    "pairs": lambda X, y: (OnDemand(X, y), None),
    "rows alone": lambda X, y: (OnDemand(X), y),
    "stream": lambda X, y: (Stream(X, y), None),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_model(form, make, blobs):
    X, y = (part[:100] for part in blobs)
    expected, given = make(epochs=1).fit(X, y), form(X, y)
    model = make(epochs=1).fit(*given)
    np.testing.assert_allclose(model.predict_proba(given[0]), expected.predict_proba(X), atol=1e-5)
    np.testing.assert_array_equal(model.get_examples(model.example_ids_), X[expected.example_ids_])
    assert model.score(*given) == expected.score(X, y)


def test_workers_read_a_dataset(make, blobs):
    alone, helped = (make(epochs=1, num_workers=n).fit(OnDemand(*blobs)) for n in (0, 1))
    np.testing.assert_array_equal(alone.transform(blobs[0]), helped.transform(blobs[0]))


def test_a_dataset_is_never_held_whole(make):
    class Images(Dataset):
        def __len__(self):
            return 600

        def __getitem__(self, row):
            return np.full((4, 256, 256), 200 * (row % 2), dtype=np.uint8), row % 2

    encoder = nn.Sequential(nn.MaxPool2d(1, stride=256), nn.Flatten(), nn.Linear(4, 2))
    model = make(encoder, epochs=1, batch_size=16)
    make().fit(np.eye(6), range(6))  # Imports what training needs, which is not the data's memory.
    tracemalloc.start()
    try:
        model.fit(Images())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 600 * 4 * 256 * 256 / 4
    assert model.predict(np.full((1, 4, 256, 256), 200)) == 1


@pytest.mark.parametrize(
    "names", [list("dcba"), [True, False, True, False], [2**62 + k for k in range(4)]]
)
def test_labels_and_string_ids_come_back_as_given(names, make, blobs):
    X, y = blobs[0], np.array(names)[blobs[1]]
    ids = np.array([f"row {row}" for row in range(400)], dtype=object)
    model = make().fit(X, pd.Categorical(y), ids=ids)
    assert model.classes_.tolist() == sorted(set(names))
    assert np.mean(model.predict(X) == y) > 0.97
    name = model.explain(X[:1]).top(1).ids[0, 0]
    np.testing.assert_array_equal(model.get_examples(name), X[ids == name])


def test_column_names_are_checked(make, blobs):
    frame = pd.DataFrame(blobs[0], columns=list("abcdef"))
    model = make(epochs=0).set_output(transform="pandas").fit(frame, blobs[1])
    assert list(model.transform(frame))[:2] == ["embedding0", "embedding1"]
    assert model.decision_path(frame.iloc[0])[-1] == model.explain(frame).ids[0, 0]
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("bacdef")])
    assert not hasattr(model.fit(*blobs), "feature_names_in_")


def with_value(X, value):
    X = X.astype(np.float64)
    X[123, 4] = value
    return X


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (with_value(X, np.nan), y, None), "NaN or infinity in row 123"),
        (lambda X, y: (OnDemand(with_value(X, np.inf), y), None, None), "in row 123"),
        (lambda X, y: (with_value(X, 1e300), y, None), "column 4|row 123"),
        (lambda X, y: (OnDemand([*X[:9], X[9, :3]]), y[:10], None), r"one shape, \(6,\), .* row 9"),
        (lambda X, y: (OnDemand([{"x": X[0]}]), y[:1], None), "must yield arrays"),
        (lambda X, y: (OnDemand([]), None, None), "length of at least 1"),
        (lambda X, y: (X, y[1:], None), "each of 400 rows, got 399"),
        (lambda X, y: (X, y + 0.5, None), "continuous"),
        (lambda X, y: (X, None, None), "requires y"),
        (lambda X, y: (X, y, np.arange(400) - 1), "ids must be .* got -1"),
        (lambda X, y: (X, np.arange(400), ["same"] * 400), "same"),
    ],
)
def test_bad_input_changes_nothing(method, spoil, message, model, blobs):
    before = model.predict_proba(blobs[0])
    X, y, ids = spoil(*blobs)
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(X, y, ids=ids)
    np.testing.assert_array_equal(model.predict_proba(blobs[0]), before)
    assert model.n_samples_seen_ == 400


def test_bad_queries(model, blobs):
    with pytest.raises(ValueError, match=r"shape \(6,\), got \(3,\)"):
        model.predict(blobs[0][:, :3])
    with pytest.raises(ValueError, match="row 123"):
        model.predict(with_value(blobs[0], 1e30))
    with pytest.raises(TypeError, match=r"pass \.dataset"):
        model.predict(DataLoader(OnDemand(*blobs)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "resnet"}, "encoder must be a torch.nn.Module or None, got 'resnet'"),
        ({"encoder": nn.Linear(5, 2)}, r"encoder must accept a batch of rows of shape \(6,\)"),
        ({"encoder": nn.GRU(6, 2)}, "encoder must map .* got tuple"),
        ({"encoder": Perceptron(5)}, "encoder's 5 values a row, got 6"),
        ({"objective": "best"}, "objective must be"),
        ({"growth": "insert"}, "growth must be 'selected' or 'inserted', got 'insert'"),
        ({"unreached": None}, "unreached must be 'all_paths' or 'floor', got None"),
        ({"epochs": -1}, "epochs must be an integer of at least 0, got -1"),
        ({"batch_size": 0.5}, "batch_size must be"),
        ({"n_estimators": 0}, "n_estimators must be"),
        ({"max_nodes": 3}, "max_nodes must be at least the number of classes, 4, got 3"),
        ({"device": "cuda:99"}, "device must be .* got 'cuda:99'"),
        ({"mixed_precision": "yes"}, "mixed_precision must be 'auto', True or False"),
        ({"learning_rate": 1e30}, "lower learning_rate"),
    ],
)
def test_bad_settings(options, message, make, blobs):
    with pytest.raises(ValueError, match=message):
        make(**options).fit(*blobs)


@pytest.mark.parametrize("growth", ["selected", "inserted"])
def test_copies_under_one_id_are_one_example(growth, make, blobs):
    (X, y), ids = blobs, np.random.default_rng(0).integers(12, size=200)
    model = make(n_estimators=5, growth=growth).fit(X[ids], y[ids], ids=ids)
    assert len(set(model.example_ids_)) == len(model.example_ids_)
    for tree in model.estimators_:
        np.testing.assert_array_equal(model.get_examples(tree.ids), X[tree.ids])
        np.testing.assert_array_equal(tree.labels, y[tree.ids])


def test_the_last_copy_under_an_id_has_its_label(make, blobs):
    ids = [0, 1, 0, 2]
    model = make(epochs=0).fit(blobs[0][ids], ["typo", "b", "a", "c"], ids=ids)
    assert model.predict(blobs[0][:3]).tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_one_id_for_two_rows_is_refused(method, model, blobs):
    with pytest.raises(ValueError, match="got 'b' for rows 1 and 3"):
        getattr(model, method)(blobs[0][:4], blobs[1][:4], ids=["a", "b", "c", "b"])


def test_weights_may_be_a_tensor_that_numpy_cannot_read(model, blobs):
    (X, y), weights = blobs, torch.arange(400.0, requires_grad=True)
    assert model.score(X, y % 3, weights) == model.score(X, y % 3, np.arange(400))
