"""Continuous traits on a tree, under Brownian motion."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from hedgerow._arguments import number_or_auto, whole_number
from hedgerow._core import bayes as _core
from hedgerow._types import Floats, Frame
from hedgerow._wording import counted, show, warn
from hedgerow.bayes import _preparing
from hedgerow.bayes._labels import LabelsLike, Trait, about, is_frame, locate
from hedgerow.bayes._preparing import TreeLike
from hedgerow.bayes._results import NodeResult, TraitResults
from hedgerow.bayes._tree import RootedTree

# Standard deviations that hold 95% of a normal distribution.
_Z95 = 1.959963984540054
# Squares of larger values would overflow.
_LARGEST = 1e150


@dataclass(frozen=True, eq=False, repr=False)
class TreeRegressionResult(NodeResult):
    """The result of `hedgerow.tree_regression`. Arrays are indexed by node.

    Attributes
    ----------
    tree : RootedTree
        The tree, or the first of several.
    mean, variance : ndarray of shape (nodes,)
        Of each node's value, given all the measurements.
    rate : float
        The variance gained in a unit of length: the unbiased (REML) estimate, which `variance`
        uses. With several trees, the median.
    signal : float
        Pagel's λ, given or fitted. With several trees, the median.
    log_likelihood : float
        At the maximum-likelihood root and rate. With several trees, the mean.
    leave_one_out, leave_one_out_variance : ndarray of shape (nodes,)
        A measured node's mean and variance given all the other measurements. NaN for other nodes.
    """

    mean: Floats
    variance: Floats
    rate: float
    signal: float
    log_likelihood: float
    leave_one_out: Floats
    leave_one_out_variance: Floats

    def suspects(self, n: int = 10) -> NDArray[np.int32]:
        """The `n` measured nodes that lie the most standard deviations from `leave_one_out`."""
        nodes = self._labeled
        errors = (self.mean[nodes] - self.leave_one_out[nodes]) ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = np.nan_to_num(errors / self.leave_one_out_variance[nodes])
        return nodes[np.lexsort((nodes, -scores))[: whole_number("n", n, 0)]]

    def to_frame(self, *, leaves_only: bool = False) -> Frame:
        """A table of `mean`, `variance`, and `lower` and `upper` for a 95% interval, by name."""
        columns = ["mean", "variance", "lower", "upper"]
        return self._frame(self._answers()[2].__getitem__, leaves_only, columns)

    def _answers(self) -> tuple[list[str], Any, Any]:
        margin = _Z95 * np.sqrt(self.variance)
        return [], (), np.c_[self.mean, self.variance, self.mean - margin, self.mean + margin]

    def __repr__(self) -> str:
        return (
            f"<TreeRegressionResult: {len(self._labeled):,} of {len(self.tree):,} nodes measured; "
            f"rate {self.rate:.6g}; signal {self.signal:.4g}; "
            f"log-likelihood {self.log_likelihood:.6g}>"
        )


class _Options(TypedDict, total=False):
    signal: float | Literal["auto"]
    missing: Any
    clamp_negative: bool
    default_length: float | None


@overload
def tree_regression(
    tree: TreeLike, values: Frame, **options: Unpack[_Options]
) -> TraitResults[TreeRegressionResult]: ...
@overload
def tree_regression(
    tree: TreeLike, values: LabelsLike, **options: Unpack[_Options]
) -> TreeRegressionResult: ...
def tree_regression(
    tree: TreeLike,
    values: LabelsLike,
    *,
    signal: float | Literal["auto"] = 1.0,
    missing: Any = (),
    clamp_negative: bool = False,
    default_length: float | None = None,
) -> TreeRegressionResult | TraitResults[TreeRegressionResult]:
    """Estimate a continuous trait at every node of a tree, from measurements of a few.

    The trait follows Brownian motion down the tree. Means and variances are exact.

    Parameters
    ----------
    tree, missing, clamp_negative, default_length
        As in `tree_bayes`.
    values : mapping, pandas Series, array or DataFrame
        Two or more numbers, in the forms of `tree_bayes`'s labels. Here -1 is a value.
    signal : float from 0 to 1, or "auto", default 1
        Pagel's λ. At 0 the leaves are independent, and at 1 they are as alike as the tree implies.
        ``"auto"`` is the maximum-likelihood value.

    Returns
    -------
    TreeRegressionResult, or for a frame TraitResults

    Examples
    --------
    >>> tree = RootedTree.from_newick("((A:1,X:1):1,B:2);")
    >>> float(tree_regression(tree, {"A": 8.0, "B": 4.0}).mean[tree.index("X")].round(6))
    7.0
    """
    fixed = number_or_auto("signal", signal, 0, 1)
    trees = _preparing.as_trees(tree, clamp_negative, default_length)
    matched, traits = _core.Trees(trees), locate(trees[0], values, missing, measured=True)
    results = TraitResults({x.name: _regress(matched, trees[0], x, fixed) for x in traits})
    return results if is_frame(values) else results[traits[0].name]


def _numbers(tree: RootedTree, trait: Trait) -> Floats:
    def number(value: Any) -> float:
        try:
            return float(value)
        except (TypeError, ValueError, OverflowError):
            return math.nan

    given = trait.values
    values = np.array(list(map(number, given)) if given.dtype == object else given, np.float64)
    if not (valid := np.abs(values) <= _LARGEST).all():
        place = int(valid.argmin())
        raise ValueError(
            f"values must be numbers of a size up to {_LARGEST:g}, got {show(trait.values[place])} "
            f"for {tree._core.describe(trait.nodes[place])}. If that means unknown, pass it as "
            "missing=; for classes, use tree_bayes"
        )
    return values


def _regress(
    trees: _core.Trees, first: RootedTree, trait: Trait, signal: float | None
) -> TreeRegressionResult:
    with about(trait.where):
        values = _numbers(first, trait)
        found = _core.tree_regression(trees, trait.nodes, trait.placed, values, signal)
    if places := found.pop("conflicts"):
        warn(
            f"{trait.where}different values lie at distance 0, in {counted(places, 'place')}. "
            "Their nodes get their mean, and the rate and the likelihood leave those differences "
            "out. With a signal below 1, they count as noise"
        )
    return TreeRegressionResult(first, _labeled=trait.nodes, _name=trait.name, **found)
