"""Runs a command, and turns however it ends into a message and an exit status."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

from hedgerow.cli._console import BadInput, in_our_terms, say, warn
from hedgerow.cli._usage.program import app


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
    shown: set[str] = set()

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        if (text := in_our_terms(message)) not in shown:
            shown.add(text)
            warn(text)

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.filterwarnings("ignore", "this model was fitted by the command line")
            warnings.showwarning = show_warning
            app(args, prog_name="hedgerow")
    except SystemExit as end:
        return int(end.code or 0)
    except BadInput as error:
        say(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        say("error: not enough memory")
        return 1
    except OSError as error:
        say(f"error: cannot write {error.filename or 'the results'}: {error.strerror or error}")
        _drop_pending_output()
        return 1
    return 0


def _drop_pending_output() -> None:
    """Python would try to write it again on the way out, and complain a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
