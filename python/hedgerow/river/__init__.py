"""The models for drifting streams, as river estimators."""

from hedgerow._wording import how_to_install as _how_to_install

try:
    import river as _river  # noqa: F401
except ModuleNotFoundError as _error:
    if _error.name != "river":
        raise
    raise ModuleNotFoundError(
        f"hedgerow.river needs river: {_how_to_install('river')}", name=_error.name
    ) from None

from hedgerow.river._estimators import Classifier, Regressor

__all__ = ["Classifier", "Regressor"]
