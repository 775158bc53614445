"""One table, in any spelling and through any interface, gives one model and the same answers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hedgerow
from tests.cli.tables import save

SPELLINGS = st.fixed_dictionaries(
    {
        "price": st.sampled_from(["{:.2f}", "${:,.2f}", "{:,.2f} €", " {:.2f} kg "]),
        "visits": st.sampled_from(["{}", "{:,}+", "{}.0"]),
        "comma": st.booleans(),
        "sown": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%b %d, %Y"]),
        "plan": st.sampled_from([str, str.upper, " {} ".format]),
        "paid": st.sampled_from([str, lambda x: str(x).upper()]),
        "gap": st.sampled_from(["", "NA", "n/a", "NULL"]),
        "separator": st.sampled_from(",;\t"),
    }
)


def typed_table(seed, count=80):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "order_id": rng.permutation(10**4)[:count] + 1,
            "price": np.where(rng.random(count) < 0.1, np.nan, rng.integers(1, 10**6, count) / 100),
            "visits": rng.integers(1, 3000, count),
            "sown": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, count), "D"),
            "wait": pd.to_timedelta(rng.integers(0, 10**6, count), "s"),
            "plan": rng.choice(["Free", "Pro plan", "Family", None], count),
            "paid": rng.random(count) < 0.5,
        }
    )
    return X, np.where(X["paid"] ^ (X["visits"] > 2000), "stays", "leaves")


def written(X, spelling):
    marks = str.maketrans(",.", ".," if spelling["comma"] else ",.")
    writers = {
        "order_id": str,
        "price": lambda x: spelling["price"].format(x).translate(marks),
        "visits": lambda x: spelling["visits"].format(x).translate(marks),
        "sown": lambda x: x.strftime(spelling["sown"]),
        "wait": str,
        "plan": spelling["plan"],
        "paid": spelling["paid"],
    }
    return pd.DataFrame(
        {
            name: [spelling["gap"] if pd.isna(cell) else write(cell) for cell in X[name]]
            for name, write in writers.items()
        }
    )


@settings(
    max_examples=8, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.integers(0, 99), SPELLINGS, st.none() | SPELLINGS)
def test_every_form_of_a_table_gives_the_same_answers(run, seed, first, later):
    (X, y), (new, _) = typed_table(seed), typed_table(seed + 100, 40)
    later = (later or first) | {"price": first["price"]}  # Another unit would be another table.

    def forms(X, spelling):
        strings = written(X, spelling)
        frames = [X, strings, pl.from_pandas(X), pl.from_pandas(strings)]
        return [*frames, X.to_dict("records"), strings.to_dict("records")]

    def fitted(X):
        return hedgerow.HedgerowClassifier(4, random_state=0).fit(X, y)

    table = written(X, first).assign(y=y).to_csv(index=False, sep=first["separator"])
    assert run("fit", save("t", table), "--target", "y", "--trees", 4, "-o", "m").status == 0
    expected = fitted(X).predict_proba(new)
    table = written(new, later).to_csv(index=False, sep=later["separator"])
    shares = run("predict", "m", save("t", table), "--proba").column("leaves")
    assert np.array(shares, float) == pytest.approx(expected[:, 0], abs=1e-6)
    for given_, asked in zip(forms(X, first), forms(new, later), strict=True):
        assert fitted(given_).predict_proba(asked) == pytest.approx(expected, abs=1e-6)
        model = hedgerow.load("m")
        assert model.predict_proba(asked) == pytest.approx(expected, abs=1e-6)
        if first == later:  # Alone, a row has only the form of fit to go by.
            alone = np.vstack([model.predict_proba(asked[n : n + 1]) for n in range(9)])
            assert alone == pytest.approx(expected[:9], abs=1e-6)
