"""Checks that a file can be written before the work starts, and takes turns at a model file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hedgerow.cli._console import BadInput, say


def check_destination(path: str | None, *inputs: str | None, option: str = "-o") -> None:
    if path is None or path == "-":
        return
    try:
        target = Path(path)
        if target.is_dir() or path.endswith(("/", os.sep)):
            raise BadInput(f"{option} must name a file, and {path or '.'} is a folder")
        if target.exists() and not target.is_file():
            return
        folder = Path(os.path.realpath(target)).parent
        if not folder.is_dir():
            raise BadInput(f"cannot write {path}: there is no folder {target.parent}")
        if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise BadInput(f"cannot write {path}: permission denied")
        for other in filter(None, inputs):
            if os.path.realpath(other) == os.path.realpath(target) or (
                target.exists() and Path(other).exists() and target.samefile(other)
            ):
                raise BadInput(f"{option} {path} would overwrite {other}; choose another name")
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from error


def check_model_destination(path: str, table: str) -> None:
    if path == "-":
        raise BadInput("-o must name a file: a model is not written to standard output")
    check_destination(path, table)


@contextmanager
def turn_at(path: str, if_shared: bool = False) -> Iterator[None]:
    """Wait until no other command is changing this model, and keep the others waiting.

    The system releases the lock when its process ends, however that happens. The empty lock file
    stays, as deleting it would let two commands in. With `if_shared`, none is made.
    """
    from filelock import FileLock, Timeout

    model = Path(os.path.realpath(path))
    beside = model.with_name(f".{model.name[:60]}.lock")
    if (model.exists() and not model.is_file()) or (if_shared and not beside.exists()):
        yield
        return
    # Whoever may change the model must be able to lock it.
    lock = FileLock(beside, mode=model.stat().st_mode & 0o666 if model.exists() else 0o644)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say(f"Waiting for another command to finish with {path}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
