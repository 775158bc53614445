"""Shapley values of input columns, from the answers to rows that mix a row with background rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from hedgerow._types import Array, Floats, Ints
from hedgerow.tables._inputs import Inputs

BACKGROUND_ROWS = 32
# Up to here, sampling that is as good as exact would cost as much as trying every subset.
_MOST_EXACT = 8
_CELLS_AT_ONCE = 2**19


def representatives(points: Array, weights: Floats) -> Ints:
    """A few of these rows, which are spread as all of them are. This is kernel herding.

    As a background, they err about a fifth as much as a random sample of their size.
    """
    if len(points) <= BACKGROUND_ROWS:
        return np.arange(len(points))
    # Sums of products of bytes are exact, so the choice does not depend on the BLAS.
    exact: Array = points.astype(np.float32 if points.shape[1] <= 256 else np.float64)
    kernel = exact @ exact.T
    halves = kernel.diagonal() / 2
    kernel -= halves
    kernel -= halves[:, None]
    kernel /= 1e-9 - kernel.mean()
    np.exp(kernel, out=kernel)
    wanted = np.einsum("ij,j->i", kernel, (weights / weights.sum()).astype(kernel.dtype))
    sums = np.zeros(len(points))
    chosen: list[int] = []
    for turn in range(3 * BACKGROUND_ROWS):  # Once all are chosen, the oldest is chosen again.
        if len(chosen) == BACKGROUND_ROWS:
            sums -= kernel[chosen.pop(0)]
        excess = sums - min(turn + 1, BACKGROUND_ROWS) * wanted
        excess[chosen] = np.inf
        chosen.append(int(excess.argmin()))
        sums += kernel[chosen[-1]]
    return np.sort(chosen)


def count_of(inputs: Inputs) -> int:
    return next((int(part.shape[0]) for part in inputs if part is not None), 0)


def players_of(origins: Inputs) -> Ints:
    """The input columns that are read at all."""
    return np.unique(np.concatenate([np.arange(0), *(x for x in origins if x is not None)]))


@dataclass(frozen=True, eq=False)
class Game:
    """Each input column is a player, with all the inputs that are made of it.

    Attributes
    ----------
    values : gives the model's values for some rows
    payoff : given values, and the row that each one stands in for, gives the numbers to explain
    origins : the encoder's `input_columns`
    """

    values: Callable[[Inputs], Floats]
    payoff: Callable[[Floats, Ints], Floats]
    origins: Inputs
    background: Inputs
    seed: int

    @cached_property
    def columns(self) -> Ints:
        return players_of(self.origins)

    @cached_property
    def _players(self) -> list[Any]:
        return [x if x is None else np.searchsorted(self.columns, x) for x in self.origins]

    @cached_property
    def _orders(self) -> Ints:
        """For each background row, a permutation and its opposite. All rows take the same.

        Over the pairs, each player comes evenly near to the ends and near to the middle.
        """
        rng, shape = (
            np.random.default_rng(self.seed),
            (count_of(self.background), len(self.columns)),
        )
        strata = rng.random(shape).argsort(axis=0) + rng.random(shape)
        orders = (strata * rng.choice([-1, 1], shape)).argsort(axis=1)
        return np.stack([orders, orders[:, ::-1]], axis=1).reshape(-1, shape[1])

    @cached_property
    def _usual(self) -> Floats:
        return self.values(self.background)

    def play(self, inputs: Inputs, *, is_rough: bool) -> tuple[Floats, Floats]:
        """The base by row and output, and the contributions by row, output and player.

        ``is_rough`` samples them even for few players.
        """
        size, players = count_of(self.background), len(self.columns)
        usual, is_exact, rows = (
            self._usual,
            players <= _MOST_EXACT and not is_rough,
            np.arange(count_of(inputs)),
        )
        cells = size * max(2**players if is_exact else 2 * players, usual.shape[1])
        bases, parts = [], []
        blocks = min(math.ceil(2 * len(rows) * cells / _CELLS_AT_ONCE), len(rows))
        for block in np.array_split(rows, blocks):
            own = inputs.take(block)
            ends = self.payoff(self.values(own), block)
            starts = self.payoff(np.tile(usual, (len(block), 1)), np.repeat(block, size))
            starts = starts.reshape(len(block), size, -1)
            share = self._by_subsets if is_exact else self._by_permutations
            bases.append(starts.mean(axis=1))
            parts.append(share(own, block, starts, ends))
        return np.concatenate(bases), np.concatenate(parts)

    def _by_subsets(self, own: Inputs, rows: Ints, starts: Floats, ends: Floats) -> Floats:
        players = len(self.columns)
        subsets, bits = np.arange(2**players), 1 << np.arange(players)
        differing = (self._differences(own) @ bits)[..., None]
        same_as = subsets & differing
        row, other, subset = np.nonzero(
            (same_as == subsets) & (subsets > 0) & (subsets < differing)
        )
        ranks = (subsets[:, None] & bits == 0).astype(np.int8)
        table = np.where((same_as == differing)[..., None], ends[:, None, None], starts[:, :, None])
        table[row, other, subset] = self._mixed(own, rows, row, other, ranks, subset, 0 * subset)
        means = np.take_along_axis(table, same_as[..., None], axis=2).mean(axis=1)
        shares = np.empty((len(rows), ends.shape[1], players))
        for j in range(players):
            without = np.flatnonzero(ranks[:, j])
            ways = [math.comb(players - 1, int(subset).bit_count()) for subset in without]
            gains = means[:, without + bits[j]] - means[:, without]
            shares[..., j] = (gains / np.array(ways)[:, None]).sum(axis=1) / players
        return shares

    def _by_permutations(self, own: Inputs, rows: Ints, starts: Floats, ends: Floats) -> Floats:
        """Each walk turns a background row into the row, one differing column at a time."""
        orders = self._orders
        walks, players = orders.shape
        moves = self._differences(own)[:, np.arange(walks)[:, None] // 2, orders]
        row, walk, step = np.nonzero(moves)
        is_last = np.diff(row * walks + walk, append=-1) != 0
        after, inner, first = ends[row], ~is_last, np.roll(is_last, 1)
        at = row[inner], walk[inner] // 2, self._ranks, walk[inner], step[inner]
        after[inner] = self._mixed(own, rows, *at)
        before = np.roll(after, 1, axis=0)
        before[first] = starts[row[first], walk[first] // 2]
        places, size = row * players + orders[walk, step], len(rows) * players
        sums = [np.bincount(places, gains, size) for gains in (after - before).T]
        return np.asarray(np.reshape(sums, (-1, len(rows), players)).swapaxes(0, 1) / walks)

    @cached_property
    def _ranks(self) -> Array:
        return self._orders.argsort(axis=1).astype(np.min_scalar_type(len(self.columns)))

    def _differences(self, own: Inputs) -> Array:
        """By row, background row and player. Where they are equal, there is nothing to ask."""
        count, size = count_of(own), count_of(self.background)
        found = np.zeros((count * size, len(self.columns)), bool)
        ours, theirs = np.divmod(np.arange(count * size), size)
        for a, b, players in zip(own, self.background, self._players, strict=True):
            if a is not None and b is not None:
                a, b = a[ours], b[theirs]
                differs: Any = (
                    a != b if scipy.sparse.issparse(a) else (a != b) & ((a == a) | (b == b))
                )
                pairs, places = differs.nonzero()
                found[pairs, players[places]] = True
        return found.reshape(count, size, -1)

    def _mixed(
        self, own: Inputs, rows: Ints, row: Ints, other: Ints, ranks: Array, walk: Ints, step: Ints
    ) -> Floats:
        """The payoffs of background rows whose players up to a rank take the row's cells."""
        step = step.astype(ranks.dtype)

        def mix(a: Any, b: Any, players: Ints, at: slice) -> Any:
            if isinstance(a, np.ndarray):
                is_own = ranks[:, players].take(walk[at], 0) <= step[at, None]
                return np.where(is_own, a.take(row[at], 0), b.take(other[at], 0))
            a, b = a[row[at]], b[other[at]]
            for part, is_row in ((a, True), (b, False)):
                lines = np.repeat(np.arange(part.shape[0]), np.diff(part.indptr))
                is_taken = ranks[walk[at][lines], players[part.indices]] <= step[at][lines]
                part.data *= is_taken == is_row
            return a + b

        size = max(
            _CELLS_AT_ONCE // (self._usual.shape[1] + width_of(own) + width_of(self.background)), 16
        )
        found = [self.payoff(self._usual[:0], rows[:0])]
        for at in (slice(begin, begin + size) for begin in range(0, len(row), size)):
            parts = zip(own, self.background, self._players, strict=True)
            mixed = Inputs._make(
                a if a is None else mix(a, b, players, at) for a, b, players in parts
            )
            found.append(self.payoff(self.values(mixed), rows[row[at]]))
        return np.concatenate(found)


def width_of(inputs: Inputs) -> int:
    """How many cells a row has on average, without a sparse part's zeros."""
    return int(sum(part.size for part in inputs if part is not None)) // max(count_of(inputs), 1)
