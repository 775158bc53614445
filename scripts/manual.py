"""Runs the manual's code, and rewrites the output that its pages show.

    python -m scripts.manual [--pictures] [PAGE...]

A `python` or `sh` block is followed by its output, as a `text` block, and then by its picture.
The blocks of one page share a namespace and a folder, which holds a copy of examples/.
A comment on the line before a block changes how it is treated:

    <!-- not run: the reason -->
    <!-- within 20% -->    its numbers may differ by that much
    <!-- varies -->        it lists rows that another processor may choose differently
"""

import argparse
import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd

from scripts.draw_pictures import save

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?:<!-- (?P<note>[^\n]*) -->\n)?```(?P<language>python|sh)\n(?P<code>.*?)^```\n"
    r"(?P<output>\n?```text\n(?P<shown>.*?)^```\n)?"
    r"(?:\n?!\[[^\]]*\]\((?P<picture>[^)]*)\))?",
    re.DOTALL | re.MULTILINE,
)
NUMBER = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d+)?)")
# Another instruction set adds floats in another order, so a fit ends in a slightly different model.
TOLERANCE = 0.03


@dataclass
class Run:
    block: re.Match[str]
    printed: str

    @property
    def line(self) -> int:
        return self.block.string.count("\n", 0, self.block.start("code"))

    def is_as_shown(self) -> bool:
        return agree(self.block["shown"] or "", self.printed, self.block["note"] or "")


def agree(shown: str, printed: str, note: str = "") -> bool:
    """Words must be equal, and numbers within the tolerance or 3 in their last decimal place."""
    if note == "varies":
        old, new = shown.splitlines(), printed.splitlines()
        return len(old) == len(new) > 0 and agree(old[0], new[0], "within 50%")
    stated = re.fullmatch(r"within (\d+)%", note)
    tolerance = int(stated[1]) / 100 if stated else TOLERANCE
    old, new = NUMBER.split(shown), NUMBER.split(printed)
    if [words.split() for words in old[::2]] != [words.split() for words in new[::2]]:
        return False
    return all(are_close(a, b, tolerance) for a, b in zip(old[1::2], new[1::2], strict=True))


def are_close(shown: str, printed: str, tolerance: float) -> bool:
    decimals = max(len(number.partition(".")[2]) for number in (shown, printed))
    old, new = (float(number.replace(",", "")) for number in (shown, printed))
    return abs(old - new) <= max(tolerance * abs(old), 3.01 * 10**-decimals if decimals else 0)


def blocks(page: Path) -> list[re.Match[str]]:
    found = BLOCK.finditer(page.read_text(encoding="utf-8"))
    return [block for block in found if not (block["note"] or "").startswith("not run: ")]


def run_python(block: re.Match[str], page: Path, namespace: dict[str, Any]) -> str:
    # Padded, so that a traceback gives the line on the page.
    code = "\n" * block.string.count("\n", 0, block.start("code")) + block["code"]
    table_shape = pd.option_context("display.width", 100, "display.max_columns", 20)
    with contextlib.redirect_stdout(io.StringIO()) as printed, table_shape:
        exec(compile(code, str(page), "exec"), namespace)
    return printed.getvalue()


def run_shell(code: str) -> str:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", code],
        env=os.environ | {"PATH": path, "COLUMNS": "100"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    if result.returncode:
        raise RuntimeError(f"this block failed:\n{code}\n{result.stdout}")
    return result.stdout


def run(page: Path) -> Iterator[Run]:
    """Each block's figure is still open when the block is yielded."""
    plt.switch_backend("Agg")
    namespace = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(ROOT / "examples", "examples")
        for block in blocks(page):
            is_python = block["language"] == "python"
            printed = run_python(block, page, namespace) if is_python else run_shell(block["code"])
            lines = printed.strip("\n").splitlines()
            yield Run(block, "".join(f"{line.rstrip()}\n" for line in lines))
            plt.close("all")


def rewrite(page: Path, with_pictures: bool) -> None:
    text, parts, done = page.read_text(encoding="utf-8"), [], 0
    for each in run(page):
        block = each.block
        end_of_code = block.end("code") + len("```\n")
        parts += [text[done:end_of_code], each.printed and f"\n```text\n{each.printed}```\n"]
        done = max(end_of_code, block.end("output"))
        if with_pictures and block["picture"] and plt.get_fignums():
            save(plt.gcf(), page.parent / block["picture"], dpi=110)
    page.write_text("".join(parts) + text[done:], encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rewrite the output that the manual shows.")
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES)
    parser.add_argument("--pictures", action="store_true", help="draw the pictures again too")
    options = parser.parse_args()
    for page in options.pages:
        print(page.name, flush=True)
        rewrite(page.resolve(), options.pictures)
