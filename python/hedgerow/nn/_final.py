"""The trees that a trained model keeps, grown and compared on a large sample."""

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow.nn._selection import TreeNodes, as_tree, error_of, insert, select
from hedgerow.nn._training import SAMPLE_ROWS, TrainingSettings
from hedgerow.nn._training_set import Sampler

# A tree inserted from all rows stores every outlier, so the best of some sampled ones is kept.
_INSERTED_TREES = 32


def final_trees(
    points: Array,
    codes: Ints,
    trained: TreeNodes | None,
    settings: TrainingSettings,
    random: np.random.Generator,
) -> list[TreeNodes]:
    """The best first. The sample must begin with the nodes of the tree that was ``trained``."""
    sampler, count, limit = Sampler(codes, random), settings.n_estimators, settings.max_nodes

    def cost(shape: TreeNodes) -> float:
        tree = as_tree(points[shape.rows], codes[shape.rows], shape)
        return error_of(tree, points, codes) + settings.min_gain * len(tree)

    def grown(start: TreeNodes | None) -> TreeNodes:
        return select(points, codes, limit, settings.min_gain, start)

    if settings.growth == "inserted":
        samples = (sampler.draw(SAMPLE_ROWS) for _ in range(_INSERTED_TREES + count - 1))
        trees = [insert(points[some], codes[some], limit).over(some) for some in samples]
        return sorted(trees, key=cost)[:count]
    starts = [TreeNodes(np.arange(len(trained.rows)), trained.parent), None] if trained else [None]
    trees = [min(map(grown, starts), key=cost)]
    # The others start from the central rows of small samples, so that they differ.
    for _ in range(count - 1):
        some = sampler.draw(min(SAMPLE_ROWS, len(codes)) // 4)
        top = select(points[some], codes[some], int(codes.max()) + 1, settings.min_gain)
        trees.append(grown(top.over(some)))
    return trees
