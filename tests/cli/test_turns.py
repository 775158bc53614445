"""Commands that change one model file take turns."""

import subprocess
import sys
from pathlib import Path

import pytest

import hedgerow
from tests.cli.tables import changed, plants, save

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")


def rows_of(label, start):
    return changed(plants(3, seed=start, start=start), "species", lambda _: label)


@pytest.fixture
def update(executable, model):
    """Starts an update that holds the model until its standard input ends."""
    children = []

    def update(path=model, table="-"):
        pipes = dict.fromkeys(["stdin", "stderr"], subprocess.PIPE)
        children.append(subprocess.Popen([executable, "update", path, table], **pipes))
        return children[-1]

    yield update
    for child in children:
        with child:
            child.kill()


def test_updates_wait_for_each_other_but_not_for_one_that_was_killed(update, model):
    doomed = update()
    doomed.stdin.write(b"\n" * 200_000)  # More than a pipe holds, so it is reading by now.
    doomed.stdin.flush()
    Path("link").symlink_to(model)
    first = update(table=save("a.csv", rows_of("dock", 600)))
    second = update("link", save("b.csv", rows_of("elder", 700)))
    for child in (first, second):
        assert child.stderr.readline().startswith(b"Waiting for another command")
    doomed.kill()
    assert first.wait() == second.wait() == 0
    assert {"dock", "elder"} < set(hedgerow.load(model).classes_)


def test_a_refused_update_frees_the_model(run, model):
    run("update", model, save("t.csv", "a,b\n1,2\n")).assert_refused("no column")
    assert "Waiting" not in run("update", model, save("t.csv", rows_of("dock", 600))).err
