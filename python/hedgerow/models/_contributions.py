"""What made a model's answers: its vote or its networks, and which columns."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from hedgerow._core import model as core
from hedgerow._core.counting import Forest
from hedgerow._core.reasons import representatives
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._decisions import Decisions
from hedgerow.models._fitted import Fitted
from hedgerow.models.objectives import Numbers
from hedgerow.tables._inputs import Inputs

_POOL, _BACKGROUND_ROWS = 512, 32
# Up to here, sampling that is as good as exact would cost as much as trying every subset.
_MOST_EXACT = 8
# Importances are means over rows, so each row needs few background rows.
_ROWS, _FEWEST_ROWS, _STEPS_A_ROW = 256, 32, 512
_NONE = np.arange(0)


class Explainer:
    """A model as a function of `Inputs`, with its parameters as they were, and no corrections."""

    def __init__(self, now: Fitted, decisions: Decisions, threads: int) -> None:
        self.objective, self.predictor, self.decisions = now.objective, now.predictor, decisions
        self._rows, self._seed, self.threads = now.rows, now.seed, threads

    @cached_property
    def background(self) -> tuple[Ints, Inputs]:
        """The slots and the inputs of the rows that a row is compared with.

        Chosen by kernel herding, they err about a fifth as much as a random sample of their size.
        """
        pool = self._rows.sample(_POOL, self._seed)
        slots = pool[representatives(self.predictor.forest, pool, _BACKGROUND_ROWS)]
        return slots, self.predictor.encoder.inputs(self._rows.store.take(slots))

    def move_to(self, copy: Forest) -> None:
        """From now on, read this copy of the forest, and none of the kept rows."""
        _ = self.background
        self.predictor = replace(self.predictor, forest=copy)
        self.decisions = Decisions(self.predictor, self.decisions.each)
        del self._rows

    @cached_property
    def _origins(self) -> list[Array]:
        return [_NONE if x is None else x for x in self.predictor.encoder.input_columns()]

    @cached_property
    def columns(self) -> Ints:
        """The input columns that are read at all. They are the players of the Shapley values."""
        return np.unique(np.concatenate(self._origins))

    def values(self, inputs: Inputs, count: int) -> Floats:
        return self.decisions.native.answer(inputs, count, core.VALUES, self.threads)[0]

    def sources(self, inputs: Inputs, answers: Array, corrected: Ints) -> Any:
        """The columns of `CaseExplanation.sources`, after the answer."""
        objective, predictor, native = self.objective, self.predictor, self.decisions.native
        wanted = core.VALUES | core.SOURCES
        whole, vote, networks, share = native.answer(inputs, len(answers), wanted, self.threads)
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

    def shapley(
        self, inputs: Inputs, answers: Array, corrected: Ints
    ) -> tuple[Floats, Floats, Ints]:
        """As `_contributions` gives them, with their columns. None has a say in a corrected row."""
        (base, parts), objective = self._contributions(inputs, answers), self.objective
        if len(own := answers[corrected]):
            values = objective.corrected(self.values(inputs.take(corrected), len(own)), own)
            base[corrected], parts[corrected] = objective.explained(values, own), 0
        return base, parts, self.columns

    def _contributions(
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
        way = count <= _MOST_EXACT and not turns, self._seed + turn, self.threads
        return self.decisions.native.shapley(*rows, players, count, answers, *way)

    def importances(self) -> Floats:
        """Each column's share of the absolute contributions to the answers for some kept rows."""
        encoder, objective, size = self.predictor.encoder, self.objective, len(self.background[0])
        sums = np.zeros(encoder.schema_.width)
        width = max(count_cells(self.background[1]) // size, 1)
        count = max(min(_ROWS, _ROWS * _STEPS_A_ROW // width), _FEWEST_ROWS)
        slots = self._rows.sample(count, self._seed + 1)
        turns = min(_BACKGROUND_ROWS // min(max(_STEPS_A_ROW // width, 1), size), len(slots), size)
        for turn in range(turns):
            own = slots[turn::turns]
            inputs = encoder.inputs(self._rows.store.take(own))
            answers = objective.encode(objective.answers(self.values(inputs, len(own))))
            sizes = np.abs(self._contributions(inputs, answers, turn, turns)[1])
            if (scale := self.predictor.units.scale) is not None:
                sizes /= scale[:, None]
            sums[self.columns] += self._rows.info.weights[own] @ sizes.sum(axis=1)
        return sums / (sums.sum() or 1)


def count_cells(inputs: Inputs) -> int:
    """Without a sparse part's zeros."""
    return int(sum(part.size for part in inputs if part is not None))
