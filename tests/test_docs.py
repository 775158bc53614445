"""The manual's code runs, its links lead somewhere, and its reference is current."""

import re
from pathlib import Path

import matplotlib
import pytest

from scripts import write_api

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\n)?^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    """Each block that should run, padded so that a traceback gives its line on the page."""
    text = read(page)
    found = [match for match in BLOCK.finditer(text) if not match[1]]
    return ["\n" * text.count("\n", 0, match.start(2)) + match[2] for match in found]


def prose(page):
    return re.sub(r"^```.*?^```", "", read(page), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=lambda page: page.name)
def test_code_runs(page, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in blocks(page):
        exec(compile(block, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read(PAGES[0])] == []


def test_the_reference_is_current():
    assert read(write_api.PAGE) == write_api.page(), "run python scripts/write_api.py"


def test_the_reference_names_every_member_and_argument():
    words = set(re.findall(r"\w+", write_api.page()))
    for module in write_api.MODULES:
        for name, value in write_api.public_objects(module):
            members = dict(write_api.public_members(value)) if isinstance(value, type) else {}
            assert {name.rpartition(".")[2], *members} <= words, name
            for each in value, *members.values():
                if write_api.signature(each):
                    names = {parameter.name for parameter in write_api.parameters(each)}
                    assert names <= words, name
