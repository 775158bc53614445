"""``hedgerow fit``."""

from typing import Any

import hedgerow
from hedgerow._types import Array
from hedgerow._wording import counted, figure
from hedgerow.cli import _targets as targets
from hedgerow.cli._choices import Input, Method, Roles, Scale, Settings, Task
from hedgerow.cli._console import BadInput, interactive, quoted, refusing, require, say, warn
from hedgerow.cli._destination import check_model_destination, turn_at
from hedgerow.cli._features import features, say_columns
from hedgerow.cli._tables.layout import Expected
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.rows import Rows
from hedgerow.tables.front import describe
from hedgerow.tables.notes import KEY, VERSION
from hedgerow.tables.scaled.fitting import fit_scaler
from hedgerow.tables.scaled.training import Training


def run(table: Input, roles: Roles, path: str, settings: Settings) -> None:
    check_model_destination(path, table.path)
    _check(roles, settings)
    assert roles.target is not None
    with open_table(table, Expected([roles.target], roles.target)) as opened:
        source = opened.source
        place = source.require(roles.target, "named by --target")
        id_place = source.require(roles.id, "named by --id") if roles.id else None
        if id_place == place:
            raise BadInput(f"--id and --target both name {quoted(roles.target)}")
        everything = opened.whole()
        task, why = settings.task, "was given that --task"
        if task is Task.AUTO:
            task, why = targets.choose_task(everything.cells(place))
        if task is Task.REGRESSION and (settings.method is Method.LEARNED or settings.clean):
            option = "--clean" if settings.clean else "--method learned"
            raise BadInput(
                f"{option} is for classes, and {quoted(roles.target)} {why}. "
                "If those are classes, pass --task classification"
            )
        rows = targets.with_target(everything, [place], task)
        if not len(rows):
            raise BadInput(f"{source.name}: column {quoted(roles.target)} has no values to learn")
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
        with refusing(source.name):
            estimator, notes = _fit(rows, y, ids, task, roles, settings)
    id_name = None if id_place is None else source.names[id_place]
    estimator.metadata_[KEY] = notes
    notes |= {VERSION: 2, "target": target, "id": id_name, "rows_read": len(everything)}
    with turn_at(path, if_shared=True):
        estimator.save(path)
    for title, text in notes["report"].items():
        say(f"{title.capitalize()}: {text}")
    say(f"Saved {path}: it stores {len(estimator.example_ids_):,} of {counted(len(y), 'row')}.")


def _fit(
    rows: Rows, y: Array, ids: Array, task: Task, roles: Roles, settings: Settings
) -> tuple[Any, dict[str, Any]]:
    """The fitted estimator, and the notes that depend on its method."""
    X, encoder = features(rows, roles, settings.text_model)
    estimator = _estimator(task, settings)
    if settings.method is Method.HEDGEROW:
        names = rows.source.names
        groups: Any = (
            settings.group and names[rows.source.require(settings.group, "named by --group")]
        )
        # The library follows a column of X by itself. Any other's cells come with each update.
        notes = {"group": groups} if groups and groups not in (X.names or ()) else {}
        groups = targets.read_groups(rows, groups) if notes else groups
        estimator.set_params(encoder=encoder).fit(X, y, ids=ids, groups=groups)
        estimator.set_params(verbose=False)
        say_columns(estimator.encoder_.columns_, rows.source.names)
        return estimator, {"report": _report(estimator), **notes}
    scaler, table, left_out = fit_scaler(encoder, X, y, roles.scale.choice)
    say_columns(describe(scaler) | left_out, rows.source.names)
    training = Training(
        estimator, scaler, y, ids, 0.2 if settings.holdout is None else settings.holdout
    )
    is_forest = settings.method is Method.FOREST
    can_weigh = is_forest and not scaler.is_raw
    weigh = settings.weigh if can_weigh or settings.weigh else False
    estimator = training.run(scaler.transform(table), weigh, settings.clean)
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
    return {"held out": str(holdout), "held-out error": error, "other scores": others}


def _estimator(task: Task, settings: Settings) -> Any:
    given = {
        "n_estimators": settings.trees,
        "max_nodes": settings.max_nodes,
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


def _check(roles: Roles, settings: Settings) -> None:
    if not 0 <= (settings.holdout or 0) <= 0.5:
        raise BadInput(f"--holdout must be from 0 to 0.5, got {settings.holdout:g}")
    given = vars(settings) | {"scale": None if roles.scale is Scale.AUTO else roles.scale}
    for options, methods in (
        (("text_model", "group"), [Method.HEDGEROW]),
        (("clean", "weigh"), [Method.FOREST]),
        (("max_nodes", "scale"), [Method.FOREST, Method.LEARNED]),
        (("epochs", "growth", "unreached"), [Method.LEARNED]),
    ):
        for name in options if settings.method not in methods else ():
            if given[name] is not None and (given[name] or settings.method is Method.HEDGEROW):
                option = f"--{'no-' * (given[name] is False)}{name.replace('_', '-')}"
                raise BadInput(f"{option} is for --method {' or '.join(methods)}")
    if settings.holdout is not None and settings.method is Method.HEDGEROW:
        warn("--holdout is for --method forest or learned; this one holds out rows by itself")
    if settings.text_model is not None:
        require("sentence_transformers", "text", "--text-model")
    if settings.method is Method.LEARNED:
        require("torch", "torch", "--method learned")
