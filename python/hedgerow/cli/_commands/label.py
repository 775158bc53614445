"""``hedgerow label``, on a table of features."""

from typing import Any

import numpy as np

import hedgerow
from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.cli import _targets as targets
from hedgerow.cli._commands import label_tree
from hedgerow.cli._commands.fit import features, say_columns
from hedgerow.cli._console import BadInput, interactive, quoted, say, warn
from hedgerow.cli._options import OPTIONS, Options
from hedgerow.cli._tables.layout import Expected
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.writer import Columns, beside, check_output, write
from hedgerow.tables.published import fit_adapter, weigh_by_few


def run(options: Options) -> None:
    options.rate = None if options.rate == "auto" else options.rate
    if options.method == "nearest":
        options.refuse("is for --method bayes", "rate")
    if options.tree:
        options.refuse("is not for --tree", "suggest", "ignore", "text", "scale")
        label_tree.run(options)
        return
    options.refuse("needs --tree", *(str(each.name) for each in OPTIONS["label"]["On a tree"]))
    if not options.target:
        raise BadInput("name the column to fill in with --target, or a tree with --tree")
    if len(set(options.target)) > 1:
        warn(f"without --tree, only the last --target is filled in: {quoted(options.target[-1])}")
    _label_rows(options, options.target[-1])


def _label_rows(options: Options, target: str) -> None:
    check_output(options.output, options.table)
    with open_table(options, Expected([target], target)) as table:
        place, rows = table.require(target, "named by --target"), table.whole()
        cells = rows.cells(place)
        classes = np.array(sorted(set(cells.values) - table.gaps), dtype=object)
        if not len(classes) and not options.suggest:
            raise BadInput(
                f"{table.name}: column {quoted(cells.name)} has no labels. Fill in a few; "
                "--suggest 10 tells which"
            )
        if targets.count_fractions(cells) > max(targets.MOST_CLASSES, len(cells.values) / 2):
            raise BadInput(
                f"{table.name}: column {quoted(cells.name)} holds measurements, and label "
                "fills in classes. For numbers, use fit and then predict"
            )
        targets.notice_doubtful_labels(cells)
        # Numbers stand in for the labels, so that a class may be called -1 or None.
        numbers = {label: n for n, label in enumerate(classes)}
        y = np.array([numbers.get(label, -1) for label in cells.values])[cells.codes]
        X, declared = features(rows, place)
        adapter, typed = fit_adapter(declared, X, None, options.scale)
        say_columns(adapter.columns_, table.names)
        judge = hedgerow.BoundaryForestClassifier(random_state=options.seed)
        weigh_by_few(judge, adapter, typed, y)
        if adapter.weights.min() < 1:
            say("Weighed the columns by their importance, which did better on held-out labels.")
        usable = (y >= 0) | ~typed.blank_rows(adapter.encoder.used)
        kind = "TreeNeighborClassifier" if options.method == "nearest" else "TreeBayesClassifier"
        model = getattr(hedgerow, kind)(random_state=options.seed, verbose=interactive())
        model.set_params(**options.given("rate")).fit(adapter.features(typed)[usable], y[usable])
        ours, filled = _results(model, classes, y, usable, options), int(np.sum(usable & (y < 0)))
    id_place = table.find(options.id) if options.id else None
    # The table as it was, with the target filled in and our columns at the end.
    theirs = [rows.cells(n).objects() for n in range(len(table.names))]
    theirs[place] = ours["prediction"]
    columns = beside(["prediction"], zip(table.names, theirs, strict=True))
    copied = set(range(len(columns))) - {place, id_place}
    write(options, [columns | beside(columns, ours.items())], copied)

    if len(classes):
        given = f"{counted(int(np.sum(y >= 0)), 'label')} in {targets.describe_classes(classes)}"
        say(f"Labeled {counted(filled, 'row')}, from {given}.")
    if not usable.all():
        say(f"Left {counted(int(np.sum(~usable)), 'row')} empty, with no values to go on.")
    if count := min(options.suggest or 0, filled):
        names = rows.numbers if id_place is None else theirs[id_place]
        shown = ", ".join(map(str, names[np.argsort(ours["suggested"])[: min(count, 30)]]))
        shown += ", ..." * (count > 30)
        say(f"Most worth labeling next ({'row' if id_place is None else 'id'}): {shown}")


def _results(model: Any, classes: Array, y: Array, usable: Array, options: Options) -> Columns:
    given, answers = y >= 0, np.full(len(y), -1)
    shares = np.full((len(y), len(classes)), np.nan)
    if len(classes):
        answers[usable], shares[usable] = model.transduction_, model.label_distributions_
        answers[given] = y[given]
    ours = (answers >= 0) & ~given
    confidence, ranks = np.full((2, len(y)), np.nan)
    confidence[ours] = shares[ours, answers[ours]]
    results: Columns = {
        "prediction": np.append(classes, "")[answers],
        "source": np.where(given, label_tree.GIVEN, np.where(ours, label_tree.OURS, "")),
        "confidence": confidence,
    }
    if options.proba:
        results |= beside([*results, "suggested"], zip(classes, shares.T, strict=True))
    if count := min(options.suggest or 0, int(np.sum(usable & ~given))):
        picks = np.flatnonzero(usable)[model.suggest(count)]
        ranks[picks] = np.arange(len(picks)) + 1
    return results | ({"suggested": ranks} if options.suggest else {})
