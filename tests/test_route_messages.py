"""The message router in examples/, over HTTP on a free port of this machine."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest

import hedgerow
from examples import route_messages

MESSAGES = Path(route_messages.__file__).with_name("messages.csv")


@contextmanager
def serving(*arguments):
    with route_messages.start([*map(str, arguments), "--port", "0"]) as server:

        def post(path, body=None, status=200, headers=(), **fields):
            with closing(HTTPConnection(*server.server_address, timeout=60)) as connection:
                connection.request("POST", path, body or json.dumps(fields), dict(headers))
                response = connection.getresponse()
                answer = json.load(response)
            assert response.status == status, answer
            return answer

        post.server = server
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield post
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("router") / "router.model"
    with serving(path, "--train", MESSAGES):
        return path


@pytest.fixture
def path(trained, tmp_path):
    return Path(shutil.copy(trained, tmp_path))


def test_it_routes_explains_and_abstains(path):
    with serving(path) as post:
        assert post.server.server_address[0] == "127.0.0.1"
        answer = post("/route", text="i forgot my pasword")
        assert (answer["intent"], answer["examples"][0]["label"]) == ("account", "account")
        assert f"{answer['examples'][0]['text']},account" in MESSAGES.read_text()
        assert 0.5 < answer["probability"] < 1
        assert post("/route", text="qqq zzz xxx")["intent"] is None


def test_corrections_new_intents_and_forgetting_survive_a_restart(path):
    taught = {"are you hiring, São Paulo?": "jobs", "I was charged twice": "account"}
    with serving(path) as post:
        for text, intent in taught.items():
            post("/correct", text=text, intent=intent)
    with serving(path) as post:
        assert {text: post("/route", text=text)["intent"] for text in taught} == taught
        answers = [post("/forget", text="are you hiring, São Paulo?") for _ in range(2)]
        assert answers == [{"forgotten": True}, {"forgotten": False}]
    assert b"hiring" not in path.read_bytes()


def test_it_answers_during_a_save_and_loses_no_correction(path):
    texts = [f"my parcel number {word} is late" for word in ("one", "two", "three", "four")]
    with serving(path) as post, ThreadPoolExecutor(4) as pool:
        with post.server.router.saving:
            waiting = [pool.submit(post, "/correct", text=text, intent="late") for text in texts]
            assert post("/route", text="i forgot my password")["intent"] == "account"
            assert not any(each.done() for each in waiting)
        assert [each.result() for each in waiting] == [{"intent": "late"}] * 4
    assert sorted(hedgerow.load(path).correction_ids_) == sorted(texts)


def test_bad_requests_get_a_reason_and_change_nothing(path):
    before = path.read_bytes()
    with serving(path) as post:
        for body in ("{", "[]", '{"text": "hi"}', '{"text": " ", "intent": "a"}', '{"text": 5}'):
            assert "['text', 'intent']" in post("/correct", body, 400)["error"]
        assert "/route, /correct" in post("/save", status=400)["error"]
        page = {"Origin": "http://127.0.0.1"}
        assert "web pages" in post("/forget", None, 400, page, text="where is my order")["error"]
        post.server.router.path = path / "nowhere"
        assert "not saved" in post("/correct", status=500, text="hi", intent="a")["error"]
    assert path.read_bytes() == before


def test_mistakes_at_the_start_get_a_plain_message(tmp_path, capsys):
    def refusal(*options):
        with pytest.raises(SystemExit, match="2"):
            route_messages.start([str(tmp_path / "router.model"), *map(str, options)])
        return capsys.readouterr().err

    assert "make it with --train" in refusal()
    (tmp_path / "other.csv").write_text("message,label\nhello,greeting\n")
    assert "needs the columns text and intent" in refusal("--train", tmp_path / "other.csv")
    hedgerow.HedgerowClassifier().fit([[0]], [0]).save(tmp_path / "router.model")
    assert "was not fitted on messages" in refusal()
