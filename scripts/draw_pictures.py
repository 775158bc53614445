"""Draws the learned mnist tree of docs/learned-trees.md. scripts/manual.py draws the others.

python -m scripts.draw_pictures [--model FILE]
"""

import argparse
import io
from pathlib import Path

from PIL import Image

import hedgerow

DOCS = Path(__file__).resolve().parents[1] / "docs"


def save(figure, path, dpi):
    """A palette of 128 colors keeps the file small."""
    page = io.BytesIO()
    figure.savefig(page, dpi=dpi)
    image = Image.open(page).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=2)
    image.save(path, optimize=True)
    print(path)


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
    ax.texts[0].set_text(f"{nodes} of the {len(X):,} training digits; {error:.2%} test error")
    save(ax.figure, DOCS / "images" / "mnist-tree.png", dpi=220)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Draw the learned mnist tree.")
    parser.add_argument("--model", type=Path, help="a trained model to draw, or where to keep one")
    draw_mnist(parser.parse_args().model)
