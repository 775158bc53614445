"""``hedgerow fit``."""

from typing import Any

import hedgerow
from hedgerow._types import Array
from hedgerow._wording import counted, figure
from hedgerow.cli import _targets as targets
from hedgerow.cli._choices import Features, Input, Scale, Task
from hedgerow.cli._console import BadInput, interactive, quoted, refusing, require, say, warn
from hedgerow.cli._destination import check_model_destination, turn_at
from hedgerow.cli._features import features, say_columns
from hedgerow.cli._tables.layout import Expected
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.rows import Selection
from hedgerow.cli._usage.fit import Method, Settings
from hedgerow.tables.front import describe
from hedgerow.tables.notes import KEY, VERSION
from hedgerow.tables.scaled.fitting import fit_scaler
from hedgerow.tables.scaled.training import Training


def run(table: Input, roles: Features, path: str, settings: Settings) -> None:
    check_model_destination(path, table.path)
    _check(roles, settings)
    with open_table(table, Expected([settings.target], settings.target)) as opened:
        source = opened.source
        place = source.require(settings.target, "named by --target")
        id_place = source.require(roles.id, "named by --id") if roles.id else None
        if id_place == place:
            raise BadInput(f"--id and --target both name {quoted(settings.target)}")
        everything = opened.whole()
        task, why = settings.task, "was given that --task"
        if task is Task.AUTO:
            task, why = targets.choose_task(everything.cells(place))
        if task is Task.REGRESSION and (settings.method is Method.LEARNED or settings.clean):
            option = "--clean" if settings.clean else "--method learned"
            raise BadInput(
                f"{option} is for classes, and {quoted(settings.target)} {why}. "
                "If those are classes, pass --task classification"
            )
        if task is Task.CLASSIFICATION and settings.loss:
            raise BadInput(f"--loss is for numbers, and {quoted(settings.target)} {why}")
        rows = targets.with_target(everything, [place], task)
        if not len(rows):
            raise BadInput(
                f"{source.name}: column {quoted(settings.target)} has no values to learn"
            )
        cells = rows.cells(place)
        if task is Task.REGRESSION:
            y, form = targets.read_numbers(
                cells, None, "If it is a class, pass --task classification"
            )
            target, kind = {"name": cells.name, "unit": form.unit, "mark": form.mark}, ""
        else:
            targets.notice_doubtful_labels(cells)
            y, target = cells.texts(), {"name": cells.name}
            kind = f", {targets.describe_classes(sorted(cells.values))}"
        ids = rows.numbers - 1 if id_place is None else targets.read_ids(rows.cells(id_place))
        say(f"{task.capitalize()}{kind}: {quoted(cells.name)} {why}. --task overrides that.")
        X, encoder = features(rows, roles, place, settings.text_model)
        estimator = _estimator(task, settings)
        with refusing(source.name):
            if settings.method is Method.HEDGEROW:
                notes = _fit(estimator.set_params(encoder=encoder), X, y, ids, settings)
            else:
                estimator, notes = _fit_published(estimator, encoder, X, y, ids, roles, settings)
    id_name = None if id_place is None else source.names[id_place]
    estimator.metadata_[KEY] = notes
    notes |= {VERSION: 2, "target": target, "id": id_name, "rows_read": len(everything)}
    with turn_at(path, if_shared=True):
        estimator.save(path)
    for title, text in notes["report"].items():
        say(f"{title.capitalize()}: {text}")
    say(f"Saved {path}: it stores {len(estimator.example_ids_):,} of {counted(len(y), 'row')}.")


def _fit(estimator: Any, X: Selection, y: Array, ids: Array, settings: Settings) -> dict[str, Any]:
    """Returns the notes that depend on the method."""
    source = X.rows.source

    def named(name: str, option: str) -> str:
        return source.names[source.require(name, f"named by --{option}")]

    signs = {named(name, "increasing"): 1 for name in settings.increasing}
    for name in settings.decreasing:
        if signs.setdefault(named(name, "decreasing"), -1) > 0:
            raise BadInput(f"--increasing and --decreasing both name {quoted(name)}")
    groups: Any = settings.group and named(settings.group, "group")
    # The library follows a column of X by itself. Any other's cells come with each update.
    notes = {"group": groups} if groups and groups not in (X.names or ()) else {}
    groups = targets.read_groups(X.rows, groups) if notes else groups
    estimator.set_params(monotonic_cst=signs or None).fit(X, y, ids=ids, groups=groups)
    say_columns(estimator.set_params(verbose=False).encoder_.columns_, source.names)
    return {"report": _report(estimator), **notes}


def _fit_published(
    estimator: Any, encoder: Any, X: Selection, y: Array, ids: Array, roles: Features, how: Settings
) -> tuple[Any, dict[str, Any]]:
    scaler, table, left_out = fit_scaler(encoder, X, y, roles.scale.choice)
    say_columns(describe(scaler) | left_out, X.rows.source.names)
    training = Training(estimator, scaler, y, ids, 0.2 if how.holdout is None else how.holdout)
    can_weigh = how.method is Method.FOREST and not scaler.is_raw
    estimator = training.run(
        scaler.transform(table), how.weigh if can_weigh else bool(how.weigh), how.clean
    )
    scaler.remember(table, ids, estimator.example_ids_)
    return estimator, {"report": training.report, "scaler": scaler.state()}


def _report(estimator: Any) -> dict[str, str]:
    if (holdout := estimator.holdout_) is None or not holdout.rows:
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


def _estimator(task: Task, settings: Settings) -> Any:
    given = {
        "n_estimators": settings.trees,
        "max_nodes": settings.max_nodes,
        "loss": settings.loss and settings.loss.value,
        "epochs": settings.epochs,
        "growth": settings.growth and settings.growth.value,
        "unreached": settings.unreached and settings.unreached.name.lower(),
    }
    options = {name: value for name, value in given.items() if value is not None}
    family = "Hedgerow" if settings.method is Method.HEDGEROW else "BoundaryForest"
    kind = getattr(hedgerow, family + ("Regressor" if task is Task.REGRESSION else "Classifier"))
    if settings.method is Method.LEARNED:
        kind = hedgerow.nn.DifferentiableBoundaryTreeClassifier
    return kind(**options, random_state=settings.seed, verbose=interactive())


def _check(roles: Features, settings: Settings) -> None:
    if not 0 <= (settings.holdout or 0) <= 0.5:
        raise BadInput(f"--holdout must be from 0 to 0.5, got {settings.holdout:g}")
    given = vars(settings) | {"scale": None if roles.scale is Scale.AUTO else roles.scale}
    for options, methods in (
        (("text_model", "group", "loss", "increasing", "decreasing"), [Method.HEDGEROW]),
        (("clean", "weigh"), [Method.FOREST]),
        (("max_nodes", "scale"), [Method.FOREST, Method.LEARNED]),
        (("epochs", "growth", "unreached"), [Method.LEARNED]),
    ):
        for name in options if settings.method not in methods else ():
            if given[name] not in (None, ()) and (
                given[name] or settings.method is Method.HEDGEROW
            ):
                option = f"--{'no-' * (given[name] is False)}{name.replace('_', '-')}"
                raise BadInput(f"{option} is for --method {' or '.join(methods)}")
    if settings.holdout is not None and settings.method is Method.HEDGEROW:
        warn("--holdout is for --method forest or learned; this one holds out rows by itself")
    if settings.text_model is not None:
        require("sentence_transformers", "text", "--text-model")
    if settings.method is Method.LEARNED:
        require("torch", "torch", "--method learned")
