"""Runs the benchmarks that docs/benchmarks.md is made of, and writes it and its picture.

    python -m bench.report [benchmark files] [pytest options]

Whatever is not run stays as bench/published/ has it, and several runs may go side by side.
With HEDGEROW_ISA=avx2, a run fills only the tables' column for those kernels.
"""

import json
import os
import platform
import re
import sys
from importlib.metadata import distributions
from pathlib import Path

import pytest
from filelock import FileLock

from bench import cache, page
from hedgerow._core import runtime

BENCH = Path(__file__).parent
PUBLISHED = BENCH / "published"
# Speed comes first, since the others can use the models whose fits it times.
SUITES = (
    *(f"model_{job}" for job in ("speed", "accuracy", "modern", "serving", "reasons", "trust")),
    *(f"model_{job}" for job in ("rates", "updates", "streams", "growth", "services")),
    *(f"forest_{job}" for job in ("accuracy", "speed", "peers")),
)
PACKAGES = ("scikit-learn", "lightgbm", "catboost", "faiss-cpu", "hnswlib", "usearch", "river")


def machine():
    info = Path("/proc/cpuinfo")
    # Virtual machines give several generations one name, so the numbers tell them apart.
    pattern = r"cpu family\s*: (\d+)\s*model\s*: (\d+)\s*model name\s*: ([^\n]*)"
    model = re.search(pattern, info.read_text(), re.DOTALL) if info.exists() else None
    name = f"{model[3]} (family {model[1]}, model {model[2]})" if model else platform.machine()
    return f"{name}, {os.cpu_count()} cores, kernels `{runtime.instruction_sets()[-1]}`"


def versions():
    installed = {package.name: package.version for package in distributions()}
    return {name: installed[name] for name in PACKAGES if name in installed}


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def record(entry, seeds):
    """Puts `entry` in its table's file, in place of the row of the same name."""
    path = PUBLISHED / f"{entry.table}.json"
    table = read(path) if path.exists() else {}
    if table.get("machine") != machine():
        # A table never mixes machines.
        table = {"machine": machine(), "rows": {}, "other kernels": {}}
    table["versions"] = versions()
    kernels = runtime.instruction_set()
    if kernels == runtime.instruction_sets()[-1]:
        table["rows"][entry.name] = {"cells": entry.cells, "losses": entry.losses, "seeds": seeds}
    elif entry.brief:
        table["other kernels"].setdefault(kernels, {})[entry.name] = entry.brief
    PUBLISHED.mkdir(exist_ok=True)
    path.write_text(json.dumps(table, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def update(entries, seeds):
    cache.FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(cache.FOLDER / "report.lock"):
        for entry in entries:
            record(entry, seeds)
        tables = {path.stem: read(path) for path in sorted(PUBLISHED.glob("*.json"))}
        tables = {name: table for name, table in tables.items() if table["rows"]}
        page.write(tables)
        if "curves" in tables and any(entry.table in page.PICTURED for entry in entries):
            page.draw({name: table["rows"] for name, table in tables.items()})


class Recorder:
    """Publishes each test as it passes, so that an interrupted run keeps what it measured."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        entries = item.funcargs["figures"].entries
        before = len(entries)
        result = yield
        update(entries[before:], len(item.funcargs.get("seeds", ())) or None)
        return result


def main(arguments):
    if not any(".py" in argument for argument in arguments):
        arguments = [*(str(BENCH / f"test_{suite}.py") for suite in SUITES), *arguments]
    update([], None)
    return pytest.main(arguments, [Recorder()])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
