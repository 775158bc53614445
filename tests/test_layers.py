"""Each folder uses exactly the others that its row in docs/architecture.md lists."""

import ast
import re
import sys
from pathlib import Path

import pytest

import hedgerow

ROOT = Path(__file__).parents[1]
PACKAGE, CPP = ROOT / "python" / "hedgerow", ROOT / "cpp"
ONLY_PUBLIC = "only what is public in the others"


def documented(heading):
    """The last cell of each folder's row, in the table whose first heading starts so."""
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    table = text[text.index(f"| {heading}") :].partition("\n\n")[0]
    rows = [line.split("|")[1:-1] for line in table.splitlines()[2:]]
    return {name: row[-1].strip() for row in rows for name in quoted(row[0])}


def quoted(cell):
    return re.findall(r"`(\w+)`", cell)


AREAS, CPP_AREAS = documented("Python, in"), documented("C++, in")
# The area of each name that `from hedgerow import ...` gives.
HOMES = {
    name: area
    for area, name in re.findall(
        r"from hedgerow\.(\w+)\S* import (\w+)",
        (PACKAGE / "__init__.py").read_text(encoding="utf-8"),
    )
}


def nodes(paths):
    for path in paths:
        yield from ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def imports(paths):
    """The parts of each name that is imported from the package, starting with its area."""
    for node in nodes(paths):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports are absolute"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, *parts = (prefix + alias.name).split(".")
                if top == "hedgerow" and parts:
                    yield [HOMES[parts[0]], *parts] if parts[0] in HOMES else parts


def test_every_folder_has_a_row():
    assert {path.parent.name for path in PACKAGE.glob("[!_]*/__init__.py")} == set(AREAS)
    assert {path.name for path in CPP.iterdir() if path.is_dir()} == set(CPP_AREAS)


@pytest.mark.parametrize("area", AREAS)
def test_imports_are_as_documented(area):
    others = AREAS.keys() - {area}
    used = [parts for parts in imports((PACKAGE / area).rglob("*.py")) if parts[0] in others]
    if AREAS[area] == ONLY_PUBLIC:
        assert [parts for parts in used if any(part[0] == "_" for part in parts)] == []
    else:
        assert {parts[0] for parts in used} == set(quoted(AREAS[area]))


def test_the_private_modules_at_the_top_use_no_area():
    paths = [*PACKAGE.glob("_[!_]*.py"), *PACKAGE.glob("_*/**/*.py")]
    assert {parts[0] for parts in imports(paths)} & AREAS.keys() == set()


@pytest.mark.parametrize("area", AREAS)
def test_private_attributes_stay_within_their_area(area):
    """An area may use a private attribute of another object only if it defines that name."""
    found = list(nodes((PACKAGE / area).rglob("*.py")))
    attributes = [node for node in found if isinstance(node, ast.Attribute)]
    own = {node.name for node in found if isinstance(node, ast.FunctionDef)}
    own |= {node.attr for node in attributes if ast.unparse(node.value) in ("self", "cls")}
    # Those of named tuples and Dask, and those of openpyxl, whose minor version is pinned for them.
    libraries = {"_asdict", "_fields", "_make", "_replace", "_meta", "_get_source"}
    libraries |= {"_date_formats", "_shared_strings", "_timedelta_formats", "_worksheet_path"}
    libraries.add("_iter_column_arrays")  # of pandas; without it, frames take the long way
    private = {node.attr for node in attributes if re.fullmatch(r"_[^_]\w*", node.attr)}
    assert private - own - libraries == set()


@pytest.mark.parametrize("area", CPP_AREAS)
def test_includes_are_as_documented(area):
    text = "".join(path.read_text(encoding="utf-8") for path in (CPP / area).rglob("*.?pp"))
    is_top = CPP_AREAS[area] == "all of the above"
    above = list(CPP_AREAS)[: list(CPP_AREAS).index(area)]
    listed = above if is_top else quoted(CPP_AREAS[area])
    assert {*re.findall(r'#include "(\w+)/', text), area} == {*listed, area}
    assert ("#include <pybind11/" in text) == (area == "bindings")


def test_fit_and_predict_cross_at_most_six_files_of_the_forest():
    model, files = hedgerow.BoundaryForestClassifier(2), set()
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
    try:
        model.fit([[0], [1]], ["a", "b"]).predict([[1]])
    finally:
        sys.setprofile(None)
    assert 2 <= sum(path.parent.name == "forest" for path in files) <= 6
