"""`hedgerow export`, and the commands that are given an exported file."""

import pytest

from tests.cli.tables import plants, save


@pytest.fixture
def new(run):
    result = run("fit", save("t", plants(150, seed=0)), "--target", "species", "-o", "m")
    assert result.status == 0, result.err
    assert run("export", "m", "-o", "served").status == 0
    return save("new", plants(20, seed=1, start=500))


def test_an_exported_model_predicts_as_the_saved_one(run, new):
    assert run("predict", "served", new, "--proba").rows == run("predict", "m", new, "--proba").rows


def test_what_needs_rows_is_refused(run, new):
    for command in (
        ("predict", "served", new, "--max-error", 0.1),
        ("explain", "served", new, "--row", 1),
        ("update", "served", new),
        ("suspects", "served"),
        ("export", "served", "-o", "again"),
    ):
        run(*command).assert_refused("served is an exported model")
    run("export", "m", "-o", "m").assert_refused("would overwrite")
    run("fit", new, "--target", "species", "--method", "forest", "-o", "forest")
    run("export", "forest", "-o", "again").assert_refused("--method hedgerow")
