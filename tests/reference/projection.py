"""What an encoder's folded weights make of its inputs, one cell at a time, in float64."""

import math

import numpy as np


def project(inputs, weights):
    count = next((part.shape[0] for part in inputs if part is not None), 1)
    result = np.tile(weights.bias.astype(np.float64), (count, 1))
    for row, total in enumerate(result):
        for j, source in enumerate(weights.sources):
            x = float(inputs.numbers[row, source])
            if math.isnan(x):
                total += weights.missing[j]
                continue
            quotient = (x - float(weights.centers[j])) / float(weights.spreads[j])
            t = math.asinh(min(max(quotient, -1e18), 1e18))
            segment = sum(knot <= t for knot in weights.knots[j].tolist())
            total += weights.intercepts[j, segment]
            total += t * weights.slopes[j, segment].astype(np.float64)
        for code in () if inputs.codes is None else inputs.codes[row]:
            if 0 <= code < len(weights.categories):
                total += weights.categories[code]
    if inputs.dense is not None:
        result += inputs.dense.astype(np.float64) @ weights.dense_weights
    if inputs.sparse is not None:
        result += inputs.sparse.astype(np.float64) @ weights.sparse_weights
    return result
