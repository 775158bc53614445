"""Models of a table as people write it, from Python and from the shell with each method.

``python table_samples.py FOLDER``, run by commit 5aa2b58, made ``saved/format-2-tables``. It
stands for the files of that release, and is never made again.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

FITS = {
    "default": "--target species --id tag --text note --trees 4",
    "default_numbers": "--target mass --ignore note --ignore tag --trees 4",
    "forest": "--target species --id tag --ignore note --method forest --weigh --trees 4",
    "forest_numbers": "--target mass --ignore note --method forest --category farm --trees 3",
    "learned": "--target species --ignore note --method learned --epochs 2",
}


def plants(count, first):
    rng = np.random.default_rng(first)
    kind = rng.integers(0, 3, count)
    sown = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 1000, count), "D")
    width = (kind + rng.normal(0, 0.5, count)).round(2)
    return pd.DataFrame(
        {
            "tag": [f"t{first + n}" for n in range(count)],
            "width": np.where(rng.random(count) < 0.1, "", width.astype(str)),
            "mass": [f"{x:.1f} g".replace(".", ",") for x in rng.normal(20 + 5 * kind, 2)],
            "price": [f"${x:,.2f}" for x in rng.uniform(500, 3000, count)],
            "soil": rng.choice(["Clay", "lœss", "None", ""], count),
            "plot": rng.choice(["007", "012", "030"], count),
            "farm": [f"farm{n}" for n in rng.integers(0, 400, count)],
            "sown": sown.strftime("%d/%m/%Y"),
            "seen": [f"{hour}:{rng.integers(10, 60)}" for hour in 6 + 4 * kind],
            "kept": [f"{days} days 10:30:00" for days in rng.integers(2, 9, count)],
            "note": [f"{['ox', 'elk', 'yak'][k]} {rng.choice(['ox', 'by'])}" for k in kind],
            "species": np.array(["aster", "bétoine", "clover"])[kind],
        }
    )


def as_python_has_it(table):
    """Strings that Python read by itself, a category in two spellings, and times with a zone."""
    X = table[["width", "soil", "sown", "seen", "note"]].copy()
    X["soil"] = X["soil"].where((X["soil"] != "Clay") | (X["seen"] < "14"), "clay")
    X["zoned"] = pd.to_datetime(X["sown"], dayfirst=True).dt.tz_localize("Europe/Paris")
    X["height"] = table["price"].str[-5:].astype(float)
    return X


def _from_the_shell():
    import hedgerow.nn
    from hedgerow.cli import main

    init = hedgerow.nn.Perceptron.__init__
    init.__defaults__ = ((8, 3), *init.__defaults__[1:])  # The usual widths take 700 kB.
    for name, options in FITS.items():
        model = f"{name}.model"
        assert main(f"fit train.csv {options} -o {model}".split()) == 0
        assert main(f"update {model} more.csv".split()) == 0
        extra = "" if "numbers" in name else "--proba"
        assert main(f"predict {model} new.csv {extra} -o {name}.predict.csv".split()) == 0
        assert main(f"explain {model} new.csv --row 2 --top 3 -o {name}.explain.csv".split()) == 0


def _from_python(train, new):
    import hedgerow

    X, y, asked = as_python_has_it(train), train["species"], as_python_has_it(new)
    encoder = hedgerow.TableEncoder(text=["note"])
    classifier = hedgerow.HedgerowClassifier(4, n_views=1, encoder=encoder, random_state=0)
    classifier.fit(X[:90], y[:90], ids=train["tag"][:90]).calibrate(X[90:], y[90:])
    classifier.correct(asked[:1], ["dock"], ids=["fix"]).relabel("t3", "dock")
    classifier.save("python.model")
    answers = pd.DataFrame(classifier.predict_proba(asked), columns=classifier.classes_)
    answers.assign(prediction=classifier.predict(asked)).to_csv("python.predict.csv", index=False)

    rows, asked = (x.drop(columns="note").to_dict("records") for x in (X, asked))
    y = train["mass"].str[:2].astype(float)
    regressor = hedgerow.HedgerowRegressor(6, n_views=1, drift=True, random_state=0)
    regressor.fit(rows[:100], y[:100]).partial_fit(rows[100:], y[100:])
    regressor.correct(asked[:1], [99.0]).save("python_numbers.model")
    answers = pd.DataFrame({"prediction": regressor.predict(asked)})
    answers.to_csv("python_numbers.predict.csv", index=False)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    os.chdir(sys.argv[1])
    train, new = plants(120, 0), plants(20, 500)
    relabeled = train[5:6].assign(species="dock")
    train.to_csv("train.csv", index=False)
    pd.concat([plants(6, 300), relabeled]).to_csv("more.csv", index=False)
    new.to_csv("new.csv", index=False)
    _from_the_shell()
    _from_python(train, new)
    for lock in Path().glob(".*.lock"):
        lock.unlink()
