"""The program itself, and its demonstration."""

from typing import Annotated

from typer import Exit, Option, Typer

from hedgerow import __version__
from hedgerow.cli._choices import Help, Seed
from hedgerow.cli._usage import labels, models
from hedgerow.cli._usage.declaring import command, epilog

app = Typer(
    name="hedgerow",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


app.add_typer(models.app)
app.add_typer(labels.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"hedgerow {__version__}")
        raise Exit


@app.callback(
    epilog=epilog(
        "demo", "fit plants.xlsx --target species -o plants.model", "predict plants.model new.csv"
    )
)
def hedgerow(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Predictions for a table or a phylogeny, and the examples behind them."""


@command(app, "demo", "demo --pictures pictures")
def demo(
    pictures: Annotated[str | None, Help("FOLDER", "Also draw what was learned.")] = None,
    seed: Seed = 0,
) -> None:
    """Show the model on a table, and the three published methods on digits."""
    from hedgerow.cli._commands import demo

    demo.run(pictures, seed)
