"""The models for real data: a table encoder, learned views, and counting trees in each."""

from typing import TYPE_CHECKING

from hedgerow._lazy import lazy_names

if TYPE_CHECKING:
    from hedgerow.models._calibration import Holdout as Holdout
    from hedgerow.models._classifier import HedgerowClassifier as HedgerowClassifier
    from hedgerow.models._explanation import CaseExplanation as CaseExplanation
    from hedgerow.models._regressor import HedgerowRegressor as HedgerowRegressor
else:
    # The estimators load scikit-learn, which a model that only answers does without.
    __getattr__, __dir__, __all__ = lazy_names(
        globals(),
        {
            "CaseExplanation": "_explanation",
            "HedgerowClassifier": "_classifier",
            "HedgerowRegressor": "_regressor",
            "Holdout": "_calibration",
        },
    )
