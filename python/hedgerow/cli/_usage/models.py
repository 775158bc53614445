"""The commands that make and use a model file."""

from typing import Annotated

from typer import Option, Typer

from hedgerow.cli._choices import (
    Growth,
    Input,
    Method,
    Output,
    Roles,
    Scale,
    Settings,
    Task,
    Unreached,
)
from hedgerow.cli._usage import options as o

app = Typer()
_FOREST, _LEARNED = "For --method forest", "For --method learned, which needs torch"
_NewModel = Annotated[
    str | None, Option("--output", "-o", metavar="MODEL", help="Leave the old file as it is.")
]


@app.command(
    epilog=o.examples(
        "fit plants.xlsx --target species --id tag -o plants.model",
        "fit houses.csv --target price --ignore agent -o houses.model",
        "fit tickets.csv --target team --text message -o tickets.model",
        "fit digits.csv.gz --target digit --method learned -o digits.model",
    )
)
def fit(
    table: o.Table = "-",
    *,
    target: Annotated[str, Option("--target", metavar="COLUMN", help="The column to predict.")],
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    method: Annotated[Method, Option("--method", help="The kind of model.")] = Method.HEDGEROW,
    task: Annotated[Task, Option("--task", help="auto looks at the target's values.")] = Task.AUTO,
    holdout: Annotated[
        float | None,
        Option(
            "--holdout",
            metavar="SHARE",
            help="Rows to measure on: 0.2 by default.",
            rich_help_panel=_FOREST,
        ),
    ] = None,
    clean: Annotated[
        bool | None,
        Option(
            "--clean/--no-clean",
            help="Drop rows whose label looks wrong. By default the held-out rows decide.",
            show_default=False,
            rich_help_panel=_FOREST,
        ),
    ] = None,
    weigh: Annotated[
        bool | None,
        Option(
            "--weigh/--no-weigh",
            help="Let telling columns count for more. By default the held-out rows decide.",
            show_default=False,
            rich_help_panel=_FOREST,
        ),
    ] = None,
    trees: Annotated[
        int | None,
        Option("--trees", metavar="N", min=1, help="By default 48; forest 50; learned 1."),
    ] = None,
    max_nodes: Annotated[
        int | None,
        Option(
            "--max-nodes",
            metavar="N",
            min=2,
            help="Limit the size of each tree.",
            rich_help_panel=_FOREST,
        ),
    ] = None,
    epochs: Annotated[
        int | None,
        Option(
            "--epochs", metavar="N", min=1, help="Passes over the rows.", rich_help_panel=_LEARNED
        ),
    ] = None,
    growth: Annotated[
        Growth | None,
        Option("--growth", help="inserted is as published.", rich_help_panel=_LEARNED),
    ] = None,
    unreached: Annotated[
        Unreached | None,
        Option(
            "--unreached",
            help="What the loss does with a row that scores 0.",
            rich_help_panel=_LEARNED,
        ),
    ] = None,
    seed: o.Seed = 0,
    id: o.Id = None,
    ignore: o.Ignore = None,
    category: o.Category = None,
    group: Annotated[
        str | None,
        Option(
            "--group",
            metavar="COLUMN",
            help="Hold out together the rows that share its value, such as one customer's.",
            rich_help_panel=o.COLUMNS,
        ),
    ] = None,
    text: Annotated[
        list[str] | None,
        Option(
            "--text",
            metavar="COLUMN",
            help="Treat a column as free text, whatever it holds. May be repeated.",
            rich_help_panel=o.COLUMNS,
        ),
    ] = None,
    text_model: Annotated[
        str | None,
        Option(
            "--text-model",
            metavar="NAME",
            help="A sentence-transformers model or folder, to use in place of n-grams.",
            rich_help_panel=o.COLUMNS,
        ),
    ] = None,
    scale: o.Scale = Scale.AUTO,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Learn one column of a table from the others, and report the error on held-out rows."""
    from hedgerow.cli._commands import fit

    fit.run(
        Input(table, separator, decimal, dates, encoding, sheet),
        Roles(target, id, tuple(ignore or ()), tuple(category or ()), scale, tuple(text or ())),
        output,
        Settings(
            method,
            task,
            seed,
            holdout,
            clean,
            weigh,
            trees,
            max_nodes,
            epochs,
            growth,
            unreached,
            text_model,
            group,
        ),
    )


@app.command(
    epilog=o.examples("update plants.model more.csv", "update old.model more.csv -o new.model")
)
def update(
    model: o.Model,
    table: o.Table = "-",
    output: _NewModel = None,
    target: Annotated[
        list[str] | None,
        Option("--target", metavar="COLUMN", help="If it is not the one that fit was given."),
    ] = None,
    correct: Annotated[
        bool, Option("--correct", help="Make each row the last word on rows like it.")
    ] = False,
    shuffle: Annotated[
        bool, Option("--shuffle/--no-shuffle", help="Shuffle each block of rows.")
    ] = True,
    seed: o.Seed = 0,
    id: o.Id = None,
    ignore: o.Ignore = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Add rows to a model. One with a stored id relabels that row."""
    from hedgerow.cli._commands import update

    source = Input(table, separator, decimal, dates, encoding, sheet)
    roles = Roles(id=id, ignore=tuple(ignore or ()))
    with update.changing(model, source, output) as loaded:
        update.update(loaded, source, roles, target or [], correct, seed if shuffle else None)


@app.command(epilog=o.examples("forget customers.model erased.csv"))
def forget(
    model: o.Model,
    table: o.Table = "-",
    output: _NewModel = None,
    id: o.Id = None,
    separator: o.Separator = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Remove the rows whose ids a table lists, and all that the model learned from them."""
    from hedgerow.cli._commands import update

    source = Input(table, separator, encoding=encoding, sheet=sheet)
    with update.changing(model, source, output) as loaded:
        update.forget(loaded, source, id)


@app.command(
    epilog=o.examples(
        "predict plants.model new.csv",
        "predict plants.model new.xlsx --proba --keep-all -o answers.xlsx",
        "predict tickets.model new.csv --top 3 --max-error 0.02",
        "predict houses.model new.csv --interval 0.9",
        "predict plants.model < new.csv > answers.csv",
    )
)
def predict(
    model: o.Model,
    table: o.Table = "-",
    output: o.Out = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    unknown: Annotated[
        bool, Option("--unknown", help="Add whether the row is unlike all that the model knows.")
    ] = False,
    top: Annotated[
        int | None,
        Option(
            "--top", metavar="N", min=1, help="Add the N likeliest classes, with probabilities."
        ),
    ] = None,
    max_error: Annotated[
        float | None,
        Option(
            "--max-error",
            metavar="SHARE",
            help="Mark as confident the rows that can be answered with at most this share wrong.",
        ),
    ] = None,
    coverage: Annotated[
        float | None,
        Option(
            "--coverage",
            "--interval",
            metavar="SHARE",
            help="Add an interval, or a set of classes, that holds the truth this often.",
        ),
    ] = None,
    reasons: Annotated[
        int | None,
        Option("--reasons", metavar="N", min=1, help="Add the N columns that mattered most."),
    ] = None,
    escape_formulas: o.EscapeFormulas = None,
    keep: Annotated[
        list[str] | None,
        Option(
            "--keep",
            metavar="COLUMN",
            help="Copy a column to the results. May be repeated.",
            rich_help_panel=o.COLUMNS,
        ),
    ] = None,
    keep_all: Annotated[
        bool, Option("--keep-all", help="Copy every column.", rich_help_panel=o.COLUMNS)
    ] = False,
    id: o.Id = None,
    ignore: o.Ignore = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Answer each row of a table, of any length."""
    from hedgerow.cli._answers import Questions
    from hedgerow.cli._commands import predict

    predict.run(
        model,
        Input(table, separator, decimal, dates, encoding, sheet),
        Roles(id=id, ignore=tuple(ignore or ())),
        Output(output, escape_formulas),
        Questions(proba, unknown, top, max_error, coverage, reasons),
        keep or [],
        keep_all,
    )


@app.command(
    epilog=o.examples(
        "explain plants.model new.csv --row 3",
        "explain plants.model new.csv --row 3 --plot why.png",
    )
)
def explain(
    model: o.Model,
    table: o.Table = "-",
    *,
    row: Annotated[int, Option("--row", metavar="N", help="1 is the first row under the header.")],
    top: Annotated[
        int, Option("--top", metavar="N", min=1, max=1000, help="Examples to show.")
    ] = 5,
    plot: o.Plot = None,
    output: o.Out = None,
    escape_formulas: o.EscapeFormulas = None,
    id: o.Id = None,
    ignore: o.Ignore = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Show the columns and the stored examples behind one row's answer."""
    from hedgerow.cli._commands import explain

    source = Input(table, separator, decimal, dates, encoding, sheet)
    roles = Roles(id=id, ignore=tuple(ignore or ()))
    explain.run(model, source, roles, Output(output, escape_formulas), row, top, plot)


@app.command(epilog=o.examples("suspects plants.model --top 50 -o check.xlsx"))
def suspects(
    model: o.Model,
    top: Annotated[int, Option("--top", metavar="N", min=1, help="Rows to list.")] = 20,
    output: o.Out = None,
    escape_formulas: o.EscapeFormulas = None,
) -> None:
    """List the learned rows whose labels the others contradict most."""
    from hedgerow.cli._commands import suspects

    suspects.run(model, top, Output(output, escape_formulas))


@app.command(epilog=o.examples("export plants.model -o plants.served"))
def export(
    model: o.Model,
    output: Annotated[str, Option("-o", "--output", metavar="FILE", help="Where to write it.")],
) -> None:
    """Write a model for serving, without its rows. `predict` and the C library open it."""
    from hedgerow.cli._commands import export

    export.run(model, output)


@app.command(epilog=o.examples("info plants.model"))
def info(model: o.Model, output: o.Out = None, escape_formulas: o.EscapeFormulas = None) -> None:
    """Describe a model: its task, size, error and columns."""
    from hedgerow.cli._commands import info

    info.run(model, Output(output, escape_formulas))
