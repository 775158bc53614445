"""Written cells to typed columns, and those to features."""

from typing import TYPE_CHECKING

from hedgerow._lazy import lazy_names

if TYPE_CHECKING:
    from hedgerow.tables._transformer import TableEncoder as TableEncoder

__getattr__, __dir__, __all__ = lazy_names(globals(), {"TableEncoder": "_transformer"})
