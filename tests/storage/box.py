"""An estimator that holds any one value, and a second writer of the format, for crafted files."""

import json

import xxhash

from hedgerow.storage._saveable import Saveable


class Box(Saveable):
    def __init__(self, value):
        self.value = value
        self.metadata_ = {}

    def _get_state(self):
        return {"value": self.value}

    @classmethod
    def _from_state(cls, state, supplied):
        box = cls(state["value"])
        box.supplied = supplied
        return box


def split(data):
    """A model file's header, and the bytes between that and the checksum."""
    end = 8 + int.from_bytes(data[:8], "little")
    return json.loads(data[8:end]), data[end:-16]


def seal(header, body):
    """A file with a right checksum, as docs/file-format.md describes it."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    data = len(text).to_bytes(8, "little") + text + body
    return data + xxhash.xxh3_128_digest(data)


def craft(value, tensors=()):
    """A Box file from the JSON text of its value, and (name, dtype, array) tensors."""
    text = f'{{"metadata": {{}}, "state": {{"value": {value}}}}}'.encode()
    fields = {"format": "hedgerow", "format_version": "1", "estimator": "Box"}
    header, body = {"__metadata__": fields}, b""
    entries = [(name, dtype, array.shape, array.tobytes()) for name, dtype, array in tensors]
    entries += [("document", "U8", [len(text)], text), ("checksum", "U8", [16], bytes(16))]
    for name, dtype, shape, data in entries:
        offsets = [len(body), len(body) + len(data)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        body += data
    return seal(header, body[:-16])
