"""What the user says of the columns, and what an encoder tells the reader about them."""

import os
import re
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from hedgerow._records import from_state
from hedgerow._wording import show
from hedgerow.tables._schema import Name, Schema

ROLES = ("categories", "text", "ignore")
_ID = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key)$|^(id[\W_]|(index|row|unnamed: 0)$))"
    r"|[a-z]I[dD]$"
)


def is_named_id(schema: Schema, j: int) -> bool:
    return schema.names is not None and bool(_ID.search(str(schema.names[j])))


def is_loaded(model: object) -> bool:
    return not isinstance(model, str) and callable(getattr(model, "encode", None))


def name_of(model: Any) -> str:
    """What a file stores. A model that came from no folder or hub gets <its class>."""
    if is_loaded(model):
        origin = getattr(getattr(model, "tokenizer", None), "name_or_path", "")
        return str(origin or f"<{type(model).__name__}>")
    if not (isinstance(model, str | os.PathLike) and model):
        raise ValueError(
            f"text_model must be a model's name or folder, or a loaded model, got {show(model)}"
        )
    return str(os.fspath(model))


def _is_among(named: frozenset[Name], schema: Schema, j: int) -> bool:
    return schema.name(j) in named or (j in named and j not in schema.positions)


@dataclass(frozen=True)
class Hints:
    """Columns go by name or position."""

    ignored: frozenset[Name] = frozenset()  # Missing wherever they cannot be read.
    strings: frozenset[Name] = frozenset()  # Declared as categories or text.
    unused: frozenset[Name] = frozenset()  # Later frames may lack these.
    usual: frozenset[Name] = frozenset()  # The keys that nearly every dict has.
    # Parts of one table could each settle another unit or mark, so their strings stay strings.
    is_part: bool = False

    def is_ignored(self, schema: Schema, j: int) -> bool:
        return _is_among(self.ignored, schema, j)

    def is_optional(self, schema: Schema, j: int) -> bool:
        return self.is_ignored(schema, j) or schema.name(j) in self.unused

    def keeps_strings(self, schema: Schema, j: int) -> bool:
        """Whether strings stay strings, even if they look like numbers or dates."""
        is_declared = self.is_ignored(schema, j) or _is_among(self.strings, schema, j)
        return is_declared or schema.source == "text" or is_named_id(schema, j)


class Declared(NamedTuple):
    """The parameters of a TableEncoder, checked."""

    categories: list[Name]
    text: list[Name]
    ignore: list[Name]
    text_model: Any = None

    def state(self) -> dict[str, Any]:
        model = self.text_model
        return self._asdict() | {"text_model": None if model is None else name_of(model)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**from_state(cls, state).state())

    def hints(self) -> Hints:
        return Hints(frozenset(self.ignore), frozenset(self.categories + self.text))

    def roles(self, schema: Schema) -> dict[int, str]:
        """By position."""
        roles: dict[int, str] = {}
        for role, names in zip(ROLES, self, strict=False):
            for name in names:
                if (j := schema.find(name, role)) is not None and roles.setdefault(j, role) != role:
                    raise ValueError(f"{schema.label(j)} is named in both {roles[j]} and {role}")
        return roles
