"""The opening of ``hedgerow demo``: the model for real data, on a generated table of customers."""

import time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import hedgerow
from hedgerow._types import Array
from hedgerow.cli._console import show, show_table
from hedgerow.cli._reasons import show_reasons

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
    table = pd.DataFrame({"customer_id": np.arange(ROWS)}).assign(
        joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        plan=plan,
        region=rng.choice(["north", "south", "east", "west"], ROWS),
        bill=np.where((rng.random(ROWS) < 0.1) & (plan != "monthly"), np.nan, bill),
        calls=calls,
        message=before + message + after,
    )
    leaves = rng.random(ROWS) < 1 / (1 + np.exp(-odds))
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
    trees = HistGradientBoostingClassifier(early_stopping=True, random_state=seed)
    return make_pipeline(columns, trees)


def show_customers(seed: int) -> None:
    table, y, best = customers(seed)
    X, new = table[:TRAINING_ROWS], table[TRAINING_ROWS:]
    y, truth = y[:TRAINING_ROWS], y[TRAINING_ROWS:]
    show("Which customers will leave?", bold=True)
    show(f"A generated table of {ROWS:,} customers; {len(new):,} are kept for testing.")
    show("hedgerow takes it as it is. The peer's columns were encoded for it.")
    model, lines = hedgerow.HedgerowClassifier(random_state=seed, n_jobs=1), []
    for name, each in ("HedgerowClassifier", model), ("scikit-learn's boosting", _boosting(seed)):
        start = time.process_time()
        each.fit(X, y)
        fitted = time.process_time()
        accuracy = np.mean(each.predict(new) == truth)
        answer = (time.process_time() - fitted) / len(new) * 1e6
        lines.append([name, f"{accuracy:.1%}", f"{fitted - start:.2f} s", f"{answer:.0f} us"])
    lines.append(["the generating rule", f"{np.mean(best[TRAINING_ROWS:] == truth):.1%}", "", ""])
    show_table(["on one thread", "test accuracy", "fit", "an answer, in a batch"], lines)
    made, shares = model.encoder_.columns_, model.feature_importances_
    lines = [[str(x), made[x], f"{share:.0%}"] for x, share in zip(made, shares, strict=True)]
    show_table(["column", "became", "importance"], lines)
    _explain(model, new.iloc[[int(model.predict_proba(new)[:, 0].argmax())]])
    _correct(model, new, truth)


def _explain(model: Any, row: pd.DataFrame) -> None:
    cases = (why := model.explain(row)).to_frame(2)
    show(f"Why does it say that this customer {why.answers[0]}?")
    cells: Any = pd.concat([row, cases[list(row)]]).astype(str).fillna("").to_dict("list")
    facts = [("", ["this one", *cells["customer_id"][1:]]), ("label", ["", *cases["label"]])]
    show_reasons(why, facts, cells, why.contributions.iloc[0].to_dict(), str)


def _correct(model: Any, new: pd.DataFrame, truth: Array) -> None:
    at = int(np.argmax((before := model.predict(new)) != truth))
    after = model.correct(new.iloc[[at]], truth[[at]]).predict(new)
    others = f"{np.delete(before != after, at).sum()} of the other {len(new) - 1} answers"
    show(f"It says that #{TRAINING_ROWS + at} {before[at]}, which is wrong.")
    show(f'After a correction, with no refit, it says "{after[at]}", and {others} change.')
