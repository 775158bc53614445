import bz2
import gzip
import lzma
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow import RootedTree, read_tree, read_trees

PLAIN = "((A:1,B:2):3,C:4);"
TAXA = "#NEXUS\nbegin taxa; dimensions ntax=3; taxlabels C B A; end;\n"


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "tree.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        " ( ( A : 1 ,\tB:+2.0 ) :3e0 ,\r\n'C':.4E+001 ):9 ;\n\n",
        '[&R]((A[x]:[&a={1,2}]1[y],"B":2)[it\'s [nested];]:3,C:4)',
        "((A:1.\n0,B:2):\n3,C:4);;",
        "\ufeff" + PLAIN,
        TAXA + "begin trees; tree t = ((3:1,2:2):3,C:4); end;",
        TAXA + "BEGIN TREES; TRANSLATE 1 A, x 'B', 3 C,; UTREE * 'a=b;' [c=d]=((1:1,x:2):3,3:4);",
        "#nexus begin data; matrix 'tree;' AC(GT) [;]; end; begin trees; title x; tree t=" + PLAIN,
        "#NEXUS begin other; tree no = (X,Y); end; begin trees; tree t=" + PLAIN + "end;",
    ],
)
def test_ways_to_write_one_tree(write, text):
    assert [tree.to_newick() for tree in read_trees(write(text))] == [PLAIN]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Homo sapiens ", "Homo sapiens"),
        ("O'Brien", "O'Brien"),
        ("'O''Brien'", "O'Brien"),
        ("Gink\r\ngo", "Ginkgo"),
        ("1e5", "1e5"),
        ("a=b{c}", "a=b{c}"),
    ],
)
def test_names(written, name):
    assert RootedTree.from_newick(f"({written}:1,B:1);").names[1] == name


def test_translation_applies_to_leaves_and_to_its_own_block(write):
    block = "begin trees; translate 1 A, 2 B; tree t = (1:1,2:1)1; end;"
    trees = read_trees(write(f"#NEXUS {block} begin trees; tree u = (1:1,2:1); end;"))
    assert [tree.names.tolist() for tree in trees] == [["1", "A", "B"], ["", "1", "2"]]


def test_numbered_taxa_serve_every_block_and_yield_to_names(write):
    block = "begin trees; tree t = (1:1,3:1); end;"
    trees = read_trees(write(f"#NEXUS begin taxa; taxlabels A 1 B; end; {block} {block}"))
    assert [tree.to_newick() for tree in trees] == ["(1:1,B:1);"] * 2


def test_read_tree_stops_after_the_first(write):
    path = write(PLAIN + "\n(A:1,(B")
    assert read_tree(path).to_newick() == PLAIN
    with pytest.raises(ValueError, match="line 2, column 8"):
        read_trees(path)
    with pytest.raises(ValueError, match="one tree, got several"):
        RootedTree.from_newick(PLAIN * 2)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_encodings(write, pack, encoding):
    text = "(Curaçao:1,中:2);"
    assert read_tree(write(pack(text.encode(encoding)))).to_newick() == text


def test_a_windows_encoding_is_read_with_a_warning(write):
    with pytest.warns(UserWarning, match="Windows-1252"):
        assert read_tree(write("(Curaçao:1,B:2);".encode("cp1252"))).names[1] == "Curaçao"


def test_gzip_in_several_members(write):
    packed = gzip.compress(PLAIN[:5].encode()) + gzip.compress(PLAIN[5:].encode())
    assert read_tree(write(packed)).to_newick() == PLAIN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("(A:1,\n 中:x);", "line 2, column 4: 'x' is not a branch length"),
        ("(A:1,\rB:x);", "line 2, column 3"),
        ("(A:nan,B:1);", "'nan' is not a branch length"),
        ("(A:1e999,B:1);", "'1e999' is not a branch length"),
        ("(A:1e300,B:1);", "at most 1e+290, got 1e+300 above 'A'"),
        ("(A:,B:1);", "column 4: expected a branch length after ':', found ','"),
        ("(A:1 B:1);", "column 6: expected ',' or ')', found 'B'"),
        ("(A(x):1,B:1);", "needs quotes"),
        ("((A,B);", "column 7: the brackets do not close: 1 '(' still open"),
        ("(A,B));", "column 6: this ')' closes no bracket"),
        ("(A,B)\n(A,B)", "line 2, column 1: expected ';'"),
        ("(A,'B);", "column 4: this quoted name is never closed"),
        ("(A,B[);", "column 5: this comment is never closed"),
        ("[nothing]\n", "no tree"),
        ("name,label\nA,1\n", "expected a Newick tree"),
        ("name;label\nA;1\n", "expected a Newick tree"),
        ("<?xml?><phyloxml>", "XML"),
        ('{"tree": 1}', "JSON"),
        (b"(\0\1", "binary file"),
        (PLAIN.encode("utf-16")[:-1], "damaged text"),
        (TAXA, "no TREES block"),
        (TAXA + "begin trees; tree t (A,B);", "expected '='"),
        (TAXA + "begin trees; tree t = ;", "expected a tree"),
        (TAXA + "begin trees; translate 1 A, 1 B;", "lists '1' twice"),
        (TAXA + "begin trees; translate 1 A,", "a token and a name"),
        (TAXA + "begin trees; translate 1 A, 2 A; tree t = (1,2);", "duplicated name: 'A'"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-5], "damaged or cut off"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-8] + bytes(8), "damaged or cut off"),
        (bz2.compress(PLAIN.encode()), "bzip2"),
        (lzma.compress(PLAIN.encode()), "xz"),
    ],
)
def test_errors_give_the_file_the_place_and_the_cause(write, content, message):
    with pytest.raises(ValueError, match=rf"tree\.txt: .*{re.escape(message)}"):
        read_tree(write(content))


def test_text_and_paths_are_not_confused(tmp_path):
    with pytest.raises(ValueError, match="from_newick"):
        read_tree(PLAIN)
    with pytest.raises(TypeError, match="read_tree reads files"):
        RootedTree.from_newick(tmp_path)
    with pytest.raises(FileNotFoundError):
        read_tree(tmp_path / "absent.nwk")


@pytest.mark.filterwarnings("ignore:.*no branch lengths")
@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"(((,,))):;'[] \nAé1", ":2", "-"]), max_size=14).map("".join))
def test_any_text_is_a_tree_or_an_error_with_a_place(text):
    try:
        written = RootedTree.from_newick(f"({text});").to_newick()
    except ValueError as error:
        assert re.match(r"line \d+, column \d+: |text must hold one", str(error))  # noqa: PT017
    else:
        assert RootedTree.from_newick(written).to_newick() == written
