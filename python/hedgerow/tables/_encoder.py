"""TableEncoder."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hedgerow._types import Array
from hedgerow._wording import listed, show
from hedgerow.tables._categories import CategoryIndex
from hedgerow.tables._cells import is_missing
from hedgerow.tables._embedded import Embedded, is_loaded, name_of
from hedgerow.tables._features import Features
from hedgerow.tables._fitting import Fitting
from hedgerow.tables._hints import Hints
from hedgerow.tables._inputs import Inputs, Outline, Weights
from hedgerow.tables._report import ColumnReport, position_of
from hedgerow.tables._roles import IS_ID, IS_RUNNING, Roles
from hedgerow.tables._schema import Name, Schema
from hedgerow.tables._state import are_within, checking, is_list_of, require
from hedgerow.tables._table import Table, read_table

_ROLES = ("categories", "text", "ignore")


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

    Attributes
    ----------
    columns_ : mapping
        From each column's name to what was made of it, or why it was left out.
    """

    def __init__(
        self,
        *,
        categories: Iterable[Name] = (),
        text: Iterable[Name] = (),
        ignore: Iterable[Name] = (),
        text_model: Any = None,
    ) -> None:
        self.categories = categories
        self.text = text
        self.ignore = ignore
        self.text_model = text_model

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

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if is_loaded(self.text_model):
            self.use_text_model(self.text_model)

    def use_text_model(self, model: Any) -> None:
        """If there is a text model, take it from here and not from where it was saved to be.

        :meta private:
        """
        if self.text_model is not None:
            self.text_model, name = model, name_of(model)
            for block in self._features.blocks if hasattr(self, "_features") else ():
                if isinstance(block, Embedded):
                    block.model, block.loaded = name, model if is_loaded(model) else None

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn what to make of each column, from at most 50,000 rows.

        With ``y``, a column that looks like an id is kept if it tells of the target.
        """
        self._model_name()  # Refuses what is no model.
        roles = self.choose_roles(X, y)
        fitting = Fitting(roles, self.text_model)
        self._install(fitting.run(), fitting.notes, _usual_keys(roles.table))
        self.repeated_ids_ = roles.repeated_ids
        return self

    def choose_roles(self, X: Any, y: object) -> Roles:
        """The first half of `fit`: the rows as typed columns, and what each is for.

        :meta private:
        """
        table = read_table(X, hints=self._declared())
        if not len(table):
            raise ValueError("X has no rows")
        return Roles(table, self._roles(table.schema), y)

    def fit_transform(self, X: Any, y: object = None) -> Array:
        """`fit`, then `transform`."""
        table = read_table(X, hints=self._declared())
        return self.fit(table, y).features(table)

    def transform(self, X: Any) -> Array:
        """The features of each row, centered on the training rows."""
        return self.features(X)

    def features(self, X: Any) -> Array:
        """`transform`, but an array whatever `set_output` says.

        :meta private:
        """
        table = self._read(X)
        return self._features.transform(table, len(self.feature_roles_))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The name of each feature, which starts with that of its column."""
        check_is_fitted(self)
        name: Callable[[int], Any] = self.schema_.name
        if input_features is not None:
            given = list(input_features)
            if given != list(getattr(self, "feature_names_in_", given)):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(given) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(given)}"
                )
            name = given.__getitem__
        names: dict[str, None] = {}
        for feature in self._features.listed(name):
            unique = feature.name
            while unique in names:
                unique += "'"
            names[unique] = None
        return np.array(list(names), object)

    def inputs(self, X: Any) -> Inputs:
        """The rows in the form that the weights of `fold` apply to.

        :meta private:
        """
        table = self._read(X)
        return self._features.inputs(table)

    def fold(self, W: Any) -> Weights:
        """The weights that give ``transform(X) @ W`` straight from ``inputs(X)``.

        :meta private:
        """
        check_is_fitted(self)
        W = np.asarray(W, np.float64)
        if W.ndim != 2 or len(W) != len(self.feature_roles_):
            raise ValueError(f"W must have shape ({len(self.feature_roles_)}, D), got {W.shape}")
        return self._features.fold(W)

    def input_columns(self) -> Inputs:
        """For each column of each of the `inputs`, the position of the column that it reads.

        :meta private:
        """
        check_is_fitted(self)
        return self._features.input_columns()

    def outline(self) -> Outline:
        """Which of the `inputs` are in use, and which are dates.

        :meta private:
        """
        check_is_fitted(self)
        return self._features.outline()

    def without_components(self) -> Self:
        """A light copy that gives `inputs`, but cannot `transform` or `fold`.

        :meta private:
        """
        check_is_fitted(self)
        light = copy.copy(self)
        light._features = replace(self._features, components=None)
        return light

    def hints(self) -> Hints:
        """What a reader should know of the columns.

        :meta private:
        """
        return self.__dict__.get("_hints") or self._declared()

    def _declared(self) -> Hints:
        categories, text, ignore = (frozenset(self._named(role)) for role in _ROLES)
        return Hints(ignore, categories | text)

    def category_indexes(self) -> dict[int, CategoryIndex]:
        """By column, the categories that have features.

        :meta private:
        """
        parts = self._features.categories
        return {x.column: x.index for x in parts if "text" not in self.columns_.notes[x.column]}

    def parameter_state(self) -> dict[str, Any]:
        """The parameters as lists and strings.

        :meta private:
        """
        return {**{role: self._named(role) for role in _ROLES}, "text_model": self._model_name()}

    @classmethod
    def from_parameter_state(cls, state: dict[str, Any]) -> Self:
        """The unfitted encoder that gave this `parameter_state`, or a ValueError.

        :meta private:
        """
        with checking("the encoder"):
            require(all(is_list_of(state[role], str, int) for role in _ROLES), "parameters")
            named = {role: state[role] or () for role in _ROLES}
            encoder = cls(**named, text_model=state["text_model"])
            encoder._model_name()
        return encoder

    def state(self) -> dict[str, Any]:
        """The fitted encoder as dicts, lists, strings, numbers and arrays.

        :meta private:
        """
        check_is_fitted(self)
        notes = self.columns_.notes
        texts = {text: i for i, text in enumerate(dict.fromkeys(notes.values()))}
        return {
            "parameters": self.parameter_state(),
            "features": self._features.state(),
            "usual": sorted(map(self.schema_.positions.__getitem__, self._hints.usual)),
            "notes": list(texts),
            "noted": np.array([(j, texts[x]) for j, x in notes.items()], np.int32).reshape(-1, 2),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The encoder that gave this `state`. Raises ValueError if it is unsound.

        :meta private:
        """
        with checking("the encoder"):
            parameters, texts, noted = state["parameters"], state["notes"], state["noted"]
            encoder = cls.from_parameter_state(parameters)
            features = Features.from_state(state["features"])
            require(is_list_of(texts, str) and noted.dtype == np.int32, "notes")
            require(are_within(noted[:, 0], 0, features.schema.width), "notes")
            notes = {j: texts[i] for j, i in noted.tolist()}
            encoder._install(features, notes, state["usual"])
        return encoder

    def _read(self, X: Any) -> Table:
        schema = self.__dict__.get("schema_")
        if schema is None:
            check_is_fitted(self)
        elif type(X) is Table and X.schema is schema:
            return X
        table = read_table(X, schema, owner="TableEncoder", hints=self._hints)
        if table.schema is not schema and table.schema.layout != self.schema_.layout:
            return table.within(self.schema_)
        return table

    def _install(self, features: Features, notes: dict[int, str], usual: list[int]) -> None:
        schema, found = features.schema, features.listed(str)
        self._features = features
        unused = [j for j, note in notes.items() if note.startswith("left out")]
        declared = self._declared()
        ids = [schema.name(j) for j in unused if notes[j] in (IS_ID, IS_RUNNING)]
        self._hints = replace(
            declared,
            ignored=declared.ignored.union(ids),
            unused=frozenset(map(schema.name, unused)),
            usual=frozenset(map(schema.name, set(usual).difference(unused))),
        )
        self.schema_ = schema
        self.columns_ = ColumnReport(schema, notes)
        self.n_features_in_ = schema.width
        self.__dict__.pop("feature_names_in_", None)
        if schema.is_named:
            self.feature_names_in_ = np.array(schema.names, object)
        self.feature_columns_ = np.array([feature.column for feature in found], np.int64)
        self.feature_roles_ = np.array([feature.role for feature in found], np.int8)
        self.feature_blocks_ = np.array([feature.block for feature in found], np.int64)

    def _named(self, role: str) -> list[Name]:
        value = getattr(self, role)
        names = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
        names = [name.item() if isinstance(name, np.generic) else name for name in names]
        if value is not None and not is_list_of(names, str, int):
            raise ValueError(f"{role} must be column names or positions, got {show(value)}")
        return [] if value is None else names

    def _roles(self, schema: Schema) -> dict[int, str]:
        roles: dict[int, str] = {}
        for role in _ROLES:
            for name in self._named(role):
                try:
                    j = position_of(schema, name)
                except KeyError:
                    if schema.source == "dicts":
                        continue  # The key may be yet to come.
                    has = listed(map(show, schema.names or range(schema.width)))
                    raise ValueError(
                        f"{role} names the column {show(name)}, but X has the columns {has}"
                    ) from None
                if roles.setdefault(j, role) != role:
                    raise ValueError(f"{schema.label(j)} is named in both {roles[j]} and {role}")
        return roles

    def _model_name(self) -> str | None:
        return None if self.text_model is None else name_of(self.text_model)


def _usual_keys(table: Table) -> list[int]:
    """The columns that nearly every dict is expected to have. Few dicts do not show which."""
    schema = table.schema
    if schema.source != "dicts":
        return list(range(len(schema.names or ())))
    rows = table.take(slice(-200, None))
    found = ((j, rows.cells(j)) for j in range(schema.width if len(rows) >= 20 else 0))
    return [j for j, cells in found if cells is not None and is_missing(cells).mean() < 0.1]
