"""The random walk and its objectives for one query, in explicit loops and plain probabilities."""

import math


class Walk:
    def __init__(self, query, nodes, tree, distance=math.dist, temperature=1.0):
        self.parent, self.labels = list(tree.parent), list(tree.labels)
        self.max_children = tree.max_children or math.inf
        self.distances = [distance(query, node) for node in nodes]
        self.weights = [math.exp(-d / temperature) for d in self.distances]

    def neighborhood(self, node):
        children = [child for child, parent in enumerate(self.parent) if parent == node]
        return children if len(children) >= self.max_children else [node, *children]

    def step(self, node, to):
        return self.weights[to] / sum(self.weights[k] for k in self.neighborhood(node))

    def probability(self, path):
        return math.prod(self.step(path[i], path[i + 1]) for i in range(len(path) - 1))

    def greedy_path(self):
        path = [0]
        while True:
            best = min(self.neighborhood(path[-1]), key=self.distances.__getitem__)
            if best == path[-1]:
                return path
            path.append(best)

    def every_path(self, path=(0,)):
        """Each whole walk. Its last node is repeated, for the step that stays."""
        for to in self.neighborhood(path[-1]):
            if to == path[-1]:
                yield (*path, to)
            else:
                yield from self.every_path((*path, to))

    def ends(self, objective):
        """(node, score) pairs."""
        if objective == "set":
            return [(node, w / sum(self.weights)) for node, w in enumerate(self.weights)]
        if objective == "all_paths":
            return [(path[-1], self.probability(path)) for path in self.every_path()]
        path = self.greedy_path()
        if objective == "greedy":
            return [(path[-1], self.probability([*path, path[-1]]))]
        before = path[:-1] or path
        factor = self.probability(before) if objective == "path" else 1
        return [(k, factor * self.step(before[-1], k)) for k in self.neighborhood(before[-1])]

    def score(self, objective, label):
        return sum(score for node, score in self.ends(objective) if self.labels[node] == label)

    def loss(self, objective, label, unreached="all_paths"):
        if label not in self.labels:
            return 0.0
        if unreached == "floor":
            return -math.log(self.score(objective, label) or 1e-8)
        scores = (self.score(name, label) for name in (objective, "all_paths", "set"))
        return -math.log(next(filter(None, scores)))

    def transitions(self):
        path = self.greedy_path()
        return [math.log(self.step(node, k)) for node in path for k in self.neighborhood(node)]
