"""The models for real data: a table encoder, learned views, and counting trees in each."""

from hedgerow.models._calibration import Holdout
from hedgerow.models._classifier import HedgerowClassifier
from hedgerow.models._explanation import CaseExplanation
from hedgerow.models._regressor import HedgerowRegressor

__all__ = ["CaseExplanation", "HedgerowClassifier", "HedgerowRegressor", "Holdout"]
