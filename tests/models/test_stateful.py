"""Any history of updates leaves the rows that a plain list would have."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import hedgerow
from tests.models.cases import classifier, regressor

# Few values, so that many rows are equal.
CELLS = st.tuples(st.integers(0, 3), st.sampled_from(["clay", "sand", "peat"]))
LABELS = st.integers(0, 3)
ROWS = st.lists(st.tuples(CELLS, LABELS), min_size=1, max_size=12)


def frame(cells):
    return pd.DataFrame(list(cells), columns=["depth", "soil"])


class Life(RuleBasedStateMachine):
    """`rows` maps each id to its cells, its label and how it came, oldest first."""

    @initialize(rows=ROWS, make=st.sampled_from([classifier, regressor]), drift=st.booleans())
    def start(self, rows, make, drift):
        self.model, self.rows, self.next_id = make(n_estimators=4, drift=drift), {}, 0
        self.add(rows * 3, "fit")

    @rule(rows=ROWS, how=st.sampled_from(["partial_fit", "correct"]))
    def add(self, rows, how):
        cells, labels = zip(*rows, strict=True)
        getattr(self.model, how)(frame(cells), labels)
        for row in rows:
            self.rows[self.next_id] = (*row, how)
            self.next_id += 1

    def some_ids(self, data):
        return data.draw(st.lists(st.sampled_from(list(self.rows)), min_size=1, unique=True))

    @precondition(lambda self: self.rows)
    @rule(data=st.data(), label=LABELS, by_partial_fit=st.booleans())
    def relabel(self, data, label, by_partial_fit):
        ids = self.some_ids(data)
        if by_partial_fit:
            cells = frame(self.rows[name][0] for name in ids)
            self.model.partial_fit(cells, [label] * len(ids), ids=ids)
        else:
            self.model.relabel(ids, label)
        self.next_id = max(self.next_id, self.model.n_samples_seen_)
        for name in ids:
            if not by_partial_fit or self.rows[name][1] != label:
                self.rows[name] = (self.rows.pop(name)[0], label, "relabel")

    @precondition(lambda self: self.rows)
    @rule(data=st.data())
    def forget(self, data):
        ids = self.some_ids(data)
        assert self.model.forget([*ids, "nobody"]) == len(ids)
        self.rows = {name: row for name, row in self.rows.items() if name not in ids}

    @precondition(lambda self: self.rows)
    @rule()
    def rebuild(self):
        self.model.rebuild()

    @rule()
    def save_and_load(self):
        X = frame(cells for cells, _, _ in self.rows.values())
        before = self.model.predict(X).tolist() if self.rows else []
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(Path(folder, "model"))
            self.model = hedgerow.load(Path(folder, "model"))
        assert not self.rows or self.model.predict(X).tolist() == before

    @invariant()
    def the_rows_are_those_of_the_list(self):
        model, ids = self.model, list(self.rows)
        assert model.example_ids_.tolist() == ids
        assert model.get_labels(ids).tolist() == [label for _, label, _ in self.rows.values()]
        found = model.get_examples(ids).itertuples(index=False, name=None)
        assert list(found) == [cells for cells, _, _ in self.rows.values()]
        corrections = [name for name in ids if self.rows[name][2] in ("correct", "relabel")]
        assert model.correction_ids_.tolist() == corrections

    @invariant()
    def the_newest_correction_holds_unless_it_is_an_outvoted_relabel(self):
        votes = {(cells, label) for cells, label, how in self.rows.values() if how.endswith("fit")}
        newest = {row[0]: row[1:] for row in self.rows.values() if not row[2].endswith("fit")}
        for cells, (label, how) in newest.items():
            if how == "correct" or not any(own == cells and x != label for own, x in votes):
                assert np.array_equal(self.model.predict(frame([cells])), [label])


TestLife = Life.TestCase
TestLife.settings = settings(max_examples=25, stateful_step_count=14, deadline=None)
