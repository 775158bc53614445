import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.unsanitized


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    monkeypatch.chdir(tmp_path)
    yield run
    plt.close("all")


def test_rate_convergence(run):
    found = run("rate_convergence.py")
    assert found["agree"][0] < 0.9
    assert found["agree"][-1] == found["promised"][-1] == 1
    assert Path("rate_convergence.png").stat().st_size > 0


def test_phylogeny_traits(run, shared, capsys):
    folder = shared / "phylogenies" / "dengue_region"
    run("phylogeny_traits.py", folder / "tree.nwk", folder / "labels.csv", "--hide", 0.1)
    assert "Of the 7 hidden tips" in capsys.readouterr().out
    truth = pd.read_csv(folder / "truth.csv", index_col="name")["label"].dropna()
    predicted = pd.read_csv("predicted.csv", index_col="name")["prediction"][truth.index]
    assert (predicted == truth).mean() > truth.value_counts(normalize=True).iloc[0] + 0.2
    assert Path("predicted.png").stat().st_size > 0
