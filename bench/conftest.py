"""Collects each benchmark's figures, and prints them beside their targets."""

import pytest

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


def pytest_addoption(parser):
    parser.addoption("--enforce-targets", action="store_true", help="fail on a missed target")


def pytest_terminal_summary(terminalreporter):
    if _FIGURES.rows:
        terminalreporter.section("figures")
        terminalreporter.line(_FIGURES.table())
