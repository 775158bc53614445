"""Tree-Based Bayes and Tree Nearest Neighbor."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._arguments import finite_number
from hedgerow._core import bayes as _core
from hedgerow._threads import resolve_threads
from hedgerow._types import Floats, Frame
from hedgerow._wording import show
from hedgerow.bayes import _preparing
from hedgerow.bayes._classes import Encoded, check_prior
from hedgerow.bayes._labels import LabelsLike, Trait, about, is_frame, locate
from hedgerow.bayes._preparing import TreeLike
from hedgerow.bayes._rates import Rates, warn_of_fits
from hedgerow.bayes._results import TraitResults, TreeBayesResult, TreeNeighborResult

_Rate = float | Literal["auto"] | ArrayLike
_Model = Literal["ER", "SYM", "ARD", "auto"]
_Prior = Mapping[Any, float] | ArrayLike | None


class _Options(TypedDict, total=False):
    model: _Model
    missing: Any
    classes: Iterable[Any] | None
    prior: _Prior
    root_prior: _Prior
    clamp_negative: bool
    default_length: float | None
    n_jobs: int | None


@overload
def tree_bayes(
    tree: TreeLike, labels: Frame, rate: _Rate = ..., **options: Unpack[_Options]
) -> TraitResults[TreeBayesResult]: ...
@overload
def tree_bayes(
    tree: TreeLike, labels: LabelsLike, rate: _Rate = ..., **options: Unpack[_Options]
) -> TreeBayesResult: ...
def tree_bayes(
    tree: TreeLike,
    labels: LabelsLike,
    rate: _Rate = "auto",
    *,
    model: _Model = "ER",
    missing: Any = (),
    classes: Iterable[Any] | None = None,
    prior: _Prior = None,
    root_prior: _Prior = None,
    clamp_negative: bool = False,
    default_length: float | None = None,
    n_jobs: int | None = -1,
) -> TreeBayesResult | TraitResults[TreeBayesResult]:
    """Give every node of a tree a probability for each class, from a few labels.

    The class changes down the tree as in the Mk model of phylogenetics. The posteriors are exact.

    Parameters
    ----------
    tree : RootedTree, a tree of DendroPy, ete or Biopython, or a list of trees
        Each of several trees gets its own rates. A node of the first then gets the weighted mean
        over the trees that have its clade.
    labels : mapping, pandas Series, array or DataFrame
        A mapping or Series takes names (node numbers, if the tree has no names) to classes. An
        inner node may also be ``"root"``, ``"node 7"``, or a tuple of names whose ancestor it is.
        An array has an entry for each of ``tree.leaves``, or for each node, and -1 for unknown. A
        frame has a trait in each column, and the names as its index or first column. A set of
        classes means "one of these". Names that the tree lacks are ignored, with a warning.
    rate : "auto", float or array of shape (classes, classes), default "auto"
        ``"auto"`` fits `model` by maximum likelihood. A number is the rate between any two
        classes. A matrix has a row for each class that a change comes from; its diagonal is 0, or
        makes the rows sum to 0.
    model : {"ER", "SYM", "ARD", "auto"}, default "ER"
        Equal rates, a rate for each pair of classes, a rate for each direction, or the one of these
        with the lowest AIC.
    missing : value or sequence, optional
        Labels that mean unknown, such as ``"?"``, beside None, NaN and ``""``.
    classes : sequence, optional
        All the classes, in the order of the result's columns. By default, the sorted labels.
    prior : array of shape (classes,), or mapping from classes, optional
        Weights for the root's class. Uniform by default. Under ``"ER"`` they also weigh the class
        that each change leads to, unless one of them is 0.
    root_prior : array of shape (classes,), or mapping from classes, optional
        Weights for the root's class alone, under every model, in place of `prior`. Classes that a
        mapping leaves out get 0, so ``{"sea": 1}`` fixes the root.
    clamp_negative : bool, default False
        Treat negative branch lengths as 0. Otherwise they are refused.
    default_length : float, optional
        The length of branches that have none. Otherwise they are refused.
    n_jobs : int or None, default -1
        Threads for traits, trees, or the starts of a fit. The result does not depend on it.

    Returns
    -------
    TreeBayesResult, or for a frame TraitResults

    Examples
    --------
    >>> from hedgerow import RootedTree
    >>> tree = RootedTree.from_newick("((A:1,X:1):1,B:2);")
    >>> tree_bayes(tree, {"A": "red", "B": "blue"}, rate=0.5).predicted[tree.index("X")]
    'red'
    """
    threads, rates = resolve_threads(n_jobs), Rates(rate, model)
    trees = _preparing.as_trees(tree, clamp_negative, default_length)
    traits = locate(trees[0], labels, missing)
    classes = rates.classes if classes is None else classes
    if len(traits) > 1 and classes is not None and iter(classes) is classes:
        classes = list(classes)
    tasks, known = [], list[dict[str, Any]]()
    for trait in traits:
        with about(trait.where):
            encoded = Encoded(trait, classes)
            priors = _priors(encoded, trait, trees[0].root, prior, root_prior)
            tasks.append((encoded.core, rates.models(encoded.classes, *priors)))
        known.append({"classes": encoded.classes, "prior": priors[0], "root_prior": priors[1]})
    results: TraitResults[TreeBayesResult] = TraitResults()
    answers = _core.tree_bayes(trees, tasks, threads)
    for trait, given, found in zip(traits, known, answers, strict=True):
        warn_of_fits(trees, found, trait.where)
        given |= {"_labeled": trait.nodes, "_placed": trait.placed, "_name": trait.name}
        results[trait.name] = TreeBayesResult(trees[0], _trees=trees, **given | found)
    return results if is_frame(labels) else results[traits[0].name]


def _priors(
    labels: Encoded, trait: Trait, root: int, prior: _Prior, root_prior: _Prior
) -> tuple[Floats, Floats]:
    """The weights of the class that a change leads to, and of the root's."""
    at_root = weights = check_prior(prior, labels.classes)
    if root_prior is not None:
        at_root = check_prior(root_prior, labels.classes, "root_prior")
    for place in np.flatnonzero(trait.nodes == root).tolist():
        if not at_root[labels.sets[labels.set_of[place]]].any():
            raise ValueError(f"the root is {show(trait.values[place])}, whose prior is 0")
    # No change could lead to a class of weight 0, so such a prior is only the root's.
    return weights.copy() if weights.all() else check_prior(None, labels.classes), at_root


def tree_nearest_neighbor(
    tree: TreeLike,
    labels: LabelsLike,
    *,
    missing: Any = (),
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
    tree, labels, missing, classes, clamp_negative, default_length
        As in `tree_bayes`, for one tree and one trait.
    tolerance : float, default 1e-6
        Distances that differ by at most this share are tied, since tree files round their lengths.

    Returns
    -------
    TreeNeighborResult
    """
    tolerance = finite_number("tolerance", tolerance)
    tree = _preparing.as_tree(tree, clamp_negative, default_length)
    if is_frame(labels):
        raise TypeError(
            "labels must be one column of a table, with the names as its index, such as "
            f'table.set_index("name")["label"]; got a {type(labels).__name__}'
        )
    (trait,) = locate(tree, labels, missing)
    known = Encoded(trait, classes)
    found = _core.tree_nearest_neighbor(tree._core, known.core, tolerance)
    return TreeNeighborResult(tree, known.classes, _labeled=trait.nodes, _name=trait.name, **found)
