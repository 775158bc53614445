"""Past each stated limit, the refusal is clear, and comes under a cap on memory and time."""

import gzip
import subprocess
import sys

import numpy as np
import pytest

from hedgerow import RootedTree, read_tree, tree_bayes
from hedgerow.bayes import _files
from tests.bayes.cases import star

MIB = 1 << 20
CAPPED = """
import resource, sys
import numpy as np
from hedgerow import RootedTree, read_trees, tree_bayes
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (512 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
try:
    eval(sys.argv[1])
except (ValueError, MemoryError) as error:
    print(repr(error))
"""
capped = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
pytestmark = pytest.mark.unsanitized


def refusal(expression):
    command = [sys.executable, "-c", CAPPED, expression]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def repeated(piece, mebibytes):
    return gzip.compress(piece * (MIB // len(piece))) * mebibytes


def one_long_name_many_times():
    head = b"#NEXUS begin trees; translate 1 " + b"x" * 100_000 + b";"
    return head + b"tree t = (1:1,B:1);" * 20_000


@capped
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: repeated(b" ", 2000), "larger than the limit of 268,435,456 bytes"),
        (lambda: repeated(b"(", 100), "at most 100000000 nodes"),
        (lambda: repeated(b"(", 50), "the brackets do not close"),
        (lambda: repeated(b"(,);", 4), "at most 1000000 trees"),
        (one_long_name_many_times, "far larger than the file"),
    ],
    ids=["decompressed", "nodes", "open brackets", "trees", "translated names"],
)
def test_small_files_that_ask_for_much(tmp_path, content, message):
    path = tmp_path / "tree"
    path.write_bytes(content())
    assert message in refusal(f"read_trees({str(path)!r})")


@capped
def test_a_huge_file_is_not_read(tmp_path):
    with (tmp_path / "tree").open("wb") as file:
        file.truncate((4 << 30) + 1)  # Sparse, so it takes no space.
    assert "at most 4,294,967,296 bytes" in refusal(f"read_trees({file.name!r})")


@capped
@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("RootedTree.from_parents(np.broadcast_to(0, 10**9), 1)", "1 to 100,000,000 nodes"),
        ("RootedTree.from_linkage(np.broadcast_to(0, (10**9, 4)))", "at most 100,000,000 nodes"),
        ("tree_bayes(RootedTree.from_newick('A;'), [0], classes=range(10**9))", "100,000 classes"),
        (
            "tree_bayes(RootedTree.from_parents([-1] + [0] * 10**4, 1), np.arange(10**4))",
            "MemoryError",
        ),
    ],
)
def test_arrays_that_ask_for_much(expression, message):
    assert message in refusal(expression)


def test_a_label_for_each_leaf_is_too_many_classes():
    with pytest.raises(ValueError, match="at most 100,000 classes, got 100,001"):
        tree_bayes(star(100_001), np.linspace(0, 1, 100_001))


def test_the_most_classes_work():
    tree = RootedTree.from_newick("((A:1,X:1):1,B:2);")
    result = tree_bayes(tree, {"A": 99_999, "B": 0}, 1, classes=range(100_000))
    assert result.predicted[tree.index("X")] == 99_999


def test_a_large_gzip_file_within_the_limit_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(_files, "SMALL_TEXT_BYTES", 100)
    text = star(500, np.arange(501)).to_newick()
    (tmp_path / "tree").write_bytes(gzip.compress(text.encode()))
    assert read_tree(tmp_path / "tree").to_newick() == text
    (tmp_path / "tree").write_bytes(gzip.compress(text.encode() + b" " * 10**6))
    with pytest.raises(ValueError, match="larger than the limit"):
        read_tree(tmp_path / "tree")
