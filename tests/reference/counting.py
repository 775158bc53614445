"""Counting trees, one row and one node at a time.

A row is a point of whole numbers in all the views, a target and a weight. A target is a class
number, or a list of numbers. Sums are float32, as in the core, so that ties fall the same way.
"""

import math
from typing import NamedTuple

import numpy as np

SHRINKAGE = 2
STAGE = 3
MOST_FADING = 3000
FIRST_OF_CLASS = 16
DISCOUNT, LEAST_ERROR, TRUST_POWER = 0.995, 0.05, -6
_MASK = 2**64 - 1


def _mix(bits):
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
    return bits ^ bits >> 31


def split_mix(seed, stream=0):
    state = _mix(_mix(seed & _MASK) + stream & _MASK)
    while True:
        state = state + 0x9E3779B97F4A7C15 & _MASK
        yield _mix(state)


def shuffled(items, seed):
    items, bits = list(items), split_mix(seed)
    for size in range(len(items), 1, -1):
        other = next(bits) % size
        items[size - 1], items[other] = items[other], items[size - 1]
    return items


class Rule(NamedTuple):
    view: int = 0
    max_children: int = 47
    admit: float = 1.0
    fade: float = 1.0
    tolerance: float = 0.0
    seed: int = 0


class Row:
    def __init__(self, point, target, weight, views):
        self.views = np.split(point.astype(np.int64), views)
        self.label = None if np.ndim(target) else int(target)
        self.values = dict(enumerate(target)) if np.ndim(target) else {self.label: 1}
        self.weight = np.float32(weight)


class Node:
    def __init__(self, row, parent):
        self.row, self.parent, self.children = row, parent, []
        self.clear()

    def clear(self):
        self.weight, self.squares, self.sums = np.float32(0), np.float32(0), {}

    def count(self, row, fade):
        def faded(total):
            return total if fade == 1 else total * np.float32(fade if abs(total) > 1e-12 else 0)

        self.sums = {place: faded(total) for place, total in self.sums.items()}
        self.weight, self.squares = faded(self.weight) + row.weight, faded(self.squares)
        for place, value in row.values.items():
            amount = row.weight * np.float32(value)
            self.sums[place] = self.sums.get(place, np.float32(0)) + amount
            if row.label is None:
                self.squares += amount * np.float32(value)

    def is_right_about(self, row, tolerance):
        if row.label is not None:
            return self.sums.get(row.label, 0) == max(self.sums.values())
        errors = [self.sums[place] / self.weight - value for place, value in row.values.items()]
        return math.hypot(*errors) <= tolerance


class Tree:
    def __init__(self, rule):
        self.rule, self.nodes, self.cells = Rule(*rule), [], {}

    def takes_over(self, drifts):
        return not drifts or (self.rule.admit < 1 and self.rule.fade == 1)

    def distance(self, node, views):
        difference = node.row.views[self.rule.view] - views[self.rule.view]
        return int(difference @ difference)

    def descend(self, views):
        """The node that a point ends at, and its squared distance. The first wins a tie."""
        node = self.nodes[0]
        while True:
            is_full = len(node.children) == self.rule.max_children
            candidates = node.children if is_full else [node, *node.children]
            nearest = min(candidates, key=lambda other: self.distance(other, views))
            if nearest is node:
                return node, self.distance(node, views)
            node = nearest

    def learn(self, row, draw, rows=None):
        """With all the ``rows``, a new node takes over those that are now its own."""
        node, distance = self.descend(row.views) if self.nodes else (None, None)
        if node is None or (distance > 0 and self._admits(node, row, draw)):
            self._attach(node, row, rows)
        else:
            node.count(row, self.rule.fade)
            self.cells[row] = node

    def _attach(self, parent, row, rows):
        self.cells[row] = node = Node(row, parent)
        self.nodes.append(node)
        node.count(row, self.rule.fade)
        if parent:
            parent.children.append(node)
            if rows is not None:
                self._take_over(node, rows)

    def isolate(self, row, rows):
        """Make nodes of the nearest rows of other classes in the cell of this row's node."""
        node = self.cells[row]
        while node.row is row and len(node.children) + 1 < self.rule.max_children:
            others = [x for x in rows if self.cells[x] is node and x.label != row.label]
            if not (others := [x for x in others if self.distance(node, x.views)]):
                return
            self._attach(node, min(others, key=lambda x: self.distance(node, x.views)), rows)
            self.recount(rows, [node])

    def _admits(self, node, row, draw):
        if node.is_right_about(row, self.rule.tolerance):
            return False
        is_first_of_class = all(other.row.label != row.label for other in self.nodes)
        chance = (next(split_mix(self.rule.seed, draw)) >> 11) / 2**53
        return is_first_of_class or chance < np.float32(self.rule.admit)

    def _take_over(self, node, rows):
        """Each row below the parent chooses again between its way from there and the node."""
        parent, changed = node.parent, {node}
        is_full = len(parent.children) == self.rule.max_children
        for row, cell in self.cells.items():
            way = cell
            while way is not None and parent not in (way, way.parent):
                way = way.parent
            if way is None or row is cell.row:
                continue
            if way is parent and is_full:
                self.cells[row] = self.descend(row.views)[0]
            elif self.distance(node, row.views) < self.distance(way, row.views):
                self.cells[row] = node
            if self.cells[row] is not cell:
                changed |= {cell, self.cells[row]}
        self.recount(rows, changed | ({parent} if is_full else set()))

    def _in_own_order(self, items):
        return shuffled(items, ~self.rule.seed) if self.rule.fade == 1 else items

    def grow(self, rows):
        """Learn the rows, and then send them down the finished tree."""
        first = 0 if self.rule.fade == 1 else max(len(rows) - MOST_FADING, 0)
        for slot in self._in_own_order(range(first, len(rows))):
            self.learn(rows[slot], slot)
        for slot, row in enumerate(rows):
            if slot < first:
                self.cells[row] = self.nodes[0]
            elif self.cells[row].row is not row:
                self.cells[row] = self.descend(row.views)[0]
        self.recount(rows, self.nodes)

    def recount(self, rows, nodes):
        for node in nodes:
            node.clear()
        for row in rows:
            if self.cells.get(row) in nodes:
                self.cells[row].count(row, self.rule.fade)

    def keep_only(self, rows, drifts):
        """Drop the other rows' nodes, with all below them, and learn what those stood for."""
        present, kept = set(rows), {}
        for node in self.nodes:
            if node.row in present and (node.parent is None or node.parent in kept):
                kept[node] = None
        self.nodes = list(kept)
        for node in kept:
            node.children = [child for child in node.children if child in kept]
        self.cells = {row: self.cells[row] for row in rows if self.cells[row] in kept}
        self.recount(rows, kept)
        orphans = self._in_own_order([row for row in rows if row not in self.cells])
        for draw, row in enumerate(orphans, len(rows)):
            self.learn(row, draw, rows if self.takes_over(drifts) else None)
        self.recount(rows, self.nodes)


def horizons(rows, corrections):
    """For each correction, the squared distance to the nearest ordinary row with another target."""

    def square(a, b):
        return int(sum(((x - y) ** 2).sum() for x, y in zip(a.views, b.views, strict=True)))

    ordinary = [row for row in rows if row not in corrections]
    return [
        min((square(own, row) for row in ordinary if row.values != own.values), default=math.inf)
        for own in corrections
    ]


def _weights(nodes, squares, is_sharp):
    nearness, cases = np.add(squares, 1.0) ** -0.5, np.array([node.weight for node in nodes], float)
    return nearness**4 if is_sharp else nearness * cases / (cases + SHRINKAGE)


def _means(nodes, places):
    return np.array([[node.sums.get(k, 0) / float(node.weight) for k in places] for node in nodes])


class Vote(NamedTuple):
    means: np.ndarray
    winner: int
    spread: float
    distance: float
    nodes: list  # for each tree that was consulted
    distances: list
    weights: np.ndarray


class Forest:
    def __init__(self, views, points, targets, weights, rules):
        self.views, self.trees = views, [Tree(rule) for rule in rules]
        self.is_sharp = False
        self.groups, self.errors = [], np.zeros(0)  # a row of group numbers for each way to group
        self.rows = self._as_rows(points, targets, weights)
        for tree in self.trees:
            tree.grow(self.rows)

    def _as_rows(self, *columns):
        return [Row(*fields, self.views) for fields in zip(*columns, strict=True)]

    def learn(self, points, targets, weights):
        for row in self._as_rows(points, targets, weights):
            self._test_groups(row)
            self.rows.append(row)
            for tree in self.trees:
                rows = self.rows if tree.takes_over(len(self.groups)) else None
                tree.learn(row, len(self.rows) - 1, rows)
                is_first = sum(x.label == row.label for x in self.rows) <= FIRST_OF_CLASS
                if rows and is_first and row.label is not None:
                    tree.isolate(row, rows)

    def _test_groups(self, row):
        """Add to each group's error that of its own vote on a row that it has not learned."""
        self.errors = self.errors * DISCOUNT
        for group in range(len(self.errors)):
            members = np.flatnonzero((self.groups == group).any(axis=0))
            nodes, squares = zip(*(self.trees[t].descend(row.views) for t in members), strict=True)
            weights = _weights(nodes, squares, is_sharp=False)
            means = np.average(_means(nodes, row.values), axis=0, weights=weights)
            self.errors[group] += ((means - list(row.values.values())) ** 2).sum()

    def _trust(self):
        trust = np.ones(len(self.trees))
        for groups in self.groups:
            powers = (self.errors[groups] + LEAST_ERROR) ** TRUST_POWER
            trust = np.maximum(trust * powers / powers.max(), 1e-9)
        return trust

    def remove(self, slots):
        self.rows = [row for slot, row in enumerate(self.rows) if slot not in set(slots)]
        for tree in self.trees:
            tree.keep_only(self.rows, len(self.groups))

    def structure(self):
        """The flat lists of a state, tree after tree."""
        slot_of = {row: slot for slot, row in enumerate(self.rows)}
        flat = {"sizes": [], "parents": [], "slots": [], "cells": []}
        for tree in self.trees:
            number = {node: i for i, node in enumerate(tree.nodes)} | {None: 2**32 - 1}
            flat["sizes"].append(len(tree.nodes))
            flat["parents"] += [number[node.parent] for node in tree.nodes]
            flat["slots"] += [slot_of[node.row] for node in tree.nodes]
            flat["cells"] += [number[tree.cells[row]] for row in self.rows]
        return flat

    def vote(self, point, labels=(), factors=(), floor=0.0, lead=0, is_automatic=False):
        """An automatic vote asks all trees, unless they overturn the early answer."""
        early = self._vote(point, labels, factors, floor, lead, 0.2 * is_automatic)
        full = self._vote(point, labels, factors, floor, 0, 0) if is_automatic else early
        return full if full.winner == early.winner else early

    def _vote(self, point, labels, factors, floor, lead, extra):
        """Ask one tree after another. After every third, stop if the winner leads by `lead`."""
        views = np.split(point.astype(np.int64), self.views)
        places = labels if len(labels) else self.rows[0].values
        reached, winner = [], 0
        for done, tree in enumerate(self.trees, 1):
            reached.append(tree.descend(views))
            nodes, squares = zip(*reached, strict=True)
            weights = _weights(nodes, squares, self.is_sharp) * self._trust()[:done]
            weights /= weights.sum()
            means = weights @ _means(nodes, places)
            if len(labels):
                scores = (means + floor) * factors
                winner, second = int(scores.argmax()), np.sort([0, *scores])[-2]
                margin = (scores[winner] - second) / factors[winner]
                if lead and done % STAGE == 0 and margin >= lead / done + extra:
                    break
        variance = weights @ [node.squares / node.weight for node in nodes] - means @ means
        numbers = [tree.nodes.index(node) for tree, node in zip(self.trees, nodes, strict=False)]
        spread, distance = math.sqrt(max(variance, 0)), 1 / np.mean(np.add(squares, 1.0) ** -0.5)
        return Vote(means, winner, spread, distance, numbers, np.sqrt(squares), weights)
