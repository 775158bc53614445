"""Model files: one checksummed safetensors file for any estimator."""

from hedgerow.storage._load import load

__all__ = ["load"]
