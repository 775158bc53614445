"""Measured figures with their targets, the rows of the manual's tables, and the timers."""

import time
from dataclasses import dataclass, field

import numpy as np

from hedgerow._core import runtime


def best_time(function, rounds=3):
    """The shortest wall time of `rounds` calls, in seconds, and the last result."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def timed(benchmark, function, rounds=3):
    """`best_time`, through pytest-benchmark so that the call appears in its reports."""
    result = benchmark.pedantic(function, rounds=rounds, iterations=1)
    return benchmark.stats.stats.min, result


def cpu_time(function):
    """The processor seconds of a call, on all its threads, and its result."""
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


def race(calls, rounds=3):
    """The least processor seconds of each of a dict's calls, which take turns."""
    times = [[cpu_time(call)[0] for call in calls.values()] for _ in range(rounds)]
    return dict(zip(calls, np.min(times, axis=0), strict=True))


def digits(value):
    """Three significant ones, without an exponent."""
    return f"{float(f'{value:.3g}'):,g}"


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{digits(seconds * scale)} {unit}"


def byte_target(speedup):
    """Half of it where the kernels have no dot product of bytes."""
    return speedup if runtime.instruction_set() in ("avx512_vnni", "neon_dot") else speedup / 2


@dataclass
class Figure:
    name: str
    value: float
    at_least: float | None
    at_most: float | None
    detail: str

    @property
    def met(self):
        high_enough = self.at_least is None or self.value >= self.at_least
        return high_enough and (self.at_most is None or self.value <= self.at_most)

    @property
    def target(self):
        bounds = [("≥", self.at_least), ("≤", self.at_most)]
        text = ", ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        return text if self.met else f"{text} (missed)"


@dataclass
class Entry:
    """A row of a table in docs/benchmarks.md."""

    table: str
    name: str
    cells: dict
    losses: list  # of (a peer that wins, at what, where)
    brief: str  # the row in one cell, for a run with other kernels


@dataclass
class Figures:
    rows: list[Figure] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)

    def add(self, name, value, *, at_least=None, at_most=None, detail=""):
        self.rows.append(Figure(name, float(value), at_least, at_most, detail))

    def publish(self, table, name, cells, losses=(), brief=""):
        self.entries.append(Entry(table, name, cells, list(losses), brief))

    def show(self, table, name, value, *, at_least=None, at_most=None, detail=""):
        """A figure that the manual prints too."""
        self.add(name, value, at_least=at_least, at_most=at_most, detail=detail)
        self.publish(table, name, {"measured": digits(value) + f" ({detail})" * bool(detail)})

    def speedup(self, table, name, ours, peer, theirs, *, at_least=None, errors=(), notes=("", "")):
        """A ratio, with the two times that made it. `notes` or `errors` follow those times."""
        library, losses = peer.partition(" (")[0], []
        if errors:
            notes = [f"at {error:.2f}%" for error in errors]
            losses += [(library, "error", name)] * bool(errors[1] < errors[0])
        losses += [(library, "speed", name)] * bool(theirs < ours)
        ratio, times = theirs / ours, (duration(ours), duration(theirs))
        cells = {
            "hedgerow": f"{times[0]} {notes[0]}".strip(),
            "peer": f"{peer}: {times[1]} {notes[1]}".strip(),
        }
        detail = "; ".join(cells.values())
        self.add(f"{name}: times faster", ratio, at_least=at_least, detail=detail)
        self.publish(
            table,
            name,
            {**cells, "times faster": digits(ratio)},
            losses,
            f"{digits(ratio)} ({'; '.join(times)})",
        )

    def table(self):
        lines = ["| figure | measured | target | detail |", "|---|---|---|---|"]
        lines += [f"| {r.name} | {r.value:.4g} | {r.target} | {r.detail} |" for r in self.rows]
        return "\n".join(lines)
