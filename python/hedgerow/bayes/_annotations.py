"""The fields at a tree's nodes, in the comments of NEXUS (as BEAST writes them) and of NHX."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from hedgerow.bayes._tree import NUMBER

_TOKEN = re.compile(r'"[^"]*"|[^"{},]+|.', re.DOTALL)
is_number = re.compile(NUMBER).fullmatch
# Comments have no escapes, so these are written as in a URL.
_NEXUS_SPECIAL = re.compile(r'[][{},="\x00-\x1f]')
_NHX_SPECIAL = re.compile(r"""[][(),:;="'|\\\x00-\x1f]""")
_LIKE_ESCAPE = re.compile("%(?=[0-9A-Fa-f]{2})")


def _escaped(text: str, nhx: bool) -> str:
    special = _NHX_SPECIAL if nhx else _NEXUS_SPECIAL
    return special.sub(lambda found: f"%{ord(found[0]):02X}", text)


@lru_cache(1024)
def key_of(name: str, nhx: bool) -> str:
    return _escaped(_LIKE_ESCAPE.sub("%25", name), nhx).replace(" ", "_")


@lru_cache(1024)
def _text_of(text: str, nhx: bool) -> str:
    text = _escaped(_LIKE_ESCAPE.sub("%25", text), nhx)
    return text if nhx else f'"{text}"'


def value_of(value: Any, nhx: bool) -> str:
    if isinstance(value, list):
        items = [value_of(item, nhx) for item in value]
        return "|".join(items) if nhx else "{" + ",".join(items) + "}"
    return _text_of(value, nhx) if isinstance(value, str) else repr(value)


def _split(text: str) -> list[str]:
    """At the commas outside quotes and braces."""
    parts: list[list[str]] = [[]]
    depth = 0
    for token in _TOKEN.findall(text):
        depth += (token == "{") - (token == "}")
        if token == "," and depth <= 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return ["".join(part).strip() for part in parts]


def fields_of(comment: str, nhx: bool) -> Iterator[tuple[str, str]]:
    """The keys and values of an input tree's comment. In their own format they stay as written."""
    if not comment.startswith("&"):
        yield "comment", value_of(comment, nhx)
        return
    is_nhx = comment.startswith("&&NHX")
    for field in filter(None, comment[5:].split(":") if is_nhx else _split(comment[1:])):
        key, has_value, value = field.partition("=")
        value = value.strip() if has_value else "true"
        if nhx and not is_nhx:
            items = _split(value[1:-1]) if value[:1] + value[-1:] == "{}" else [value]
            value = "|".join(_escaped(item.strip('"'), nhx) for item in items)
        elif is_nhx and not nhx and not is_number(value):
            value = f'"{_escaped(value, nhx)}"'
        yield key.strip() if is_nhx == nhx else _escaped(key.strip('" '), nhx), value
