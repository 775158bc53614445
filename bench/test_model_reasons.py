"""Whether the reasons agree with the answers and move them, and what they cost."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from bench import modern
from bench.cache import cached, digest
from bench.figures import cpu_time, duration, race
from hedgerow import HedgerowClassifier

_ABLATED = ("adult", "bank_churn", "higgs", "telco_churn", "miami_housing")
_TIMED = ("adult", "bank_churn", "higgs", "airline_satisfaction", "pol", "miami_housing")


@pytest.fixture(autouse=True)
def _one_thread():
    with threadpool_limits(1):
        yield


@cache
def fitted(name, rows=None):
    X, y, _, _ = modern.load(name)
    return modern.estimator(y, 0).fit(X[:rows], y[:rows])


def values(model, X):
    """A column for each class, or one for the number."""
    return getattr(model, "predict_proba", model.predict)(X).reshape(len(X), -1)


def test_cases_agree_with_sure_answers(figures):
    weightiest, first, same = {}, [], []
    for name in modern.peers().index:
        _, y, X, _ = modern.load(name)
        if modern.is_regression(y):
            continue
        if not len(X := X[values(fitted(name), X).max(axis=1) > 0.8][:2000]):
            continue
        why = fitted(name).explain(X)
        frame = why.to_frame()
        agrees = frame["side"] == "for"
        weightiest[name] = agrees[frame.groupby("row")["weight"].idxmax()].sum() / len(X)
        first.append(agrees.groupby(frame["row"]).first().sum() / len(X))
        for row in range(min(len(X), 40)):
            voters = why.voters(row)
            best = voters.groupby(voters["label"] == why.answers[row]).head(3)
            same.append(set(best["id"]) == set(frame["id"][frame["row"] == row]))
        figures.add(f"{name}: the weightiest case agrees, %", 100 * weightiest[name], at_least=80)
    title, worst = f"{len(first)} tables, answers over 0.8", min(weightiest, key=weightiest.get)
    name = f"{title}: the weightiest case agrees, worst table, %"
    figures.show("reasons", name, 100 * weightiest[worst], at_least=80, detail=worst)
    name = f"{title}: the first case agrees, worst table, %"
    figures.show("reasons", name, 100 * min(first), at_least=80)
    figures.show("reasons", f"{title}: `to_frame` has the first `voters`, %", 100 * np.mean(same))


def moved(model, X, stored, contributions):
    """How far the answer moves, on average, when random rows give its three main columns."""
    rng, before, rows = np.random.default_rng(0), values(model, X), np.arange(len(X))
    main, answers = np.argsort(-np.abs(contributions))[:, :3], before.argmax(axis=1)
    both, moves = pd.concat([X, stored], ignore_index=True), []
    for donors in rng.integers(len(X), len(both), (20, len(X))):
        places = (np.where((main == j).any(axis=1), donors, rows) for j in range(X.shape[1]))
        mixed = {name: both[name].array.take(own) for name, own in zip(X, places, strict=True)}
        moves.append(np.abs(values(model, pd.DataFrame(mixed)) - before)[rows, answers])
    return np.mean(moves)


def moved_in_catboost(X, y, X_test):
    from catboost import CatBoostClassifier, CatBoostRegressor, Pool

    names = list(X.select_dtypes(exclude=["number", "bool"]))
    X, X_test = (part.fillna(dict.fromkeys(names, "missing")) for part in (X, X_test))
    kind = CatBoostRegressor if modern.is_regression(y) else CatBoostClassifier
    model = kind(iterations=300, thread_count=1, allow_writing_files=False, verbose=False)
    model.fit(X, y, cat_features=names)
    rows = Pool(X_test, cat_features=names)
    shares = model.get_feature_importance(rows, type="ShapValues", thread_count=1)
    return moved(model, X_test, X, shares[:, :-1])


@pytest.mark.parametrize("name", _ABLATED)
def test_the_main_columns_move_the_answer(figures, name):
    X, y, X_test, _ = modern.load(name)
    X, y, X_test, model = X[:5000], y[:5000], X_test[:500], fitted(name, 5000)
    ours = moved(model, X_test, X, model.explain(X_test).contributions.to_numpy())
    peer = partial(moved_in_catboost, X, y, X_test)
    theirs = cached("catboost", f"moved-{name}", digest(X, y, X_test), peer)
    title = f"{name}: move of the answer without its 3 main columns, over CatBoost's"
    figures.show("reasons", title, ours / theirs, at_least=1, detail=f"{ours:.4g}; {theirs:.4g}")


def seconds_a_row(model, X):
    calls = {"answers": lambda: values(model, X), "cases": lambda: model.explain(X).to_frame()}
    times = {name: seconds / len(X) for name, seconds in race(calls).items()}
    few = race({"contributions": lambda: model.explain(X[:100]).contributions}, 2)
    return times | {"contributions": few["contributions"] / 100}


def clean(rows, seed):
    """No noise, so that the cells are as large as they get."""
    X = np.random.default_rng(seed).normal(size=(rows, 20))
    return X, X[:, 0] + X[:, 1] > 0


@pytest.mark.parametrize("name", [*_TIMED, "clean"])
def test_cost_and_its_growth(figures, name):
    """Both sizes get 12 trees, though a default fit might give them different numbers."""
    X, y, X_test, _ = (
        (*clean(200_000, 0), *clean(5000, 1)) if name == "clean" else modern.load(name)
    )
    model = modern.estimator(y, 0).set_params(n_estimators=12)
    small, large = (
        seconds_a_row(model.fit(X[:n], y[:n]), X_test[:5000]) for n in (len(y) // 10, len(y))
    )
    title, detail = f"{name}: time of cases over answers", f"{duration(large['cases'])} a row"
    figures.show("reasons", title, large["cases"] / large["answers"], at_most=20, detail=detail)
    for part in ("cases", "contributions"):
        title = f"{name}: time of {part}, with ten times the stored rows"
        detail = f"{duration(small[part])}; {duration(large[part])}"
        figures.show("reasons", title, large[part] / small[part], at_most=2, detail=detail)


def worst_error(found, truth):
    return np.mean(np.abs(found - truth).max(axis=1) / np.abs(truth).max(axis=1))


def test_contributions_beside_shap(figures):
    """The truth is shap's own, from 100 pairs of permutations."""
    shap = pytest.importorskip("shap")
    X, y, X_test, _ = modern.load("higgs")
    X, X_test = (part.to_numpy()[:, -20:] for part in (X, X_test))
    model = HedgerowClassifier(random_state=0, n_jobs=1).fit(X, y)
    ours = race({"own": lambda: model.explain(X_test[:200]).contributions})["own"] / 200
    figures.show("reasons", "contributions on 20 columns, ms a row", 1000 * ours, at_most=2)
    rows, rng = X_test[:16], np.random.default_rng(0)
    why = model.explain(rows)
    signs = np.where(why.answers == model.classes_[1], 1, -1)[:, None]

    def by_shap(pairs, background):
        """Of the stored rows, each pair takes another sample of 32."""
        if background is None:
            return np.mean([by_shap(1, rng.choice(X, 32)) for _ in range(pairs)], axis=0)
        explainer = shap.PermutationExplainer(
            lambda x: model.predict_proba(x)[:, 1], background, seed=rng.integers(2**31)
        )
        return signs * explainer(rows, max_evals=41 * pairs, silent=True).values

    for name, background in (("all stored rows", None), ("our 32 rows", X[why.background_ids])):
        truth = by_shap(100, background)
        own = worst_error(why.contributions.to_numpy(), truth)
        title = f"contributions on 20 columns, against {name}"
        figures.show("reasons", f"{title}: a row's worst error over its largest, %", 100 * own)
        for pairs in (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30):
            seconds, found = cpu_time(partial(by_shap, pairs, background))
            if worst_error(found, truth) <= own:
                break
        title, theirs = f"{title}: times faster than shap, as precise", seconds / len(rows)
        detail = f"{duration(ours)}; {duration(theirs)} with {pairs} pairs of permutations"
        figures.show("reasons", title, theirs / ours, at_least=10, detail=detail)
