"""What this installation is and what it runs on."""

import platform
from importlib import metadata

from hedgerow import _core
from hedgerow._core import runtime
from hedgerow._threads import available_threads

_PACKAGES = ("numpy", "scipy", "scikit-learn", "pandas", "torch", "dask", "matplotlib")


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def show_config() -> None:
    """Print the versions, the instruction set in use and the number of threads.

    Set the environment variable ``HEDGEROW_ISA`` to one of the available instruction sets to force
    its kernels.
    """
    facts = {
        "hedgerow": _core.__version__,
        "instruction set": runtime.instruction_set(),
        "available": ", ".join(runtime.instruction_sets()),
        "threads": available_threads(),
        "platform": platform.platform(),
        "python": platform.python_version(),
        **{package: _version(package) for package in _PACKAGES},
    }
    for name, value in facts.items():
        print(f"{name + ':':<17}{value}")
