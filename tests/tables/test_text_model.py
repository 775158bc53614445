"""`text_model`, with a real model from the Hugging Face hub."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import skops.io
import torch
from sklearn.base import clone

import hedgerow
from hedgerow import TableEncoder
from hedgerow.tables import _embedded

pytestmark = pytest.mark.unsanitized

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [
    *("my card was stolen", "I lost my debit card", "someone took my wallet", "freeze my card"),
    *("will it rain today", "how hot is it outside", "is a storm coming", "any snow tonight"),
]
LABELS = ["bank"] * 4 + ["weather"] * 4
QUERIES = ["a thief has my Visa", "do I need an umbrella"]
FILLER = "The meeting notes were filed under the usual heading on that day. " * 25


@pytest.fixture(scope="module")
def minilm():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(NAME, device="cpu")


@pytest.fixture
def tuned(minilm):
    """A model of the same name and shape, with other weights."""
    return changed(copy.deepcopy(minilm))


def changed(model):
    with torch.no_grad():
        next(model.parameters()).mul_(0.7)
    return model


def fitted(text_model):
    encoder = TableEncoder(text_model=text_model)
    model = hedgerow.HedgerowClassifier(4, n_views=1, encoder=encoder, random_state=0)
    return model.fit(TEXTS, LABELS)


def embedded(encoder, texts):
    return encoder.fitted_.inputs(texts).dense


def test_a_name_and_a_loaded_model_agree_and_are_saved_by_name(minilm, tmp_path):
    model = fitted(minilm)
    assert model.predict(QUERIES).tolist() == ["bank", "weather"]
    assert clone(model).encoder.text_model is minilm
    np.testing.assert_allclose(embedded(model.encoder_, TEXTS), minilm.encode(TEXTS), atol=1e-5)
    model.save(tmp_path / "model")
    opened = hedgerow.load(tmp_path / "model")
    assert opened.encoder.text_model == NAME
    data = skops.io.dumps(opened)
    by_skops = skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
    for other in (opened, by_skops, fitted(NAME)):
        np.testing.assert_allclose(other.predict_proba(QUERIES), model.predict_proba(QUERIES))


def test_another_model_in_the_same_folder_is_refused(minilm, tuned, tmp_path):
    folder, path = tmp_path / "encoder", tmp_path / "model"
    minilm.save(str(folder), create_model_card=False)
    model = fitted(folder)
    model.save(path)
    expected = model.predict_proba(QUERIES)
    np.testing.assert_array_equal(hedgerow.load(path).predict_proba(QUERIES), expected)

    tuned.save(str(folder), create_model_card=False)
    opened = hedgerow.load(path)
    for call in (opened.predict, lambda X: opened.partial_fit(X, ["bank", "weather"])):
        with pytest.raises(ValueError, match="is not the model that was fitted with"):
            call(QUERIES)
    assert opened.n_samples_seen_ == len(TEXTS)
    mended = hedgerow.load(path, text_model=minilm)
    np.testing.assert_allclose(mended.predict_proba(QUERIES), expected)
    found = embedded(fitted(folder).encoder_, TEXTS)
    np.testing.assert_allclose(found, tuned.encode(TEXTS), atol=1e-5)


def test_a_model_that_was_tuned_in_memory(tuned, tmp_path):
    model = fitted(tuned)
    expected = model.predict_proba(QUERIES)
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match=r"hedgerow\.load\(path, text_model="):
        hedgerow.load(tmp_path / "model").predict(QUERIES)
    for twin in (hedgerow.load(tmp_path / "model", text_model=tuned), copy.deepcopy(model)):
        np.testing.assert_array_equal(twin.predict_proba(QUERIES), expected)
        found = embedded(twin.rebuild().encoder_, TEXTS)
        np.testing.assert_allclose(found, tuned.encode(TEXTS), atol=1e-5)
    alone = pickle.loads(pickle.dumps(model.encoder_))
    np.testing.assert_array_equal(embedded(alone, QUERIES), embedded(model.encoder_, QUERIES))

    changed(tuned)
    with pytest.raises(ValueError, match="is not the model"):
        model.predict([f"text {number}" for number in range(64)])


def test_half_precision_is_the_same_model(minilm, tmp_path):
    fitted(minilm).save(tmp_path / "model")
    opened = hedgerow.load(tmp_path / "model", text_model=copy.deepcopy(minilm).bfloat16())
    assert opened.predict(QUERIES).tolist() == ["bank", "weather"]


def test_the_end_of_a_long_text_counts(minilm):
    texts = [FILLER + " ".join(part * 15) for part in (TEXTS[:4], TEXTS[4:])]
    np.testing.assert_array_equal(*minilm.encode(texts))
    model = fitted(minilm)
    assert model.predict(texts).tolist() == ["bank", "weather"]
    vectors = embedded(model.encoder_, [texts[0], None, TEXTS[0], texts[1]])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(vectors[[3]], embedded(model.encoder_, texts[1:]), atol=1e-5)


@pytest.mark.parametrize(
    "text", [FILLER * 9, "我的银行卡丢了" * 200, "a," * 900, " " * 3000 + "!" * 300, "! " * 255]
)
def test_pieces_hold_all_of_the_text_and_fit_the_model(text, minilm):
    pieces = _embedded._pieces(minilm, text, 256)
    assert "".join(pieces) == text
    assert max(map(len, minilm.tokenizer(pieces)["input_ids"])) <= 256
    assert 1 < len(pieces) <= 4 + len(minilm.tokenizer(text)["input_ids"]) / 128


class Vowels:
    def encode(self, texts, **options):
        return np.array([[text.count(letter) for letter in "aeiou"] for text in texts])


def test_an_object_from_no_folder_must_be_passed_to_load(tmp_path):
    model = fitted(Vowels())
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="a loaded <Vowels>, which a file cannot hold"):
        hedgerow.load(tmp_path / "model").predict(QUERIES)
    opened = hedgerow.load(tmp_path / "model", text_model=Vowels())
    np.testing.assert_array_equal(opened.predict_proba(QUERIES), model.predict_proba(QUERIES))
    with pytest.raises(ValueError, match="or a loaded model, got 3"):
        fitted(3)


def test_a_file_of_format_2_still_cuts_long_text_and_knows_its_model(minilm, tuned):
    path = Path(__file__).with_name("format-2-text-model.safetensors")
    texts, opened = [*QUERIES, FILLER + TEXTS[0]], hedgerow.load(path, text_model=minilm)
    assert opened.predict(QUERIES).tolist() == ["bank", "weather"]
    np.testing.assert_allclose(embedded(opened.encoder_, texts), minilm.encode(texts), atol=1e-5)
    with pytest.raises(ValueError, match="is not the model"):
        hedgerow.load(path, text_model=tuned).predict(QUERIES)
