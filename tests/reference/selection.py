"""Insertion, and selection with every gain found by answering all the rows again."""

import math

TRIALS = 256


def reach(X, rows, parent, x):
    node = 0
    while True:
        around = [node, *(child for child, above in enumerate(parent) if above == node)]
        best = min(around, key=lambda k: math.dist(x, X[rows[k]]))
        if best == node:
            return node
        node = best


def insert(X, y, max_nodes):
    rows, parent = [0], [-1]

    def absent(rows):
        return sorted(set(y) - {y[row] for row in rows})

    for row in range(1, len(X)):
        node = reach(X, rows, parent, X[row])
        if y[rows[node]] != y[row]:
            if len(rows) + 1 + len(absent([*rows, row])) > max_nodes:
                break
            rows, parent = [*rows, row], [*parent, node]
    return rows + [y.index(label) for label in absent(rows)], parent + [0] * len(absent(rows))


def grow(X, y, rows, parent, max_nodes, min_gain):
    rows, parent = list(rows), list(parent)

    def right(rows, parent):
        return [y[rows[reach(X, rows, parent, x)]] == label for x, label in zip(X, y, strict=True)]

    def candidates():
        return [row for row, ok in enumerate(right(rows, parent)) if not ok and row not in rows]

    def attached(row):
        return [*rows, row], [*parent, reach(X, rows, parent, X[row])]

    def gain(row):
        return sum(right(*attached(row))) - sum(right(rows, parent))

    assert len(X) <= TRIALS, "every wrong row is tried in every round only in a small sample"
    while len(rows) < max_nodes:
        ranked = sorted((-gain(row), row) for row in candidates())
        if not ranked or -ranked[0][0] < min_gain:
            break
        bar = max(min_gain, -ranked[0][0] * 3 // 4)
        for loss, row in ranked:
            wanted = -loss >= bar and len(rows) < max_nodes
            if wanted and row in candidates() and gain(row) >= bar:
                rows, parent = attached(row)
    return rows, parent
