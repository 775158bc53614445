"""The networks in float64, one row at a time: their answers, their loss, and AdamW."""

import math
from collections import namedtuple

import numpy as np

Linkage = namedtuple("Linkage", "groups parents gains slopes")


def values_of(arrays, inputs, row):
    """A row's values, and its scores."""
    _, _, width, count = arrays["counts"]
    numbers = [] if inputs.numbers is None else inputs.numbers[row].astype(float).tolist()
    values, statistics = list(numbers), arrays["statistics"]
    for sine, cosine, steps in arrays["phases"]:
        turns = math.atan2(numbers[sine], numbers[cosine]) / math.tau
        values.append(np.floor(turns * steps + 1e-5) % steps)
    codes = () if inputs.codes is None else inputs.codes[row].tolist()
    values += [code if code >= 0 else math.nan for code in codes]
    for code in codes:
        values.extend(statistics[code] if code >= 0 else [0] * width)
    begin = 0
    for (*sources, end), units in zip(arrays["keyed"], arrays["units"], strict=True):
        first, second = np.floor([values[source] for source in sources] / units)
        found = np.flatnonzero(arrays["keys"][begin:end] == first * 2**26 + second)
        level = len(arrays["marks"]) + begin
        values.extend(statistics[level + found[0]] if len(found) else [0] * width)
        begin = end
    scores = arrays["score_bias"].ravel().astype(float)
    if count and inputs.dense is not None:
        scores = scores + inputs.dense[row].astype(float) @ arrays["dense_weights"]
    if count and inputs.sparse is not None:
        scores = scores + inputs.sparse[[row]].toarray()[0] @ arrays["sparse_weights"]
    return [*values, *scores[:count]], scores[:count]


def factors_of(arrays, inputs, row, late=()):
    """The factor of each row of the table. ``late`` stands in for the last curves' values."""
    values, _ = values_of(arrays, inputs, row)
    dates = zip(arrays["dates"], arrays["last_dates"], strict=True)
    is_later = any(values[j] > last for j, last in dates)
    factors, first, knot = np.zeros(arrays["shape"][0]), 0, 0
    for i, (source, count, _, is_fine, _) in enumerate(arrays["curves"], -len(arrays["curves"])):
        knots = arrays["knots"][knot : knot + count]
        x = float(late[i]) + knots[0] if -i <= len(late) else values[source]
        if math.isnan(x) or (is_fine and is_later):
            factors[first + count] = 1
        else:
            factors[first : first + count] = [np.interp(x, knots, hat) for hat in np.eye(count)]
        first, knot = first + count + 1, knot + count
    for code in () if inputs.codes is None else inputs.codes[row]:
        if code >= 0 and arrays["marks"][code] >= 0:
            factors[arrays["marks"][code]] = 1
    return factors


def forward(shape, weights, factors, column=None):
    """The outputs, or one column of the last layer."""
    rows, width, depth, outputs, direct = shape
    units, start = factors, 0
    for layer in range(depth + 1):
        columns = width if layer < depth else outputs + -outputs % 16
        end = start + (units.shape[1] + 1) * columns
        matrix = weights[start:end].reshape(-1, columns)
        raw, start = units @ matrix[:-1] + matrix[-1], end
        if layer == 0:
            raw, straight = raw[:, : width - direct], raw[:, width - direct :]
        units = np.maximum(raw, 0)
    assert start == len(weights)
    assert factors.shape[1] == rows
    if column is not None:
        return raw[:, column]
    return raw[:, :outputs] + (straight if direct else 0)


def apply(arrays, inputs, count):
    outputs = arrays["shape"][3]
    factors = np.array([factors_of(arrays, inputs, row) for row in range(count)])
    raw = np.zeros((count, outputs))
    if arrays["counts"][3]:
        raw += [values_of(arrays, inputs, row)[1][:outputs] for row in range(count)]
    for weights in arrays["weights"]:
        raw += forward(arrays["shape"], weights.astype(float), factors) / len(arrays["weights"])
    return raw


def weights_of(shape, linkage, parameters, shares):
    """The weights that some parameters stand for."""
    rows, width = shape[:2]
    size = len(parameters) - len(linkage.groups)
    own, table, begin = parameters[: rows * width].reshape(rows, width), np.zeros((rows, width)), 0
    for (end, base, _), scale in zip(linkage.groups, parameters[size:], strict=True):
        for row in range(begin, end):
            step = row
            while step != base:
                table[row] += scale * (
                    linkage.gains[step] * own[step] + linkage.slopes[step] * own[base]
                )
                step = linkage.parents[step]
        begin = end
    weights = np.r_[table.ravel(), parameters[rows * width : size]]
    weights[rows * width : (rows + 1) * width] -= shares @ table
    return weights


def losses(loss, raw, targets):
    if loss.name == "softmax":
        return np.log(np.exp(raw).sum(axis=1)) - raw[np.arange(len(raw)), targets[:, 0].astype(int)]
    if loss.name == "logistic":
        each = np.log1p(np.exp(raw)) - targets * raw
    elif loss.name == "tweedie":
        mean, p = np.exp(raw), loss.power
        rising = np.log(mean) if p == 1 else mean ** (1 - p) / (1 - p)
        each = mean ** (2 - p) / (2 - p) - targets * rising
    else:
        each = np.abs(raw - targets) if loss.name == "absolute" else (raw - targets) ** 2 / 2
    return each.sum(axis=1)


def noisy_losses(losses, log_noise, held, settings):
    """In the first step. ``held`` has the rows' slopes and logs of noise, as constants."""
    slopes, logs = held
    within = logs.clip(-2, 2)
    surprises = np.minimum(np.abs(slopes) * np.exp(-within), 9)
    own = (
        log_noise + surprises * np.exp(logs - log_noise) + (log_noise - log_noise.clip(-2, 2)) ** 2
    )
    return losses * np.exp(-settings.noise_power * within) + settings.noise_share * own


def adamw(start, gradients, rates, decays, is_plain, settings):
    """Parameters after a step for each of their gradients, with no lasso."""
    value, mean, square = start, 0, 0
    first, second = settings.first_decay, settings.second_decay
    for step, (gradient, rate) in enumerate(zip(gradients, rates, strict=True), 1):
        mean = first * mean + (1 - first) * gradient
        square = second * square + (1 - second) * gradient**2
        spread = np.sqrt(square / (1 - second**step)) + settings.epsilon
        plain = mean / (1 - first**step) / spread
        value = value * (1 - rate * decays) - rate * np.where(
            is_plain, plain, 3 * plain * abs(plain)
        )
    return value


def lasso(row, amount):
    size = np.sqrt(np.mean(row**2))
    return row * max(size - amount, 0) / size


def blend_objective(flat, loss, terms, closeness, factors, targets, usual):
    """Of the far and the near weights: the loss of the blend, and their prior."""
    far, near = np.reshape(flat, (2, 2))
    weights = far + closeness[:, None] * (near - far)
    raw = terms[0] + weights[:, :1] * terms[1] + weights[:, 1:] * terms[2]
    prior = ((far - usual) ** 2 + (near - far) ** 2).sum() / 0.15**2 / 2
    return factors @ losses(loss, raw, targets) + prior
