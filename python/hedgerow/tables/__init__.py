"""Typed columns to features, and back."""

from hedgerow.tables._encoder import TableEncoder

__all__ = ["TableEncoder"]
