"""Files that we write: checked before the work starts, and replaced only when complete."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hedgerow.cli._console import BadInput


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


@contextmanager
def replacing(path: str) -> Iterator[Path]:
    """Yield a file to write, which takes the place of `path` unless the block fails."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{secrets.token_hex(6)}.part")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = path
        raise
    finally:
        draft.unlink(missing_ok=True)
