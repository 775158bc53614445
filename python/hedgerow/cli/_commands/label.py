"""``hedgerow label``, on a table of features."""

from typing import Any

import numpy as np

import hedgerow
from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.cli import _targets as targets
from hedgerow.cli._choices import Features, Input, LabelMethod, Output
from hedgerow.cli._console import BadInput, interactive, quoted, refusing, say
from hedgerow.cli._features import features, say_columns
from hedgerow.cli._tables.layout import Expected
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.rows import Rows
from hedgerow.cli._tables.writer import check_output, distinct_names, open_writer
from hedgerow.cli._usage.labels import Labeling
from hedgerow.tables.front import describe
from hedgerow.tables.scaled.fitting import fit_scaler
from hedgerow.tables.scaled.scaler import Scaler
from hedgerow.tables.scaled.training import Training

GIVEN, OURS = "given", "model-labelled"
_FEWEST_TO_WEIGH = 40
_BLOCK_CELLS = 1 << 20


def run(table: Input, roles: Features, output: Output, how: Labeling) -> None:
    target, suggest = how.target[-1], how.suggest
    check_output(output, table.path)
    with open_table(table, Expected([target], target)) as opened:
        source = opened.source
        place = source.require(target, "named by --target")
        rows = opened.whole()
        cells = rows.cells(place)
        classes = np.array(sorted(set(cells.values) - source.gaps), dtype=object)
        if not len(classes) and not suggest:
            raise BadInput(
                f"{source.name}: column {quoted(cells.name)} has no labels. Fill in a few; "
                "--suggest 10 tells which"
            )
        targets.refuse_measurements(cells)
        targets.notice_doubtful_labels(cells)
        # Numbers stand in for the labels, so that a class may be called -1 or None.
        numbers = {label: n for n, label in enumerate(classes)}
        y = np.array([numbers.get(label, -1) for label in cells.values])[cells.codes]
        X, encoder = features(rows, roles, place)
        with refusing(source.name):
            scaler, typed, left_out = fit_scaler(encoder, X, None, roles.scale.choice)
    say_columns(describe(scaler) | left_out, source.names)
    given = y >= 0
    usable = given | ~typed.blank_rows(range(len(scaler.parts)))
    with refusing(source.name):
        model = _estimator(how)
        model.fit(_weighed(scaler, scaler.transform(typed), y, how.seed)[usable], y[usable])
        results = _results(model, classes, y, usable, how.proba)
        if suggest:
            picks = np.flatnonzero(usable)[_suggest(model, suggest, int(np.sum(usable & ~given)))]
            results["suggested"] = np.full(len(y), np.nan)
            results["suggested"][picks] = np.arange(len(picks)) + 1
    id_place = source.find(roles.id) if roles.id else None
    _write(rows, place, id_place, results, output)

    if len(classes):
        filled, kinds = (
            counted(int(np.sum(usable & ~given)), "row"),
            targets.describe_classes(classes),
        )
        say(f"Labeled {filled}, from {counted(int(given.sum()), 'label')} in {kinds}.")
    if not usable.all():
        say(f"Left {counted(int(np.sum(~usable)), 'row')} empty, with no values to go on.")
    if suggest and len(picks):
        names = rows.numbers if id_place is None else rows.cells(id_place).texts()
        shown = ", ".join(map(str, names[picks[:30]])) + (", ..." if len(picks) > 30 else "")
        say(f"Most worth labeling next ({'row' if id_place is None else 'id'}): {shown}")


def _weighed(scaler: Scaler, X: Array, y: Array, seed: int) -> Array:
    """The rows, with the columns weighed if the labels are enough to show that this helps."""
    given = np.flatnonzero(y >= 0)
    if len(given) >= _FEWEST_TO_WEIGH and not scaler.is_raw:
        judge = hedgerow.BoundaryForestClassifier(random_state=seed)
        Training(judge, scaler, y[given], given, 0.4).weighed(X[given], None)
    if not scaler.weights:
        return X
    say("Weighed the columns by their importance, which did better on held-out labels.")
    return np.asarray(X * scaler.by_feature(scaler.weights))


def _estimator(how: Labeling) -> Any:
    options: dict[str, Any] = {"random_state": how.seed, "verbose": interactive()}
    if how.method is LabelMethod.NEAREST:
        return hedgerow.TreeNeighborClassifier(**options)
    return hedgerow.TreeBayesClassifier(**options).set_params(rate=how.rate or "auto")


def _suggest(model: Any, wanted: int, unlabeled: int) -> Array:
    return np.asarray(model.suggest(min(wanted, unlabeled)) if unlabeled else [], dtype=np.intp)


def _results(model: Any, classes: Array, y: Array, usable: Array, proba: bool) -> dict[str, Array]:
    given, answers = y >= 0, np.full(len(y), -1)
    shares = np.full((len(y), len(classes)), np.nan)
    if len(classes):
        answers[usable], shares[usable] = model.transduction_, model.label_distributions_
        answers[given] = y[given]
    ours = (answers >= 0) & ~given
    confidence = np.full(len(y), np.nan)
    confidence[ours] = shares[ours, answers[ours]]
    results = {
        "prediction": np.append(classes, "")[answers],
        "source": np.where(given, GIVEN, np.where(ours, OURS, "")),
        "confidence": confidence,
    }
    if proba:
        names = distinct_names([*results, "suggested"], list(classes))
        results |= dict(zip(names, shares.T, strict=True))
    return results


def _write(
    rows: Rows, target: int, id_place: int | None, results: dict[str, Array], output: Output
) -> None:
    """The table as it was, with the target filled in and our columns at the end."""
    names = distinct_names(["prediction"], rows.source.names)
    copied = [name for place, name in enumerate(names) if place not in (target, id_place)]
    columns = [rows.cells(place) for place in range(len(names))]
    values = [np.array(column.values, dtype=object) for column in columns]
    size = max(_BLOCK_CELLS // len(names), 1)
    with open_writer(output, [*names, *distinct_names(names, list(results))], copied) as write:
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            texts = [own[column.codes[part]] for own, column in zip(values, columns, strict=True)]
            texts[target] = results["prediction"][part]
            write([*texts, *(column[part] for column in results.values())])
