"""The commands that make and use a model file. Each imports its work only when it runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from typer import Typer

from hedgerow.cli._choices import (
    COLUMNS,
    OUTPUT,
    Features,
    Help,
    Id,
    Input,
    ModelFile,
    Output,
    Plot,
    Roles,
    Seed,
    columns,
    switch,
)
from hedgerow.cli._usage.declaring import command
from hedgerow.cli._usage.fit import Settings

app = Typer()
_NewModel = Annotated[str | None, Help("MODEL", "Leave the old file as it is.", flags=OUTPUT)]


@command(
    app,
    "fit plants.xlsx --target species --id tag -o plants.model",
    "fit houses.csv --target price --ignore agent --increasing area -o houses.model",
    "fit tickets.csv --target team --text message -o tickets.model",
    "fit digits.csv.gz --target digit --method learned -o digits.model",
)
def fit(
    output: Annotated[str, Help("MODEL", "The file to write.", flags=OUTPUT)],
    settings: Settings,
    roles: Features,
    table: Input,
) -> None:
    """Learn one column of a table from the others, and report the error on held-out rows."""
    from hedgerow.cli._commands import fit

    fit.run(table, roles, output, settings)


@command(app, "update plants.model more.csv", "update old.model more.csv -o new.model")
def update(
    model: ModelFile,
    table: Input,
    roles: Roles,
    output: _NewModel = None,
    target: Annotated[Sequence[str], Help("COLUMN", "If it is not the one of fit.")] = (),
    correct: Annotated[bool, Help(None, "Make each row the last word on rows like it.")] = False,
    shuffle: Annotated[bool, switch("shuffle", "Shuffle each block of rows.")] = True,
    seed: Seed = 0,
) -> None:
    """Add rows to a model. One with a stored id relabels that row."""
    from hedgerow.cli._commands import update

    with update.changing(model, table, output) as loaded:
        update.update(loaded, table, roles, target, correct, seed if shuffle else None)


@command(app, "forget customers.model erased.csv")
def forget(model: ModelFile, table: Input, output: _NewModel = None, id: Id = None) -> None:
    """Remove the rows whose ids a table lists, and all that the model learned from them."""
    from hedgerow.cli._commands import update

    with update.changing(model, table, output) as loaded:
        update.forget(loaded, table, id)


@dataclass(frozen=True)
class Questions:
    """What is asked besides the prediction."""

    proba: Annotated[bool, Help(None, "Add each class's probability.")] = False
    unknown: Annotated[bool, Help(None, "Add whether the row is unlike all that it knows.")] = False
    top: Annotated[int | None, Help("N", "Add the N likeliest classes.", least=1)] = None
    max_error: Annotated[
        float | None, Help("SHARE", "Mark as confident rows of which at most this share is wrong.")
    ] = None
    coverage: Annotated[
        float | None,
        Help(
            "SHARE",
            "Add an interval, or a set of classes, that holds the truth this often.",
            flags=("--coverage", "--interval"),
        ),
    ] = None
    reasons: Annotated[int | None, Help("N", "Add the N columns that mattered most.", least=1)] = (
        None
    )


@command(
    app,
    "predict plants.model new.csv",
    "predict plants.model new.xlsx --proba --keep-all -o answers.xlsx",
    "predict tickets.model new.csv --top 3 --max-error 0.02",
    "predict houses.model new.csv --interval 0.9",
    "predict plants.model < new.csv > answers.csv",
)
def predict(
    model: ModelFile,
    table: Input,
    output: Output,
    questions: Questions,
    roles: Roles,
    keep: Annotated[Sequence[str], columns("Copy a column to the results.")] = (),
    keep_all: Annotated[bool, Help(None, "Copy every column.", COLUMNS)] = False,
) -> None:
    """Answer each row of a table, of any length."""
    from hedgerow.cli._commands import predict

    predict.run(model, table, roles, output, questions, keep, keep_all)


@command(
    app,
    "explain plants.model new.csv --row 3",
    "explain plants.model new.csv --row 3 --plot why.png",
)
def explain(
    model: ModelFile,
    table: Input,
    row: Annotated[int, Help("N", "1 is the first row under the header.")],
    output: Output,
    roles: Roles,
    top: Annotated[int, Help("N", "Examples to show.", least=1, most=1000)] = 5,
    plot: Plot = None,
) -> None:
    """Show the columns and the stored examples behind one row's answer."""
    from hedgerow.cli._commands import explain

    explain.run(model, table, roles, output, row, top, plot)


@command(app, "suspects plants.model --top 50 -o check.xlsx")
def suspects(
    model: ModelFile, output: Output, top: Annotated[int, Help("N", "Rows to list.", least=1)] = 20
) -> None:
    """List the learned rows whose labels the others contradict most."""
    from hedgerow.cli._commands import suspects

    suspects.run(model, top, output)


@command(app, "export plants.model -o plants.served")
def export(
    model: ModelFile, output: Annotated[str, Help("FILE", "Where to write it.", flags=OUTPUT)]
) -> None:
    """Write a model for serving, without its rows. `predict` and the C library open it."""
    from hedgerow.cli._commands import export

    export.run(model, output)


@command(app, "info plants.model")
def info(model: ModelFile, output: Output) -> None:
    """Describe a model: its task, size, error and columns."""
    from hedgerow.cli._commands import info

    info.run(model, output)
