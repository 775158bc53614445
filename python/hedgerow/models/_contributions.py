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

    def _answer(self, inputs: Inputs, count: int, more: int = 0) -> list[Array]:
        return self.decisions.native.answer(inputs, count, core.VALUES | more, self.threads)

    def sources(self, inputs: Inputs, answers: Array, corrected: Ints) -> Any:
        """The columns of `CaseExplanation.sources`, after the answer."""
        objective, predictor = self.objective, self.predictor
        whole, vote, networks, share = self._answer(inputs, len(answers), core.SOURCES)
        self.decisions.native.correct(whole, corrected, objective.for_core(answers[corrected]))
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
        """As `_contributions` gives them. No column has a say in a corrected row."""
        (base, parts, columns), objective = self._contributions(inputs, answers), self.objective
        if len(own := answers[corrected]):
            values = self._answer(inputs.take(corrected), len(own))[0]
            self.decisions.native.correct(values, np.arange(len(own)), objective.for_core(own))
            base[corrected], parts[corrected] = objective.explained(values, own), 0
        return base, parts, columns

    def _contributions(
        self, inputs: Inputs, answers: Array, turn: int = 0, turns: int = 0
    ) -> tuple[Floats, Floats, Ints]:
        """The base by row and output, the contributions by those and column, and those columns.

        With ``turns``, they are rough: sampled, against one of so many parts of the background.
        """
        slots, background = self.background
        others = np.arange(turn, len(slots), turns or 1)
        rows = inputs, len(answers), background.take(others), len(others)
        answers = _NONE if isinstance(self.objective, Numbers) else self.objective.for_core(answers)
        way = 0 if turns else _MOST_EXACT, self._seed + turn, self.threads
        return self.decisions.native.shapley(
            *rows, self.predictor.encoder.input_columns(), answers, *way
        )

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
            answers = objective.likeliest(self._answer(inputs, len(own))[0])
            _, parts, columns = self._contributions(inputs, answers, turn, turns)
            if (scale := self.predictor.units.scale) is not None:
                parts /= scale[:, None]
            sums[columns] += self._rows.info.weights[own] @ np.abs(parts).sum(axis=1)
        return sums / (sums.sum() or 1)


def count_cells(inputs: Inputs) -> int:
    """Without a sparse part's zeros."""
    return int(sum(part.size for part in inputs if part is not None))
