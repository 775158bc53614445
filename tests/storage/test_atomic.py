"""A save replaces the file whole or not at all, and treats it as any other program would."""

import errno
import os
import resource
import signal
import stat
import sys
import threading
import time

import numpy as np
import pytest

import hedgerow
from hedgerow import _atomic

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture(params=["unnamed", "named"])
def staging(request, monkeypatch):
    """Both kinds of temporary file: Linux's unnamed one, and the one that other systems get."""
    if request.param == "named":
        monkeypatch.setattr(_atomic, "_open_unnamed", lambda folder, mode: None)
    return request.param


def fork(work):
    """Start a process that exits with what `work` returns, or with the errno that it raises."""
    if pid := os.fork():
        return pid
    code = 255
    try:
        code = work() or 0
    except OSError as error:
        code = error.errno
    finally:
        os._exit(code)


def exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def test_kills_leave_the_old_model_or_the_new_one(box, path, staging):
    def save_forever(first, ready):
        for number in range(first, first + 10_000):
            model = box(np.full(50_000, number))
            if number == first:
                os.write(ready, b".")
            model.save(path)

    start = time.perf_counter()
    box(np.full(50_000, -1)).save(path)
    duration = min(time.perf_counter() - start, 0.005)
    previous, outcomes = -1, []
    kills = 200 if staging == "unnamed" else 50
    for kill, delay in enumerate(np.random.default_rng(0).uniform(0, 3 * duration, kills)):
        wait, ready = os.pipe()
        pid = fork(lambda: save_forever(kill * 10_000, ready))  # noqa: B023
        os.close(ready)
        os.read(wait, 1)
        os.close(wait)
        # However slow the disk, some kills must come after a save has finished.
        while kill % 50 == 49 and hedgerow.load(path).value[0] == previous:
            assert os.waitpid(pid, os.WNOHANG) == (0, 0)
        time.sleep(delay)
        os.kill(pid, signal.SIGKILL)
        assert exit_code(pid) == -signal.SIGKILL
        (number,) = np.unique(hedgerow.load(path).value)
        assert number == previous or number // 10_000 == kill
        outcomes.append(number == previous)
        previous = number
    assert set(outcomes) == {True, False}


@pytest.mark.parametrize("limit", [0, 100, 50_000, 80_100])
def test_a_write_that_fails_midway_leaves_the_old_file(box, path, staging, limit):
    def save_on_a_small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        box(np.zeros(10_000)).save(path)

    box("old").save(path)
    assert exit_code(fork(save_on_a_small_disk)) == errno.EFBIG
    assert hedgerow.load(path).value == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("step", ["hedgerow._atomic._sync", "pathlib.Path.replace"])
@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt(), MemoryError()]
)
def test_a_late_failure_leaves_the_old_file(box, path, staging, monkeypatch, step, error):
    def fail(*arguments):
        raise error

    box("old").save(path)
    monkeypatch.setattr(step, fail)
    with pytest.raises(type(error)):
        box("new").save(path)
    assert hedgerow.load(path).value == "old"
    assert list(path.parent.iterdir()) == [path]


def test_a_kill_leaves_no_partial_copy_on_linux(box, path, monkeypatch):
    monkeypatch.setattr(_atomic, "_sync", lambda descriptor: os.kill(os.getpid(), signal.SIGKILL))
    assert exit_code(fork(lambda: box("private").save(path))) == -signal.SIGKILL
    assert len(list(path.parent.iterdir())) == (sys.platform != "linux")


def test_the_data_is_on_disk_before_the_rename_and_the_folder_after(box, path, monkeypatch):
    events = []

    def record(descriptor):
        status = os.fstat(descriptor)
        events.append(("folder" if stat.S_ISDIR(status.st_mode) else status.st_size, path.exists()))

    monkeypatch.setattr(_atomic, "_sync", record)
    box(1).save(path)
    assert events == [(path.stat().st_size, False), ("folder", True)]


def test_readers_beside_two_writers_see_whole_models(box, path):
    def write(number):
        for _ in range(20):
            box(np.full(100_000, number)).save(path)

    write(1)
    writers = [threading.Thread(target=write, args=(number,)) for number in (1, 2)]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        assert np.unique(hedgerow.load(path).value).tolist() in ([1], [2])
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o077, 0o600), (0o002, 0o664)])
def test_a_new_file_follows_the_umask(box, path, staging, umask, mode):
    before = os.umask(umask)
    try:
        box(1).save(path)
    finally:
        os.umask(before)
    assert stat.S_IMODE(path.stat().st_mode) == mode


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_a_replaced_file_keeps_its_mode_and_owner(box, path, staging, mode):
    box(1).save(path)
    path.chmod(mode)
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), path.stat().st_gid)
    os.chown(path, *owner)
    box(2).save(path)
    status = path.stat()
    assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (mode, *owner)


def test_a_file_system_without_hard_links(box, path, monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError(errno.EPERM, "no links here")

    box("old").save(path)
    path.chmod(0o640)
    monkeypatch.setattr(os, "link", refuse)
    box("new").save(path)
    assert hedgerow.load(path).value == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert list(path.parent.iterdir()) == [path]


def test_a_read_only_file_is_not_replaced(box, path, monkeypatch):
    box("old").save(path)
    path.chmod(0o444)
    if os.geteuid() == 0:  # Root may write anything.
        monkeypatch.setattr(os, "access", lambda *arguments: False)
    with pytest.raises(PermissionError):
        box("new").save(path)
    assert hedgerow.load(path).value == "old"


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_stays_a_link(box, tmp_path, staging, exists):
    target = tmp_path / "versions" / "7"
    target.parent.mkdir()
    if exists:
        box("old").save(target)
    link = tmp_path / "current"
    link.symlink_to("versions/7")
    box("new").save(link)
    assert link.is_symlink()
    assert hedgerow.load(target).value == hedgerow.load(link).value == "new"


def test_a_pipe_carries_a_model_and_stays_a_pipe(box, path):
    os.mkfifo(path)
    writer = threading.Thread(target=box(np.arange(300_000)).save, args=(path,))
    writer.start()
    np.testing.assert_array_equal(hedgerow.load(path).value, np.arange(300_000))
    writer.join()
    assert path.is_fifo()


@pytest.mark.parametrize("name", ["no suffix", "modèle.bin", "x" * 255])
def test_any_name_will_do(box, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    box(1).save(name)
    assert [entry.name for entry in tmp_path.iterdir()] == [name]
    assert hedgerow.load(os.fsencode(name)).value == 1


@pytest.mark.parametrize(
    ("name", "error"),
    [("missing/model", FileNotFoundError), (".", IsADirectoryError), ("new/", IsADirectoryError)],
)
def test_errors_name_the_callers_path(box, tmp_path, monkeypatch, name, error):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error) as caught:
        box(1).save(name)
    assert caught.value.filename == name
    assert not list(tmp_path.iterdir())


def test_a_path_must_be_a_path(box, path):
    with pytest.raises(TypeError, match="path must be a string or a Path, got None"):
        box(1).save(None)
    with pytest.raises(TypeError, match="path must be"):
        hedgerow.load(0.5)
    with pytest.raises(FileNotFoundError):
        hedgerow.load(path)
