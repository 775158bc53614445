"""TableEncoder, which is an `Encoder` as scikit-learn takes it."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hedgerow._types import Array
from hedgerow._wording import show
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._fitting import fit_encoder
from hedgerow.tables._hints import ROLES, Declared
from hedgerow.tables._schema import Name
from hedgerow.tables._table import read_table


@dataclass(eq=False, repr=False, kw_only=True)
class TableEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns columns of numbers, categories, dates, text and embeddings into float32 features.

    It reads numbers, dates and durations that are written as strings, chooses what to make of each
    column, and leaves out constants, and ids that tell nothing of the target. Later rows may have
    their columns in another order, new categories and new words.

    Parameters
    ----------
    categories, text, ignore : column names or positions
        Columns to treat as categories, to treat as free text, and to leave out. Later frames may
        lack the ignored ones.
    text_model : str, path-like or SentenceTransformer, optional
        A sentence-transformers model, or its name or folder, to use in place of n-grams. Text past
        its token limit is embedded in pieces.
    """

    categories: Iterable[Name] = ()
    text: Iterable[Name] = ()
    ignore: Iterable[Name] = ()
    text_model: Any = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __sklearn_clone__(self) -> Self:
        """Clones share a loaded text model, which is large and is not changed."""
        light = copy.copy(self)
        light.text_model = None
        twin: Self = BaseEstimator.__sklearn_clone__(light).set_params(text_model=self.text_model)
        return twin

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn what to make of each column, from at most 50,000 rows.

        With ``y``, a column that looks like an id is kept if it tells of the target.
        """
        self.fitted_ = fit_encoder(X, y, declared(self))
        return self

    def fit_transform(self, X: Any, y: object = None) -> Array:
        """`fit`, then `transform`."""
        table = read_table(X, hints=declared(self).hints())
        return self.fit(table, y).fitted_.features(table)

    def transform(self, X: Any) -> Array:
        """The features of each row, centered on the training rows."""
        check_is_fitted(self)
        return self.fitted_.features(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The name of each feature, which starts with that of its column."""
        check_is_fitted(self)
        name: Callable[[int], Any] = self.fitted_.schema_.name
        if input_features is not None:  # The mixin checks them against the fitted columns.
            name = OneToOneFeatureMixin.get_feature_names_out(self, input_features).__getitem__
        names: dict[str, None] = {}
        for feature in self.fitted_.listed(name):
            unique = feature.name
            while unique in names:
                unique += "'"
            names[unique] = None
        return np.array(list(names), object)

    @property
    def columns_(self) -> Mapping[Name, str]:
        """From each column's name to what was made of it, or why it was left out."""
        return self.fitted_.columns_

    @property
    def n_features_in_(self) -> int:
        """The number of input columns."""
        return self.fitted_.schema_.width

    @property
    def feature_names_in_(self) -> Array:
        """Their names, if they have them."""
        if not (schema := self.fitted_.schema_).is_named:
            raise AttributeError("the columns had no names, so there is no feature_names_in_")
        return np.array(schema.names, object)


def declared(encoder: TableEncoder) -> Declared:
    """Its parameters, checked."""
    named = []
    for role in ROLES:
        value = () if getattr(encoder, role) is None else getattr(encoder, role)
        names = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
        named.append([name.item() if isinstance(name, np.generic) else name for name in names])
        if not set(map(type, named[-1])) <= {str, int}:
            raise ValueError(f"{role} must be column names or positions, got {show(value)}")
    return Declared._make([*named, encoder.text_model])


def with_parameters(named: Declared) -> TableEncoder:
    roles = {role: getattr(named, role) or () for role in ROLES}
    return TableEncoder(**roles, text_model=named.text_model)


def as_transformer(fitted: Encoder) -> TableEncoder:
    encoder = with_parameters(fitted.declared)
    encoder.fitted_ = fitted
    return encoder
