"""The networks against their slow twin, and what they promise their caller."""

import pickle
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import TableEncoder
from hedgerow._core import networks as core
from hedgerow._core import runtime
from hedgerow.networks._networks import Networks
from hedgerow.networks._scores import Scores, principal_axes
from hedgerow.networks._settings import Settings
from hedgerow.networks._task import Loss, Task
from hedgerow.networks._training import Training, forecast, problem_of, refit, train
from tests.reference import networks as twin
from tests.reference.design import Design

ROUNDING = 5e-4  # The answers come from weights of 16 bits.
QUICK = Settings(fewest_steps=150, most_steps=150)
LOSSES = [
    (Loss("softmax"), 3),
    (Loss("softmax"), 18),
    (Loss("logistic"), 2),
    (Loss("squared"), 1),
    (Loss("absolute"), 1),
    (Loss("tweedie", 1.0), 1),
    (Loss("tweedie", 1.5), 2),
]


@pytest.fixture(params=runtime.instruction_sets())
def kernels(request):
    before = runtime.instruction_set()
    runtime.use_instruction_set(request.param)
    yield
    runtime.use_instruction_set(before)


def one_thread():
    return 1


def networks_of(task, settings=QUICK):
    return refit(train(task, settings, 0, one_thread), 1, one_thread)


def frame(rows, seed=0, days=400, text=False):
    """Columns of every kind, and a signal to which each adds."""
    rng = np.random.default_rng(seed)
    shops, zips, day = rng.integers(40, size=rows), rng.integers(40, size=rows), rng.random(rows)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(size=rows)),
            "flag": rng.integers(2, size=rows),
            "shop": [f"s{i}" for i in shops],
            "zip": 1000 + 7 * zips,
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(day * days * 24 // 1, unit="h"),
        }
    )
    signal = np.sin(shops) + np.cos(3 * zips) + X["flag"] * np.log(X["size"].fillna(1))
    if text:
        vectors = rng.normal(size=(rows, 20))
        words = rng.choice(["red", "green", "blue", "good", "old", "new", "big"], (rows, 9))
        X = X.assign(vector=list(vectors), note=[" ".join(row) for row in words])
        signal += vectors[:, 0] + (words == "good").sum(axis=1)
    return X, signal.to_numpy()


def task_of(X, signal, loss=Loss("squared"), outputs=1, **others):  # noqa: B008
    encoder, rows = TableEncoder().fit(X).fitted_, len(X)
    targets = signal[:, None] + np.arange(outputs)
    if loss.name == "softmax":
        targets = (signal.argsort().argsort() * outputs // rows)[:, None]
    elif loss.name != "squared":
        targets = targets > 0.5 if loss.name == "logistic" else np.maximum(targets, 0)
    fields = {
        "weights": np.ones(rows),
        "folds": np.arange(rows) % 5,
        "prior": np.zeros(outputs),
        "groups": np.arange(rows),
        "axes": principal_axes(encoder, 384),
    }
    inputs = encoder.inputs(X)
    return encoder, Task(inputs, encoder.outline(), targets * 1.0, loss=loss, **fields | others)


@pytest.mark.parametrize(
    ("loss", "outputs", "text"), [(*LOSSES[0], True), (*LOSSES[1], True), (*LOSSES[3], False)]
)
def test_answers_match_the_twin_in_any_batch(kernels, loss, outputs, text):
    encoder, task = task_of(*frame(400, text=text), loss, outputs)
    networks = networks_of(task, replace(QUICK, fewest_steps=30, most_steps=30))
    new = frame(53, 1, days=500, text=text)[0]
    new.loc[:3, ["shop", "zip", "size"]] = "unknown", 5, 1e200
    new.loc[4, "when"] = pd.NaT
    inputs = encoder.inputs(new)
    raw = networks.apply(inputs, len(new), 1)
    assert raw.std(axis=0).min() > 0.01
    assert bool(networks.arrays["counts"][3]) == text
    assert_allclose(raw, twin.apply(networks.arrays, inputs, len(new)), atol=ROUNDING)
    for row in (0, 4, 50):
        assert_array_equal(networks.apply(inputs.take([row]), 1, 1)[0], raw[row])


@pytest.mark.parametrize(("width", "depth", "outputs"), [(16, 1, 1), (48, 2, 6), (96, 3, 2)])
def test_no_row_overflows_the_rounded_weights(kernels, width, depth, outputs):
    """With weights of one sign that rise along each curve, the last row has the largest sums."""
    X = np.random.default_rng(0).normal(size=(130, 40))
    X[:, 20:], X[-1] = X[:, 20:] > 1, 1e30
    _, task = task_of(X, X[:, 1], outputs=outputs)
    settings = replace(QUICK, width=width, depth=depth)
    arrays = Training(task, None, settings, 0, one_thread).networks().arrays
    weights = np.abs(np.random.default_rng(1).normal(size=arrays["weights"].shape))
    counts, bases = arrays["curves"][:, 1:3].T
    ramps = [np.r_[np.arange(count) - base, 0] for count, base in zip(counts, bases, strict=True)]
    factors = np.concatenate(ramps).repeat(width)
    weights[:, : len(factors)] *= factors
    networks = Networks(arrays | {"weights": weights.astype(np.float32)})
    raw, wanted = networks.apply(task.inputs, 130, 1), twin.apply(networks.arrays, task.inputs, 130)
    assert wanted[-1, 0] == wanted[:, 0].max()
    assert_allclose(raw, wanted, atol=1e-4 * wanted.max())
    for rows in ([0], [129], [3, 4, 5]):
        assert_array_equal(networks.apply(task.inputs.take(rows), len(rows), 1), raw[rows])


def small_problem(loss, outputs, depth, settings):
    """One network whose every step takes all the rows, and its loss as a function."""
    rng, rows = np.random.default_rng(0), 250
    weights = rng.uniform(0.5, 2, rows)
    weights /= weights.mean()
    _, task = task_of(*frame(rows), loss, outputs, folds=np.full(rows, -1), weights=weights)
    settings = replace(settings, batch=rows, dropout=0, blanking=0, depth=depth, width=32)
    offsets = 0.1 * rng.normal(size=(1, rows, outputs))
    scores = Scores(np.zeros(outputs), *np.zeros((2, 0, outputs)), offsets)
    training = Training(task, scores, settings, 0, one_thread)
    arrays, problem, shape = training.arrays, training.problem, training.arrays["shape"]
    linkage = twin.Linkage(*map(np.array, problem.linkage()))
    late = Design(task, scores, settings, 0).late_values()[0]
    start = 0.2 * rng.normal(size=training.trainer.parameters().size).astype(np.float32)
    start[-len(linkage.groups) :] += 1
    trainer = core.Trainer(problem, settings, 1, 0, start)
    factors = np.array([twin.factors_of(arrays, task.inputs, i, late[i]) for i in range(rows)])
    prior = start[: -len(linkage.groups)][-(outputs + -outputs % 16) :][:outputs]

    def slope(parameters, place, step=1e-6):
        found = twin.weights_of(shape, linkage, parameters.astype(float), factors.mean(axis=0))
        raw = twin.forward(shape, found, factors) + offsets[0]
        held = core.slopes(loss, raw, task.targets)[:, 0], twin.forward(shape, found, factors, 1)
        ends = []
        for change in (step, -step):
            moved = parameters.astype(float)
            moved[place] += change
            found = twin.weights_of(shape, linkage, moved, factors.mean(axis=0))
            raw = twin.forward(shape, found, factors)
            pulls = settings.output_decay * ((raw - prior) ** 2).sum(axis=1) / 2
            losses = twin.losses(loss, raw + offsets[0], task.targets)
            if settings.noise_share and outputs == 1:
                log_noise = twin.forward(shape, found, factors, 1)
                losses = twin.noisy_losses(losses, log_noise, held, settings)
            ends.append(np.mean(weights * (losses + pulls)))
        return (ends[0] - ends[1]) / (2 * step)

    return trainer, trainer.parameters()[0], slope, shape, linkage


@pytest.mark.parametrize(
    ("loss", "outputs", "depth", "noise"),
    [(*x, 1 + i % 3, 0) for i, x in enumerate(LOSSES, 1)] + [(*x, 2, 0.5) for x in LOSSES[3::2]],
)
def test_the_gradient(kernels, loss, outputs, depth, noise):
    # With so large an epsilon, the first step is 100 g |g|, or for a scale g / 100.
    plain = {"table_rate": 1, "scale_rate": 3e-9, "table_decay": 0, "weight_decay": 0}
    plain |= {"output_decay": 0.2, "noise_share": noise}
    settings = Settings(epsilon=1e5, scale_decay=0, table_lasso=0, line_lasso=0, **plain)
    trainer, start, slope, shape, linkage = small_problem(loss, outputs, depth, settings)
    trainer.learn([1e12 / 3], 1, None)
    moves, (rows, width), rng = start - trainer.parameters()[0], shape[:2], np.random.default_rng(1)
    found = np.sign(moves) * np.sqrt(np.abs(moves) / 100)
    found[-len(linkage.groups) :] = 100 * moves[-len(linkage.groups) :]
    ranges = [(0, rows * width), (rows * width, len(start)), (-len(linkage.groups), 0)]
    places = [rng.integers(*ends, size=4) for ends in ranges]
    places += [
        linkage.groups[:2, 1] * width + width - 1,
        -len(linkage.groups) - np.array([16, 15, 31]),
    ]
    places = np.concatenate(places)
    # Those of a curve that only adds to the outputs are held at 0 in the hidden units.
    wanted = [slope(start, place) * (start[place] != 0) for place in places]
    assert np.abs(wanted).max() > 1e-3
    assert_allclose(found[places], wanted, rtol=2e-3, atol=3e-5)


def test_the_steps_are_those_of_adamw():
    settings = Settings(table_lasso=0, line_lasso=0)
    rates = [0.01, 0.02, 0.005]
    trainer, start, slope, shape, linkage = small_problem(Loss("squared"), 1, 2, settings)
    (rows, width), base = shape[:2], linkage.groups[0, 1]
    kinds = {
        (base + 1) * width: (settings.table_rate, settings.table_decay),
        base * width: (1, settings.weight_decay),
        rows * width: (1, 0),
        (rows + 1) * width: (1, settings.weight_decay),
        -1: (settings.scale_rate, settings.scale_decay),
    }
    gradients = []
    for rate in rates:
        gradients.append([slope(trainer.parameters()[0], place) for place in kinds])
        trainer.learn([rate], 1, None)
    factors, decays = np.array(list(kinds.values())).T
    places = np.array(list(kinds))
    given = np.array(gradients), np.outer(rates, factors), decays, places == -1
    wanted = twin.adamw(start[places], *given, settings)
    assert_allclose(trainer.parameters()[0, list(kinds)], wanted, atol=1e-5)


def test_the_lasso_draws_each_row_of_the_table_to_zero():
    tables, rate = [], 0.01
    for table, line in ((0, 0), (67, 5)):
        settings = Settings(table_lasso=table, line_lasso=line)
        trainer, _, _, shape, linkage = small_problem(Loss("squared"), 1, 2, settings)
        trainer.learn([rate], 1, None)
        tables.append(trainer.parameters()[0, : shape[0] * shape[1]].reshape(shape[:2]))
    is_line = np.isin(np.arange(shape[0]), linkage.groups[:, 1])
    amounts = rate * np.where(is_line, line, table * settings.table_rate)
    assert_allclose(tables[1], list(map(twin.lasso, tables[0], amounts)), atol=1e-6)
    assert 0.2 < tables[1].any(axis=1).mean() < 0.8


def test_a_noisy_table_is_tried_again_with_caution():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2500, 20))
    noisy, clean = (task_of(X, X[:, 0] ** 2 + x * rng.normal(size=2500))[1] for x in (4, 0))
    assert train(noisy, Settings(), 0, one_thread).settings.table_lasso == Settings.strong_lasso
    assert train(clean, Settings(), 0, one_thread).settings.table_lasso == 0


def test_a_large_table_trains_only_the_networks_that_it_needs():
    _, task = task_of(*frame(2000))
    trained = train(task, replace(QUICK, deciding=400), 0, one_thread)
    assert len(trained.networks.arrays["weights"]) == 2
    assert np.std((trained.held_out - task.targets)[task.folds < 2]) < 0.35
    assert (trained.held_out[task.folds >= 2] == np.float32(task.prior)).all()
    assert len(refit(trained, 0, one_thread).arrays["weights"]) == QUICK.count


@pytest.mark.parametrize(("loss", "outputs"), LOSSES)
def test_losses_match_the_twin_up_to_a_constant(loss, outputs):
    targets = task_of(*frame(60), loss, outputs)[1].targets.astype(np.float32)
    first, second = np.random.default_rng(0).normal(size=(2, 60, outputs))
    wanted = twin.losses(loss, first, targets) - twin.losses(loss, second, targets)
    before = core.losses(loss, first, targets)
    assert_allclose(before - core.losses(loss, second, targets), wanted, atol=1e-9)
    change = core.losses(loss, first + 1e-7 * second, targets) - before
    slopes = core.slopes(loss, first, targets)
    assert_allclose((slopes * second).sum(axis=1), change / 1e-7, atol=1e-4)


def test_they_learn_and_threads_change_nothing():
    encoder, task = task_of(*frame(3000))
    one, three = (train(task, QUICK, 7, threads) for threads in (one_thread, lambda: 3))
    networks, other = refit(one, 8, one_thread), refit(three, 8, cycle([1, 3, 2]).__next__)
    assert_array_equal(networks.arrays["weights"], other.arrays["weights"])
    assert_array_equal(one.held_out, three.held_out)
    new, signal = frame(500, 1)
    assert np.std(networks.apply(encoder.inputs(new), 500, 1)[:, 0] - signal) < 0.25
    assert np.std(one.held_out - task.targets) < 0.3


@pytest.mark.parametrize("text", [False, True])
def test_the_targets_of_fold_0_do_not_reach_their_own_outputs(text):
    _, task = task_of(*frame(1000, text=text))
    vouching = task.folds == 0
    shuffled = task.targets.copy()
    shuffled[vouching] = shuffled[vouching][::-1]
    first, second = (
        train(replace(task, targets=y), QUICK, 0, one_thread) for y in (task.targets, shuffled)
    )
    alike = np.corrcoef([x[vouching, 0] for x in (first.held_out, second.held_out, shuffled)])
    assert alike[0, 1] > 0.95
    assert abs(alike[1, 2] - alike[0, 2]) < 0.05


def test_a_level_with_one_group_tells_nothing():
    rng, groups = np.random.default_rng(0), np.arange(2000) // 10
    X = pd.DataFrame({"street": [f"s{i}" for i in groups], "x": rng.normal(size=2000)})
    _, task = task_of(X, rng.normal(size=200)[groups], folds=groups % 5, groups=groups)
    assert not problem_of(task, None, QUICK, 0, one_thread).arrays()["statistics"][:, 1].any()
    by_row = replace(task, folds=np.arange(2000) % 5, groups=np.arange(2000))
    assert problem_of(by_row, None, QUICK, 0, one_thread).arrays()["statistics"][:, 1].any()


def test_later_rows_are_forecast_without_their_targets():
    X, signal = frame(2000)
    later = (X["when"] > "2020-11-01").to_numpy()
    trained = train(task_of(X, signal + 5 * later)[1], QUICK, 0, one_thread)
    errors = forecast(trained, np.flatnonzero(later), 0, one_thread)[:, 0] - signal[later]
    assert abs(errors.mean()) < 0.3
    assert errors.std() < 0.5
    assert (trained.held_out[later, 0] - signal[later]).mean() > 4


@pytest.mark.parametrize("sign", [1, -1])
def test_a_signed_column_is_exactly_monotone(sign):
    X = np.random.default_rng(0).normal(size=(1500, 3))
    signal = sign * X[:, 0] + 2 * np.sin(3 * X[:, 0]) * (1 + X[:, 1])
    encoder, task = task_of(X, signal, signs={0: sign})
    networks = networks_of(task)
    grid = np.repeat(X[:5], 4000, axis=0)
    grid[:, 0] = np.tile(np.r_[np.linspace(-5, 0, 2000), np.geomspace(1e-12, 5, 2000)], 5)
    raw = sign * networks.apply(encoder.inputs(grid), len(grid), 1).reshape(5, -1)
    assert np.diff(raw).min() >= 0
    assert (raw[:, -1] - raw[:, 0]).min() > 2


def test_useless_numbers_are_left_out():
    X = np.random.default_rng(0).normal(size=(600, 60))
    trained = train(task_of(X, X[:, 7] - np.abs(X[:, 20]))[1], QUICK, 0, one_thread)
    assert {7, 20} <= set(trained.task.outline.numbers)
    assert len(trained.task.outline.numbers) < 6


def test_a_pair_of_many_levels_gets_its_mean_target():
    rng = np.random.default_rng(0)
    shops, kinds = rng.integers([300, 4], size=(9000, 2)).T
    effects = rng.normal(size=(300, 4))
    X = pd.DataFrame({"shop": [f"s{i}" for i in shops], "kind": kinds, "x": rng.random(9000)})
    signal = (effects - effects.mean(axis=1, keepdims=True))[shops, kinds]
    encoder, task = task_of(X[:8000], signal[:8000])
    networks, inputs = networks_of(task), encoder.inputs(X[8000:])
    raw = networks.apply(inputs, 1000, 1)
    assert np.std(raw[:, 0] - signal[8000:]) < 0.25
    assert_allclose(raw[:20], twin.apply(networks.arrays, inputs, 20), atol=ROUNDING)


def test_what_the_first_networks_miss_in_a_place_is_looked_up():
    rng = np.random.default_rng(0)
    X = rng.integers(30, size=(7000, 3))
    signal = X[:, 2] / 5 + rng.normal(0, 0.3, (30, 30))[X[:, 0], X[:, 1]]
    encoder, task = task_of(X[:6000], signal[:6000] - 3)
    errors, inputs = [], encoder.inputs(X[6000:])
    for most in (0, 4):
        networks = networks_of(task, replace(QUICK, missed_crosses=most))
        raw = networks.apply(inputs, 1000, 1)
        errors.append(np.std(raw[:, 0] - signal[6000:]))
    assert errors[1] < 0.5 * errors[0]
    assert_allclose(raw[:20], twin.apply(networks.arrays, inputs, 20), atol=ROUNDING)


def test_noisy_rows_do_not_drown_the_precise_ones(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (3000, 4))
    signal, is_noisy = np.sin(2 * X[:, 0]) * X[:, 1], X[:, 2] > 0
    _, task = task_of(X, signal + np.where(is_noisy, 3, 0.05) * rng.normal(size=3000))
    weighted = networks_of(task, Settings())
    plain = replace(Settings().for_numbers(), noise_share=0)
    monkeypatch.setattr(Settings, "for_numbers", lambda _: plain)
    errors = [
        np.std((x.apply(task.inputs, 3000, 1)[:, 0] - signal)[~is_noisy])
        for x in (weighted, networks_of(task, Settings()))
    ]
    assert errors[0] < 0.8 * errors[1]


@pytest.mark.parametrize("days", [300, 800])
def test_a_trend_goes_on_once_a_year_has_come_round(days):
    rng, day = np.random.default_rng(0), np.arange(3000) * days / 3000
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(day * 24 // 1, unit="h")
    X = pd.DataFrame({"when": dates, "x": rng.normal(size=3000)})
    encoder, task = task_of(X, day / 365 + X["x"].to_numpy() + rng.normal(0, 0.1, 3000))
    # Whole weeks, so that the seasons are nearly the same.
    ahead = dates[-1] + pd.to_timedelta([7, 371, 735], unit="D")
    inputs = encoder.inputs(pd.DataFrame({"when": ahead, "x": 0.0}))
    first, second = np.diff(networks_of(task).apply(inputs, 3, 1)[:, 0])
    assert first == (pytest.approx(0.45, abs=0.15) if days > 365 else pytest.approx(0, abs=0.01))
    assert abs(second) < 0.05


def test_a_pair_whose_count_tells_is_found():
    rng = np.random.default_rng(0)
    shops = rng.integers(300, size=9000)
    is_usual = rng.random(9000) < 0.7
    goods = np.where(is_usual, shops * 7 % 150, rng.integers(150, size=9000))
    X = pd.DataFrame({"shop": [f"s{i}" for i in shops], "good": [f"g{i}" for i in goods]})
    encoder, task = task_of(X[:8000], is_usual[:8000] + rng.normal(size=8000))
    raw = networks_of(task).apply(encoder.inputs(X[8000:]), 1000, 1)
    assert np.std(raw[:, 0] - is_usual[8000:]) < 0.2


def test_a_number_that_names_small_batches_is_seen_behind_larger_effects():
    rng = np.random.default_rng(0)
    batches, x = rng.integers(500, size=4000), rng.random(4000)
    X = np.c_[rng.permutation(500)[batches] / 4, x]
    signal = 4 * x + 0.2 * rng.normal(size=500)[batches]
    encoder, task = task_of(X[:3000], signal[:3000])
    raw = networks_of(task).apply(encoder.inputs(X[3000:]), 1000, 1)
    assert np.std(raw[:, 0] - signal[3000:]) < 0.12


def test_a_few_separable_rows_give_moderate_logits():
    X = np.random.default_rng(0).lognormal(size=(2300, 10))
    encoder, task = task_of(X[:300], X[:300, 0] - X[:300, 1] + 0.5, Loss("logistic"))
    raw = networks_of(task).apply(encoder.inputs(X[300:]), 2000, 1)[:, 0]
    assert np.mean((raw > 0) == (X[300:, 0] > X[300:, 1])) > 0.93
    assert np.abs(raw).max() < 15  # Without the pull, over 60.


def test_vectors_alone_get_a_linear_answer():
    X, signal = frame(500, text=True)
    X = X[["vector"]]
    encoder, task = task_of(X, np.stack(X["vector"]).sum(axis=1))
    networks = networks_of(task)
    assert not networks.arrays["weights"].size
    assert_allclose(networks.apply(encoder.inputs(X), len(signal), 1), task.targets, atol=0.6)


def test_a_forgotten_category_is_unknown():
    X, signal = frame(1000)
    encoder, task = task_of(X, signal)
    networks, inputs = networks_of(task), task.inputs
    code = inputs.codes[0, 0]
    unknown = encoder.inputs(X.assign(shop=X["shop"].replace(X["shop"][0], "new")))
    without = networks.without(np.array([code]), inputs.take([]), 0)
    found = without.apply(inputs, 1000, 1)
    assert_array_equal(found, without.apply(unknown, 1000, 1))
    assert_allclose(found, networks.apply(unknown, 1000, 1), atol=ROUNDING)
    assert not without.arrays["statistics"][code].any()
    changed = without.arrays["weights"] != networks.arrays["weights"]
    assert changed.sum(axis=1).tolist() == [QUICK.width] * QUICK.count


def test_a_key_goes_with_the_last_of_its_rows():
    X, signal = frame(1000)
    X.loc[[3, 4], "zip"] = 777
    encoder, task = task_of(X, signal)
    networks, inputs, none = networks_of(task), task.inputs, np.arange(0)
    key = 777 * 2**26 + 777
    assert key in networks.without(none, inputs.take([3]), 1).arrays["keys"]
    without = networks.without(none, inputs.take([3, 4]), 2)
    assert key not in without.arrays["keys"]
    others = encoder.inputs(X[5:].assign(when=pd.NaT))
    assert_array_equal(without.apply(others, 995, 1), networks.apply(others, 995, 1))
    assert np.nanmax(X["size"]) not in networks.arrays["knots"]


def test_unsound_arrays_and_inputs_are_refused():
    _, task = task_of(*frame(600, text=True))
    networks = networks_of(task)
    arrays = networks.arrays
    for name, array in arrays.items():
        wild = np.full_like(array, np.nan if array.dtype.kind == "f" else 2**30)
        changes = [wild, array.astype(bool)] + [array.ravel()[1:]] * (name != "dates")
        for changed in changes:
            with pytest.raises(ValueError, match="unsound"):
                Networks(arrays | {name: changed})
    inputs = task.inputs
    for change in [
        {"numbers": inputs.numbers[:, 1:]},
        {"codes": inputs.codes + task.outline.codes},
        {"codes": None},
        {"dense": inputs.dense[:, 1:]},
    ]:
        with pytest.raises(ValueError, match="made for"):
            networks.apply(inputs._replace(**change), 600, 1)


def test_unpickled_numbers_keep_their_precision():
    X = 1e9 + np.random.default_rng(0).normal(size=(300, 2))
    _, task = task_of(X, X[:, 0] - 1e9)
    networks, sent = networks_of(task), pickle.loads(pickle.dumps(task.inputs))
    assert_array_equal(networks.apply(sent, 300, 1), networks.apply(task.inputs, 300, 1))


@pytest.mark.parametrize(("classes", "examples", "width"), [(30, 5, 64), (3, 20, 4), (4, 60, 64)])
def test_classes_of_vectors_get_about_the_best_linear_answer(classes, examples, width):
    rng = np.random.default_rng(0)
    centers, labels = 6 * rng.normal(size=(classes, width)) / width**0.5, np.arange(1000) % classes
    X = pd.DataFrame({"vector": list(centers[labels] + rng.normal(size=(1000, width)))})
    rows = classes * examples
    folds, targets = np.arange(rows) // classes % 5, labels[:rows, None] * 1.0
    encoder, task = task_of(X[:rows], labels[:rows], Loss("softmax"), classes, folds=folds)
    networks = networks_of(replace(task, targets=targets))
    found = networks.apply(encoder.inputs(X[rows:]), 1000 - rows, 1).argmax(axis=1)
    assert np.mean(found == labels[rows:]) > 0.93


def test_amounts_keep_the_mean_of_all_rows_and_not_of_a_sample():
    rng, rows = np.random.default_rng(0), 20_000
    X = rng.normal(size=(rows, 2))
    _, task = task_of(X, X[:, 0], Loss("tweedie", 1.5))
    amounts = rng.exponential(size=(rows, 1)).astype(np.float32)
    amounts[1::2] *= 3  # The sample takes every other row.
    raw = networks_of(replace(task, targets=amounts)).apply(task.inputs, rows, 1)
    assert_allclose(np.exp(raw).mean(), amounts.mean(), rtol=0.01)
