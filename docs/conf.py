"""Sphinx's settings. The site's source is the repository's root, so links work in both places."""

import re
import shutil
from pathlib import Path

from sphinx.application import Sphinx

project = html_title = "hedgerow"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "examples/README.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
html_theme = "furo"
html_show_copyright = html_copy_source = False
highlight_language = "text"

default_role = "py:obj"
autodoc_default_options = {"members": True, "undoc-members": True, "inherited-members": True}
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_param = False
toc_object_entries_show_parents = "hide"


def add_contents(app: Sphinx, name: str, source: list[str]) -> None:
    """The sidebar follows the README's table of pages."""
    if name != root_doc:
        return
    for job, links in re.findall(r"^\| (.+?) \| (\[.*)", source[0].partition("## Manual")[2], re.M):
        pages = "\n".join(re.findall(r"\]\((.*?)\)", links))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {job}\n\n{pages}\n```\n"


def is_skipped(
    app: Sphinx, kind: str, name: str, member: object, skip: bool, options: object
) -> bool:
    """What scikit-learn, torch and river give our classes is in their own manuals."""
    function = getattr(member, "fget", getattr(member, "func", member))  # of a property
    is_ours = (getattr(function, "__module__", None) or "").startswith("hedgerow")
    return skip or not is_ours


def add_index(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        shutil.copy(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_contents)
    app.connect("autodoc-skip-member", is_skipped)
    app.connect("build-finished", add_index)
