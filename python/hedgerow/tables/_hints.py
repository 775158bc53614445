"""What an encoder tells the reader about the columns."""

import re
from dataclasses import dataclass

from hedgerow.tables._schema import Name, Schema

_ID = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key)$|^(id[\W_]|(index|row|unnamed: 0)$))"
    r"|[a-z]I[dD]$"
)


def is_named_id(schema: Schema, j: int) -> bool:
    return schema.names is not None and bool(_ID.search(str(schema.names[j])))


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
