import sys
import types

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from hedgerow import TableEncoder
from hedgerow.tables import _embedded, _text
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._transformer import as_transformer


@pytest.fixture
def loads(monkeypatch):
    """Stands in for sentence-transformers, and lists the models that were loaded."""
    calls = []

    class SentenceTransformer:
        def __init__(self, name, **options):
            if name == "absent":
                raise OSError("no such model")
            calls.append((name, options))

        def encode(self, texts, **options):
            return np.array([[text.count(letter) for letter in "aeiou"] for text in texts])

    module = types.SimpleNamespace(SentenceTransformer=SentenceTransformer)
    monkeypatch.setitem(sys.modules, "sentence_transformers", module)
    _embedded._cached.cache_clear()
    yield calls
    _embedded._cached.cache_clear()


def test_the_ngrams_are_scikit_learns(frame):
    texts = frame["note"].tolist()
    distinct = list(dict.fromkeys(texts))
    options = {"sublinear_tf": True, "min_df": 2}
    halves = [
        TfidfVectorizer(ngram_range=(1, 2), **options),
        TfidfVectorizer(ngram_range=(3, 5), analyzer="char_wb", **options),
    ]
    expected = np.hstack([half.fit(distinct).transform(texts).toarray() for half in halves])
    found = TableEncoder().fit(texts).fitted_.inputs(texts).sparse.toarray()
    np.testing.assert_allclose(found @ found.T, expected @ expected.T / 2, atol=1e-5)


def test_batches_repeats_and_gaps_change_nothing(frame):
    encoder = TableEncoder().fit(frame["note"])
    texts = ["my card", None, "", "zzz qqq", "my card", "ＭＹ  Card", "\ud800 late fee"]  # noqa: RUF001
    rows = np.vstack([encoder.transform([text]) for text in texts])
    np.testing.assert_array_equal(rows[[1, 1, 0, 0]], rows[[2, 3, 4, 5]])
    many = [f"{text}{' ' * n}" for n in range(300) for text in texts if text]  # several batches
    assert (encoder.transform(many).reshape(300, 5, -1) == rows[[0, 3, 4, 5, 6]]).all()
    np.testing.assert_array_equal(encoder.transform(np.array(texts, object)), rows)


@pytest.mark.parametrize(
    ("texts", "query"),
    [
        (["我的银行卡丢了", "今天天气很好", "请帮我订机票"], "卡丢失了怎么办"),
        (
            ["カードをなくしました", "今日はいい天気です", "切符を予約したい"],
            "カードが見つからない",
        ),
        (["บัตรของฉันหาย", "วันนี้อากาศดี", "ช่วยจองตั๋วให้หน่อย"], "ทำบัตรหาย"),
        (["मेरा कार्ड खो गया", "आज मौसम अच्छा है", "टिकट बुक कर दो"], "कार्ड नहीं मिला"),
    ],
)
def test_text_works_in_other_scripts(texts, query):
    encoder = TableEncoder().fit(pd.DataFrame({"message": texts}))
    assert encoder.columns_["message"].startswith("text")
    assert (encoder.transform(texts) @ encoder.transform([query])[0]).argmax() == 0


@pytest.mark.parametrize("texts", [[""], ["", " "], ["a"], ["a b", "a b"], ["", "a", None]])
def test_next_to_no_text_fits(texts, assert_folds):
    assert_folds(TableEncoder().fit(texts), ["", "a", "new"])


def test_several_text_columns_stand_beside_others(frame, assert_folds):
    frame["reply"] = frame["note"].str.upper().where(frame["paid"])
    encoder = TableEncoder().fit(frame)
    assert encoder.columns_["reply"].endswith("components, and a mark where missing")
    assert set(encoder.fitted_.layout.block) == {-1, 0, 1, 2}
    assert_folds(encoder, frame[:20])


def test_the_vocabulary_is_capped(frame, monkeypatch):
    monkeypatch.setattr(_text, "_MAX_WORDS", 10)
    monkeypatch.setattr(_text, "_MAX_GRAMS", 20)
    assert TableEncoder().fit(frame["note"]).fitted_.inputs(["a"]).sparse.shape == (
        1,
        30 + _text._SPARE,
    )


def test_a_text_model_is_saved_by_name_and_loaded_when_needed(frame, loads, saved, assert_folds):
    encoder = TableEncoder(text_model="vowels").fit(frame["note"])
    features = assert_folds(encoder, ["banana", None, ""])
    assert encoder.fitted_.inputs(["banana"]).dense.tolist() == [[3, 0, 0, 0, 0]]
    _embedded._cached.cache_clear()
    opened = as_transformer(Encoder.from_state(saved(encoder.fitted_.state())))
    assert loads == [("vowels", {"trust_remote_code": False})]
    np.testing.assert_array_equal(opened.transform(["banana", None, ""]), features)
    assert len(loads) == 2


def test_a_text_model_that_is_not_there_is_named(loads, monkeypatch):
    with pytest.raises(ValueError, match="text_model='absent' could not be loaded"):
        TableEncoder(text_model="absent").fit(["a"])
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[text\]"'):
        TableEncoder(text_model="any").fit(["a"])
