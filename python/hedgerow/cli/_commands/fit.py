"""``hedgerow fit``."""

import numpy as np

from hedgerow._schema.relevance import is_relevant
from hedgerow._wording import counted
from hedgerow.cli._choices import Input, Method, Roles, Scale, Task
from hedgerow.cli._console import BadInput, quoted, refusing, require, say
from hedgerow.cli._destination import check_model_destination, turn_at
from hedgerow.cli._model import Model, Notes
from hedgerow.cli._prepare import target as targets
from hedgerow.cli._prepare.survey import number_column, survey, table_encoder
from hedgerow.cli._tables.layout import Expected
from hedgerow.cli._tables.reader import open_table
from hedgerow.cli._training import Settings, Training, hold_out


def run(table: Input, roles: Roles, path: str, settings: Settings) -> None:
    _check(table, roles, path, settings)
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
        held, regression = hold_out(y, task, settings), task is Task.REGRESSION
        found = survey(
            rows,
            roles,
            lambda features: is_relevant(features[~held], y[~held], regression),
            frame=settings.method is Method.HEDGEROW,
        )

    kind = f", {targets.describe_classes(np.unique(y))}" if task is Task.CLASSIFICATION else ""
    say(f"{task.capitalize()}{kind}: {quoted(cells.name)} {why}. --task overrides that.")
    training = Training(y, ids, held, task, settings)
    with refusing(source.name):
        if found.preparation.frame:
            encoder = table_encoder(found, roles, source, settings.text_model)
            estimator, report = training.run_on_frame(found.prepared.X, encoder)
            lines = found.report(estimator.encoder_.columns_)
        else:
            (estimator, report), lines = training.run(found), found.report()
    for line in lines:
        say(line)
    id_name = None if id_place is None else source.names[id_place]
    model = Model(estimator, found.preparation, Notes(target, id_name, len(everything), report))
    model.remember(found.prepared, ids)
    with turn_at(path, if_shared=True):
        model.save(path)
    for title, text in report:
        say(f"{title.capitalize()}: {text}")
    say(f"Saved {path}: it stores {len(estimator.example_ids_):,} of {counted(len(y), 'row')}.")


def _check(table: Input, roles: Roles, path: str, settings: Settings) -> None:
    check_model_destination(path, table.path)
    if not 0 <= settings.holdout <= 0.5:
        raise BadInput(f"--holdout must be from 0 to 0.5, got {settings.holdout:g}")
    if settings.method is not Method.FOREST and (settings.clean or settings.weigh):
        raise BadInput("--clean and --weigh are for --method forest")
    if settings.method is Method.HEDGEROW:
        if settings.max_nodes or roles.scale is not Scale.AUTO:
            raise BadInput("--max-nodes and --scale are for --method forest or learned")
        if settings.text_model is not None:
            require("sentence_transformers", "text", "--text-model")
    elif roles.text or settings.text_model is not None:
        raise BadInput(
            f"--text and --text-model are for --method hedgerow, and the other options "
            f"select --method {settings.method}"
        )
    if settings.method is Method.LEARNED:
        require("torch", "torch", "--method learned")
    elif settings.epochs or settings.growth or settings.unreached:
        raise BadInput("--epochs, --growth and --unreached are for --method learned")
