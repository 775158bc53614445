"""Checks that a file can be written before the work starts, and writes pictures."""

import os
from pathlib import Path
from typing import Any

from hedgerow._atomic import replacing
from hedgerow.cli._console import BadInput, quoted, refusing_on, require


def check_destination(path: str | None, *inputs: str | None, option: str = "-o") -> None:
    if path is None or path == "-":
        return
    with refusing_on(OSError, f"cannot write {path}: "):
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


def check_model_destination(path: str, table: str) -> None:
    if path == "-":
        raise BadInput("-o must name a file: a model is not written to standard output")
    check_destination(path, table)


def check_picture(path: str | None, *inputs: str | None, option: str = "--plot") -> None:
    if path is None:
        return
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise BadInput(f"{option} must end in .png, .svg, .pdf or .jpg, got {quoted(path)}")
    check_destination(path, *inputs, option=option)
    require("matplotlib", "plot", option)
    import matplotlib as mpl

    mpl.use("agg")  # No window, and no need of a display.


def save_picture(axes: Any, path: str) -> None:
    from matplotlib import pyplot as plt

    try:
        with replacing(path) as file:
            axes.figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=150)
    finally:
        plt.close(axes.figure)
