"""When a rebuild is due, from the whole history of a stream, and which rows stay."""

import math
from collections import Counter

import numpy as np

from hedgerow.tables._keys import mixed


def due(labels, trained_at):
    """For a table: 0 for no, 1 for soon and 2 for now."""
    now, then, growth = Counter(labels), Counter(labels[:trained_at]), len(labels) / trained_at
    excess = sum(max(now[x] - max(1.4, growth) * then[x] - math.sqrt(then[x]), 0) for x in now)
    return 2 if excess >= 0.04 * len(labels) else int(len(labels) >= 1.4 * trained_at)


def last_change(errors, start):
    """The trees had these errors just before they learned each row from number `start` on."""
    usual, changed_at = None, 0
    for seen, error in enumerate(errors, start):
        if usual and seen // 400 * 400 > changed_at + 750 and error > 2.2 * usual + 3:
            usual, changed_at = error, seen - 25
        elif (seen + 1) % 400 == 0 or (seen >= 400 and not usual):
            usual = max(0.7 * (usual or error) + 0.3 * error, 1e-9)
    return changed_at


def due_with_drift(seen, trained_at, changed_at, kept):
    if changed_at >= trained_at:
        return 2 * (seen >= changed_at + 250)
    since = trained_at - changed_at
    return 2 * (seen - trained_at >= max(since * (1 if since < 2000 else 2), kept // 4))


def youth(labels, trained_at, label, is_rounded):
    rows = 0 if label in labels[:trained_at] else labels.count(label)
    return max(4**k for k in range(20) if 4**k <= rows) if is_rounded and rows else rows


def matters(residuals, usual_square, kept, patience, is_column):
    """Whether a new value with these residuals, of up to four outputs, calls for a rebuild."""
    rows, squares = len(residuals), np.sum(residuals**2)
    if rows < patience * min(max(kept / 40, 5), 24):
        return False
    is_biased = np.sum(residuals.sum(axis=0) ** 2) > 16 * squares > 0.1 * usual_square * rows
    return bool(is_column or is_biased or squares > 3 * usual_square * rows + 2)


def sample(info, size, seed, newest):
    """The places of the rows to keep."""
    ranks = -info.serials if newest else mixed(info.serials.astype(np.uint64) + np.uint64(seed))

    def claim(row):
        is_ahead = (info.targets == info.targets[row]) & (ranks < ranks[row])
        return info.roles[row] == 0, 0 if newest else min(is_ahead.sum(), 5), ranks[row]

    return sorted(sorted(range(len(ranks)), key=claim)[:size])
