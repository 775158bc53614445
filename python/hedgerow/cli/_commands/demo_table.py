"""The opening of ``hedgerow demo``: the model for real data, on a generated table of customers."""

import time
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from threadpoolctl import threadpool_limits

import hedgerow
from hedgerow._types import Array
from hedgerow.cli._commands.explain import show_reasons
from hedgerow.cli._console import show, show_table

ROWS, TRAINING_ROWS = 4000, 3000
# What each value adds to the log odds of leaving.
PLANS = {"monthly": 1.5, "yearly": -1.5, "family": -0.5}
MESSAGES = {
    "how do I cancel": 3.0,
    "you charged me twice": 2.0,
    "no signal at home": 1.0,
    "where is my invoice": -0.5,
    "I have moved house": -0.5,
    "add a second line": -2.5,
}


def customers(seed: int) -> tuple[pd.DataFrame, Array, Array]:
    """A table of mixed columns, who leaves, and the best answers that its rule allows."""
    rng = np.random.default_rng(seed)
    days = rng.integers(0, 1800, ROWS)
    plan = pd.Series(rng.choice(list(PLANS), ROWS))
    bill = rng.lognormal(3.6, 0.4, ROWS).round(2)
    calls = rng.poisson(1.5, ROWS)
    message = pd.Series(rng.choice(list(MESSAGES), ROWS))
    odds = (plan.map(PLANS) + message.map(MESSAGES)).to_numpy(float)
    odds = odds + days / 600 + 3 * (calls > 3) + 3 * np.log(bill / 40) * (plan == "monthly") - 3
    before = rng.choice(["", "hi, ", "hello, ", "sorry, ", "well, "], ROWS)
    after = rng.choice(["", " please", " today", ", thanks", " again", " now"], ROWS)
    table = pd.DataFrame(
        {
            "customer_id": np.arange(ROWS),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "plan": plan,
            "region": rng.choice(["north", "south", "east", "west"], ROWS),
            "bill": np.where((rng.random(ROWS) < 0.1) & (plan != "monthly"), np.nan, bill),
            "calls": calls,
            "message": before + message + after,
        }
    )
    leaves = rng.random(ROWS) < expit(odds)
    return table, np.where(leaves, "leaves", "stays"), np.where(odds > 0, "leaves", "stays")


def _boosting(seed: int) -> Any:
    """scikit-learn's gradient boosting, with each column prepared as its user would."""
    columns = make_column_transformer(
        (FunctionTransformer(lambda dates: dates.astype("int64")), ["joined"]),
        (OneHotEncoder(), ["plan", "region"]),
        ("passthrough", ["bill", "calls"]),
        (TfidfVectorizer(), "message"),
        sparse_threshold=0,
    )
    return make_pipeline(
        columns, HistGradientBoostingClassifier(early_stopping=True, random_state=seed)
    )


def show_customers(seed: int) -> None:
    table, y, best = customers(seed)
    X, new = table[:TRAINING_ROWS], table[TRAINING_ROWS:]
    y, truth = y[:TRAINING_ROWS], y[TRAINING_ROWS:]
    show("Which customers will leave?", bold=True)
    show(
        f"A generated table of {ROWS:,} customers; {len(new):,} are kept for testing.",
        "hedgerow takes it as it is. The peer's columns were encoded for it.",
    )
    model = hedgerow.HedgerowClassifier(random_state=seed, n_jobs=1)
    lines = []
    with threadpool_limits(1):
        for name, each in (
            ("HedgerowClassifier", model),
            ("scikit-learn's boosting", _boosting(seed)),
        ):
            start = time.process_time()
            each.fit(X, y)
            fitted = time.process_time()
            accuracy = np.mean(each.predict(new) == truth)
            answer = (time.process_time() - fitted) / len(new) * 1e6
            lines.append([name, f"{accuracy:.1%}", f"{fitted - start:.2f} s", f"{answer:.0f} us"])
    lines.append(["the generating rule", f"{np.mean(best[TRAINING_ROWS:] == truth):.1%}", "", ""])
    show_table(["on one thread", "test accuracy", "fit", "an answer, in a batch"], lines)
    made = model.encoder_.columns_
    show_table(
        ["column", "became", "importance"],
        [
            [name, made[name], f"{share:.0%}"]
            for name, share in zip(X.columns, model.feature_importances_, strict=True)
        ],
    )
    _explain(model, new.iloc[[int(model.predict_proba(new)[:, 0].argmax())]])
    _correct(model, new, truth)


def _explain(model: Any, row: pd.DataFrame) -> None:
    why = model.explain(row)
    cases = why.to_frame(2)
    show(f"Why does it say that this customer {why.answers[0]}?")
    rows = pd.concat([row, cases[list(row)]]).astype(str).fillna("")
    facts = [("", ["this one", *"#" + rows["customer_id"][1:]]), ("label", ["", *cases["label"]])]
    show_reasons(
        why,
        facts,
        {str(name): list(rows[name]) for name in row},
        why.contributions.iloc[0].to_dict(),
    )


def _correct(model: Any, new: pd.DataFrame, truth: Array) -> None:
    before = model.predict(new)
    at = int(np.argmax(before != truth))
    model.correct(new.iloc[[at]], truth[[at]])
    after = model.predict(new)
    others = np.delete(before != after, at).sum()
    name = f"#{new['customer_id'].iloc[at]}"
    show(
        f"It says that {name} {before[at]}, which is wrong. Correct it, with no refit:",
        f'now it says "{after[at]}", and {others} of the other {len(new) - 1} answers change.',
    )
