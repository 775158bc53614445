import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from hedgerow import HedgerowClassifier, TableEncoder
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._store import RowStore
from hedgerow.tables._table import read_table
from hedgerow.tables._transformer import as_transformer
from hedgerow.tables.adapter import Adapter
from hedgerow.tables.published import fit_adapter
from tests.reference.projection import project


@pytest.fixture(params=["frame", "sparse"])
def X(request, frame):
    if request.param == "sparse":
        return sparse.random(12, 100, 0.1, "csr", random_state=0)
    return frame[:12].assign(day=frame["when"].astype(str))


def damaged(state):
    """Changes one entry of the state at a time, in place, and yields after each change."""
    for key, value in list(state.items() if isinstance(state, dict) else enumerate(state))[:16]:
        others = [None, -1, 10**6, "x", []]
        if isinstance(value, np.ndarray):
            others = [None, value[:-1], value[None], value.astype(str)]
            others += [value + 100, -value - 2] if value.dtype.kind == "i" else []
            others += [value + np.inf] if value.dtype.kind == "f" else []
        elif isinstance(value, list) and value:
            others = [None, value[:-1], value * 2]
        for state[key] in others:
            yield
        state[key] = value
        if isinstance(value, dict | list) and key not in ("words", "grams", "notes", "values"):
            yield from damaged(value)


def test_an_encoder_comes_back_whole(X, saved):
    encoder = TableEncoder(ignore=[1]).fit(X)
    for copy in (
        as_transformer(Encoder.from_state(saved(encoder.fitted_.state()))),
        pickle.loads(pickle.dumps(encoder)),
    ):
        np.testing.assert_array_equal(copy.transform(X), encoder.transform(X))
        assert copy.columns_ == encoder.columns_
        assert list(copy.get_feature_names_out()) == list(encoder.get_feature_names_out())
        assert list(copy.ignore) == [1]


def test_a_light_encoder_gives_inputs_only(frame, saved):
    encoder = TableEncoder().fit(frame)
    W = np.ones((len(encoder.fitted_.layout), 2))
    light = as_transformer(Encoder.from_state(saved(encoder.fitted_.without_components().state())))
    found = project(light.fitted_.inputs(frame[:9]), encoder.fitted_.fold(W))
    np.testing.assert_allclose(found, encoder.transform(frame[:9]) @ W, atol=1e-3)
    assert len(pickle.dumps(light)) < len(pickle.dumps(encoder)) / 4
    for call, argument in [(light.transform, frame), (light.fitted_.fold, W)]:
        with pytest.raises(ValueError, match="call the model's transform, or fit a TableEncoder"):
            call(argument)


def test_a_models_encoder_gives_features_unless_it_needs_components(frame):
    X = frame.drop(columns=["note", "embedding"])
    model = HedgerowClassifier(2, random_state=0).fit(X, frame["paid"])
    expected = TableEncoder().fit_transform(X, frame["paid"])
    np.testing.assert_allclose(model.encoder_.transform(X), expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:column .* counts as missing")
def test_a_damaged_encoder_is_refused_or_works(X, saved):
    state, refused = saved(TableEncoder().fit(X).fitted_.state()), 0
    table = read_table(X[:2], read_table(X).schema)
    for _ in damaged(state):
        try:
            encoder = as_transformer(Encoder.from_state(state))
        except ValueError:
            refused += 1
            continue
        if encoder.fitted_.schema_.layout == table.schema.layout and state["components"]:
            features = encoder.transform(table)
            assert np.isfinite(features).all()
            project(encoder.fitted_.inputs(table), encoder.fitted_.fold(features.T))
    assert refused > 80


def test_a_damaged_store_is_refused_or_works(X, saved):
    table = read_table(X)
    store = RowStore(table.schema)
    store.put(0, table)
    state, refused = saved(store.state(range(12))), 0
    for _ in damaged(state):
        try:
            store = RowStore.from_state(state)
        except ValueError:
            refused += 1
            continue
        assert store.restore([0]).shape[0] == 1
    assert refused > 30


@pytest.mark.parametrize("scale", [None, "none"])
def test_a_damaged_adapter_is_refused_or_works(frame, saved, scale):
    X, ids = frame[["price", "color", "when", "wait"]][:12], np.arange(12)
    adapter, table = fit_adapter({"categories": [], "text": []}, X, None, scale)
    model, width = SimpleNamespace(example_ids_=ids), len(adapter.order)
    adapter.remember(table, ids, model)
    state, refused = saved(adapter.state(model)), 0
    for _ in damaged(state):
        try:
            adapter = Adapter.from_state(state, width)
        except ValueError:
            refused += 1
            continue
        features = adapter.features(adapter.cells.take(ids))
        assert features.shape == (12, width)
        assert np.isfinite(features).all()
        assert np.shape(adapter.examples(ids, features)) == (4, 12)
        adapter.forget_all_but(ids[:3])
    assert refused > 200
