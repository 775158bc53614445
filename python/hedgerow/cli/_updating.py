"""How `update` passes rows to the default model, which counts every row as a vote."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._schema.columns import CategoryColumn
from hedgerow._schema.preparation import Preparation
from hedgerow._schema.rows import Rows, Source
from hedgerow._types import Array
from hedgerow.cli._console import BadInput, quoted
from hedgerow.cli._model import Model
from hedgerow.cli._prepare.survey import MOST_CATEGORIES

_ROWS_AT_ONCE = 1 << 14
_ROWS_OF_A_CATEGORY = 5


class Updater:
    """Passes on blocks of rows. One that comes again with another label gets the last word.

    Where equal rows already have several labels, they are different cases, and each is a vote.
    """

    def __init__(self, model: Model, preparation: Preparation, has_ids: bool) -> None:
        self._model, self._has_ids, self.corrected = model, has_ids, 0
        self._categories = [
            c for c in preparation.columns if isinstance(c, CategoryColumn) and c.complete
        ]
        self._unknown: Counter[tuple[int, str]] = Counter()
        self._plain = model.as_fitted(preparation.names)
        estimator = model.estimator
        ids, notes = estimator.example_ids_, estimator.encoder_.columns_
        self._used = [
            n for n, name in enumerate(preparation.names) if "left out" not in notes.get(name, "")
        ] or [0]
        parts = np.array_split(ids, len(ids) // _ROWS_AT_ONCE + 1)
        keys = np.concatenate([self._keys(model.examples(part, preparation)) for part in parts])
        self._known = _facts(keys, ids, estimator.get_labels(ids))
        self._known["is_vote"] = ~self._known["id"].isin(estimator.correction_ids_)

    def _keys(self, frame: pd.DataFrame) -> Array:
        """A hash of each row's values, whatever types they are held in."""
        frame = frame.set_axis(range(frame.shape[1]), axis=1)
        rows = Rows.of(Source("", names=self._plain.names), frame, np.arange(len(frame)))
        columns = {}
        for n in self._used:
            column = self._plain.columns[n]
            values = column.read(rows.cells(n))
            is_lists = column.kind == "vector"
            columns[n] = (
                [b"" if v is None else v.tobytes().hex() for v in values] if is_lists else values
            )
        return pd.util.hash_pandas_object(pd.DataFrame(columns), index=False).to_numpy()

    def learn(self, X: pd.DataFrame, y: Array, ids: Array, rng: np.random.Generator | None) -> None:
        given = _facts(self._keys(X), ids, y)
        earlier = self._known[self._known["key"].isin(given["key"])]
        changed = _with_several_labels(pd.concat([earlier, given]))
        versions = given.drop_duplicates(["id", "key"], keep="last")
        if len(clash := versions["id"][versions["id"].duplicated()]):
            raise BadInput(f"the id {quoted(str(clash.iloc[0]))} names two rows with other values")
        common = versions[versions.groupby("key")["key"].transform("size") > 2]
        mixed = _with_several_labels(earlier[earlier["is_vote"]]).union(
            _with_several_labels(common)
        )
        is_last = ~versions["key"].duplicated(keep="last")
        versions = versions.assign(
            is_vote=~(is_last & versions["key"].isin(changed.difference(mixed)))
        )

        estimator = self._model.estimator
        votes, corrections = (
            versions.index[versions["is_vote"]],
            versions.index[~versions["is_vote"]],
        )
        before = len(estimator.correction_ids_)
        for method, rows in (
            (estimator.partial_fit, votes if rng is None else rng.permutation(votes)),
            (estimator.correct, corrections),
        ):
            if len(rows):
                method(self._model.rows(X.iloc[rows]), y[rows], ids=ids[rows])
        self.corrected += max(len(estimator.correction_ids_) - before, len(corrections))
        known = pd.concat([self._known, versions]).drop_duplicates("id", keep="last")
        if len(corrections) and not self._has_ids:
            # With no id to say otherwise, a lone earlier row was this row with the wrong label.
            old = known[known["key"].isin(given["key"][corrections])]
            old = old[~old["id"].isin(ids[corrections])]
            wrong = old["id"][~old["key"].duplicated(keep=False)]
            estimator.forget(wrong.tolist())
            known = known[~known["id"].isin(wrong)]
        self._known = known
        for n, column in enumerate(self._categories):
            cells = X[column.name].dropna()
            self._unknown.update((n, text) for text in cells[~cells.isin(column.categories)])

    def finish(self) -> None:
        """Learn the views again if a new category is common, as it counts for nothing till then."""
        common = [key for key, count in self._unknown.most_common() if count >= _ROWS_OF_A_CATEGORY]
        for n, text in common:
            column = self._categories[n]
            column.complete &= len(column.categories) < MOST_CATEGORIES
            column.categories += [text] * column.complete
        if common:
            self._model.estimator.rebuild()


def _facts(keys: Array, ids: Array, y: Array) -> pd.DataFrame:
    labels: Any = y if y.ndim == 1 else list(map(tuple, y.tolist()))
    return pd.DataFrame({"key": keys, "id": ids, "label": labels})


def _with_several_labels(facts: pd.DataFrame) -> Any:
    counts = facts.groupby("key")["label"].nunique()
    return counts.index[counts > 1]
