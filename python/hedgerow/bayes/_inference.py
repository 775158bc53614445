"""Tree-Based Bayes and Tree Nearest Neighbor."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._arguments import finite_number
from hedgerow._core import bayes as _core
from hedgerow._wording import counted, listed, warn
from hedgerow.bayes import _preparing
from hedgerow.bayes._classes import check_prior
from hedgerow.bayes._labels import LabelsLike, resolve
from hedgerow.bayes._results import TreeBayesResult, TreeNeighborResult
from hedgerow.bayes._tree import RootedTree

_ONE_MUTATION = "at which the whole tree expects one mutation"
# By the kind of fit: why there is no maximum, and the rate that stands in for it.
_NO_MAXIMUM = {
    "zero": (
        "the labels need no change of class, so the likelihood is highest at 0",
        _ONE_MUTATION,
    ),
    "flat": ("the likelihood barely depends on it", _ONE_MUTATION),
    "unbounded": (
        "the labels show no signal, so the likelihood is highest at an infinite rate",
        "from which the log-likelihood stays within 0.1 of that limit",
    ),
}


def tree_bayes(
    tree: RootedTree | Iterable[RootedTree],
    labels: LabelsLike,
    rate: float | Literal["auto"] = "auto",
    *,
    classes: Iterable[Any] | None = None,
    prior: Mapping[Any, float] | ArrayLike | None = None,
    clamp_negative: bool = False,
    default_length: float | None = None,
    n_jobs: int | None = -1,
) -> TreeBayesResult:
    """Give every node of a tree a probability for each class, from a few labels.

    The class mutates down the tree: along a branch of length t, it is drawn afresh from the prior
    with probability ``1 - exp(-classes * rate * t)``. The posteriors are exact.

    Parameters
    ----------
    tree : RootedTree, or a list of them over the same leaves
        With several, each gets its own rate, and the leaves' posteriors are averaged.
    labels : mapping, pandas Series or array
        A mapping or Series takes names (node numbers, if the tree has no names) to classes. An
        array has an entry for each of ``tree.leaves``, or for each node, and -1 for unknown. None,
        NaN and ``""`` are unknown in both. A set of classes means "one of these". Names that the
        tree lacks are ignored, with a warning.
    rate : float or "auto", default "auto"
        The off-diagonal entry of the equal-rates Mk matrix. ``"auto"`` is the maximum-likelihood
        rate. Where that is 0, it is the rate at which the whole tree expects one mutation; where it
        is unbounded, the rate from which the log-likelihood stays within 0.1 of its limit. Both
        come with a warning.
    classes : sequence, optional
        All the classes, in the order of the result's columns. By default, the sorted labels.
    prior : array of shape (classes,), or mapping from classes, optional
        Positive weights, which are scaled to sum to 1. Uniform by default.
    clamp_negative : bool, default False
        Treat negative branch lengths as 0. Otherwise they are refused.
    default_length : float, optional
        The length of branches that have none. Otherwise they are refused.
    n_jobs : int or None, default -1
        Threads for a list of trees. The result does not depend on it.

    Returns
    -------
    TreeBayesResult

    Examples
    --------
    >>> tree = RootedTree.from_newick("((A:1,X:1):1,B:2);")
    >>> tree_bayes(tree, {"A": "red", "B": "blue"}, rate=0.5).predicted[tree.index("X")]
    'red'
    """
    from hedgerow._threads import resolve_threads

    threads = resolve_threads(n_jobs)
    fixed = None
    if not (isinstance(rate, str) and rate == "auto"):
        fixed = finite_number("rate", rate, positive=True, other="auto")
    given = _preparing.as_list(tree)
    places = [f"tree {i}: " for i in range(len(given))] if len(given) > 1 else [""]
    trees = [
        _preparing.with_usable_lengths(each, clamp_negative, default_length, where)
        for each, where in zip(given, places, strict=True)
    ]
    known = resolve(trees[0], labels, classes)
    weights = check_prior(prior, known.values.classes)
    matches = [(known.nodes, trees[0].leaves)] + [
        _preparing.match_nodes(trees[0], other, known.nodes, where)
        for other, where in zip(trees[1:], places[1:], strict=True)
    ]
    found = _core.tree_bayes(
        [each._core for each in trees],
        [nodes for nodes, _ in matches],
        [leaves for _, leaves in matches],
        known.values.core,
        weights,
        fixed,
        threads,
    )
    solutions: list[_core.Solution] = found["solutions"]
    _warn_of_conflicts(trees, solutions)
    _warn_of_rates(solutions)
    return TreeBayesResult(
        tree=trees[0],
        classes=known.values.classes,
        proba=found["proba"],
        skeleton=found["skeleton"],
        prior=np.array(weights),
        rates=np.array([solution.rate for solution in solutions]),
        log_likelihoods=np.array([solution.log_likelihood for solution in solutions]),
        _predicted=found["predicted"],
        _labeled=known.nodes,
        _leave_one_out=found["leave_one_out"],
    )


def tree_nearest_neighbor(
    tree: RootedTree,
    labels: LabelsLike,
    *,
    classes: Iterable[Any] | None = None,
    tolerance: float = 1e-6,
    clamp_negative: bool = False,
    default_length: float | None = None,
) -> TreeNeighborResult:
    """Give every node of a tree the class of the labeled node nearest along the branches.

    A tie goes to the earlier of the two nearest classes, whatever the order of the tree or the
    labels, and is reported in the result's ``unique``.

    Parameters
    ----------
    tree : RootedTree
    labels, classes, clamp_negative, default_length
        As in `tree_bayes`.
    tolerance : float, default 1e-6
        Distances that differ by at most this share are tied, since tree files round their lengths.

    Returns
    -------
    TreeNeighborResult
    """
    tolerance = finite_number("tolerance", tolerance)
    tree = _preparing.with_usable_lengths(
        _preparing.require_tree(tree), clamp_negative, default_length
    )
    known = resolve(tree, labels, classes)
    found = _core.tree_nearest_neighbor(tree._core, known.nodes, known.values.core, tolerance)
    return TreeNeighborResult(
        tree, known.values.classes, found.pop("predicted"), known.nodes, **found
    )


def _share(count: int, trees: int) -> str:
    return f"in {count} of {trees} trees, " if trees > 1 else ""


def _warn_of_conflicts(trees: list[RootedTree], solutions: list[_core.Solution]) -> None:
    affected = [i for i, solution in enumerate(solutions) if solution.log_likelihood == -np.inf]
    if not affected:
        return
    describe, groups = trees[affected[0]]._core.describe, solutions[affected[0]].conflicts
    names = listed(f"({listed(map(describe, group), most=10)})" for group in groups)
    warn(
        f"{_share(len(affected), len(trees))}different labels lie at distance 0, in "
        f"{counted(len(groups), 'group')}: {names}. Their likelihood is 0, so branches of length 0 "
        "are treated as very short ones"
    )


def _warn_of_rates(solutions: list[_core.Solution]) -> None:
    for kind, (reason, choice) in _NO_MAXIMUM.items():
        if rates := [solution.rate for solution in solutions if solution.kind == kind]:
            warn(
                f"{_share(len(rates), len(solutions))}the data does not bound the rate: {reason}. "
                f"Using the rate {choice} ({listed(f'{rate:.4g}' for rate in rates)}); "
                "pass rate= to choose another"
            )
