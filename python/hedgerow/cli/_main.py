"""Runs a command, and turns however it ends into a message and an exit status."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from itertools import chain

import click

from hedgerow import __version__
from hedgerow.cli._console import BadInput, in_our_terms, say, warn
from hedgerow.cli._options import EXAMPLES, OPTIONS, Options

# Each has a module with its `run`, which is imported only to run it.
COMMANDS = {
    "fit": "Learn one column of a table from the others, and report the error on held-out rows.",
    "predict": "Answer each row of a table, of any length.",
    "explain": "Show the columns and the stored examples behind one row's answer.",
    "suspects": "List the learned rows whose labels the others contradict most.",
    "info": "Describe a model: its task, size, error and columns.",
    "update": "Add rows to a model. One with a stored id relabels that row.",
    "forget": "Remove the rows whose ids a table lists, and all that the model learned from them.",
    "export": "Write a model for serving, without its rows. predict and the C library open it.",
    "label": "From a few labels, fill in a column's empty cells, or the other leaves of a tree.",
    "demo": "Show the model on a table, and the three published methods on digits.",
}


class Command(click.Command):
    def __init__(self, name: str) -> None:
        module, self._sections = f"hedgerow.cli._commands.{name}", OPTIONS[name]
        examples = "".join(f"\n  hedgerow {name} {line}" for line in EXAMPLES[name])
        super().__init__(
            name,
            params=list(chain(*self._sections.values())),
            callback=lambda **values: import_module(module).run(Options(**values)),
            help=COMMANDS[name],
            epilog=f"\b\nExamples:{examples}",
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in self._sections.items():
            with formatter.section(title):
                formatter.write_dl([line for x in options if (line := x.get_help_record(ctx))])


class _Program(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> Command | None:
        return Command(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=_Program, no_args_is_help=False, epilog="To see it at work: hedgerow demo")
@click.version_option(__version__, message="hedgerow %(version)s")
def _program() -> None:
    """Predictions for a table or a phylogeny, and the examples behind them."""


def main(args: Sequence[str] | None = None) -> int:
    """Run the command line.

    Parameters
    ----------
    args : sequence of str, optional
        What follows the program's name. By default, the arguments of this process.

    Returns
    -------
    int
        The exit status: 0 for success, 2 for bad input, 1 for a full disk, a closed pipe or
        too little memory, and 130 for Ctrl-C.
    """
    if args is None:  # The process is ours, and collections among the imports cost it a tenth.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # The usual one hoards.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that lack a letter
    words, warn_once = list(sys.argv[1:] if args is None else args), cache(warn)
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.filterwarnings("ignore", "this model was fitted by the command line")
            warnings.showwarning = lambda message, *_, **__: warn_once(in_our_terms(message))
            with _program.make_context("hedgerow", [*words] or ["-h"], None, **settings) as context:
                _program.invoke(context)
    except click.exceptions.Exit:  # after help
        return 0 if words else 2
    except (BadInput, click.UsageError) as error:
        say(f"error: {error if isinstance(error, BadInput) else error.format_message()}")
        return 2
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        say("error: not enough memory")
        return 1
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            say(f"error: cannot write {error.filename or 'the results'}: {error.strerror or error}")
        try:
            sys.stdout.flush()
        except OSError:  # Python would try again on the way out, and complain a second time.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return 0
