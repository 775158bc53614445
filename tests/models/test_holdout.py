"""The held-out rows are like the rows to come, so the stated rates hold on those."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hedgerow import HedgerowClassifier
from hedgerow._rates import conformal_limit, doubt_limit
from tests.models.cases import classifier, data, fitted, messages, regressor, slack, unfitted


def coverage(model, X, y, **options):
    return model.predict_set(X, 0.9, **options)[np.arange(len(y)), y].mean()


def customers(first, count, visits):
    """A customer's outcome is the same on every visit."""
    rng = np.random.default_rng(first)
    X = pd.DataFrame(rng.normal(size=(count, 3)), columns=["age", "income", "score"])
    X["customer_id"] = [f"C{first + i}" for i in range(count)]
    y = (1.5 * X["score"] + rng.logistic(size=count) > 0).to_numpy(int)
    rows = rng.permutation(np.repeat(np.arange(count), visits))
    return X.iloc[rows].assign(basket=rng.normal(size=len(rows))), y[rows]


@pytest.mark.parametrize("how", ["id", "unnamed", "column", "values", "partial_fit"])
def test_rates_hold_for_new_groups(how):
    (X, y), (new, truth) = customers(0, 600, 5), customers(1000, 3000, 1)
    if how != "id":
        X, new = (part.rename(columns={"customer_id": "who"}) for part in (X, new))
    groups = {"id": None, "unnamed": None, "column": "who"}.get(how, X.get("who"))
    if how in ("values", "partial_fit"):
        X, new = X.drop(columns="who"), new.drop(columns="who")
    if how == "partial_fit":
        model = classifier().partial_fit(X[:1000], y[:1000], groups=groups[:1000])
        model.partial_fit(X[1000:], y[1000:], groups=groups[1000:])
    else:
        model = classifier().fit(X, y, groups=groups)
    holdout = model.holdout_
    assert (holdout.method, holdout.column) == (
        "group",
        {"id": "customer_id", "unnamed": "who", "column": "who"}.get(how),
    )
    assert coverage(model, new, truth) == pytest.approx(0.9, abs=slack(0.9, 120, 3000))
    assert holdout.scores["error"] == pytest.approx(
        1 - model.score(new, truth), abs=slack(0.3, 120, 3000)
    )


def test_a_known_group_gets_the_trust_that_it_has_earned():
    X, y = customers(0, 300, 10)
    model = classifier().fit(X[:2500], y[:2500])
    assert model.score(X[2500:], y[2500:]) > 0.85
    assert model.is_confident(X[2500:], 0.1).mean() > 0.5


@pytest.mark.parametrize("jitter", [0.001, 0.02, 0.1])
def test_rates_hold_for_fresh_rows_after_a_fit_on_copies(jitter):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 6))
    y = (2 * X[:, 0] + rng.logistic(size=4000) > 0).astype(int)
    rows = rng.permutation(np.repeat(np.arange(800), 4))
    model = classifier().fit(X[rows] + jitter * rng.normal(size=(3200, 6)), y[rows])
    assert model.holdout_.method == "copies"
    assert coverage(model, X[800:], y[800:]) == pytest.approx(0.9, abs=slack(0.9, 160, 3200))


@pytest.mark.parametrize(("copies", "jitter", "rare"), [(4, 0.25, 0), (2, 0.25, 0), (3, 0.02, 30)])
def test_rates_hold_after_a_fit_on_a_table_that_was_enlarged_by_noise(copies, jitter, rare):
    """The noise is so large that no gap follows the copies, or is most of the rare flags."""
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(4000, 10)), rng.random((4000, rare)) < 0.03]
    y = (2 * X[:, 0] + rng.logistic(size=4000) > 0).astype(int)
    X = X.repeat(copies, axis=0)
    X, y = X + jitter * X.std(axis=0) * rng.normal(size=X.shape), y.repeat(copies)
    model = classifier().fit(X[: 800 * copies], y[: 800 * copies])
    error = 1 - model.score(X[800 * copies :], y[800 * copies :])
    assert model.holdout_.method == "copies"
    assert model.holdout_.scores["error"] == pytest.approx(error, abs=slack(0.25, 160, 3200))


def test_new_texts_are_not_unknown_after_a_fit_on_near_copies(shared):
    table, rng = pd.read_csv(shared / "data/text/banking77_train.csv.gz"), np.random.default_rng(0)
    few = table.groupby("category").sample(3, random_state=0)
    texts, new = few["text"].tolist(), table["text"].drop(few.index).sample(500, random_state=0)
    shorter = [" ".join(np.delete(x.split(), rng.integers(len(x.split())))) for x in texts * 2]
    model = classifier(n_estimators=None, n_views=3).fit(texts + shorter, [*few["category"]] * 3)
    assert model.holdout_.method == "copies"
    assert model.is_unknown(new.tolist()).mean() < 0.1
    assert model.is_unknown(["qzx vbnk wrtp"]).all()


@pytest.mark.parametrize("seed", range(4))
def test_few_real_texts_are_unknown_after_a_fit_on_a_few(shared, seed):
    table = pd.read_csv(shared / "data/text/banking77_train.csv.gz")
    few = table.groupby("category").sample(4, random_state=seed)
    model = classifier(n_estimators=None, n_views=3, random_state=seed)
    model.fit(few["text"].tolist(), few["category"])
    assert model.is_unknown(table["text"].drop(few.index)[::20].tolist()).mean() < 0.12


def test_the_equal_rows_of_a_small_table_of_categories_are_no_copies():
    X = pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (900, 2)), columns=["p", "q"])
    model = classifier().fit(X, X["p"] == X["q"])
    assert (model.holdout_.method, model.holdout_.scores["error"]) == ("random", 0)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_later_rows_get_rates_that_were_measured_forward(is_shuffled):
    rng, days = np.random.default_rng(0), np.arange(2200) // 4
    X = pd.DataFrame({"day": pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D")})
    X["price"] = rng.normal(size=2200)
    y = 0.04 * days - 2 * X["price"].to_numpy() + rng.normal(size=2200)
    past = rng.permutation(2000)
    rows = past[:1600] if is_shuffled else np.sort(past[:1600])
    model = regressor().fit(X.iloc[rows], y[rows])
    assert (model.holdout_.method, model.holdout_.column) == ("time", "day")
    low, high = model.predict_interval(X, 0.9).T
    is_covered = (low <= y) & (y <= high)
    assert is_covered[2000:].mean() > 0.9 - slack(0.9, 320, 200)
    assert is_covered[past[1600:]].mean() == pytest.approx(0.9, abs=slack(0.9, 320, 400))


def test_a_number_that_the_rows_are_sorted_by_stands_for_the_time():
    rng = np.random.default_rng(0)
    X = np.c_[np.arange(1100) // 10, rng.normal(size=1100)]
    y = 0.2 * X[:, 0] - 2 * X[:, 1] + rng.normal(size=1100)
    model = regressor().fit(X[:1000], y[:1000])
    low, high = model.predict_interval(X[1000:], 0.9).T
    assert model.holdout_.method == "time"
    assert np.mean((low <= y[1000:]) & (y[1000:] <= high)) > 0.9 - slack(0.9, 200, 100)


def test_each_class_is_covered():
    rng = np.random.default_rng(0)
    y = (rng.random(9000) < 0.08).astype(int)
    X = rng.normal(size=(9000, 2)) + y[:, None]
    model, rare = classifier().fit(X[:3000], y[:3000]), 3000 + np.flatnonzero(y[3000:])
    assert coverage(model, X[rare], y[rare]) < 0.5
    found = coverage(model, X[rare], y[rare], per_class=True)
    assert found == pytest.approx(0.9, abs=slack(0.9, 48, len(rare)))
    with pytest.raises(ValueError, match="at least 99 held-out rows of the class 1, and the model"):
        model.predict_set(X, 0.99, per_class=True)


@pytest.mark.parametrize("size", [1, 5])
def test_the_limit_on_errors_fails_in_at_most_one_draw_of_ten(size):
    """The rows of a cluster are all right or all wrong."""
    rng, failures, shares = np.random.default_rng(0), 0, []
    for _ in range(500):
        chances = rng.uniform(0, 0.4, 400)
        is_wrong, clusters = rng.random(400) < chances, np.repeat(np.arange(400), size)
        limit = doubt_limit(-np.log1p(-chances)[clusters], is_wrong[clusters], clusters, 0.1)
        shares.append(max(-np.expm1(-limit), 0) / 0.4 if np.isfinite(limit) else 0)
        failures += shares[-1] > 0.5  # The mean chance of the rows within it is then over 0.1.
    assert stats.binomtest(failures, 500, 0.1, "greater").pvalue > 0.01
    assert np.mean(shares) > 0.2  # Testing from the very surest rows on would answer 16%.


def test_a_conformal_limit_covers_exactly_its_rank():
    scores = np.arange(19.0)
    assert [conformal_limit(scores, rate) for rate in (0.05, 0.5, 0.9, 0.95)] == [0, 9, 17, 18]


def test_the_record(task):
    model, (X, y) = fitted(task, 1500, 0.4), data(task, 3000, 1, 0.4)
    holdout = model.holdout_
    assert (holdout.method, holdout.column) == ("random", None)
    assert holdout.rows == pytest.approx(300, abs=3)
    assert str(holdout) == f"{holdout.rows} rows were held out at random"
    if task in ("classes", "tags"):
        error = 1 - model.score(X, y)
        assert holdout.scores["error"] == pytest.approx(error, abs=slack(error, 300, 3000))
        assert holdout.scores["error"] < holdout.scores["baseline_error"]
        assert 0.85 < holdout.scores["auc"] < 1
    else:
        rmse = np.sqrt(np.mean((model.predict(X) - y) ** 2))
        assert holdout.scores["rmse"] == pytest.approx(rmse, rel=3 / np.sqrt(2 * 300))
    assert unfitted(task).fit(X[:9], y[:9]).holdout_.scores == {}


def test_calibration_rows_that_are_learned_later_still_count_as_held_out():
    model, (X, y) = fitted("classes"), data("classes", 600, 1, noise=1)
    error = model.calibrate(X, y).holdout_.scores["error"]
    before = model._learner.current.predictor.calibration.usual.held
    after = model.partial_fit(X, y).rebuild()._learner.current.predictor.calibration.usual.held
    assert (after.votes.means != before.votes.means).nnz == 0
    assert np.array_equal(after.raw, before.raw)
    # The blend follows the new shares of the classes, which can turn a close call.
    assert model.holdout_.scores["error"] == pytest.approx(error, abs=0.01)


def test_unknown_rows_are_those_that_the_views_would_miss():
    texts, topics = messages(400)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"note": texts, "city": rng.choice(["Oslo", "Lima"], 400), "age": rng.random(400)}
    )
    model, usual = classifier().fit(X[:300], topics[:300]), X[300:]
    assert model.is_unknown(usual).mean() < 0.05 + slack(0.05, 60, 100)
    for odd in ({"note": "xqzv jkwp bnmf"}, {"city": "Atlantis"}, {"age": 40.0}):
        assert model.is_unknown(usual.assign(**odd)).all()


@pytest.mark.parametrize(
    ("groups", "cause"), [("who", "names the column 'who'"), ([1, 2], r"shape \(50,\), got \(2,\)")]
)
def test_wrong_groups_are_refused(groups, cause):
    with pytest.raises(ValueError, match=cause):
        classifier().fit(*data("classes", 50), groups=groups)


def test_a_noisy_table_of_copies_keeps_the_full_vote():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 8))
    y = 2 * X[:, 0] + X[:, 1] + rng.logistic(size=1500) > 0
    copies = X.repeat(4, axis=0) + 0.001 * rng.normal(size=(6000, 8))
    model = HedgerowClassifier(random_state=0, n_jobs=1).fit(copies, y.repeat(4))
    assert model.holdout_.method == "copies"
    assert len(model._learner.current.predictor.forest.rules) == 48


@pytest.mark.parametrize("order", ["column first", "values first", "id first"])
def test_groups_may_come_as_a_column_and_as_values(order):
    (X, y), (more, labels) = customers(0, 100, 8), customers(500, 10, 8)
    name = "customer_id"
    first = {"column first": name, "values first": X[name], "id first": None}[order]
    model = classifier().fit(X, y, groups=first)
    model.partial_fit(more, labels, groups=name if order == "values first" else more[name])
    held = model.rebuild()._learner.current.predictor.calibration.usual.held.serials
    who = np.r_[X[name], more[name]]
    assert model.holdout_.method == "group"
    assert not set(who[held]) & set(np.delete(who, held))


def test_labels_that_were_mended_later_count_in_the_probabilities():
    (X, y), (new, truth) = data("classes", 1500, noise=0.5), data("classes", 3000, 1, 0.5)
    late = np.flatnonzero(y == "elm")[100:]
    model = classifier().fit(X, np.where(np.isin(np.arange(1500), late), "ash", y))
    model.relabel(late, "elm").rebuild()
    assert model.holdout_.rows == pytest.approx(300, abs=3)
    covered = model.predict_set(new, 0.9)[truth == "elm", 1].mean()
    expected = classifier().fit(X, y).predict_set(new, 0.9)[truth == "elm", 1].mean()
    assert covered == pytest.approx(expected, abs=slack(0.9, 100, 100))


@pytest.mark.parametrize("seed", range(2, 6))
def test_a_clean_table_of_few_kinds_of_row_is_covered_sure_and_known(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"p": rng.choice(list("abcd"), 400), "q": rng.choice(list("xyz"), 400)})
    y = ((X["p"] == "a") | (X["q"] == "x")).to_numpy(int)
    model = HedgerowClassifier(random_state=0, n_jobs=1).fit(X, y)
    assert coverage(model, X, y) == coverage(model, X, y, per_class=True) == 1
    assert model.predict_set(X, 0.9).sum() == len(y)
    assert model.is_confident(X, 0.05).all()
    assert not model.is_unknown(X).any()


def wide_rows(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2600, 40))
    return X, (X[:, :4] + 0.7 * rng.normal(size=(2600, 4))).argmax(axis=1)


def test_the_rates_of_a_stream_rest_on_rows_that_its_views_have_not_learned():
    stated, found = [], []
    for X, y in map(wide_rows, range(6)):
        model = classifier(drift=True).fit(X[:600], y[:600])
        stated.append(model.holdout_.scores["error"])
        found.append((1 - model.score(X[600:], y[600:]), coverage(model, X[600:], y[600:])))
    error, covered = np.mean(found, axis=0)
    assert np.mean(stated) == pytest.approx(error, abs=slack(error, 6 * 120, 6 * 2000))
    assert covered == pytest.approx(0.9, abs=slack(0.9, 6 * 120, 6 * 2000))


def test_a_vote_that_stops_early_keeps_the_rates():
    X, y = wide_rows(0)
    model = classifier(drift=True, n_estimators=48, vote_lead=None).fit(X[:600], y[:600])
    covered, sure = coverage(model, X[600:], y[600:]), model.is_confident(X[600:], 0.35)
    answers = model.predict(X[600:])
    model.set_params(vote_lead=1)
    assert coverage(model, X[600:], y[600:]) >= covered - 0.005
    is_kept = model.predict(X[600:]) == answers
    assert sure[is_kept].any()
    assert not is_kept.all()
    assert np.array_equal(model.is_confident(X[600:], 0.35)[is_kept], sure[is_kept])


def test_the_held_out_error_is_that_of_predict_with_its_class_weights():
    model, (X, y) = fitted("classes", 1500, 0.4), data("classes", 3000, 1, 0.4)
    error = 1 - model.set_params(class_weight={"elm": 1000}).score(X, y)
    assert model.holdout_.scores["error"] == pytest.approx(error, abs=slack(error, 300, 3000))


def daily(slope, loss="auto"):
    """A model of 900 days that then learns 300 more, and how often its intervals held on those."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": pd.date_range("2019-01-01", periods=1200), "a": rng.normal(size=1200)})
    y = X["a"].to_numpy() + slope * np.arange(1200) + 0.5 * rng.exponential(size=1200)
    model, is_covered = regressor(loss=loss).fit(X[:900], y[:900]), []
    for days in np.split(np.arange(900, 1200), 10):
        low, high = model.predict_interval(X.iloc[days]).T
        is_covered += [*((low <= y[days]) & (y[days] <= high))]
        model.partial_fit(X.iloc[days], y[days])
    return model, np.mean(is_covered[150:])


def test_intervals_follow_a_trend_through_partial_fit():
    assert daily(0.005)[1] > 0.9 - slack(0.9, 180, 150)


@pytest.mark.parametrize("loss", ["auto", "absolute_error"])
def test_dates_with_no_trend_call_for_no_early_rebuild(loss):
    assert daily(0, loss)[0]._learner.current.schedule.trained_at == 900


def test_sets_cover_while_a_class_is_newer_than_the_held_out_rows():
    (X, y), (new, truth) = data("classes", 2000, noise=0.05), data("classes", 2000, 1, 0.05)
    y, truth = (np.where(own[:, 0] > 1.7, "zed", labels) for own, labels in ((X, y), (new, truth)))
    model = classifier().fit(X[y != "zed"], y[y != "zed"])
    model.partial_fit(X[y == "zed"][:40], y[y == "zed"][:40])
    assert model.holdout_.rows < 390
    assert model.predict_set(new, 0.9)[truth[:, None] == model.classes_].mean() > 0.9
