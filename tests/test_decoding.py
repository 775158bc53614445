import codecs
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow._decoding import decoded

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-16-le", "utf-16-be"]
WESTERN = ["café", "lœss", "€", "“q”", "5°C", "1.5", "(A:1,B:2);", "x"]


def read(data, encoding=None):
    guesses = []
    text = "".join(decoded(io.BytesIO(data), lambda: guesses.append(1), encoding))
    return text, bool(guesses)


def table(words):
    return "name,label\n" + "".join(f"{word},{n}\n" for n, word in enumerate(words))


@given(st.lists(st.sampled_from([*WESTERN, "日本語", "жил", "😀"])), st.sampled_from(UNICODE))
def test_unicode_needs_no_guess(words, encoding):
    assert read(table(words).encode(encoding)) == (table(words), False)


@given(st.lists(st.sampled_from(WESTERN)))
def test_windows_text_is_read_and_reported(words):
    text = table(words)
    assert read(text.encode("cp1252")) == (text, not text.isascii())


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_late_accent_is_read(encoding):
    text = table(["x" * 99] * 2000 + ["café"])
    assert read(text.encode(encoding)) == (text, encoding == "cp1252")


@pytest.mark.parametrize("gap", [0, 2000])
@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_a_file_in_two_encodings_is_refused_with_its_line(encodings, gap):
    first, last = ("café,1\n".encode(encoding) for encoding in encodings)
    line = 1 if encodings[0] == "utf-8" and not gap else gap + 2
    with pytest.raises(UnicodeError, match=f"line {line} is"):
        read(first + (b"x" * 99 + b"\n") * gap + last)


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("shift", range(4))
def test_a_character_may_span_two_pieces(encoding, shift):
    text = "x" * shift + table(["😀" * 20] * 1000)
    assert read(text.encode(encoding)) == (text, False)


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("text", ["", "a", "a\0,b\n1,2\n" + "\0" * 99, "~{ab~}", "\x1b$B+AGE-"])
def test_plain_text_is_never_taken_for_a_rarer_encoding(mark, text):
    assert read(mark + text.encode()) == (text, False)
    if text.isprintable():
        assert read(text.encode() + b"\xe9\n") == (text + "é\n", True)


def test_a_named_encoding_is_used():
    assert read("жил,щи".encode("cp1251"), "cp1251") == ("жил,щи", False)


def test_text_that_is_cut_short_is_refused():
    with pytest.raises(UnicodeError):
        read(table(WESTERN).encode("utf-16")[:-1])
