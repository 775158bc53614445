"""Show that Tree-Based Bayes becomes Tree Nearest Neighbor as the rate grows.

Prints a table, and draws it in rate_convergence.png.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.cluster.hierarchy import linkage

import hedgerow

LEAVES, LABELED, CLASSES = 2000, 200, 3

rng = np.random.default_rng(0)
tree = hedgerow.RootedTree.from_linkage(linkage(rng.normal(size=(LEAVES, 5)), "average"))
labels = np.full(LEAVES, -1)
labels[:LABELED] = rng.integers(CLASSES, size=LABELED)

near = hedgerow.tree_nearest_neighbor(tree, labels)
asked = tree.leaves[near.unique[tree.leaves] & (labels == -1)]
# The rate from which the two methods must agree on each leaf.
needed = (np.log(LABELED) + 10) / (CLASSES * near.gap[asked])

rates = np.logspace(-2, 6, 17)
agree, promised, by_argmax = [], [], []
print(f"{len(asked)} unlabeled leaves have a unique nearest label. Agreement with it:")
print(f"{'rate':>9} {'predicted':>10} {'promised':>10} {'argmax of proba':>16}")
for rate in rates:
    result = hedgerow.tree_bayes(tree, labels, rate)
    agree.append(np.mean(result.predicted[asked] == near.predicted[asked]))
    promised.append(np.mean(needed <= rate))
    # At high rates the probabilities round to 1/3, and no longer tell the class.
    by_argmax.append(np.mean(result.proba[asked].argmax(axis=1) == near.predicted[asked]))
    print(f"{rate:9.3g} {agree[-1]:10.1%} {promised[-1]:10.1%} {by_argmax[-1]:16.1%}")

figure, ax = plt.subplots(layout="constrained")
ax.semilogx(rates, agree, "o-", label="result.predicted")
ax.semilogx(rates, promised, "--", label="promised by the theorem")
ax.semilogx(rates, by_argmax, ":", label="argmax of the rounded probabilities")
ax.set(xlabel="rate", ylabel="share of leaves that agree with the nearest label")
ax.legend()
figure.savefig("rate_convergence.png", dpi=150)
