"""Model files: one checksummed safetensors file for any estimator."""

from hedgerow.storage._load import load, load_for_answers

__all__ = ["load", "load_for_answers"]
