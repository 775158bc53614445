"""Each command, run as the installed program."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import hedgerow
from hedgerow.cli import _console
from hedgerow.cli._commands import demo
from tests.cli.tables import column, plants, save, text, with_cell, workbook

NEW = plants(9, seed=1, start=500)
COMMANDS = ["demo", "fit", "update", "forget", "predict", "explain", "label", "suspects", "info"]


def test_help_loads_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hedgerow", "--help"],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=True,
    )
    assert all(command in done.stdout for command in COMMANDS)
    assert re.search(r"\| +click$", done.stderr, re.M)
    assert not re.search(r"\| +(pandas|sklearn|scipy|torch|matplotlib)$", done.stderr, re.M)


@pytest.mark.parametrize("name", ["fit", "label"])
def test_the_help_of_a_command_does_not_wait_for_scikit_learn(name):
    command = [sys.executable, "-X", "importtime", "-m", "hedgerow", name, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--target" in done.stdout
    assert not re.search(r"\| +sklearn\b", done.stderr)


def test_predict_loads_nothing_that_only_training_needs(model):
    command = [sys.executable, "-X", "importtime", "-m", "hedgerow", "predict", model]
    done = subprocess.run(
        [*command, save("new.csv", NEW), "--proba"], capture_output=True, text=True, check=True
    )
    assert len(done.stdout.splitlines()) == len(NEW)
    assert not re.search(r"\| +(sklearn|scipy.special|scipy.optimize)\b", done.stderr)
    assert not re.search(r"hedgerow\.(views|\w+\._(training|fitting|roles))\b", done.stderr)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(run, command):
    result = run(command, "--help")
    assert result.status == 0
    assert f"hedgerow {command}" in result.out.partition("Examples:")[2]


def test_help_loads_no_library():
    code = f"""import sys, hedgerow.cli
for command in {COMMANDS}:
    hedgerow.cli.main([command, "--help"])
assert not {{"pandas", "sklearn", "scipy"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_version_and_usage(run):
    assert run("--version").out == f"hedgerow {hedgerow.__version__}\n"
    assert run("fit", "t.csv").status == run("bake").status == 2


def test_a_model_from_start_to_end(program):
    table = workbook(plants=plants())  # A pipe cannot seek, as a zip file must.
    assert (
        "Held-out error" in program("fit", "-", "--target", "species", "-o", "m", stdin=table).err
    )
    rows = with_cell(NEW, 9, "species", "æble")
    assert "New classes" in program("update", "m", save("new.csv", rows), "--correct").err
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert program("predict", "m", "new.csv", env=ascii_only).column()[8] == "æble"
    assert program("explain", "m", "new.csv", "--row", 9, "--plot", "why.png").column()[0] == "æble"
    assert Path("why.png").read_bytes().startswith(b"\x89PNG")
    assert {"property": "rows seen", "value": "159"} in program("info", "m").rows


def test_label(program):
    rows = with_cell(plants(40), 40, "species", "")
    result = program("label", "--target", "species", "--ignore", "seeds", stdin=text(rows).encode())
    assert result.column()[:39] == column(rows, "species")[:39]
    assert result.column("source")[39] == "model-labelled"
    tree = save("t.nwk", "((A:1,X:1):1,B:2);")
    result = program("label", "-", "--tree", tree, "--rate", 1e6, stdin=b"name,label\nA,1\nB,0\n")
    assert result.column() == ["1", "1", "0"]


def test_bad_input_gives_one_line(program, model):
    before = Path(model).read_bytes()
    result = program("update", model, save("bad.csv", with_cell(NEW, 2, "width", "inf")))
    result.assert_refused("bad.csv, row 2 (line 3), column 'width': 'inf' is not a finite number")
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert Path(model).read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("ending", ["reader leaves", "ctrl-c"])
def test_predict_answers_before_its_input_ends(executable, model, ending):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([executable, "predict", model], **pipes) as child:
        signal.signal(signal.SIGINT, handler)
        child.stdin.write(text(NEW + NEW[1:] * 950).encode())
        child.stdin.flush()
        assert child.stdout.readline() == b"tag,prediction\n"
        if ending == "ctrl-c":
            child.send_signal(signal.SIGINT)
        else:
            child.stdout.close()
        assert child.communicate()[1] == b""
    assert child.returncode == (130 if ending == "ctrl-c" else 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_not_bad_input(run, model):
    result = run("predict", model, save("new.csv", NEW), "-o", "/dev/full")
    assert result.status == 1
    assert "No space left" in result.err


def test_a_terminal_gets_progress_bars(run):
    result = run("fit", save("t.csv", plants()), "--target", "species", "-o", "m", terminal=True)
    assert "Reading t.csv" in result.err
    assert hedgerow.load("m").verbose is False


def test_demo(program):
    result = program("demo")
    assert result.status == 0, result.err
    assert "Left out" not in result.out
    assert "Why is this a" in result.out
    opening = result.out.partition("Three published methods")[0]
    assert "A generated table" in opening
    ours, peer, rule = (
        float(re.findall(rf"^ +{row} +([\d.]+)%", opening, re.M)[0])
        for row in ("HedgerowClassifier", "scikit-learn's boosting", "the generating rule")
    )
    assert min(ours, peer) > rule - 4
    wrong, corrected = re.findall(r"(leaves|stays)(?:, which is wrong|\", and)", opening)
    assert wrong != corrected
    reasons = opening[opening.index("Its probability") : opening.index("stored rows voted")]
    base, probability = map(float, re.findall(r"([\d.]+)%", reasons))
    parts = list(map(float, re.findall(r" ([+-]\d+\.\d) ", reasons)))
    assert len(parts) >= 4
    assert base + sum(parts) == pytest.approx(probability, abs=0.5)  # Each is rounded.
    for row in ("Boundary Forest", "scikit-learn's kNN", "in the learned space", "1,347", "100"):
        assert float(re.findall(rf"^ +{row} .*?([\d.]+)%", result.out, re.M)[-1]) > 85


def test_demo_draws_and_says_what_it_left_out(run, monkeypatch):
    monkeypatch.setattr(demo, "installed", lambda package: package != "torch")
    monkeypatch.setattr(demo, "show_customers", lambda seed: None)  # test_demo has it.
    result = run("demo", "--pictures", "some/pictures")
    assert "Left out, as torch is not installed" in result.out
    assert "3. Tree-Based Bayes" in result.out
    pictures = list(Path("some/pictures").iterdir())
    assert len(pictures) == 3
    assert all(picture.read_bytes().startswith(b"\x89PNG") for picture in pictures)


def test_a_missing_extra_is_named(run, model, monkeypatch):
    monkeypatch.setattr(_console, "installed", lambda package: False)
    table = save("t.csv", NEW)
    run("demo", "--pictures", "p").assert_refused(".[plot]")
    run("predict", model, table, "-o", "x.parquet").assert_refused(".[parquet]")
    run("fit", table, "--target", "species", "-o", "m", "--method", "learned").assert_refused(
        ".[torch]"
    )
