"""The message router in examples/, with hashed letters in place of a sentence model."""

from pathlib import Path

import pytest
from sklearn.feature_extraction.text import HashingVectorizer

import hedgerow
from examples import route_messages

MESSAGES = Path(route_messages.__file__).with_name("messages.csv")
HASHER = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 4), n_features=512)


def embed(texts):
    """Like a real model's, the last digits depend on the batch."""
    return HASHER.transform(texts).toarray().astype("float32") + 1e-7 * len(texts)


@pytest.fixture
def run(tmp_path, capsys):
    def run(*lines, train=None):
        options = [] if train is None else ["--train", str(train)]
        route_messages.main([str(tmp_path / "router.model"), *options], lines, embed)
        return capsys.readouterr().out.splitlines()[1:]

    return run


def test_it_routes_explains_and_says_none_of_these(run):
    verdict, reason, *_ = run("i forgot my pasword", train=MESSAGES)
    assert verdict.startswith("account (")
    assert reason.endswith("account: I forgot my password")
    assert run("qqq zzz xxx")[0] == "none of these"


def test_corrections_new_intents_and_forgetting_survive_a_restart(run, tmp_path):
    run(
        "/teach jobs are you hiring, São Paulo?",
        "/teach account I was charged twice",
        train=MESSAGES,
    )
    assert run("are you hiring, São Paulo?")[0].startswith("jobs (")
    assert run("I was charged twice")[0].startswith("account (")
    assert run(*["/forget are you hiring, São Paulo?"] * 2) == ["forgotten", "not stored"]
    assert b"hiring" not in (tmp_path / "router.model").read_bytes()
    assert run("", "/teach jobs")[0].startswith("commands:")


def test_mistakes_get_a_plain_message(run, tmp_path, capsys):
    def refusal(**options):
        with pytest.raises(SystemExit, match="2"):
            run(**options)
        return capsys.readouterr().err

    assert "make it with --train" in refusal()
    (tmp_path / "other.csv").write_text("message,label\nhello,greeting\n")
    assert "needs the columns text and intent" in refusal(train=tmp_path / "other.csv")
    hedgerow.BoundaryForestClassifier().fit([[0]], [0]).save(tmp_path / "router.model")
    assert "holds embeddings from None" in refusal()
