"""Route messages to intents, and take corrections and new intents while running.

    pip install . sentence-transformers
    python examples/route_messages.py router.model --train examples/messages.csv
    python examples/route_messages.py router.model

Then type one of these on each line:

    MESSAGE                   route it, and show the examples behind the answer
    /teach INTENT MESSAGE     correct an answer, or add an intent
    /forget MESSAGE           remove an example

Each change is saved at once, so the program can be stopped at any time. A fifth of the training
messages set the confidence and the limit of "none of these", so both are rough with under a
thousand. The messages in messages.csv are model-written and model-labelled.
"""

import argparse
import csv
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

import hedgerow
from spreadsheets import read_table

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
Embed = Callable[[list[str]], NDArray[np.float32]]


@dataclass
class Answer:
    intent: str | None  # None is "none of these"
    confidence: float
    examples: list[tuple[str, str, float]]  # the text, its intent and its share of the vote


class Router:
    """Each example's id is its text, so the model file is all the state that there is."""

    def __init__(self, model: hedgerow.BoundaryForestClassifier, embed: Embed, path: Path) -> None:
        self.model, self.embed, self.path = model, embed, path

    @classmethod
    def train(cls, intent_of: Mapping[str, str], embed: Embed, path: Path) -> Self:
        texts = np.array(list(intent_of), dtype=object)
        X, y = embed(list(intent_of)), np.array(list(intent_of.values()))
        held, rest = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 5])
        # "sqrt" lets an intent with five examples compete with those that have a hundred.
        model = hedgerow.BoundaryForestClassifier(class_weight="sqrt", random_state=0)
        model.fit(X[rest], y[rest], ids=texts[rest])
        model.calibrate(X[held], y[held], reject=0.05)
        model.partial_fit(X[held], y[held], ids=texts[held])
        model.metadata_["embedder"] = EMBEDDER
        model.save(path)
        return cls(model, embed, path)

    @classmethod
    def resume(cls, embed: Embed, path: Path) -> Self:
        model = hedgerow.load(path, cls=hedgerow.BoundaryForestClassifier)
        if (embedder := model.metadata_.get("embedder")) != EMBEDDER:
            raise ValueError(f"{path} holds embeddings from {embedder}, not from {EMBEDDER}")
        return cls(model, embed, path)

    def route(self, text: str) -> Answer:
        x = self.embed([text])
        proba, why = self.model.predict_proba(x)[0], self.model.explain(x).top(3)
        votes = zip(why.ids[0], why.labels[0], why.weights[0], strict=True)
        return Answer(
            None if self.model.is_unknown(x)[0] else str(self.model.classes_[proba.argmax()]),
            float(proba.max()),
            [(name, str(intent), float(weight)) for name, intent, weight in votes if weight > 0.01],
        )

    def teach(self, text: str, intent: str) -> None:
        try:
            self.model.relabel(text, intent)
        except KeyError:  # It is not among the stored examples.
            self.model.partial_fit(self.embed([text]), [intent], ids=[text])
        self.model.save(self.path)

    def forget(self, text: str) -> bool:
        was_stored = self.model.forget(text) > 0
        self.model.save(self.path)
        return was_stored


def reply(router: Router, line: str) -> str:
    match line.split():
        case ["/teach", intent, _, *_]:
            router.teach(line.split(maxsplit=2)[2], intent)
            return f"learned as {intent}"
        case ["/forget", _, *_]:
            return "forgotten" if router.forget(line.split(maxsplit=1)[1]) else "not stored"
        case [command, *_] if command.startswith("/"):
            return "commands: /teach INTENT MESSAGE, /forget MESSAGE"
    answer = router.route(line)
    verdict = (
        f"{answer.intent} ({answer.confidence:.0%} sure)" if answer.intent else "none of these"
    )
    reasons = [f"  {weight:4.0%} {intent}: {text}" for text, intent, weight in answer.examples]
    return "\n".join([verdict, *reasons])


def read_examples(path: Path) -> dict[str, str]:
    pairs = read_table(path, ["text", "intent"])
    intent_of = {text: intent for text, intent in pairs if text and intent}
    if len(intent_of) < 20:
        raise ValueError(f"{path} needs at least 20 labeled messages, got {len(intent_of)}")
    return intent_of


def sentence_embedder() -> Embed:
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(EMBEDDER)
    return lambda texts: encoder.encode(texts, normalize_embeddings=True)


def main(arguments: list[str], lines: Iterable[str], embed: Embed | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("--train", type=Path, help="start afresh from a CSV of text and intent")
    options = parser.parse_args(arguments)
    if options.train is None and not options.model.exists():
        parser.error(f"{options.model} does not exist yet: make it with --train")
    try:
        if options.train is None:
            router = Router.resume(embed or sentence_embedder(), options.model)
        else:
            intent_of = read_examples(options.train)
            router = Router.train(intent_of, embed or sentence_embedder(), options.model)
    except (OSError, ValueError, csv.Error) as error:
        parser.error(str(error))
    print(f"Ready, with {len(router.model.classes_)} intents.", flush=True)
    for line in filter(None, map(str.strip, lines)):
        print(reply(router, line), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:], sys.stdin)
