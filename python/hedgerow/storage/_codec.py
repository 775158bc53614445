"""A nested state as one JSON document, with its arrays set aside as tensors.

What JSON cannot say is written ``{"$tag": [arguments]}``. The tags are a fixed table, so a file
can name no function or class of its own choosing.
"""

import json
import math
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.storage._container import CHECKSUM, DTYPES, Tensors
from hedgerow.storage._scalars import builder, take_apart

DOCUMENT = "document"
_MAX_DEPTH = 64
_TIME_DTYPE = re.compile(r"(datetime|timedelta)64(\[([1-9]\d{0,8})?([YMWDhm]|[munpfa]?s)\])?")
_TWISTER_WORDS = 624

_Trail = tuple[object, ...]


def encode(value: dict[str, Any]) -> Tensors:
    """The arrays in ``value``, and the rest of it as a tensor of JSON text."""
    encoder = _Encoder()
    tree = encoder.encode(value, ())
    # An escaped pair of lone surrogates would come back as one character, so none is escaped.
    text = json.dumps(tree, ensure_ascii=False, separators=(",", ":"))
    data = text.encode("utf-8", "surrogatepass")
    return {**encoder.tensors, DOCUMENT: np.frombuffer(data, np.uint8)}


def decode(tensors: Tensors) -> Any:
    """The value that `encode` was given. Takes the tensors out of ``tensors``."""
    text = tensors.pop(DOCUMENT).tobytes().decode("utf-8", "surrogatepass")
    builders: dict[str, Callable[..., object]] = {
        **_CONTAINERS,
        # Each is taken once, so that no two parts of a model share memory.
        "tensor": lambda name: _check_bools(tensors.pop(name)),
    }

    def build(entries: dict[str, Any]) -> object:
        if len(entries) != 1 or not (key := next(iter(entries))).startswith("$"):
            return entries
        make = builders.get(key[1:]) or builder(key[1:])
        if make is None or not isinstance(entries[key], list):
            raise ValueError(f"unknown kind of value {key!r:.40}")
        return make(*entries[key])

    value = json.loads(text, object_hook=build)
    if tensors:
        raise ValueError(f"nothing uses the tensor {next(iter(tensors))!r:.80}")
    return value


def check_json(value: object, name: str, depth: int = 0) -> None:
    """Raise ValueError, naming the entry, unless `json.dumps` would take ``value``."""
    if depth > _MAX_DEPTH - 8:
        raise ValueError(f"{name:.60}... contains itself or is nested too deeply")
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str | int | float | None):
                raise ValueError(f"the keys of {name} must be text or numbers, got {key!r:.80}")
            check_json(item, f"{name}[{key!r}]", depth + 1)
    elif isinstance(value, list | tuple):
        if not _all_plain(value):
            for index, item in enumerate(value):
                check_json(item, f"{name}[{index}]", depth + 1)
    elif not isinstance(value, str | int | float | None):
        hint = "; convert it with .tolist()" if isinstance(value, np.ndarray | np.generic) else ""
        raise ValueError(
            f"{name} must be JSON data (text, numbers, booleans, None, lists and dicts), "
            f"got {type(value).__name__} {value!r:.80}{hint}"
        )


def _all_plain(items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether JSON holds the items as they are. Spares a million text ids a call each."""
    return set(map(type, items)) <= {str, bool, type(None)}


def _tagged(tag: str, *arguments: object) -> dict[str, object]:
    return {f"${tag}": list(arguments)}


class _Encoder:
    def __init__(self) -> None:
        self.tensors: Tensors = {}

    def encode(self, value: Any, trail: _Trail) -> object:
        if len(trail) > _MAX_DEPTH:
            raise ValueError(f"{_dotted(trail):.60}... contains itself or is nested too deeply")
        if isinstance(value, np.ndarray):
            return self._array(np.asarray(value), trail)
        if isinstance(value, np.generic):
            return self._numpy_scalar(value, trail)
        if isinstance(value, str | bool | None):
            return value
        if isinstance(value, int) and value.bit_length() <= 64:
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        if isinstance(value, dict):
            return self._dict(value, trail)
        if isinstance(value, list):
            return self._items(value, trail)
        if isinstance(value, tuple):
            return _tagged("tuple", *self._items(value, trail))
        if isinstance(value, np.random.RandomState):
            state = value.get_state(legacy=False)
            if state["bit_generator"] == "MT19937":
                twister = state["state"]
                fields = [twister["key"], twister["pos"], state["has_gauss"], state["gauss"]]
                return _tagged("RandomState", *self._items(fields, trail))
        if parts := take_apart(value):
            return _tagged(parts[0], *self._items(parts[1], trail))
        raise ValueError(
            f"{_dotted(trail)} is of type {type(value).__name__}, which a model file cannot hold: "
            f"{value!r:.80}"
        )

    def _items(self, items: Any, trail: _Trail) -> list[object]:
        if _all_plain(items):
            return list(items)
        return [self.encode(item, (*trail, index)) for index, item in enumerate(items)]

    def _dict(self, entries: dict[Any, Any], trail: _Trail) -> object:
        pairs = [
            (self.encode(key, (*trail, "key")), self.encode(item, (*trail, key)))
            for key, item in entries.items()
        ]
        if all(type(key) is str and not key.startswith("$") for key, _ in pairs):
            return dict(pairs)
        return _tagged("dict", *pairs)

    def _numpy_scalar(self, value: np.generic, trail: _Trail) -> object:
        if isinstance(value, np.str_):
            return _tagged("numpy.str", "".join(value))  # str() drops trailing NULs.
        if isinstance(value, np.bytes_):
            return _tagged("numpy.bytes", bytes(memoryview(value)).hex())
        if value.dtype.kind in "mM":
            return _tagged("scalar", value.dtype.name, int(value.astype(np.int64)))
        if value.dtype in DTYPES.values():
            return _tagged("scalar", value.dtype.name, self.encode(value.item(), trail))
        return _tagged("item", self._array(np.asarray(value), trail))

    def _array(self, array: NDArray[Any], trail: _Trail) -> object:
        array = array.astype(array.dtype.newbyteorder("=")) if not array.dtype.isnative else array
        dtype = array.dtype
        if dtype.kind in "OT":
            items = self._items(array.ravel().tolist(), trail)
            return _tagged("objects" if dtype.kind == "O" else "strings", array.shape, items)
        if dtype.kind in "mM":
            return _tagged("times", dtype.name, self._array(array.view(np.int64), trail))
        if dtype.kind in "US" or dtype in (np.complex64, np.complex128):
            tag, part = {"U": ("text", "u4"), "S": ("ascii", "u1")}.get(
                dtype.kind, ("complexes", f"f{dtype.itemsize // 2}")
            )
            return _tagged(tag, self._array(array[..., None].copy().view(part), trail))
        if dtype.kind == "f" and dtype.itemsize > 8:
            # Its bits differ between platforms, and its digits do not.
            digits = [np.format_float_scientific(item) for item in array.flat]
            return _tagged("longdoubles", array.shape, digits)
        if dtype.kind not in "biuf":
            raise ValueError(f"{_dotted(trail)} has dtype {dtype}, which a model file cannot hold")
        name = re.sub(r"[^\w.]", "_", _dotted(trail), flags=re.ASCII)[:200]
        while name in self.tensors or name in (CHECKSUM, DOCUMENT, "__metadata__"):
            name = f"{name}-{len(self.tensors)}"
        self.tensors[name] = array.view(np.uint8) != 0 if dtype.kind == "b" else array
        return _tagged("tensor", name)


def _dotted(trail: _Trail) -> str:
    return ".".join(map(str, trail))


def _check_bools(array: NDArray[Any]) -> NDArray[Any]:
    # Any other byte is undefined behavior in C++.
    if array.dtype == bool and array.view(np.uint8).max(initial=0) > 1:
        raise ValueError("a boolean is neither 0 nor 1")
    return array


def _expect(array: object, *dtypes: type) -> NDArray[Any]:
    if not isinstance(array, np.ndarray) or array.dtype not in dtypes:
        raise ValueError(f"expected a tensor of {np.dtype(dtypes[0])}, got {array!r:.80}")
    return array


def _joined(parts: NDArray[Any], dtype: str) -> NDArray[Any]:
    """The last axis of ``parts`` as single items."""
    if parts.ndim == 0 or parts.shape[-1] * parts.itemsize != max(np.dtype(dtype).itemsize, 1):
        raise ValueError(f"a tensor of shape {parts.shape} cannot hold items of dtype {dtype}")
    return parts.view(dtype).reshape(parts.shape[:-1])


def _text(codes: Any) -> NDArray[Any]:
    if _expect(codes, np.uint32).max(initial=0) > sys.maxunicode:
        raise ValueError("text has a character beyond Unicode")
    return _joined(codes, f"U{codes.shape[-1]}")


def _objects(shape: list[int], items: list[Any]) -> NDArray[Any]:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _strings(shape: list[int], items: list[Any]) -> NDArray[Any]:
    """NumPy's variable-width text, or objects where NumPy is too old or an item is missing."""
    objects = _objects(shape, items)
    if hasattr(np.dtypes, "StringDType") and set(map(type, items)) <= {str}:
        return objects.astype("T")
    return objects


def _times(name: str, ticks: Any) -> NDArray[Any]:
    if not _TIME_DTYPE.fullmatch(name):
        raise ValueError(f"unknown dtype {name!r:.40}")
    return _expect(ticks, np.int64).view(name)


def _scalar(name: str, value: object) -> object:
    if not isinstance(value, int | float):
        raise ValueError(f"expected a number, got {value!r:.80}")
    if name in (dtype.name for dtype in DTYPES.values()):
        return np.dtype(name).type(value)
    return _times(name, np.array(value, np.int64))[()]


def _random_state(words: Any, position: int, has_spare: int, spare: float) -> object:
    # NumPy trusts the position, and all zeros would make it draw forever.
    is_sound = _expect(words, np.uint32).shape == (_TWISTER_WORDS,) and words[1:].any()
    if not (is_sound and type(position) is int and 0 <= position <= _TWISTER_WORDS):
        raise ValueError("a random generator's state is not valid")
    generator = np.random.RandomState(0)
    generator.set_state(("MT19937", words, position, has_spare, spare))
    return generator


_CONTAINERS: dict[str, Callable[..., object]] = {
    "dict": lambda *pairs: dict(pairs),
    "tuple": lambda *items: items,
    "objects": _objects,
    "strings": _strings,
    "longdoubles": lambda shape, items: _objects(shape, items).astype(np.longdouble),
    "times": _times,
    "text": _text,
    "ascii": lambda codes: _joined(_expect(codes, np.uint8), f"S{codes.shape[-1]}"),
    "complexes": lambda parts: _joined(
        _expect(parts, np.float64, np.float32), f"c{2 * parts.itemsize}"
    ),
    "scalar": _scalar,
    "item": lambda array: array.reshape(())[()],
    "numpy.str": lambda text: np.str_(text),
    "numpy.bytes": lambda text: np.bytes_(bytes.fromhex(text)),
    "RandomState": _random_state,
}
