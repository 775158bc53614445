import io
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image


@pytest.fixture(scope="module")
def main():
    return runpy.run_path(Path(__file__).parents[2] / "examples" / "label_images.py")["main"]


def test_the_demo(main, tmp_path, capsys):
    main(["--output", str(tmp_path)])
    out = capsys.readouterr().out
    assert "1,797 images labeled from 40 answers" in out
    assert float(re.search(r"accuracy: (.*)%", out)[1]) > 93


def test_a_folder_over_two_sittings(main, tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    for i in range(24):
        shade = rng.integers(0, 50, (20 + i, 30), np.uint8) + 200 * (i % 2)
        Image.fromarray(shade).save(tmp_path / f"{['007', 'café'][i % 2]} {i}.PNG")
    (tmp_path / "broken.jpg").write_text("no image")
    arguments = [str(tmp_path), "--output", str(tmp_path), "--rounds", "1", "--per-round", "3"]

    monkeypatch.setattr("sys.stdin", io.StringIO("\n"))
    with pytest.raises(SystemExit, match="no image has a class"):
        main(arguments)
    monkeypatch.setattr("builtins.input", lambda prompt: prompt.split()[3])
    main(arguments)
    main(arguments)
    out, err = capsys.readouterr()
    assert "24 images labeled from 6 answers" in out
    assert "broken.jpg" in err
    labels = pd.read_csv(tmp_path / "labels.csv", dtype=str)
    assert labels["class"].tolist() == [name.split()[0] for name in labels["image"]]
