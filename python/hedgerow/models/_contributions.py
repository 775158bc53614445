"""What made a model's answers: its vote or its networks, and which columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hedgerow._core import model as core
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._decisions import Decision, Decisions
from hedgerow.models._predictor import Predictor
from hedgerow.models._rows import KeptRows
from hedgerow.models.objectives import Numbers, Objective
from hedgerow.tables._inputs import Inputs

_POOL, _BACKGROUND_ROWS = 512, 32
# Up to here, sampling that is as good as exact would cost as much as trying every subset.
_MOST_EXACT = 8
# Importances are means over rows, so each row needs few background rows.
_ROWS, _FEWEST_ROWS, _STEPS_A_ROW = 256, 32, 512
_NONE = np.arange(0)


@dataclass(frozen=True, eq=False)
class Explainer:
    """A model as a function of `Inputs`, with its parameters as they were, and no corrections."""

    objective: Objective
    predictor: Predictor
    decisions: Decisions
    rows: KeptRows | None
    seed: int
    threads: int

    @cached_property
    def background(self) -> tuple[Ints, Inputs]:
        """The slots and the inputs of the rows that a row is compared with."""
        assert self.rows is not None
        pool = self.rows.sample(_POOL, self.seed)
        points, weights = self.predictor.forest.points(pool), self.rows.info.weights[pool]
        slots = pool[representatives(points, weights)]
        return slots, self.predictor.encoder.inputs(self.rows.store.take(slots))

    @cached_property
    def _origins(self) -> list[Array]:
        return [_NONE if x is None else x for x in self.predictor.encoder.input_columns()]

    @cached_property
    def columns(self) -> Ints:
        """The input columns that are read at all. They are the players of the Shapley values."""
        return np.unique(np.concatenate(self._origins))

    def values(self, inputs: Inputs, count: int) -> Floats:
        return self.decisions.native.answer(inputs, count, core.VALUES, self.threads)[0]

    def sources(self, inputs: Inputs, points: Array, answers: Array, corrected: Ints) -> Any:
        """The columns of `CaseExplanation.sources`, after the answer."""
        objective, predictor = self.objective, self.predictor
        outputs = predictor.raw(inputs, len(answers), self.threads)

        def ask(decision: Decision, rows: Any) -> list[Floats]:
            raw, whole = outputs[rows], decision.mapping
            given = None, points[rows], len(raw), decision.rule, self.threads
            means, _, distances = predictor.forest.means(*given)
            share, alone = np.zeros(len(raw)), whole
            if (blend := whole.blend) is not None:
                share, vote = blend.weights(distances).T
                if not isinstance(objective, Numbers):  # There, the two weights add up to 1.
                    share = share / np.maximum(share + vote, 1e-300)
                only = np.array([1.0, 0.0])
                alone = whole._replace(blend=replace(blend, far=only, near=only))
            means = predictor.units.restore(means)
            mappings = whole, whole._replace(blend=None), alone
            return [share, *(x.apply(means, raw, distances) for x in mappings)]

        share, whole, vote, networks = self.decisions.joined(inputs, ask)
        if (known := getattr(predictor.link, "classes", None)) is not None:
            share = share * np.isin(answers, known)  # A newer class has only the vote.
            networks[:, ~np.isin(objective.numbers, known)] = 0  # type: ignore[union-attr]
            networks /= np.maximum(networks.sum(axis=1, keepdims=True), 1e-300)
        whole[corrected] = objective.corrected(whole[corrected], answers[corrected])
        is_corrected = np.isin(np.arange(len(answers)), corrected)
        found: dict[str, Any] = {
            "vote": objective.answers(vote),
            "networks": objective.answers(networks),
            "vote_weight": (1 - share) * ~is_corrected,
            "networks_weight": share * ~is_corrected,
        }
        if not isinstance(objective, Numbers):
            for name, values in (("", whole), ("vote_", vote), ("networks_", networks)):
                found[f"{name}probability"] = objective.explained(values, answers)[:, 0]
        if predictor.link is None:
            found |= dict.fromkeys(found.keys() & {"networks", "networks_probability"}, np.nan)
        return found | {"corrected": is_corrected}

    def contributions(
        self, inputs: Inputs, answers: Array, turn: int = 0, turns: int = 0
    ) -> tuple[Floats, Floats]:
        """The base by row and output, and the contributions by row, output and one of `columns`.

        With ``turns``, they are rough: sampled, against one of so many parts of the background.
        """
        slots, background = self.background
        others, count = np.arange(turn, len(slots), turns or 1), len(self.columns)
        rows = inputs, len(answers), background.take(others), len(others)
        players = tuple(np.searchsorted(self.columns, x) for x in self._origins)
        if isinstance(self.objective, Numbers):
            answers = _NONE
        elif self.objective.places:
            answers = self.objective.columns[answers]
        way = count <= _MOST_EXACT and not turns, self.seed + turn, self.threads
        return self.decisions.native.shapley(*rows, players, count, answers, *way)

    def importances(self) -> Floats:
        """Each column's share of the absolute contributions to the answers for some kept rows."""
        assert self.rows is not None
        encoder, objective, size = self.predictor.encoder, self.objective, len(self.background[0])
        sums = np.zeros(encoder.schema_.width)
        width = max(count_cells(self.background[1]) // size, 1)
        count = max(min(_ROWS, _ROWS * _STEPS_A_ROW // width), _FEWEST_ROWS)
        slots = self.rows.sample(count, self.seed + 1)
        turns = min(_BACKGROUND_ROWS // min(max(_STEPS_A_ROW // width, 1), size), len(slots), size)
        for turn in range(turns):
            own = slots[turn::turns]
            inputs = encoder.inputs(self.rows.store.take(own))
            answers = objective.encode(objective.answers(self.values(inputs, len(own))))
            sizes = np.abs(self.contributions(inputs, answers, turn, turns)[1])
            if (scale := self.predictor.units.scale) is not None:
                sizes /= scale[:, None]
            sums[self.columns] += self.rows.info.weights[own] @ sizes.sum(axis=1)
        return sums / (sums.sum() or 1)


def count_cells(inputs: Inputs) -> int:
    """Without a sparse part's zeros."""
    return int(sum(part.size for part in inputs if part is not None))


def representatives(points: Array, weights: Floats) -> Ints:
    """A few of these rows, which are spread as all of them are. This is kernel herding.

    As a background, they err about a fifth as much as a random sample of their size.
    """
    if len(points) <= _BACKGROUND_ROWS:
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
    for turn in range(3 * _BACKGROUND_ROWS):  # Once all are chosen, the oldest is chosen again.
        if len(chosen) == _BACKGROUND_ROWS:
            sums -= kernel[chosen.pop(0)]
        excess = sums - min(turn + 1, _BACKGROUND_ROWS) * wanted
        excess[chosen] = np.inf
        chosen.append(int(excess.argmin()))
        sums += kernel[chosen[-1]]
    return np.sort(chosen)
