"""``hedgerow fit``."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import hedgerow
from hedgerow.cli._choices import Input, Method, Roles, Task
from hedgerow.cli._console import (
    BadInput,
    counted,
    figure,
    interactive,
    quoted,
    refusing,
    require,
    say,
)
from hedgerow.cli._model import Model, Notes
from hedgerow.cli._prepare import target as targets
from hedgerow.cli._prepare.survey import number_column, survey
from hedgerow.cli._tables.files import check_destination
from hedgerow.cli._tables.layout import Expected
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._tables.rows import Array

FEWEST_TO_HOLD_OUT = 20
MOST_HELD_OUT = 5000
FEWEST_TO_CALIBRATE = 20


@dataclass(frozen=True)
class Settings:
    method: Method
    task: Task
    holdout: float
    clean: bool | None
    trees: int | None
    max_nodes: int | None
    epochs: int | None
    seed: int


def run(table: Input, roles: Roles, path: str, settings: Settings) -> None:
    _check(table, path, settings)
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
        target = {"name": cells.name}
        if task is Task.REGRESSION:
            column, y = number_column(cells, ", or pass --task classification")
            target |= {"unit": column.unit, "mark": column.mark}
        else:
            y = cells.texts()
            targets.notice_doubtful_labels(cells)
        ids = rows.numbers - 1 if id_place is None else targets.read_ids(rows.cells(id_place))
        held = _hold_out(y, task, settings)
        found = survey(rows, roles, lambda features: _relevant(features[~held], y[~held], task))

    kind = f", {targets.describe_classes(np.unique(y))}" if task is Task.CLASSIFICATION else ""
    say(f"{task.capitalize()}{kind}: {quoted(cells.name)} {why}. --task overrides that.")
    for line in found.report():
        say(line)
    with refusing(source.name):
        estimator, report = _train(found.prepared.X, y, ids, held, task, settings)
    id_name = None if id_place is None else source.names[id_place]
    model = Model(estimator, found.preparation, Notes(target, id_name, len(everything), report))
    model.remember(found.prepared, ids)
    model.save(path)
    for title, text in report:
        say(f"{title.capitalize()}: {text}")
    say(f"Saved {path}: it stores {len(estimator.example_ids_):,} of {counted(len(y), 'row')}.")


def _check(table: Input, path: str, settings: Settings) -> None:
    if path == "-":
        raise BadInput("-o must name a file: a model is not written to standard output")
    check_destination(path, table.path)
    if not 0 <= settings.holdout <= 0.5:
        raise BadInput(f"--holdout must be from 0 to 0.5, got {settings.holdout:g}")
    if settings.method is Method.LEARNED:
        require("torch", "torch", "--method learned")
        if settings.clean is not None:
            raise BadInput("--clean and --no-clean are for --method forest")
    elif settings.epochs is not None:
        raise BadInput("--epochs is for --method learned")


def _hold_out(y: Array, task: Task, settings: Settings) -> Array:
    """A random share of the rows, which leaves every class some to learn from."""
    held = np.zeros(len(y), bool)
    if len(y) < FEWEST_TO_HOLD_OUT:
        return held
    order = np.random.default_rng(settings.seed).permutation(len(y))
    if task is Task.CLASSIFICATION:
        order = np.delete(order, np.unique(y[order], return_index=True)[1])
    held[order[: min(round(settings.holdout * len(y)), MOST_HELD_OUT)]] = True
    return held


def _relevant(features: Array, y: Array, task: Task) -> bool:
    from sklearn.feature_selection import f_classif, f_regression

    varying = features[:, features.std(axis=0) > 0]
    if not varying.size or len(y) < FEWEST_TO_HOLD_OUT or len(np.unique(y)) < 2:
        return False
    with np.errstate(all="ignore"):
        _, chance = (f_regression if task is Task.REGRESSION else f_classif)(varying, y)
    return bool((chance < 1e-4).any())


def _estimator(task: Task, settings: Settings, **extra: Any) -> Any:
    given = {
        "n_estimators": settings.trees,
        "max_nodes": settings.max_nodes,
        "epochs": settings.epochs,
    }
    options = {name: value for name, value in given.items() if value is not None}
    options |= {"random_state": settings.seed, "verbose": interactive(), **extra}
    if settings.method is Method.LEARNED:
        from hedgerow.nn import DifferentiableBoundaryTreeClassifier

        return DifferentiableBoundaryTreeClassifier(**options)
    if task is Task.REGRESSION:
        return hedgerow.BoundaryForestRegressor(**options)
    return hedgerow.BoundaryForestClassifier(**options)


def _train(
    X: Array, y: Array, ids: Array, held: Array, task: Task, settings: Settings
) -> tuple[Any, list[list[str]]]:
    """Fit without the held-out rows, measure and calibrate on them, then learn them too."""

    def fitted(**extra: Any) -> tuple[Any, Array]:
        model = _estimator(task, settings, **extra).fit(X[~held], y[~held], ids=ids[~held])
        model.set_params(verbose=False)
        return model, model.predict(X[held]) if held.any() else y[held]

    clean = bool(settings.clean)
    model, answers = fitted(clean=True) if clean else fitted()
    if not held.any():
        return model, [["held-out error", "not measured, as no rows were held out"]]
    if task is Task.REGRESSION:
        model.partial_fit(X[held], y[held], ids=ids[held])
        return model, [["held-out error", _regression_error(answers, y[held], y[~held])]]

    report = []
    wrong = answers != y[held]
    if settings.clean is None and settings.method is Method.FOREST:
        errors = ""
        if wrong.sum() > 1:
            other, other_answers = fitted(clean=True)
            other_wrong = other_answers != y[held]
            errors = f" (error {other_wrong.mean():.1%} with it, {wrong.mean():.1%} without)"
            # Cleaning drops rows, so it must win by more than the noise of the comparison.
            if wrong.sum() - other_wrong.sum() > np.sqrt(np.sum(wrong != other_wrong)):
                model, wrong, clean = other, other_wrong, True
        report.append(["cleaning of wrong labels", ("on" if clean else "off") + errors])
    report.insert(0, ["held-out error", _classification_error(wrong, y[held], y[~held])])

    if held.sum() >= FEWEST_TO_CALIBRATE and len(model.classes_) > 1:
        model.calibrate(X[held], y[held])
        report.append(["probabilities", "calibrated on the held-out rows"])
    else:
        report.append(["probabilities", "not calibrated, for lack of held-out rows or of classes"])
    if clean:
        # Otherwise the wrong labels among the held-out rows would get in after all.
        suspects = _estimator(task, settings, clean=True).fit(X, y).suspect_ids_
        held = held & ~np.isin(np.arange(len(y)), suspects)
    if held.any():
        model.partial_fit(X[held], y[held], ids=ids[held])
    return model, report


def _classification_error(wrong: Array, truth: Array, learned: Array) -> str:
    classes, counts = np.unique(learned, return_counts=True)
    usual = classes[counts.argmax()]
    return (
        f"{wrong.mean():.1%} ({wrong.sum():,} of {counted(len(wrong), 'row')}); "
        f"always answering {quoted(usual)} gives {np.mean(truth != usual):.1%}"
    )


def _regression_error(answers: Array, truth: Array, learned: Array) -> str:
    ours, plain = (np.sqrt(np.mean((guess - truth) ** 2)) for guess in (answers, learned.mean()))
    return (
        f"RMSE {figure(ours)} on {counted(len(truth), 'row')}; "
        f"always answering the mean gives {figure(plain)}"
    )
