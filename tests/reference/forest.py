"""Boundary trees and forests, one row and one node at a time, in float64.

The published algorithm leaves a few things open. Those follow the product, and are marked "Ours".
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np


def euclidean(rows, x):
    return np.sqrt(((rows - x) ** 2).sum(axis=1))


def manhattan(rows, x):
    return np.abs(rows - x).sum(axis=1)


def cosine(rows, x):
    """A zero row is at 1 from any other row, and identical rows are at exactly 0."""
    lengths = np.sqrt((rows**2).sum(axis=1) * (x**2).sum())
    similarity = (rows * x).sum(axis=1) / np.where(lengths == 0, 1, lengths)
    return np.where((rows == x).all(axis=1), 0, np.maximum(1 - similarity, 0))


def distance_function(metric):
    if callable(metric):
        return lambda rows, x: np.array([metric(x, row) for row in rows], dtype=float)
    return {"euclidean": euclidean, "manhattan": manhattan, "cosine": cosine}[metric]


class CloseCallError(Exception):
    """Two different rows are so equally near that rounding may decide between them."""


@dataclass(eq=False)
class Example:
    id: object
    row: np.ndarray
    target: object
    time: int = 0


@dataclass(eq=False)
class Node:
    example: Example
    parent: "Node | None"
    children: list = field(default_factory=list)
    twins: list = field(default_factory=list)  # in retrieval, more examples at the same place


class Tree:
    """`error(d)`, if given, bounds the rounding of a distance d; see CloseCallError."""

    def __init__(self, max_children=None, metric="euclidean", task="classification", error=None):
        self.max_children, self.task, self.error = max_children, task, error
        self.distance = distance_function(metric)
        self.nodes = []  # oldest first

    def neighborhood(self, node):
        is_full = len(node.children) == self.max_children
        return node.children if is_full else [node, *node.children]

    def path(self, x):
        path = [self.nodes[0]]
        while True:
            candidates = self.neighborhood(path[-1])
            rows = np.array([node.example.row for node in candidates])
            distances = self.distance(rows, x)
            best = int(np.argmin(distances))  # The first wins a tie: the node, then older children.
            if self.error is not None:
                close = distances - distances[best] <= 2 * self.error(distances)
                if (rows[close] != rows[best]).any():
                    raise CloseCallError
            if candidates[best] is path[-1]:
                return path
            path.append(candidates[best])

    def query(self, x):
        node = self.path(x)[-1]
        return node, self.distance(node.example.row[None], x)[0]

    def differ(self, a, b, tolerance):
        if self.task == "classification":
            return a.target != b.target
        if self.task == "regression":
            return np.linalg.norm(np.subtract(a.target, b.target)) > tolerance
        return a is not b

    def learn(self, example, tolerance=0, reached=None):
        """Returns whether the tree took the example."""
        if not self.nodes:
            self.nodes.append(Node(example, None))
            return True
        node, distance = reached or self.query(example.row)
        if not self.differ(example, node.example, tolerance):
            return False
        if distance > 0:
            node.children.append(Node(example, node))
            self.nodes.append(node.children[-1])
        elif self.task == "retrieval":
            node.twins.append(example)
        elif example.time > node.example.time:
            node.example = example
        return True

    def examples(self):
        return [example for node in self.nodes for example in [node.example, *node.twins]]

    def cut(self, unwanted):
        """Removes these examples and the nodes below them. Returns the others that it lost."""
        cut = []
        for node in self.nodes:
            if node.example in unwanted or node.parent in cut:
                cut.append(node)
        lost = [node.example for node in cut] + [twin for node in cut for twin in node.twins]
        self.nodes = [node for node in self.nodes if node not in cut]
        for node in self.nodes:
            node.children = [child for child in node.children if child not in cut]
            node.twins = [twin for twin in node.twins if twin not in unwanted]
        return [example for example in lost if example not in unwanted]

    def numbers(self):
        return {node: number for number, node in enumerate(self.nodes)}

    @property
    def parent(self):
        numbers = self.numbers()
        return [numbers.get(node.parent, -1) for node in self.nodes]

    @property
    def ids(self):
        return [node.example.id for node in self.nodes]

    @property
    def labels(self):
        return [node.example.target for node in self.nodes]


def shuffle(items, seed, stream):
    """Ours: Fisher and Yates's shuffle, with SplitMix64."""

    def mix(bits):
        bits %= 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return bits ^ bits >> 31

    state = mix(mix(seed) + stream)
    for last in range(len(items) - 1, 0, -1):
        state += 0x9E3779B97F4A7C15
        other = mix(state) % (last + 1)
        items[last], items[other] = items[other], items[last]
    return items


def weigh(distances, weights):
    if weights == "uniform":
        votes = np.ones(len(distances))
    else:
        votes = 1.0 * (distances == 0) if (distances == 0).any() else 1 / distances
    return votes / votes.sum()


def winner(examples, votes):
    labels = np.array([example.target for example in examples])
    return max(np.unique(labels), key=lambda label: round(votes[labels == label].sum(), 12))


def is_decided(labels, vote_lead, stored):
    """Ours: whether the vote may stop here, in a forest of this many examples."""
    *_, second, first = sorted([0, *Counter(labels).values()])
    if vote_lead == "auto":
        contested, unanimous = (10, 6) if stored < 5000 else (7, 5)
        vote_lead = contested if second else unanimous
    return first - second >= vote_lead


class Forest:
    def __init__(self, task, n_trees, seed, tolerance="auto", **tree_options):
        self.task, self.seed, self.fixed_tolerance = task, seed, tolerance
        self.trees = [Tree(task=task, **tree_options) for _ in range(n_trees)]
        self.seeds = []  # None once every tree has a root of its own
        self.targets = []
        self.seen = self.clock = 0

    @property
    def tolerance(self):
        if self.fixed_tolerance != "auto":
            return self.fixed_tolerance
        if self.task != "regression" or not self.targets:
            return 0
        return np.sqrt(np.var(self.targets, axis=0).sum()) / 4

    def stored(self):
        """By id, in the order learned."""
        held = {example for tree in self.trees for example in tree.examples()}
        ordered = sorted(held.union(self.seeds or ()), key=lambda example: example.time)
        return {example.id: example for example in ordered}

    def learn(self, x, y=None, name=None, is_new=True):
        """A stored name, with its row, corrects the target. A close call changes nothing."""
        x = np.asarray(x, dtype=float)
        is_seeding = self.seeds is not None
        reached = [] if is_seeding else [tree.query(x) for tree in self.trees]
        example = None if name is None else self.stored().get(name)
        if example is None:
            example = Example(self.seen if name is None else name, x, y)
        elif self.task == "retrieval":
            self.seen += 1
            return
        elif example.target != y or not is_new:
            self.uncount(example)
        self.seen += is_new
        self.clock += 1
        example.target, example.time = y, self.clock
        self.targets.append(y)
        if is_seeding:
            self.plant([seed for seed in self.seeds if seed is not example] + [example])
            return
        tolerance = self.tolerance
        for tree, answer in zip(self.trees, reached, strict=True):
            tree.learn(example, tolerance, answer)

    def learn_shuffled(self, X, y, names):
        """Ours: after the seeds, each tree takes the first rows of a table in its own order."""
        first = {}
        count = next(
            (i for i, x in enumerate(X[:4096]) if first.setdefault(tuple(x), y[i]) != y[i]),
            min(len(X), 4096),
        )
        roots, lessons = len(self.trees), []
        for i in range(min(roots, len(X))):
            self.learn(X[i], y[i], names[i])
        for i in range(roots, count):
            self.seen, self.clock = self.seen + 1, self.clock + 1
            self.targets.append(y[i])
            lessons.append(
                (Example(names[i], X[i].astype(float), y[i], self.clock), self.tolerance)
            )
        for number, tree in enumerate(self.trees):
            for example, tolerance in shuffle(list(lessons), self.seed, 10_000 + number):
                tree.learn(example, tolerance)
        for i in range(max(roots, count), len(X)):
            self.learn(X[i], y[i], names[i])

    def uncount(self, example):
        if self.task == "regression":
            self.targets.remove(example.target)

    def relabel(self, name, y):
        self.learn(self.stored()[name].row, y, name, is_new=False)

    def plant(self, seeds):
        """Tree i has seed i as its root, and learns the rest in its own order, newest last."""
        self.seeds = seeds if len(seeds) < len(self.trees) else None
        tolerance, first = self.tolerance, self.trees[0]

        def heir(seed):
            """Ours: a seed gives way at once to the next that gives its row another answer."""
            for later in seeds[seeds.index(seed) + 1 :] if self.task != "retrieval" else ():
                is_same_row = first.distance(seed.row[None], later.row)[0] == 0
                if is_same_row and first.differ(seed, later, tolerance):
                    return heir(later)
            return seed

        heirs = [heir(seed) for seed in seeds]
        for number, tree in enumerate(self.trees):
            tree.nodes = []
            if not seeds:
                continue
            root = heirs[number % len(seeds)]  # Ours: with too few seeds, the roots repeat.
            others = [a for a, b in zip(seeds[:-1], heirs, strict=False) if a is b is not root]
            order = [root, *shuffle(others, self.seed, number)]
            if root is not seeds[-1] or self.task != "retrieval":
                order.append(seeds[-1])
            for example in order:
                tree.learn(example, tolerance)

    def forget(self, names):
        stored = self.stored()
        unwanted = {stored[name] for name in names if name in stored}
        if not unwanted:
            return 0
        rest = [example for example in stored.values() if example not in unwanted]
        for example in unwanted:
            self.uncount(example)
        if self.seeds is not None or not rest:
            self.plant(rest)
            return len(unwanted)
        for tree in self.trees:
            orphans = tree.cut(unwanted)
            # Ours: a tree that is left with nothing starts again from what the others hold.
            for example in orphans if tree.nodes or orphans else rest:
                tree.learn(example, self.tolerance)
        return len(unwanted)

    def ballots(self, x, weights="distance", vote_lead=None):
        """The examples that the consulted trees answer with, their distances and their weights."""
        x, examples, distances, deciders = np.asarray(x, dtype=float), [], [], None
        stored = len(self.stored())
        for tree in self.trees:
            node, distance = tree.query(x)
            examples.append(node.example)
            distances.append(distance)
            labels = [example.target for example in examples]
            if vote_lead is not None and deciders is None and is_decided(labels, vote_lead, stored):
                deciders = len(examples)
                if vote_lead != "auto":
                    break
        distances = np.array(distances)
        votes = weigh(distances, weights)
        if deciders is not None:
            # Ours: the later trees count only if they leave the winner as it is.
            early = np.pad(weigh(distances[:deciders], weights), (0, len(votes) - deciders))
            votes = votes if winner(examples, votes) == winner(examples, early) else early
        return examples, distances, votes

    def shares(self, x, classes, **rule):
        examples, _, votes = self.ballots(x, **rule)
        return [votes[[example.target == c for example in examples]].sum() for c in classes]

    def value(self, x, **rule):
        examples, _, votes = self.ballots(x, **rule)
        return votes @ np.array([example.target for example in examples])

    def compared(self, x):
        """(distance, id) of all that the descents meet, nearest first, then oldest first."""
        x = np.asarray(x, dtype=float)
        nodes = set()
        for tree in self.trees:
            for node in tree.path(x):
                nodes.update([node, *node.children])
        met = {example for node in nodes for example in [node.example, *node.twins]}
        met = sorted(met, key=lambda example: example.time)
        distances = self.trees[0].distance(np.array([example.row for example in met]), x)
        return [(distances[i], met[i].id) for i in np.argsort(distances, kind="stable")]

    def search(self, x, count, beam_width):
        """Ours: (distance, id) of the nearest that a beam finds along the edges of all trees."""
        x, width = np.asarray(x, dtype=float), max(beam_width, count)
        edges, twins = defaultdict(set), defaultdict(set)
        for node in (node for tree in self.trees for node in tree.nodes):
            twins[node.example].update(node.twins)
            for child in node.children:
                edges[node.example].add(child.example)
                edges[child.example].add(node.example)

        def distance(example):
            return self.trees[0].distance(example.row[None], x)[0]

        def nearest(examples):
            return sorted(examples, key=lambda example: (distance(example), example.time))

        if len(self.stored()) <= 64 * width:
            return [(distance(e), e.id) for e in nearest(self.stored().values())[:count]]
        steps = [node for tree in self.trees[:8] for node in tree.path(x)]
        met, opened = {node.example for step in steps for node in [step, *step.children]}, set()
        while unopened := [example for example in nearest(met)[:width] if example not in opened]:
            opened.add(unopened[0])
            met |= edges[unopened[0]]
        for example in nearest(met)[:count]:
            met.update(sorted(twins[example], key=lambda twin: twin.time)[:count])
        return [(distance(example), example.id) for example in nearest(met)[:count]]
