"""Draws the pictures under docs/images.

python -m scripts.draw_pictures mnist [--model FILE]    # the README's learned tree
python -m scripts.draw_pictures manual                  # those of the pages whose code draws
"""

import argparse
import io
import re
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

import hedgerow

DOCS = Path(__file__).resolve().parents[1] / "docs"
# A block of code, and the picture right after it if there is one.
BLOCK = re.compile(r"```python\n(.*?)```\s*(?:!\[[^\]]*\]\((.*?)\))?", re.DOTALL)


def save(figure, name, dpi):
    """A palette of 128 colors keeps the file small."""
    page = io.BytesIO()
    figure.savefig(page, dpi=dpi)
    (DOCS / name).parent.mkdir(exist_ok=True)
    image = Image.open(page).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=2)
    image.save(DOCS / name, optimize=True)
    print(DOCS / name)


def draw_mnist(model_file):
    from bench import datasets

    X, y, X_test, y_test = datasets.load("mnist")
    if model_file and model_file.exists():
        model = hedgerow.load(model_file)
    else:
        model = hedgerow.nn.DifferentiableBoundaryTreeClassifier(random_state=0, verbose=True)
        model.fit(X, y)
        if model_file:
            model.save(model_file)
    nodes, error = len(model.estimators_[0]), 1 - model.score(X_test, y_test)
    ax = hedgerow.plot.boundary_tree(model, max_nodes=nodes, image_shape=(28, 28))
    ax.set_title("The tree learned for MNIST", loc="left", pad=20, size=11, weight="bold")
    ax.texts[-1].set_text(f"{nodes} of the {len(X):,} training digits; {error:.2%} test error")
    save(ax.figure, "images/mnist-tree.png", dpi=220)


def draw_page(page):
    namespace = {}
    for code, name in BLOCK.findall((DOCS / page).read_text(encoding="utf-8")):
        exec(code, namespace)
        if name:
            save(plt.gcf(), name, dpi=110)
        plt.close("all")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Draw the pictures under docs/images.")
    parser.add_argument("which", choices=["mnist", "manual"])
    parser.add_argument("--model", type=Path, help="a trained model to draw, or where to keep one")
    options = parser.parse_args()
    if options.which == "mnist":
        draw_mnist(options.model)
    else:
        draw_page("plots.md")
        draw_page("how-it-works.md")
