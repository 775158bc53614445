"""Runs the benchmarks that docs/benchmarks.md is made of, and writes it and its picture.

    python -m bench.report [benchmark files] [pytest options]

Whatever is not run stays as bench/published.json has it, and several runs may go side by side.
With HEDGEROW_ISA=avx2, a run fills only the tables' column for those kernels.
"""

import json
import os
import platform
import re
import sys
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import pytest
from filelock import FileLock

from bench import cache, page
from hedgerow._core import runtime

BENCH = Path(__file__).parent
PUBLISHED = BENCH / "published.json"
# Speed comes first, since the others can use the models whose fits it times.
SUITES = (
    *(f"model_{job}" for job in ("speed", "accuracy", "trust", "streams", "growth", "services")),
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


def update(entries, seeds):
    """Puts `entries` on the page, in place of those of the same names."""
    cache.FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(cache.FOLDER / "report.lock"):
        published = json.loads(PUBLISHED.read_text(encoding="utf-8"))
        if published["machine"] != machine():
            # A page never mixes machines.
            published = {"machine": machine(), "tables": {}, "other kernels": {}}
        published["versions"] = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
        kernels = runtime.instruction_set()
        for entry in entries:
            row = asdict(entry) | {"seeds": seeds}
            table, name, brief = row.pop("table"), row.pop("name"), row.pop("brief")
            if kernels == runtime.instruction_sets()[-1]:
                published["tables"].setdefault(table, {})[name] = row
            elif brief:
                column = published["other kernels"].setdefault(table, {}).setdefault(kernels, {})
                column[name] = brief
        text = json.dumps(published, indent=1, ensure_ascii=False)
        PUBLISHED.write_text(f"{text}\n", encoding="utf-8")
        page.write(published)
        if any(entry.table in page.PICTURED for entry in entries):
            page.draw(published["tables"])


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
