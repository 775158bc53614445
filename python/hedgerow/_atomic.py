"""Replacing a file so that a crash at any moment leaves the old one or the new one, whole."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


def check_path(path: object) -> str:
    """The path as text. ``open`` would take an integer for a file descriptor."""
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"path must be a string or a Path, got {path!r}")
    return os.fsdecode(path)


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """Yield a file whose contents take the place of ``path`` if the block ends normally."""
    try:
        old = _status(path)
        is_special = old is not None and not stat.S_ISREG(old.st_mode)
        # A pipe or a device is written to: a rename would put a plain file in its place.
        with Path(path).open("wb") if is_special else _staged(path, old) as file:
            yield file
    except OSError as error:
        if error.errno is None:
            raise
        # The caller knows nothing of the temporary file.
        raise OSError(error.errno, error.strerror, path) from None


def _status(path: str) -> os.stat_result | None:
    if path.endswith(("/", os.sep)):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    try:
        return Path(path).stat()
    except FileNotFoundError:
        return None


@contextmanager
def _staged(path: str, old: os.stat_result | None) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))  # A link stays a link.
    if old is not None and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    temporary = target.with_name(f".hedgerow-{os.urandom(8).hex()}.tmp")
    try:
        # The umask decides for a new file. Any other is private until it has the old one's mode.
        mode = 0o666 if old is None else 0o600
        unnamed = _open_unnamed(temporary, mode)
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        with os.fdopen(
            os.open(temporary, flags, mode) if unnamed is None else unnamed, "wb"
        ) as file:
            if old is not None:
                _copy_access(file.fileno(), old)
            yield file
            file.flush()
            _sync(file.fileno())
            if unnamed is not None:
                _link(unnamed, temporary)
        temporary.replace(target)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise
    _sync_folder(target.parent)


def _link(descriptor: int, name: Path) -> None:
    # Naming a folder selects linkat(2), which can follow the link in /proc.
    os.link(f"/proc/self/fd/{descriptor}", name, src_dir_fd=descriptor)


def _open_unnamed(name: Path, mode: int) -> int | None:
    """A file that vanishes with the process, so that a kill leaves no partial copy of the data."""
    if sys.platform == "linux" and hasattr(os, "O_TMPFILE"):
        flags = os.O_TMPFILE | os.O_WRONLY
        with suppress(OSError), os.fdopen(os.open(name.parent, flags, mode), "wb") as trial:
            _link(trial.fileno(), name)  # Some file systems cannot give such a file a name.
            name.unlink()
            return os.open(name.parent, flags, mode)
    return None


def _copy_access(descriptor: int, old: os.stat_result) -> None:
    if sys.platform != "win32":
        # Each may be refused: only root gives files away, and some file systems have no modes.
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.fchown(descriptor, owner, group)
        with suppress(OSError):
            os.fchmod(descriptor, old.st_mode & 0o777)


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # On macOS fsync stops at the drive's cache.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _sync_folder(folder: Path) -> None:
    # Not every system can do this, and the new file is in place already.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)
