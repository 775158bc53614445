"""``hedgerow fit``."""

import math
from collections.abc import Mapping
from typing import Any

import hedgerow
from hedgerow._types import Array
from hedgerow._wording import counted, figure
from hedgerow.cli import _targets as targets
from hedgerow.cli._console import BadInput, interactive, listed, quoted, require, say, warn
from hedgerow.cli._destination import check_model_destination
from hedgerow.cli._model import turn_at
from hedgerow.cli._options import CLASSES, NUMBERS, OPTIONS, Options
from hedgerow.cli._tables.layout import Expected
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.rows import Rows
from hedgerow.tables.front import KEY, VERSION
from hedgerow.tables.published import Training, fit_adapter

_KINDS = {"date": "dates", "duration": "durations", "text": "text", "categor": "categories"}
_KINDS |= {"vector": "lists of numbers", "": "numbers"}


def run(options: Options) -> None:
    check_model_destination(options.output, options.table)
    _check(options)
    with open_table(options, Expected([options.target], options.target)) as table:
        (place,), ids = table.named("target"), table.named("id")
        if ids == [place]:
            raise BadInput(f"--id and --target both name {quoted(options.target)}")
        id_name = table.names[ids[0]] if ids else None
        everything = table.whole()
        task, why = _task(options, everything.cells(place))
        if not len(rows := targets.with_target(everything, [place], task)):
            raise BadInput(f"{table.name}: column {quoted(options.target)} has no values to learn")
        cells = rows.cells(place)
        if task == NUMBERS:
            y, form = targets.read_numbers(cells, None, f"If it is a class, pass --task {CLASSES}")
            target, kind = {"name": cells.name, "unit": form.unit, "mark": form.mark}, ""
        else:
            targets.notice_doubtful_labels(cells)
            y, target = cells.objects(), {"name": cells.name}
            kind = f", {targets.describe_classes(sorted(cells.values))}"
        names = targets.read_ids(rows.cells(ids[0])) if ids else rows.numbers - 1
        say(f"{task.capitalize()}{kind}: {why}. --task overrides that.")
        (X, declared), estimator = features(rows, place), _estimator(task, options)
        if options.method == "hedgerow":
            encoder = hedgerow.TableEncoder(**declared, text_model=options.text_model)
            notes = _fit(estimator.set_params(encoder=encoder), rows, X, y, names)
        else:
            ramps = options.method == "learned"  # They would make a forest slower and larger.
            adapter, typed = fit_adapter(declared, X, y, options.scale, ramps)
            say_columns(adapter.columns_, table.names)
            training = Training(estimator, adapter, y, names, options.holdout)
            estimator = training.run(typed, options.weigh, options.clean)
            notes = {"report": training.report}
    notes |= {VERSION: 2, "target": target, "id": id_name, "rows_read": len(everything)}
    estimator.metadata_[KEY] = notes
    with turn_at(options.output, if_shared=True):
        estimator.save(options.output)
    for title, text in notes["report"].items():
        say(f"{title.capitalize()}: {text}")
    stored = f"{len(estimator.example_ids_):,} of {counted(len(y), 'row')}"
    say(f"Saved {options.output}: it stores {stored}.")


def _check(options: Options) -> None:
    if math.isnan(options.holdout or 0):
        raise BadInput("--holdout must be a number")
    if options.method == "hedgerow" and options.holdout is not None:
        warn("--holdout is for --method forest or learned; this one holds out rows by itself")
        options.holdout = None
    if options.method == "learned":  # It neither cleans nor weighs, so --no-clean does no harm.
        options.clean, options.weigh = options.clean or None, options.weigh or None
        require("torch", "torch", "--method learned")
    for title, own in OPTIONS["fit"].items():
        if title.startswith("For") and options.method not in title.split():
            options.refuse(f"is {title.lower()}", *(each.name for each in own))
    if options.text_model is not None:
        require("sentence_transformers", "text", "--text-model")


def _task(options: Options, cells: Any) -> tuple[str, str]:
    given = options.task, "was given that --task"
    task, why = given if options.task else targets.choose_task(cells)
    why = f"{quoted(cells.name)} {why}"
    if task == CLASSES:
        options.refuse(f"is for numbers, and {why}", "loss")
    elif options.method == "learned" or options.clean:
        raise BadInput(
            f"{'--clean' if options.clean else '--method learned'} is for classes, and {why}. "
            f"If those are classes, pass --task {CLASSES}"
        )
    return task, why


def features(rows: Rows, target: int) -> tuple[Any, dict[str, Any]]:
    """Every named column but the target, the id and those to ignore, and their declared roles."""
    table = rows.source
    taken = {target, *table.named("id"), *table.named("ignore")}
    forced, texts = set(table.named("category")) - taken, set(table.named("text"))
    if clash := texts & (taken | forced):
        raise BadInput(f"--text and another option both name {quoted(table.names[min(clash)])}")
    nameless = table.unnamed - taken - forced - texts
    if filled := [table.names[n] for n in sorted(nameless) if any(rows.cells(n).values)]:
        say(f"Left out, without a name in the header: {listed(filled)}")
    if not (places := [n for n in range(len(table.names)) if n not in taken | nameless]):
        raise BadInput(f"{table.name} has no column to learn from")
    names = [table.names[place] for place in places]
    for name in names:
        table.find(name)  # Refuses a repeated name.
    categories, text = ([table.names[n] for n in sorted(own)] for own in (forced, texts))
    return rows.select(places, names), {"categories": categories, "text": text}


def say_columns(made: Mapping[Any, str], order: list[str]) -> None:
    groups: dict[str, list[str]] = {}
    for name in filter(made.__contains__, order):
        kind = next(title for word, title in _KINDS.items() if word in made[name].partition(",")[0])
        title = f"Columns of {kind}" + ", not scaled" * ("not scaled" in made[name])
        if made[name].startswith("left out: "):
            title = made[name].replace("left out:", "Left out,")
        groups.setdefault(title, []).append(name)
    for title in sorted(groups, key=lambda title: title.startswith("Left")):
        say(f"{title}: {listed(groups[title])}")


def _estimator(task: str, options: Options) -> Any:
    options.n_estimators, options.random_state = options.trees, options.seed
    options.unreached = options.unreached and options.unreached.replace("-", "_")
    names = "n_estimators", "random_state", "max_nodes", "loss", "epochs", "growth", "unreached"
    family = "Hedgerow" if options.method == "hedgerow" else "BoundaryForest"
    kind = getattr(hedgerow, family + ("Regressor" if task == NUMBERS else "Classifier"))
    if options.method == "learned":
        kind = hedgerow.nn.DifferentiableBoundaryTreeClassifier
    return kind(**options.given(*names), verbose=interactive())


def _fit(estimator: Any, rows: Rows, X: Any, y: Array, ids: Array) -> dict[str, Any]:
    """Returns the notes that depend on the method."""
    table, options = rows.source, ("increasing", "decreasing", "group")
    rising, falling, group = ([table.names[n] for n in table.named(option)] for option in options)
    if both := set(rising).intersection(falling):
        raise BadInput(f"--increasing and --decreasing both name {listed(sorted(both))}")
    signs = dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)
    groups: Any = group[0] if group else None
    # The library follows a column of X by itself. Any other's cells come with each update.
    notes = {"group": groups} if groups and groups not in (X.names or ()) else {}
    groups = targets.read_groups(rows, groups) if notes else groups
    estimator.set_params(monotonic_cst=signs or None).fit(X, y, ids=ids, groups=groups)
    say_columns(estimator.set_params(verbose=False).encoder_.columns_, table.names)
    return {"report": _report(estimator.holdout_), **notes}


def _report(holdout: Any) -> dict[str, str]:
    if not holdout.rows:
        return {"held-out error": "not measured, as no rows were held out"}
    scores, count = holdout.scores, counted(holdout.rows, "row")
    if "rmse" in scores:
        usual = f"always giving the mean gives RMSE {figure(scores['baseline_rmse'])}"
        error = f"RMSE {figure(scores['rmse'])} on {count}; {usual}"
        others = f"mean absolute error {figure(scores['mae'])}"
    else:
        usual = f"always giving the commonest answer gives {scores['baseline_error']:.1%}"
        error = f"{scores['error']:.1%} on {count}; {usual}"
        others = f"log loss {scores['log_loss']:.3f}, AUC {scores['auc']:.3f}"
    return {"holdout": str(holdout), "held-out error": error, "other scores": others}
