"""A boundary tree with `max_nodes`: one row and one node at a time, in whole numbers."""

from dataclasses import dataclass

from tests.reference.forest import Tree

ONE = 2**16


@dataclass(frozen=True)
class Record:
    """A node's right and wrong answers, in units of ONE."""

    right: int = ONE // 2
    wrong: int = 0

    def faded(self):
        return Record(self.right * 7 // 8, self.wrong * 7 // 8)

    def after(self, is_right):
        past = self.faded() if self.right + self.wrong >= 32 * ONE else self
        return Record(past.right + ONE * is_right, past.wrong + ONE * (not is_right))


def descendants(node):
    return [below for child in node.children for below in [child, *descendants(child)]]


class BoundedTree(Tree):
    """Each node has a `record`. `events` names the kinds of eviction that have happened."""

    def __init__(self, max_nodes, **options):
        super().__init__(**options)
        self.max_nodes, self.events = max_nodes, set()

    def learn(self, example, tolerance=0, reached=None, old_record=None):
        """With `old_record` it is an old example, which tests no node."""
        for may_evict in (True, False):
            if not self.nodes:
                break
            node, distance = self.query(example.row)
            is_right = not self.differ(example, node.example, tolerance)
            if not is_right and distance == 0:
                if old_record is None or example.time > node.example.time:
                    node.example, node.record = example, old_record or Record()
                return
            if old_record is None and (is_right or may_evict):
                node.record = node.record.after(is_right)
            if is_right:
                return
            if len(self.nodes) < self.max_nodes:
                break
            self.evict(tolerance)
        super().learn(example, tolerance)
        self.nodes[-1].record = old_record or Record()

    def merits(self):
        right = sum(node.record.right for node in self.nodes)
        wrong = sum(node.record.wrong for node in self.nodes)
        sixteenths = min(right // (1 + wrong // 8), 16)
        return {n: n.record.right - n.record.wrong * sixteenths // 16 for n in self.nodes}

    def evict(self, tolerance):
        nodes, merit = self.nodes, self.merits()
        inner = [node for node in nodes if 0 < len(node.children) != self.max_children]
        victims = [node for node in inner if merit[node] < ONE // 16]
        if len(victims) > 1 + len(nodes) // 4:
            self.events.add("fresh start")
            cut = set(nodes)
        else:
            victims = [n for n in inner if n.parent and -merit[n] > ONE // 4 * len(descendants(n))]
            self.events.add("inner node" if victims else "leaf")
            leaves = sorted((node for node in nodes if not node.children), key=merit.get)
            victims += leaves[: max(max(len(nodes) // 16, 1) - len(victims), 0)]
            cut = {below for node in victims for below in [node, *descendants(node)]}
        self.nodes = [node for node in nodes if node not in cut]
        for node in nodes:
            node.children = [child for child in node.children if child not in cut]
            node.record = node.record.faded()
        orphans = [node for node in nodes if node in cut and node not in victims]
        for node in sorted(orphans, key=lambda node: -merit[node]):
            self.learn(node.example, tolerance, old_record=node.record)
