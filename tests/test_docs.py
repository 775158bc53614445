"""The manual's code prints what its pages show, and its site builds with every link whole."""

import os
import re
import subprocess
import sys

import pytest

from scripts import manual
from scripts.manual import PAGES, ROOT
from tests.public_names import MODULES, public_members, public_objects


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if manual.blocks(p)], ids=lambda page: page.name)
def test_code_prints_what_is_shown(page):
    wrong = [run for run in manual.run(page) if not run.is_as_shown()]
    report = "".join(f"{page.name}:{run.line} printed\n{run.printed}" for run in wrong)
    assert not wrong, f"{report}If that is right, run: python -m scripts.manual {page}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_escapes_the_run(page):
    found = list(manual.BLOCK.finditer(read(page)))
    fences = re.findall(r"^\s*```(?:py\w*|sh\w*|bash|console)$", read(page), re.MULTILINE)
    assert len(found) == len(fences)
    for note in filter(None, (block["note"] for block in found)):
        assert re.fullmatch(r"not run: .+|within \d+%|varies", note)


@pytest.mark.parametrize(
    ("shown", "printed", "note", "expected"),
    [
        ("right: 0.97 of 1,000", "right:  0.95 of 1,020", "", True),
        ("right: 0.97", "right: 0.90", "", False),
        ("right: 0.97", "right: 0.90", "within 10%", True),
        ("right: 0.97", "wrong: 0.97", "", False),
        ("3 nodes", "4 nodes", "", False),
        ("0.5", "-0.5", "", False),
        ("", "anything", "", False),
        ("id label\n3 a", "id label\n70 b", "varies", True),
        ("id label\n3 a", "id side\n3 a", "varies", False),
        ("id label\n3 a", "id label", "varies", False),
    ],
)
def test_how_output_is_compared(shown, printed, note, expected):
    assert manual.agree(shown, printed, note) == expected


def test_the_readme_has_the_figures_of_the_benchmarks():
    section = read(ROOT / "README.md").partition("## Against its peers")[2].partition("\n## ")[0]
    figures = set(re.findall(r"\d+\.\d+", section))
    assert len(figures) > 10
    assert figures - set(re.findall(r"\d+\.\d+", read(ROOT / "docs" / "benchmarks.md"))) == set()


def test_the_paths_on_the_page_of_the_papers_exist():
    paths = re.findall(r"`((?:cpp|python|tests)/[^`]*)`", read(ROOT / "docs" / "papers.md"))
    assert len(paths) > 20
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_site_builds_and_its_reference_has_every_public_name(tmp_path):
    command, python = [ROOT / "scripts" / "site", tmp_path], {"PYTHON": sys.executable}
    result = subprocess.run(command, env=os.environ | python, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "phylogeni" in read(tmp_path / "searchindex.js")

    names = set()
    for name, value in (pair for module in MODULES for pair in public_objects(module)):
        members = public_members(value) if isinstance(value, type) else ()
        names |= {name, *(f"{name}.{member}" for member, _ in members)}
    anchors = re.findall(r'id="(hedgerow[\w.]*)"', read(tmp_path / "docs" / "api.html"))
    assert sorted(names - set(anchors)) == []


def test_a_broken_link_fails_the_site(tmp_path):
    links = "no-page.md", "#no-heading", "CHANGELOG.md#no-section", "no-example.py"
    (tmp_path / "README.md").write_text("# A\n" + " ".join(f"[a]({link})" for link in links))
    (tmp_path / "CHANGELOG.md").write_text("# B\n")
    command = [
        sys.executable,
        "-m",
        "sphinx",
        "-qW",
        "-c",
        ROOT / "docs",
        tmp_path,
        tmp_path / "out",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode != 0
    for name in "no-page", "no-heading", "no-section", "no-example":
        assert name in result.stderr
