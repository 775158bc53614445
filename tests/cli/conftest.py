import csv
import io
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass

import pytest

from hedgerow.cli import main
from tests.cli.tables import plants, save


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    def column(self, name="prediction"):
        return [row[name] for row in self.rows]

    def assert_refused(self, *parts):
        assert self.status == 2, self.err
        assert "Traceback" not in self.err
        errors = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert len(errors) == 1, self.err
        for part in parts:
            assert part in errors[0]


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs a command in this process, which saves the second or two that a start costs."""

    def run(*args, stdin=b"", terminal=False, width=160):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
            if terminal:
                patch.setattr(sys.stdout, "isatty", lambda: True)
                patch.setattr(sys.stderr, "isatty", lambda: True)
                patch.setenv("COLUMNS", str(width))
            status = main(list(map(str, args)))
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def executable():
    found = shutil.which("hedgerow", path=sysconfig.get_path("scripts")) or shutil.which("hedgerow")
    assert found, "the hedgerow program is not installed"
    return found


@pytest.fixture
def program(executable):
    """Runs the installed program."""

    def program(*args, stdin=b"", **options):
        done = subprocess.run(
            [executable, *map(str, args)], input=stdin, capture_output=True, check=False, **options
        )
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())

    return program


@pytest.fixture(scope="session")
def _fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    table = save(folder / "plants.csv", plants())
    for method in ("hedgerow", "forest"):
        options = ["--target", "species", "--id", "tag", "--method", method]
        assert main(["fit", str(table), *options, "-o", str(folder / method)]) == 0
    return folder


@pytest.fixture
def model(_fitted, tmp_path, capsys):
    """A copy of a model of `plants()`."""
    capsys.readouterr()
    return shutil.copy(_fitted / "hedgerow", tmp_path / "plants.model")


@pytest.fixture
def forest(_fitted, tmp_path, capsys):
    """The same by --method forest, whose distances show the least change in a row."""
    capsys.readouterr()
    return shutil.copy(_fitted / "forest", tmp_path / "plants.model")
