import importlib
import subprocess
import sys

import pytest

NO_CLIENT = """
import dask.array as da, hedgerow, pytest
rows, model = da.eye(4, chunks=2), hedgerow.BoundaryForestClassifier(2)
with pytest.raises(ValueError, match="needs a Dask client"):
    hedgerow.distributed.fit(model, rows, da.arange(4))
model.fit(rows.compute(), list("abcd"))
assert hedgerow.distributed.predict(model, rows).compute().tolist() == list("abcd")
"""


@pytest.mark.parametrize("missing", ["dask.array", "distributed"])
def test_without_dask_the_message_names_the_extra(missing, monkeypatch):
    monkeypatch.setitem(sys.modules, missing, None)
    for name in [name for name in sys.modules if name.startswith("hedgerow.distributed")]:
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(ImportError, match=r'pip install "\.\[dask\]"'):
        importlib.import_module("hedgerow.distributed")


@pytest.mark.unsanitized
def test_without_a_client_fit_says_so_and_predict_runs_locally():
    subprocess.run([sys.executable, "-c", NO_CLIENT], check=True)
