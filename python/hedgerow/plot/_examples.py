"""What stands for an example in a picture: a thumbnail, or its values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.offsetbox import OffsetImage
from numpy.typing import NDArray

from hedgerow._arrays import to_numpy
from hedgerow.plot import _text

_CHANNELS = (1, 3, 4)


class Look:
    """The arguments that say how a picture shows examples."""

    def __init__(
        self,
        model: Any,
        image_shape: Sequence[int] | None,
        feature_names: Sequence[Any] | None = None,
        examples: Any = None,
        id_names: Mapping[Any, Any] | None = None,
    ) -> None:
        if image_shape is not None and not _is_image_shape(image_shape):
            raise ValueError(
                "image_shape must be (height, width), with 1, 3 or 4 channels first or last if "
                f"there are any, got {image_shape!r}"
            )
        self._image_shape = None if image_shape is None else tuple(image_shape)
        self._are_named = feature_names is not None
        names = getattr(model, "feature_names_in_", ()) if feature_names is None else feature_names
        self._names = list(names)
        self._examples = examples
        self._id_names = {} if id_names is None else id_names

    def name(self, example_id: int | str) -> str:
        plain = f"#{example_id}" if isinstance(example_id, int) else example_id
        return _text.printable(self._id_names.get(example_id, plain))

    def example(self, example_id: Any, stored: Any) -> Any:
        """What to show for a stored example."""
        try:
            if hasattr(self._examples, "columns") and hasattr(self._examples, "loc"):
                # One Series for the row would turn its integers into floats.
                return self._examples.loc[[example_id]].astype(object).iloc[-1]
            found = self._examples[example_id]
            return found.row(0, named=True) if hasattr(found, "iter_rows") else found
        except (LookupError, TypeError):  # It has no entry, or there are no examples.
            return stored

    def is_image(self, row: Any) -> bool:
        if self._image_shape is not None:
            return not isinstance(row, str)
        return not hasattr(row, "items") and not is_sparse(row) and _is_image_shape(np.shape(row))

    def thumbnails(self, rows: Sequence[Any], points: float) -> list[OffsetImage]:
        """The rows as images on one scale of brightness, each within a square of ``points``."""
        images = [self._pixels(row) for row in rows]
        low = min(0.0, *(float(image.min()) for image in images))
        high = max(1.0, *(float(image.max()) for image in images))
        gray: dict[str, Any] = {"cmap": "gray_r", "norm": Normalize(0, 1)}
        return [
            OffsetImage((image - low) / (high - low), zoom=points / max(image.shape[:2]), **gray)
            for image in images
        ]

    def _pixels(self, row: Any) -> NDArray[np.float64]:
        row = row.toarray() if is_sparse(row) else to_numpy(row)
        row = list(row.values()) if isinstance(row, Mapping) else row
        pixels: NDArray[np.float64] = np.nan_to_num(np.asarray(row, float))
        shape = self._image_shape or pixels.shape
        if pixels.size != math.prod(shape):
            raise ValueError(f"image_shape must hold a row's {pixels.size} values, got {shape}")
        pixels = pixels.reshape(shape)
        if pixels.ndim == 3 and shape[2] not in _CHANNELS:
            pixels = np.moveaxis(pixels, 0, -1)
        return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels

    def fields(self, row: Any) -> dict[Any, Any]:
        """A row's values by column. Columns with no name are x0, x1 and so on, as in a model."""
        if isinstance(row, str):
            return {"text": row}
        if is_sparse(row):
            return dict(zip(self._columns(row.shape[-1], row.indices), row.data, strict=True))
        if hasattr(row, "items"):
            return dict(row.items())
        values = np.asarray(
            to_numpy(row), object if isinstance(row, list | tuple) else None
        ).ravel()
        return dict(zip(self._columns(len(values), range(len(values))), values, strict=True))

    def _columns(self, count: int, positions: Iterable[int]) -> list[Any]:
        """The names of some columns of a row that has ``count``."""
        if self._are_named and len(self._names) != count:
            raise ValueError(f"feature_names must name {count} columns, got {len(self._names)}")
        return [self._names[j] if len(self._names) == count else f"x{j}" for j in positions]


def is_sparse(row: Any) -> bool:
    return hasattr(row, "indptr")


def _is_image_shape(shape: Any) -> bool:
    if not isinstance(shape, Sequence):
        return False
    if not all(isinstance(side, int | np.integer) and side > 0 for side in shape):
        return False
    return len(shape) == 2 or (len(shape) == 3 and (shape[0] in _CHANNELS or shape[2] in _CHANNELS))
