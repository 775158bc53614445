"""Runs clang-tidy on the C++, and checks that it compiles for macOS and Windows.

    python scripts/check_cpp.py [--only tidy|platforms] [SOURCE...]

It needs the packages in scripts/linters.txt, and for clang-tidy the build that scripts/test makes.
Like a compiler cache, it skips a check that has passed with the same tool, flags, source and
headers. Those are recorded under ~/.cache/hedgerow; --fresh ignores the record.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path

import pybind11

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build" / "test"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hedgerow" / "passed"
# By zig's name: clang's name, and the folder of the processor's kernels.
TARGETS = {
    "aarch64-macos.13.3": ("arm64-apple-macosx13.3", "arm"),
    "x86_64-macos.13.3": ("x86_64-apple-macosx13.3", "x86"),
    "x86_64-windows-gnu": ("x86_64-w64-windows-gnu", "x86"),
}
KERNEL_FLAGS = {
    "arm": ["-march=armv8.2-a+dotprod"],
    "x86": [f"-m{x}" for x in ("avx2", "fma", "avx512dq", "avx512bw", "avx512vl", "avx512vnni")],
}
# This Python's settings, with the 32-bit long of Windows and without POSIX's headers.
WINDOWS_PYTHON = """
#pragma clang system_header
#include <pyconfig.h>
#undef SIZEOF_LONG
#define SIZEOF_LONG 4
#undef HAVE_SYS_SELECT_H
#undef HAVE_ALLOCA_H
"""


@dataclass
class Check:
    name: str
    source: Path
    command: list[str]
    settings: str  # All that decides the result, beside the project's sources.


def output_of(*command: str) -> str:
    done = subprocess.run(command, check=True, capture_output=True, text=True, cwd=ROOT)
    return done.stdout + done.stderr


def tidy_checks() -> list[Check]:
    """Only the kernels of this processor's family are in the build."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    # clang-tidy reads the compiler's standard library.
    settings = output_of(shlex.split(entries[0]["command"])[0], "--version")
    rules = [ROOT / ".clang-tidy", *sorted((ROOT / "cpp").rglob(".clang-tidy"))]
    settings += version("clang-tidy") + "".join(path.read_text() for path in rules)
    return [
        Check(
            "clang-tidy",
            Path(entry["file"]).resolve(),
            ["clang-tidy", "-p", str(BUILD), "--quiet", entry["file"]],
            settings + entry["command"],
        )
        for entry in entries
    ]


def platform_checks(target: str, scratch: Path) -> list[Check]:
    triple, family = TARGETS[target]
    zig = str(distribution("ziglang").locate_file("ziglang/zig"))
    # `zig c++` cannot stop at the syntax, so its clang is given the target's headers directly.
    example = ["-c", "cpp/support/job.cpp", "-o", str(scratch / "unused.o")]
    shown = output_of(zig, "c++", "-target", target, "-###", *example)
    headers = [x for pair in re.findall(r'"(-isystem|-D)" "([^"]*)"', shown) for x in pair]
    flags = [f"--target={triple}", "-nostdinc", *headers, "-std=c++20", "-fsyntax-only", "-Icpp"]
    flags += ["-Wall", "-Wextra", "-Werror", "-Wno-nullability-completeness"]
    flags += [f"-DHEDGEROW_{family.upper()}", '-DHEDGEROW_VERSION="0"']
    flags += ["-isystem", pybind11.get_include(), "-isystem", sysconfig.get_path("include")]
    if "windows" in target:
        (scratch / "python_on_windows.h").write_text(WINDOWS_PYTHON)
        flags += ["-include", str(scratch / "python_on_windows.h")]
    else:
        # Refuses what the system's library lacks on the oldest macOS that the wheels support.
        marks = "_LIBCPP_HAS_VENDOR_AVAILABILITY_ANNOTATIONS"
        flags += [f"-U{marks}", f"-D{marks}=1"]
    checks = []
    for source in sorted((ROOT / "cpp").rglob("*.cpp")):
        folder = source.parent.name
        if folder == family or folder not in KERNEL_FLAGS:
            own = flags + KERNEL_FLAGS.get(folder, [])
            settings = version("ziglang") + WINDOWS_PYTHON + " ".join(own).replace(str(scratch), "")
            checks.append(Check(target, source, [zig, "clang", *own, str(source)], settings))
    return checks


@cache
def included_by(file: Path) -> list[Path]:
    names = re.findall(rb'#\s*include\s*["<]([^">]+)', file.read_bytes())
    paths = (folder / name.decode() for name in names for folder in (file.parent, ROOT / "cpp"))
    return [path.resolve() for path in paths if path.is_file()]


def key_of(check: Check) -> str:
    files = [check.source]
    for file in files:
        files += [path for path in dict.fromkeys(included_by(file)) if path not in files]
    settings = check.settings + version("pybind11") + sys.version + "".join(map(str, files))
    for place in (sysconfig.get_path("purelib"), str(ROOT)):
        settings = settings.replace(place, "")
    digest = hashlib.sha256(settings.encode())
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def passes(check: Check) -> bool:
    record = PASSED / key_of(check)
    done = subprocess.run(check.command, capture_output=True, text=True, cwd=ROOT)
    if done.returncode == 0:
        record.touch()
    else:
        print(f"== {check.name}: {check.source}\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description="Checks the C++ with clang-tidy and zig.")
    parser.add_argument("sources", nargs="*", type=Path, help="all of them by default")
    parser.add_argument("--only", choices=["tidy", "platforms"])
    parser.add_argument("--fresh", action="store_true", help="repeat the checks that have passed")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    wanted = {source.resolve() for source in options.sources}
    PASSED.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        checks = [] if options.only == "platforms" else tidy_checks()
        for target in () if options.only == "tidy" else TARGETS:
            checks += platform_checks(target, Path(scratch))
        checks = [check for check in checks if not wanted or check.source in wanted]
        due = [each for each in checks if options.fresh or not (PASSED / key_of(each)).exists()]
        failed = list(pool.map(passes, due)).count(False)
    print(f"{len(checks)} checks of the C++: {len(checks) - len(due)} unchanged, {failed} failed")
    return int(failed > 0 or not checks)


if __name__ == "__main__":
    sys.exit(main())
