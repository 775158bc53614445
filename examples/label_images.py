"""Label a collection of images from a few dozen answers.

    python examples/label_images.py                 # scikit-learn's digits; answers itself
    python examples/label_images.py FOLDER          # your images; asks you

Each round draws the images most worth labeling in questions.png, and asks for their classes. The
answers go to answers.csv as you give them, so you can stop, correct that file, and go on later.
labels.csv gets a class for every image. All three are written to --output.

The features are small thumbnails, which suit aligned images such as characters, icons or parts on
a belt. For photographs, make `read_folder` return embeddings from a pretrained network.
Needs matplotlib.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageOps
from sklearn.datasets import load_digits

from hedgerow import TreeBayesClassifier
from spreadsheets import read_table, write_table

SIDE = 32


def read_folder(folder, output):
    """The names of the images in a folder and below it, and their thumbnails."""
    names, images = [], []
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() not in Image.registered_extensions():
            continue
        if path.resolve() == (output / "questions.png").resolve():
            continue
        try:
            with Image.open(path) as image:
                small = ImageOps.exif_transpose(image).convert("RGBA").resize((SIDE, SIDE))
        except OSError as error:
            print(f"skipping {path}: {error}", file=sys.stderr)
            continue
        on_white = Image.alpha_composite(Image.new("RGBA", small.size, "white"), small)
        names.append(path.relative_to(folder).as_posix())
        images.append(np.asarray(on_white.convert("RGB")))
    if not names:
        sys.exit(f"found no image in {folder}")
    return names, np.array(images)


def read_answers(path):
    if not path.exists():
        return {}
    try:
        return {name: answer for name, answer in read_table(path, ["image", "class"]) if answer}
    except ValueError as error:
        sys.exit(str(error))


def draw_questions(path, images):
    figure = Figure(figsize=(1.2 * len(images), 1.5), layout="constrained")
    for number, image in enumerate(images, 1):
        axes = figure.add_subplot(1, len(images), number, title=number, xticks=[], yticks=[])
        axes.imshow(image, cmap="gray_r")
    figure.savefig(path)


def label(names, images, ask, output, answers, rounds, per_round):
    """Ask about some images, and return the model. `ask` gives a class, or "" to skip."""
    X = images.reshape(len(images), -1)
    model = TreeBayesClassifier(random_state=0, verbose=len(X) > 10_000)
    model.fit(X, [answers.get(name) for name in names])
    skipped = set()
    try:
        for _ in range(rounds):
            wanted = model.suggest(per_round + len(skipped))
            rows = [row for row in wanted if row not in skipped][:per_round]
            if not rows:
                break
            draw_questions(output / "questions.png", images[rows])
            print(f"see {output / 'questions.png'}")
            for number, row in enumerate(rows, 1):
                if answer := ask(number, row):
                    answers[names[row]] = answer
                    write_table(output / "answers.csv", ["image", "class"], answers.items())
                    model.add_labels(row, answer)
                else:
                    skipped.add(row)
    except (EOFError, KeyboardInterrupt):
        print("\nstopped; run the same command to go on")
    return model


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="default: a demo on digits")
    parser.add_argument("--output", type=Path, default=Path("labeled"), help="default: labeled")
    parser.add_argument("--rounds", type=int, default=4, help="default: 4")
    parser.add_argument("--per-round", type=int, default=10, help="default: 10")
    options = parser.parse_args(arguments)
    if options.per_round < 1:
        parser.error("--per-round must be at least 1")

    if options.folder is None:
        digits = load_digits()
        names, images = [f"digit {i}" for i in range(len(digits.images))], digits.images
        truth, output = digits.target.astype(str), options.output / "demo"
    else:
        names, images = read_folder(options.folder, options.output)
        truth, output = None, options.output
    output.mkdir(parents=True, exist_ok=True)
    answers = read_answers(output / "answers.csv") if truth is None else {}

    def ask(number, row):
        if truth is not None:
            return truth[row]
        return input(f"  {number}. class of {names[row]} (Enter skips): ").strip()

    model = label(names, images, ask, output, answers, options.rounds, options.per_round)
    if len(model.classes_) == 0:
        sys.exit("no image has a class yet")
    certainty = model.label_distributions_.max(axis=1).round(3)
    lines = zip(names, model.transduction_, certainty, strict=True)
    write_table(output / "labels.csv", ["image", "class", "probability"], lines)
    print(f"{len(names):,} images labeled from {len(answers)} answers: {output / 'labels.csv'}")
    print("answers that fit the others least:", ", ".join(names[i] for i in model.suspects(3)))
    if truth is not None:
        print(f"accuracy: {np.mean(model.transduction_ == truth):.1%}")


if __name__ == "__main__":
    main()
