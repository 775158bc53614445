"""MkDocs hooks that add the files outside docs/ to the site, so that links work in both places."""

import re
from pathlib import Path
from typing import Any

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
OUTSIDE = ("README.md", "CHANGELOG.md", "LICENSE", "examples/**/*.*")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for path in (path for pattern in OUTSIDE for path in ROOT.glob(pattern)):
        name = path.relative_to(ROOT).as_posix()
        if "__pycache__" not in name:
            files.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    return re.sub(r"\]\((?:\.\.|docs)/", "](", markdown)


class HidePrivate(griffe.Extension):
    """Leaves out of the reference what only the package's other modules call."""

    def on_class_members(self, *, cls: griffe.Class, **_: Any) -> None:
        for name, member in list(cls.members.items()):
            docstring = None if member.is_alias else member.docstring
            if docstring and ":meta private:" in docstring.value:
                del cls.members[name]
