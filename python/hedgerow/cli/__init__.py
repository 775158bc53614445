"""The ``hedgerow`` program."""

from hedgerow.cli._main import main

__all__ = ["main"]
