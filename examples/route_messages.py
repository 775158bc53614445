"""An HTTP service that routes messages to intents, and takes corrections while it answers.

    python examples/route_messages.py router.model --train examples/messages.csv
    curl --json '{"text": "my parcel is late"}' http://127.0.0.1:8000/route

It listens on this machine only, and takes JSON by POST:

    /route     {"text": ...}                  the intent, or null if unsure, and its examples
    /correct   {"text": ..., "intent": ...}   correct an answer, or add an intent
    /forget    {"text": ...}                  remove an example or a correction

A change is saved before it is confirmed, so the service can be stopped at any time, and started
again without --train. The messages in messages.csv are model-written and model-labelled.
"""

import argparse
import csv
import json
import sys
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import hedgerow
from spreadsheets import read_table

FIELDS = {"/route": ["text"], "/correct": ["text", "intent"], "/forget": ["text"]}
MOST_BYTES = 2**16
FEWEST_MESSAGES = 100  # A fifth are held out, to set the limit of "none of these".


class Router:
    """Each example's id is its text, so the model file is all the state that there is."""

    def __init__(self, model: hedgerow.HedgerowClassifier, path: Path) -> None:
        self.model, self.path = model, path
        # The model needs no lock. This one keeps an older save from replacing a newer one.
        self.saving = threading.Lock()

    def route(self, text: str) -> dict[str, Any]:
        why = self.model.explain([text])
        examples = why.to_frame(2)[["text", "label", "side", "weight", "cases"]]
        probability = float(self.model.predict_proba([text]).max())
        is_unsure = probability < 0.5 or self.model.is_unknown([text])[0]
        return {
            "intent": None if is_unsure else str(why.answers[0]),
            "probability": probability,
            "examples": examples.to_dict("records"),
        }

    def correct(self, text: str, intent: str) -> dict[str, Any]:
        self.model.correct([text], [intent], ids=[text])
        self.save()
        return {"intent": intent}

    def forget(self, text: str) -> dict[str, Any]:
        was_stored = self.model.forget([text]) > 0
        self.save()
        return {"forgotten": was_stored}

    def save(self) -> None:
        with self.saving:
            self.model.save(self.path)


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, router: Router, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.router = router


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_POST(self) -> None:
        try:
            fields = self.read_fields()
            status, answer = HTTPStatus.OK, getattr(self.server.router, self.path[1:])(*fields)
        except ValueError as error:
            status, answer = HTTPStatus.BAD_REQUEST, {"error": str(error)}
        except OSError as error:
            status, answer = HTTPStatus.INTERNAL_SERVER_ERROR, {"error": f"not saved: {error}"}
        body = json.dumps(answer).encode() + b"\n"
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def read_fields(self) -> list[str]:
        size = int(self.headers.get("Content-Length", 0))
        if not 0 <= size <= MOST_BYTES:
            raise ValueError(f"the body must have at most {MOST_BYTES:,} bytes, got {size:,}")
        body = self.rfile.read(size)
        # Any web page can make a browser post to this machine, but the browser names its origin.
        if "Origin" in self.headers:
            raise ValueError("requests from web pages are refused")
        if self.path not in FIELDS:
            raise ValueError(f"the path must be one of {', '.join(FIELDS)}, got {self.path}")
        try:
            fields = [json.loads(body)[name].strip() for name in FIELDS[self.path]]
        except (AttributeError, KeyError, TypeError, ValueError):
            fields = [""]
        if not all(fields):
            raise ValueError(f"the body must be JSON with a string in each of {FIELDS[self.path]}")
        return fields


def train(path: Path) -> hedgerow.HedgerowClassifier:
    pairs = read_table(path, ["text", "intent"])
    intent_of = {text: intent for text, intent in pairs if text and intent}
    if len(intent_of) < FEWEST_MESSAGES:
        raise ValueError(f"{path} needs {FEWEST_MESSAGES} labeled messages, got {len(intent_of)}")
    texts = list(intent_of)
    model = hedgerow.HedgerowClassifier(random_state=0)
    return model.fit(texts, list(intent_of.values()), ids=texts)


def resume(path: Path) -> hedgerow.HedgerowClassifier:
    if not path.exists():
        raise ValueError(f"{path} does not exist yet: make it with --train")
    model = hedgerow.load(path, cls=hedgerow.HedgerowClassifier)
    if list(model.encoder_.columns_) != ["text"]:
        raise ValueError(f"{path} was not fitted on messages")
    return model


def start(arguments: list[str]) -> Server:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("--train", type=Path, help="start afresh from a CSV of text and intent")
    parser.add_argument("--port", type=int, default=8000, help="8000, or 0 for any free one")
    options = parser.parse_args(arguments)
    try:
        model = train(options.train) if options.train else resume(options.model)
        # The port comes first: if a service is running, its model must not be replaced.
        server = Server(Router(model, options.model), options.port)
        if options.train:
            server.router.save()
    except (OSError, OverflowError, ValueError, csv.Error) as error:
        parser.error(str(error))
    return server


if __name__ == "__main__":
    with start(sys.argv[1:]) as server, suppress(KeyboardInterrupt):
        print(f"Listening on http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
