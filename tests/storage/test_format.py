"""The file is plain safetensors, and one that is anything but a sound model is refused."""

import gzip
import json
import pickle
import sys

import numpy as np
import pytest
import xxhash
from safetensors import safe_open
from safetensors.numpy import load_file, save, save_file

import hedgerow
from tests.storage.box import craft, seal, split


@pytest.fixture
def refused(box, path):
    def check(data, message):
        path.write_bytes(data)
        with pytest.raises(ValueError, match=message) as caught:
            hedgerow.load(path)
        assert str(path) in str(caught.value)
        assert len(str(caught.value)) < len(str(path)) + 400

    return check


@pytest.fixture
def data(box, path):
    box({"rows": np.arange(6, dtype=np.uint8), "wide": np.ones(2)}).save(path)
    return path.read_bytes()


def test_the_safetensors_library_reads_it(box, path):
    rows = np.arange(12, dtype=np.float32).reshape(3, 4).T
    box({"flags": np.array([True]), "rows": rows}).save(path)
    with safe_open(path, "numpy") as file:
        assert file.metadata() == {
            "format": "hedgerow",
            "format_version": "3",
            "hedgerow_version": hedgerow.__version__,
            "estimator": "Box",
        }
        np.testing.assert_array_equal(file.get_tensor("state.value.rows"), rows)
        document = json.loads(file.get_tensor("document").tobytes())
        checksum = file.get_tensor("checksum").tobytes()
    assert document["state"]["value"]["rows"] == {"$tensor": ["state.value.rows"]}
    assert checksum == xxhash.xxh3_128_digest(path.read_bytes()[:-16])


def test_tensors_are_aligned_for_mapping(data):
    assert int.from_bytes(data[:8], "little") % 8 == 0
    assert split(data)[0]["state.value.wide"]["data_offsets"][0] % 8 == 0


def test_a_file_written_from_the_description_loads(box, path):
    path.write_bytes(craft('{"$tuple": [{"$tensor": ["a"]}, 2]}', [("a", "I64", np.arange(3))]))
    array, number = hedgerow.load(path).value
    assert (array.tolist(), number) == ([0, 1, 2], 2)


def test_a_newer_format_is_refused_by_name(data, path, refused):
    fields = split(data)[0]["__metadata__"] | {"format_version": "4", "hedgerow_version": "3.1.4"}
    # Whatever became of the checksum and the layout in that format.
    save_file(load_file(path), path, fields)
    refused(
        path.read_bytes(), r"format version 4, from a newer release \(hedgerow '3.1.4'\).*upgrade"
    )


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "not a hedgerow model: the file is empty"),
        (b"a,b,label\n1,2,x\n", "not a hedgerow model$"),
        (pickle.dumps([1, 2, 3]), "looks like a pickle"),
        (gzip.compress(b"model", mtime=0), "compressed"),
        (b"version https://git-lfs", "Git LFS"),
        (save({"weight": np.ones(2)}), "a safetensors file, but not a hedgerow model"),
        (b"\xff" * 8 + b"{}", "not a hedgerow model"),
        (seal(b'{"a":' * 100_000, b""), "header is not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_told_apart(refused, contents, message):
    refused(contents, message)


def test_added_bytes_are_damage(data, refused):
    refused(data + b"\n", f"has {len(data) + 1} bytes and should have {len(data)}")


@pytest.mark.parametrize(
    ("entry", "key", "value", "message"),
    [
        ("__metadata__", "format_version", "0", "format version is '0'"),
        ("__metadata__", "format_version", "١", "format version is"),  # noqa: RUF001
        ("__metadata__", "format_version", 1, "not text"),
        ("__metadata__", "estimator", "FutureForest", "'FutureForest' .* no such estimator"),
        ("state.value.rows", "dtype", "BF16", "describes the tensor 'state.value.rows' wrongly"),
        ("state.value.rows", "dtype", ["U8"], "wrongly"),
        ("state.value.rows", "dtype", "BOOL", "neither 0 nor 1"),
        ("state.value.rows", "shape", [-2, -3], "wrongly"),
        ("state.value.rows", "shape", [6.0], "wrongly"),
        ("state.value.rows", "shape", [2**40], "wrongly"),
        ("state.value.rows", "shape", [6] + [1] * 70, "wrongly"),
        ("state.value.rows", "data_offsets", [0, 6], "does not start where"),
        ("checksum", "dtype", "I8", "does not end with a checksum"),
    ],
)
def test_a_bad_header_with_a_right_checksum(data, refused, entry, key, value, message):
    header, body = split(data)
    header[entry][key] = value
    refused(seal(header, body), message)


def test_a_claim_of_terabytes_allocates_nothing(data, refused):
    header, body = split(data)
    start = header["document"]["data_offsets"][0]
    header["document"].update(shape=[2**42], data_offsets=[start, start + 2**42])
    header["checksum"]["data_offsets"] = [start + 2**42, start + 2**42 + 16]
    refused(seal(header, body), "should have 4,398,046,5")


TENSOR = '{"$tensor": ["a"]}'
WORDS = ("a", "U32", np.ones(624, np.uint32))


@pytest.mark.parametrize(
    ("value", "tensor", "message"),
    [
        ("[1,", None, "JSONDecodeError"),
        ("[" * 100_000, None, "RecursionError"),
        ('{"$eval": ["1"]}', None, "unknown kind of value"),
        ('{"$tuple": "ab"}', None, "unknown kind of value"),
        (TENSOR, None, "KeyError"),
        (f"[{TENSOR}, {TENSOR}]", WORDS, "KeyError"),
        ("1", WORDS, "nothing uses the tensor 'a'"),
        ('{"$objects": [[1000000000000], [1]]}', None, "cannot reshape"),
        ('{"$dict": [[[], 1]]}', None, "unhashable"),
        ('{"$scalar": ["object", 1]}', None, "unknown dtype"),
        ('{"$scalar": ["float64", [1, 2]]}', None, "expected a number"),
        ('{"$fraction": [1, 0]}', None, "ZeroDivisionError"),
        ('{"$fraction": ["1e999999999", null]}', None, "not valid"),
        ('{"$datetime": ["2020-01-01", "No/Where", 0]}', None, "No/Where"),
        (f'{{"$times": ["O", {TENSOR}]}}', ("a", "I64", np.ones(1, int)), "unknown dtype"),
        (f'{{"$text": [{TENSOR}]}}', ("a", "U32", np.uint32([0x110000])), "beyond Unicode"),
        (f'{{"$text": [{TENSOR}]}}', ("a", "U32", np.empty((2**40, 0), "u4")), "cannot hold"),
        (f'{{"$text": [{TENSOR}]}}', ("a", "F32", np.ones(1, "f4")), "expected a tensor of uint32"),
        (f'{{"$RandomState": [{TENSOR}, 9999, 0, 0.0]}}', WORDS, "generator's state"),
        ('1}, "state": {"other": 1', None, r"not a valid Box \(KeyError: 'value'\)"),
        ('1}, "state": [], "x": {"y": 1', None, "lacks the state"),
        ('1}, "metadata": {"y": {"$bytes": ["00"]}', None, "must be JSON"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_contents_with_a_right_checksum(refused, value, tensor, message):
    refused(craft(value, [tensor] if tensor else []), message)


@pytest.mark.parametrize("field", ["estimator", "subclass"])
def test_a_file_cannot_name_code_to_run(data, path, monkeypatch, field):
    (path.parent / "planted.py").write_text("class Model: pass")
    monkeypatch.syspath_prepend(path.parent)
    header, body = split(data)
    header["__metadata__"][field] = "planted.Model"
    path.write_bytes(seal(header, body))
    expectation = pytest.raises(ValueError) if field == "estimator" else pytest.warns(UserWarning)  # noqa: PT011, PT030
    with expectation:
        hedgerow.load(path)
    assert "planted" not in sys.modules


def test_only_what_the_caller_gave_is_supplied(data, path):
    assert hedgerow.load(path).supplied == {}
    assert hedgerow.load(path, metric=max, encoder=min).supplied == {
        "metric": max,
        "encoder": min,
    }
