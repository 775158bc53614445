"""Any mix of learning, correcting, forgetting, saving and asking equals the plain version."""

import pickle
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import hedgerow
from tests.forest.cases import DTYPES, TASKS
from tests.forest.compare import assert_same_answers, assert_same_trees, forest, plain_version

# Few and whole coordinates make ties and repeats common, and distances exact.
points = st.tuples(st.integers(0, 4), st.integers(0, 4))
labels = st.integers(0, 3)
picks = st.integers(0, 50)


class Life(RuleBasedStateMachine):
    @initialize(
        task=st.sampled_from(TASKS),
        trees=st.integers(1, 6),
        max_children=st.sampled_from([1, 2, 3, None]),
        metric=st.sampled_from(["euclidean", "manhattan"]),
        dtype=st.sampled_from(DTYPES),
        first=points,
    )
    def start(self, task, trees, max_children, metric, dtype, first):
        self.task, self.dtype, self.targets = task, dtype, 0
        self.model = forest(task, trees, max_children=max_children, metric=metric)
        self.plain = plain_version(self.model)
        self.learn([(first, 0)], named=False)

    def target(self, label):
        """Regression targets all differ, so that none is just at the tolerance from another."""
        self.targets += 1
        return label + float(np.sin(self.targets)) / 3 if self.task == "regression" else label

    def pick(self, index):
        stored = list(self.plain.stored().values())
        return stored[index % len(stored)]

    def teach(self, rows, y, ids):
        self.model.partial_fit(rows, y, ids=ids)
        for i, x in enumerate(rows):
            self.plain.learn(x, y[i], ids and ids[i])

    @rule(batch=st.lists(st.tuples(points, labels), min_size=1, max_size=12), named=st.booleans())
    def learn(self, batch, named):
        rows = np.array([x for x, _ in batch], dtype=self.dtype)
        ids = [f"r{self.plain.seen + i}" for i in range(len(rows))] if named else None
        self.teach(rows, [self.target(label) for _, label in batch], ids)

    @rule(x=points, label=labels)
    def learn_a_row_that_bytes_cannot_hold(self, x, label):
        self.teach(np.array([x]) + 0.5, [self.target(label)], None)

    @precondition(lambda self: self.plain.stored())
    @rule(batch=st.lists(st.tuples(picks, labels), min_size=1, max_size=4))
    def learn_stored_rows_again(self, batch):
        examples = [self.pick(index) for index, _ in batch]
        y = [self.target(label) for _, label in batch]
        self.teach(np.array([e.row for e in examples]), y, [e.id for e in examples])

    @precondition(lambda self: self.plain.stored() and self.task != "retrieval")
    @rule(index=picks, label=labels)
    def relabel(self, index, label):
        name, y = self.pick(index).id, self.target(label)
        self.model.relabel([name], [y])
        self.plain.relabel(name, y)

    @precondition(lambda self: self.plain.stored())
    @rule(indices=st.lists(picks, max_size=5))
    def forget(self, indices):
        names = [self.pick(index).id for index in indices] + ["nobody"]
        assert self.model.forget(names) == self.plain.forget(names)

    @rule(by_pickle=st.booleans())
    def save_and_load(self, by_pickle):
        if by_pickle:
            self.model = pickle.loads(pickle.dumps(self.model))
            return
        with tempfile.TemporaryDirectory() as folder:
            self.model.save(Path(folder) / "model")
            self.model = hedgerow.load(Path(folder) / "model")

    @precondition(lambda self: self.plain.stored())
    @rule(queries=st.lists(points, min_size=1, max_size=3), uniform=st.booleans(), lead=labels)
    def ask(self, queries, uniform, lead):
        rule = {"weights": "uniform" if uniform else "distance", "vote_lead": lead or None}
        self.model.set_params(**{k: v for k, v in rule.items() if hasattr(self.model, k)})
        assert_same_answers(self.model, self.plain, np.array(queries) * 1.25)

    @invariant()
    def trees_are_equal(self):
        assert_same_trees(self.model, self.plain)


TestLife = Life.TestCase
TestLife.settings = settings(max_examples=80, stateful_step_count=25)
