"""What stands for an example in a picture: a thumbnail, or its values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.offsetbox import OffsetImage
from numpy.typing import NDArray

from hedgerow.plot import _text

_CHANNELS = (1, 3, 4)
_MOST_VALUES = 24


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
        self._given_names = None if feature_names is None else list(feature_names)
        self._model_names = list(getattr(model, "feature_names_in_", ()))
        self._examples = examples
        self._id_names = {} if id_names is None else id_names

    def name(self, example_id: int | str) -> str:
        plain = f"#{example_id}" if isinstance(example_id, int) else example_id
        return _text.printable(self._id_names.get(example_id, plain))

    def example(self, example_id: Any, stored: Any) -> Any:
        """What to show for a stored example."""
        if self._examples is None:
            return stored
        try:
            if hasattr(self._examples, "columns") and hasattr(self._examples, "loc"):
                # One Series for the row would turn its integers into floats.
                return self._examples.loc[[example_id]].astype(object).iloc[-1]
            return self._examples[example_id]
        except (LookupError, TypeError):
            return stored

    def is_image(self, row: Any) -> bool:
        if self._image_shape is not None:
            return not isinstance(row, str)
        return not _is_record(row) and not _is_sparse(row) and _is_image_shape(np.shape(row))

    def thumbnails(self, rows: Sequence[Any], points: float) -> list[OffsetImage]:
        """The rows as images on one scale of brightness, each within a square of ``points``."""
        images = [self._pixels(row) for row in rows]
        low = min(0.0, *(float(image.min()) for image in images))
        high = max(1.0, *(float(image.max()) for image in images))
        boxes = []
        for image in images:
            zoom = points / max(image.shape[:2])
            scaled = (image - low) / (high - low)
            boxes.append(OffsetImage(scaled, zoom=zoom, cmap="gray_r"))
            boxes[-1].get_children()[0].set(clim=(0, 1))
        return boxes

    def _pixels(self, row: Any) -> NDArray[np.float64]:
        row = row.toarray() if _is_sparse(row) else row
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
        """A row's values by column name, or by position where there are no names."""
        if isinstance(row, str):
            return {"text": row}
        if _is_sparse(row):
            cells = zip(row.indices.tolist(), row.data, strict=True)
            return {self._given_names[j] if self._given_names else j: cell for j, cell in cells}
        if _is_record(row):
            return dict(row.items())
        values = np.asarray(row, object if isinstance(row, list | tuple) else None).ravel()
        names = self._given_names
        if names is None:
            names = self._model_names if len(self._model_names) == len(values) else None
        elif len(names) != len(values):
            raise ValueError(f"feature_names must name {len(values)} columns, got {len(names)}")
        return dict(zip(names or range(len(values)), values, strict=True))

    def items(self, row: Any) -> tuple[list[str], list[str]]:
        """A row's first values as text, and their names if they have any."""
        if isinstance(row, str):
            return [_text.printable(row)], []
        first = list(self.fields(row).items())[:_MOST_VALUES]
        names = [_text.printable(name) for name, _ in first if isinstance(name, str)]
        return [_text.brief(value) for _, value in first], names * (len(names) == len(first))


def _is_sparse(row: Any) -> bool:
    return hasattr(row, "indptr")


def _is_record(row: Any) -> bool:
    return isinstance(row, Mapping) or hasattr(row, "items")


def _is_image_shape(shape: Any) -> bool:
    if not isinstance(shape, Sequence):
        return False
    if not all(isinstance(side, int | np.integer) and side > 0 for side in shape):
        return False
    return len(shape) == 2 or (len(shape) == 3 and (shape[0] in _CHANNELS or shape[2] in _CHANNELS))
