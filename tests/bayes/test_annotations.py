"""An input tree's annotations survive in the written tree."""

import io
import json
import pickle
import re

import pytest

from hedgerow import (
    RootedTree,
    TraitResults,
    read_tree,
    read_trees,
    tree_bayes,
    tree_nearest_neighbor,
)
from tests.bayes.test_writing import read_back

BEAST = (
    '[&R] ((A[&rate=0.7310,set={"a,b",c}]:[&length_95%_HPD={0.5,2E0}]1,[&!color=#f00]B:1[100])'
    '[&posterior=1,state="old",state.prob=0.5]:2,[&lead](C:1,D:1)87:1)[&height=3]:0.25;'
)
NHX = "((A:1[&&NHX:S=newt, smooth:B=90],B:1):2[&&NHX:D=Y],(C:1,D:1):1)[&&NHX:D=N];"


def written(tree, path, method=lambda *given: tree_bayes(*given, 0.1)):
    tree = RootedTree.from_newick(tree) if isinstance(tree, str) else tree
    method(tree, {"A": "pond", "C": "wood"}).write(path)
    return path.read_text()


def test_beast_fields_stay_as_written_at_their_nodes(tmp_path):
    text = written(BEAST, tmp_path / "out.nex")
    assert ',rate=0.7310,set={"a,b",c},length_95%_HPD={0.5,2E0}]:1,B[' in text
    assert text.endswith(",height=3]:0.25;\nEnd;\n")
    nodes = read_back(tmp_path / "out.nex")
    assert (nodes["B"]["!color"], nodes["B"]["comment"].strip('"')) == ("#f00", "100")
    assert (nodes["node 1"]["state"], nodes["node 1"]["original_state"]) == ("pond", "old")
    assert (nodes["node 1"]["original_state.prob"], nodes["node 1"]["posterior"]) == ("0.5", "1")
    assert (nodes["node 4"]["lead"], nodes["node 4"]["original_label"]) == (True, "87")


def test_each_format_is_converted_to_the_other(tmp_path):
    assert ":rate=0.7310:set=a%2Cb|c:length_95%_HPD=0.5|2E0]" in written(BEAST, tmp_path / "a.nwk")
    assert ":S=newt, smooth:B=90]" in written(NHX, tmp_path / "b.nwk")
    assert ',S="newt%2C smooth",B=90]' in written(NHX, tmp_path / "c.nex")


def test_old_answers_are_not_taken_for_new_ones(tmp_path):
    written(NHX, tmp_path / "out.nex")
    written(read_tree(tmp_path / "out.nex"), tmp_path / "out.nex", tree_nearest_neighbor)
    fields = read_back(tmp_path / "out.nex")["B"]
    assert "state.prob" not in fields
    assert float(fields["original_state.prob"]) > 0.5


def test_they_survive_pickling_new_lengths_and_a_burn_in(tmp_path):
    (tmp_path / "in.nwk").write_text(BEAST + NHX)
    (tree,) = read_trees(tmp_path / "in.nwk", burn_in=0.5)
    tree = pickle.loads(pickle.dumps(tree.with_lengths(tree.lengths)))
    assert written(tree, tmp_path / "a.nwk") == written(NHX, tmp_path / "b.nwk")


def test_trees_of_other_libraries_keep_theirs(tmp_path):
    dendropy, phylo = pytest.importorskip("dendropy"), pytest.importorskip("Bio.Phylo")
    text = "((A[&rate=0.5]:1,B:1)87:2,C:1[&&NHX:S=newt]);"
    for tree in (
        dendropy.Tree.get(data=text, schema="newick"),
        phylo.read(io.StringIO(text), "newick"),
    ):
        found = written(tree, tmp_path / "out.nwk")
        assert re.search(r"\(A:1\[[^]]*:rate=0.5\].*=87\],C:1\[[^]]*:S=newt\]", found)


@pytest.mark.parametrize("name", ["beast_mcc.nex", "mrbayes32_con.nex", "phyldog.nhx"])
def test_published_trees_lose_no_field(shared, tmp_path, name):
    source, path = shared / "tree-files" / name, tmp_path / name
    tree = read_tree(source)
    tree_bayes(tree, tree.leaves % 2, 1, default_length=1).write(path)
    pattern = r'[&,:]([\w%()+-]+=(?:\{[^}]*\}|"[^"]*"|[^],:]*))'
    before, after = (re.findall(pattern, file.read_text()) for file in (source, path))
    assert before
    assert sorted(before) == sorted(field for field in after if not field.startswith("state="))


def test_a_repeated_key_is_numbered_in_linear_time(tmp_path):
    text = written("(A" + "[&k=1]" * 50_000 + ":1[&k_2=x],C:1);", tmp_path / "out.nex")
    assert ",k=1,k_2=1,k_3=1," in text
    assert ",k_50000=1,k_2_2=x]" in text


def test_any_text_stays_text_in_json(tmp_path):
    names = ['a"\\', "é\n\t", "%41"]
    tree = RootedTree.from_parents([3, 3, 3, -1], 1, names)
    result = tree_bayes(tree, dict(zip(names, names, strict=True)), 1)
    TraitResults({'"x"': result, '"x"_entropy': result}).write(tmp_path / "out.json")
    nodes = json.loads((tmp_path / "out.json").read_text("utf-8"))["nodes"]
    for name in names:
        assert nodes[name]['"x"'] == nodes[name]['"x"_entropy'] == name
        assert nodes[name]['"x"_confidence'] == {name: 1}
