"""The models for drifting streams, as river estimators."""

from hedgerow._wording import needing as _needing

with _needing("river", "hedgerow.river needs river", "river"):
    from hedgerow.river._estimators import Classifier, Regressor

__all__ = ["Classifier", "Regressor"]
