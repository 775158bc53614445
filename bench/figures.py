"""Measured figures with their targets, and the timer that peers are measured with."""

import time
from dataclasses import dataclass, field
from pathlib import Path

# Where the sweeps leave their points for the report's picture.
SWEEPS = Path(__file__).parent.parent / "build" / "bench"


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
class Figures:
    rows: list[Figure] = field(default_factory=list)

    def add(self, name, value, *, at_least=None, at_most=None, detail=""):
        self.rows.append(Figure(name, float(value), at_least, at_most, detail))

    def table(self):
        lines = ["| figure | measured | target | detail |", "|---|---|---|---|"]
        lines += [f"| {r.name} | {r.value:.4g} | {r.target} | {r.detail} |" for r in self.rows]
        return "\n".join(lines)
