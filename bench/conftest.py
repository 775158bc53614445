"""Collects each benchmark's figures, and prints them beside their targets."""

import time

import pytest

from bench import cache
from bench.figures import Figures

_FIGURES = Figures()


@pytest.fixture
def figures(request):
    """Records figures: see `Figures.add`. A missed target is shown, and fails only if asked to."""
    before = len(_FIGURES.rows)
    yield _FIGURES
    missed = [row.name for row in _FIGURES.rows[before:] if not row.met]
    if missed and request.config.getoption("--enforce-targets"):
        pytest.fail(f"missed: {', '.join(missed)}")


@pytest.fixture
def seeds(request):
    return range(request.config.getoption("--seeds"))


def pytest_addoption(parser):
    parser.addoption("--enforce-targets", action="store_true", help="fail on a missed target")
    parser.addoption("--fresh", action="store_true", help="fit again whatever the cache holds")
    parser.addoption("--seeds", type=int, default=3, help="how many to average over")


def pytest_configure(config):
    if config.getoption("--fresh"):
        cache.not_before = time.time()


def pytest_terminal_summary(terminalreporter):
    if _FIGURES.rows:
        terminalreporter.section("figures")
        terminalreporter.line(_FIGURES.table())
