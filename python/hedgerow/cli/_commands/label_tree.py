"""``hedgerow label --tree``."""

import os
import warnings
from typing import Any

import numpy as np
import pandas as pd

import hedgerow
from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.cli import _targets as targets
from hedgerow.cli._commands.traits import Traits, read_rates, read_traits
from hedgerow.cli._console import BadInput, refusing, say, warn
from hedgerow.cli._destination import check_destination, check_picture, save_picture
from hedgerow.cli._options import NUMBERS, Options
from hedgerow.cli._tables.streams import reading
from hedgerow.cli._tables.writer import Columns, beside, check_output, write

GIVEN, OURS = "given", "model-labelled"
_TREE_FILES = (".nex", ".nexus", ".tree", ".nwk", ".newick", ".nhx", ".tre", ".json")
_OTHER_TREE_FILES = (".trees", ".treefile", ".nxs", ".nw", ".nh", ".xml", ".phyloxml", ".nexml")
_OF_INNER_NODES = ("all_nodes", "common_ancestor")
_OF_BAYES = ("model", "joint", "transitions", "root_prior", "maps")


def run(options: Options) -> None:
    writes_tree = (options.output or "").lower().endswith(_TREE_FILES)
    _check(options, writes_tree)
    with reading(options.tree), refusing(options.tree):
        trees = _usable(hedgerow.read_trees(options.tree, **options.given("burn_in")), options)
    nodes = np.arange(len(trees[0])) if options.all_nodes or writes_tree else trees[0].leaves
    try:
        nodes = np.array(list(map(trees[0].common_ancestor, options.common_ancestor)) or nodes)
    except (KeyError, ValueError) as error:
        raise BadInput(f"--common-ancestor: {error.args[0]}") from None
    traits = read_traits(options, trees[0])
    with refusing(options.tree), warnings.catch_warnings():
        # The table's reader has said these already, with the row and our options.
        warnings.filterwarnings("ignore", ".* in classes=$")
        results = _infer(trees, traits, options)
        table = {} if writes_tree else _table(results, nodes, options, len(trees) > 1)
        tables = [(options.output, table)] if table else []
        random = np.random.default_rng(options.seed)

        def maps(result: Any) -> Any:
            return result.sample_maps(options.n_maps or 100, random_state=random).to_frame()

        for path, make in (options.transitions, _changes), (options.maps, maps):
            if path:
                own = {name: make(x) for name, x in results.items() if hasattr(x, "proba")}
                frame = pd.concat(own, names=["trait"]).reset_index("trait")
                tables.insert(0, (path, {name: frame[name].to_numpy() for name in frame.columns}))
    if options.plot:
        from hedgerow import plot

        drawn = results if len(results) > 1 else next(iter(results.values()))
        save_picture(plot.posterior_tree(drawn), options.plot)
    for path, columns in tables:
        write(Options(output=path, escape_formulas=options.escape_formulas), [columns])
    if writes_tree:
        results.write(options.output)
    noun = ["node"] if writes_tree or options.given(*_OF_INNER_NODES) else ["leaf", "leaves"]
    for name, result in results.items():
        filled = counted(int(np.sum(~result.labeled[nodes])), *noun)
        say(f"{name}: " * (len(results) > 1) + _summary(result, filled, nodes, len(trees)))


def _check(options: Options, writes_tree: bool) -> None:
    if not options.maps:
        options.refuse("needs --maps", "n_maps")
    if options.method == "nearest":
        measures = ["task"] if options.task == NUMBERS else []
        options.refuse("with --tree needs --method bayes", "proba", *_OF_BAYES, *measures)
    rates = options.rate if isinstance(options.rate, str) else None
    if rates and not os.path.lexists(rates):
        raise BadInput(f"--rate must be auto, a positive number or a file of rates, got '{rates}'")
    inputs, taken = (options.table, options.tree, rates), [options.output or "-"]
    if writes_tree:
        options.refuse("is for a table, and -o names a tree file", "joint", "common_ancestor")
    elif taken[0].lower().removesuffix(".gz").endswith(_TREE_FILES + _OTHER_TREE_FILES):
        raise BadInput(f"-o cannot write {options.output}: for a tree, use .nex, .nwk or .json")
    (check_destination if writes_tree else check_output)(options.output, *inputs)
    for flag, path in ("--transitions", options.transitions), ("--maps", options.maps):
        check_output(path, *inputs, *taken, option=flag)
        if path == "-" and path in taken:
            raise BadInput(f"{flag} and another table cannot both go to standard output")
        taken.append(path)
    check_picture(options.plot, *inputs, *taken)


def _usable(trees: list[Any], options: Options) -> list[Any]:
    """All the trees if they can be averaged, and otherwise the first."""
    holds = f"{options.tree} holds {len(trees):,} trees"
    if len(trees) > 1 and options.method == "nearest":
        warn(f"{holds}; --method nearest uses the first")
    elif len(trees) > 1 and len({frozenset(tree.names[tree.leaves]) for tree in trees}) > 1:
        warn(f"{holds} with different leaves; using the first")
    else:
        return trees
    return trees[:1]


def _infer(trees: list[Any], traits: Traits, options: Options) -> Any:
    numbers = {name: values for name, values in traits.items() if values.dtype == float}
    classes = {name: values for name, values in traits.items() if name not in numbers}
    if not classes:
        options.refuse("is for classes, and the table holds measurements", "rate", *_OF_BAYES)
    if not numbers:
        options.refuse("is for measurements; --task regression reads numbers as those", "signal")

    def solve(method: Any, own: Traits, *names: str) -> Any:
        settings = options.given("clamp_negative", "default_length", *names)
        if len(traits) == 1 or not own or options.method == "nearest":
            # Messages about a lone column need not name it.
            given = trees[0] if len(trees) == 1 else trees
            return {name: method(given, values, **settings) for name, values in own.items()}
        return method(trees, pd.DataFrame(own).rename_axis("name"), **settings)

    if isinstance(options.rate, str):
        options.rate = read_rates(options.rate, classes)
    method = hedgerow.tree_nearest_neighbor if options.method == "nearest" else hedgerow.tree_bayes
    found = solve(method, classes, "rate", "model", "root_prior")
    found |= solve(hedgerow.tree_regression, numbers, "signal")
    return hedgerow.TraitResults({name: found[name] for name in traits})


def _table(results: Any, nodes: Array, options: Options, is_sample: bool) -> Columns:
    is_inner, columns = options.given(*_OF_INNER_NODES), []
    for trait, result in results.items():
        frame = result.to_frame().iloc[nodes] if is_inner else result.to_frame(leaves_only=True)
        own = [(str(name), column.to_numpy()) for name, column in frame.items()]
        is_bayes, prefix = hasattr(result, "proba"), f"{trait}: " * (len(results) > 1)
        answers = result.predicted[nodes] if is_bayes else own.pop(0)[1]
        joint = [("joint", result.joint[nodes])] if options.joint and is_bayes else []
        own = [("source", np.where(result.labeled[nodes], GIVEN, OURS)), *joint, *own]
        columns += [(trait if prefix else "prediction", answers)]
        columns += [(prefix + name, column) for name, column in own]
    support = [("support", result.support[nodes])] if is_sample and is_inner else []
    return beside((), [("name", frame.index.to_numpy(dtype=object)), *columns, *support])


def _changes(result: Any) -> pd.DataFrame:
    pairs = np.nonzero(~np.eye(len(result.classes), dtype=bool))
    ends = pd.DataFrame({"from": result.classes[pairs[0]], "to": result.classes[pairs[1]]})
    return ends.assign(changes=result.transitions[pairs], rate=result.rate_matrix[pairs])


def _summary(result: Any, filled: str, nodes: Array, n_trees: int) -> str:
    given = int(result.labeled.sum())
    average = f", averaged over {n_trees:,} trees" if n_trees > 1 else ""
    if not hasattr(result, "classes"):
        return (
            f"Estimated {filled} by regression, from {counted(given, 'measurement')}. Rate "
            f"{result.rate:.6g}, signal {result.signal:.4g}, log-likelihood "
            f"{result.log_likelihood:.6g}{average}."
        )
    kinds = targets.describe_classes(result.classes)
    start = f"Labeled {filled}, from {counted(given, 'label')} in {kinds}."
    if not hasattr(result, "proba"):
        return f"{start} Ties between classes: {np.sum(~result.unique[nodes]):,}."
    rate = "Rate" if result.model == "ER" else f"Model {result.model}, mean rate"
    aics = ", ".join(f"{model} {aic:.2f}" for model, aic in result.aics.items())
    return (
        f"{start} {rate} {result.rate:.6g}, log-likelihood {result.log_likelihood:.6g}{average}. "
        f"AIC: {aics}."
    )
