"""Predict a trait for the tips of a phylogeny that lack it, check the method, and draw the tree.

    python examples/phylogeny_traits.py TREE TRAITS.csv

TREE is Newick or NEXUS. TRAITS.csv has a header, the tips' names in its first column and the trait
in its second; an unknown trait is an empty cell or a missing row.

For a published pair, take Albanian.tree.152tax.tre and data.txt from examples/Albania/data in
https://github.com/evolbioinfo/pastml: HIV-1 sequences and the countries where they were sampled
(Salemi et al. 2008). There every tip is known, so add --hide 0.75 to predict three in four.
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd

import hedgerow
import hedgerow.plot
from spreadsheets import read_table, write_table

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("tree")
parser.add_argument("traits", type=Path)
parser.add_argument("--hide", type=float, default=0, help="share of traits to hide, as a test")
parser.add_argument("--out", default="predicted", help="name of the .csv, .nex and .png to write")
arguments = parser.parse_args()

try:
    tree = hedgerow.read_tree(arguments.tree)
    # As text, so that the tip 007 keeps its zeros and NA may be North America.
    pairs = [(tip, trait) for tip, trait in read_table(arguments.traits) if trait]
except (OSError, ValueError) as error:
    parser.error(str(error))
traits = pd.Series([trait for _, trait in pairs], [tip for tip, _ in pairs], dtype=object)
hidden = traits.sample(frac=arguments.hide, random_state=0)
known = traits.drop(hidden.index)

result = hedgerow.tree_bayes(tree, known, model="auto")
print(f"{len(tree.leaves)} tips, {result.labeled.sum()} known, {len(result.classes)} classes")
print(f"Fitted rate {result.rate:.4g}, log-likelihood {result.log_likelihood:.2f}")
aics = ", ".join(f"{model} {aic:.1f}" for model, aic in result.aics.items())
print(f"The model {result.model} has the lowest AIC ({aics})")
print(f"The root is {result.predicted[tree.root]} ({result.proba[tree.root].max():.0%})")

print("The most frequent changes, and their expected numbers:")
pairs = product(result.classes, repeat=2)
for count, (before, after) in sorted(zip(result.transitions.flat, pairs, strict=True))[::-1][:3]:
    if count > 0:
        print(f"  {before} to {after}: {count:.1f}")

# How far to trust it: predict each known tip from all the others.
left_out = result.classes[result.leave_one_out[result.labeled].argmax(axis=1)]
accuracy = (left_out == result.predicted[result.labeled]).mean()
commonest = known.value_counts(normalize=True).iloc[0]
print(f"Leaving one out, {accuracy:.0%} are right; the commonest class would get {commonest:.0%}")

print("The known traits that the others contradict most:")
for node in result.suspects(3):
    others = result.leave_one_out[node]
    expected = f"{result.classes[others.argmax()]} ({others.max():.0%})"
    print(f"  {tree.names[node]} is {result.predicted[node]}; its relatives suggest {expected}")

tips = result.to_frame(leaves_only=True)
tips.insert(0, "prediction", result.predicted[tree.leaves], allow_duplicates=True)
tested = hidden[hidden.index.isin(tips.index)]
if len(tested):
    right = tips.iloc[:, 0][tested.index] == tested
    print(f"Of the {len(tested)} hidden tips, {right.mean():.0%} are right")

write_table(Path(f"{arguments.out}.csv"), ["name", *tips.columns], tips.itertuples())
hedgerow.plot.posterior_tree(result).figure.savefig(f"{arguments.out}.png", dpi=150)
result.write(f"{arguments.out}.nex")  # For FigTree or ggtree.
print(f"Wrote {arguments.out}.csv, {arguments.out}.nex and {arguments.out}.png")
