"""Writes the pictures that `hedgerow.plot` draws."""

from pathlib import Path
from typing import Any

from hedgerow._atomic import replacing
from hedgerow.cli._console import BadInput, quoted, require
from hedgerow.cli._destination import check_destination

_FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def start_drawing(option: str) -> None:
    require("matplotlib", "plot", option)
    import matplotlib as mpl

    mpl.use("agg")  # No window, and no need of a display.


def check_picture(path: str | None, *inputs: str | None) -> None:
    if path is None:
        return
    if Path(path).suffix.lower() not in _FORMATS:
        raise BadInput(f"--plot must end in .png, .svg, .pdf or .jpg, got {quoted(path)}")
    check_destination(path, *inputs, option="--plot")
    start_drawing("--plot")


def save_picture(axes: Any, path: str) -> None:
    from matplotlib import pyplot as plt

    try:
        with replacing(path) as file:
            axes.figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=150)
    finally:
        plt.close(axes.figure)
