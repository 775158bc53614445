"""Runs the forest's benchmarks, and writes docs/benchmarks.md and its picture.

    python -m bench.report [pytest arguments]

With arguments such as ``-k letter``, the other figures stay as bench/published.json has them.
"""

import json
import os
import platform
import re
import sys
from collections import Counter
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from bench.figures import SWEEPS, Figure, Figures
from hedgerow._core import runtime

BENCH = Path(__file__).parent
DOCS = BENCH.parent / "docs"
PUBLISHED = BENCH / "published.json"
SUITES = ("accuracy", "speed", "peers", "limits")
LIBRARIES = {"hedgerow": "#1b7837", "faiss": "#2166ac", "hnswlib": "#e08214", "usearch": "#762a83"}


class Recorder:
    """Keeps the figures of each test that passes, by suite and name, with their machine."""

    def __init__(self, is_whole_run):
        self.rows = {} if is_whole_run else json.loads(PUBLISHED.read_text(encoding="utf-8"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        figures = item.funcargs["figures"].rows
        before = len(figures)
        result = yield
        suite = self.rows.setdefault(item.path.stem.removeprefix("test_forest_"), {})
        for figure in figures[before:]:
            row = {**asdict(figure), "machine": machine()}
            suite[row.pop("name")] = row
        return result

    def machines(self):
        """The one with the most rows comes first."""
        used = Counter(row["machine"] for suite in self.rows.values() for row in suite.values())
        return [name for name, _ in used.most_common()]

    def figures(self, suite):
        found, machines = Figures(), self.machines()
        for name, row in self.rows.get(suite, {}).items():
            number = machines.index(row["machine"]) + 1
            detail = f"{row['detail']} (machine {number})".strip() if number > 1 else row["detail"]
            found.rows.append(Figure(name, row["value"], row["at_least"], row["at_most"], detail))
        return found


def machine():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    packages = ("numpy", "scikit-learn", "faiss-cpu", "hnswlib", "usearch", "river")
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, kernels "
        f"`{runtime.instruction_set()}`; {platform.system()}, Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in packages)
    )


def draw_sweeps():
    figure, panels = plt.subplots(2, 2, figsize=(9, 6.5), layout="constrained")
    for axes, path in zip(panels.flat, sorted(SWEEPS.glob("sweep-*.json")), strict=True):
        points = sorted(json.loads(path.read_text()), key=lambda point: point["query_seconds"])
        for library, color in LIBRARIES.items():
            own = [(1 / p["query_seconds"], p["error"]) for p in points if p["library"] == library]
            front = [p for i, p in enumerate(own) if all(p[1] < q[1] for q in own[:i])]
            axes.scatter(*zip(*own, strict=True), s=9, color=color, alpha=0.35, linewidths=0)
            axes.plot(*zip(*front, strict=True), ".-", color=color, label=library)
        least = min(point["error"] for point in points)
        axes.set(
            xscale="log",
            ylim=(least - 0.3, least + 4),
            xlabel="queries a second",
            ylabel="test error, %",
        )
        axes.set_title(path.stem.removeprefix("sweep-"))
        axes.grid(alpha=0.25)
    panels[0, 0].legend()
    figure.savefig(DOCS / "images" / "error-and-speed.png", dpi=90)


def main(arguments):
    recorder = Recorder(is_whole_run=not arguments)
    status = pytest.main(
        [*(str(BENCH / f"test_forest_{s}.py") for s in SUITES), *arguments], [recorder]
    )
    lost = [
        row.name
        for suite in SUITES
        for row in recorder.figures(suite).rows
        if not row.met or ("times faster" in row.name and row.value < 1)
    ]
    page = (
        (BENCH / "report.md")
        .read_text(encoding="utf-8")
        .format(
            machines="\n".join(f"{i}. {name}" for i, name in enumerate(recorder.machines(), 1)),
            lost="\n".join(f"- {name}" for name in lost) or "None.",
            **{suite: recorder.figures(suite).table() for suite in SUITES},
        )
    )
    (DOCS / "benchmarks.md").write_text(page, encoding="utf-8")
    PUBLISHED.write_text(json.dumps(recorder.rows, indent=1, ensure_ascii=False), encoding="utf-8")
    if not arguments:
        draw_sweeps()
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
