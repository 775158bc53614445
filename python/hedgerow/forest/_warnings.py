"""Warnings about streams that make poor trees. Each is given once for a model."""

from hedgerow._wording import warn
from hedgerow.forest._model import Model

# Shuffled rows give a few dozen levels, even with two children a node.
_DEEPEST = 128

_SORTED = (
    "the rows are arriving class by class, so the early classes store too few examples and the "
    "later ones take their ground. "
)
_REMEDY = (
    "Shuffle the rows, as fit does by default; or set replay to about 30% of the rows, and call "
    "rebuild() after the stream"
)
_REMEDY_WITH_REPLAY = "Call rebuild() after the stream, to shuffle in the replay sample"
_CHAIN = (
    f"a tree is over {_DEEPEST} levels deep and turning into a chain, which makes learning and "
    "answering slow. The usual cause is a column that only grows, such as a timestamp or a row "
    "number: drop or rescale that column, or shuffle the rows, as fit and rebuild() do"
)


def warn_about_stream(model: Model, depth: int = 0) -> None:
    """The caller holds the model for writing. ``depth`` is that of trees built elsewhere."""
    forest = model.forest
    if forest.looks_sorted and "sorted" not in model.warned:
        model.warned.add("sorted")
        warn(_SORTED + (_REMEDY_WITH_REPLAY if forest.settings.replay else _REMEDY))
    if max(forest.depth, depth) > _DEEPEST and "chain" not in model.warned:
        model.warned.add("chain")
        warn(_CHAIN)
