"""What made a model's answers: its vote or its networks, and which columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hedgerow._core import model as core
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._fitted import Fitted
from hedgerow.models._mapping import Mapping
from hedgerow.models._predictor import Predictor
from hedgerow.models._query import Decide, Decisions, decisions_of, native_predictor
from hedgerow.models._rows import KeptRows
from hedgerow.models._shapley import (
    BACKGROUND_ROWS,
    Game,
    count_of,
    players_of,
    representatives,
    width_of,
)
from hedgerow.models.objectives import Numbers, Objective
from hedgerow.tables._inputs import Inputs

_POOL = 512
# Importances are means over rows, so each row needs few background rows.
_ROWS, _FEWEST_ROWS, _STEPS_A_ROW = 256, 32, 512


@dataclass(frozen=True, eq=False)
class Answerer:
    """A model as a function of `Inputs`, with its parameters as they were, and no corrections."""

    objective: Objective
    predictor: Predictor
    decisions: Decisions
    rows: KeptRows | None
    seed: int
    threads: int

    @classmethod
    def of(cls, now: Fitted, decide: Decide, seed: int, threads: int) -> Self:
        return cls(now.objective, now.predictor, decisions_of(now, decide), now.rows, seed, threads)

    @cached_property
    def background(self) -> tuple[Ints, Inputs]:
        """The slots and the inputs of the rows that a row is compared with."""
        assert self.rows is not None
        pool = self._sample(_POOL, self.seed)
        points, weights = self.predictor.forest.points(pool), self.rows.info.weights[pool]
        slots = pool[representatives(points, weights)]
        return slots, self.predictor.encoder.inputs(self.rows.store.take(slots))

    @cached_property
    def columns(self) -> Ints:
        return players_of(self.predictor.encoder.input_columns())

    def _sample(self, size: int, seed: int) -> Ints:
        """Slots at random, whatever empty ones lie between them."""
        rows = self.rows
        assert rows is not None
        places = np.random.default_rng(seed).choice(rows.count, min(size, rows.count), False)
        return places if rows.count == rows.size else rows.slots()[places]

    @cached_property
    def _native(self) -> core.Predictor:
        return native_predictor(self.predictor, self.decisions)

    def values(self, inputs: Inputs, count: int) -> Floats:
        return self._native.answer(inputs, count, core.VALUES, self.threads)[0]

    def _by_calibrator(self, inputs: Inputs, count: int, apply: Any) -> Floats:
        """Joins what ``apply(mapping, means, raw, distances)`` gives for each calibrator's rows."""
        predictor, parts = self.predictor, []
        for calibrator, rows in predictor.calibration.split(inputs):
            decision = self.decisions[calibrator]
            own, size = (
                (inputs, count) if isinstance(rows, slice) else (inputs.take(rows), len(rows))
            )
            source = predictor.projection, own, size
            means, _, distances = predictor.forest.means(*source, decision.rule, self.threads)
            raw = predictor.raw(own, size, self.threads)
            parts.append(
                (rows, apply(decision.mapping, predictor.units.restore(means), raw, distances))
            )
        joined = np.empty((count, parts[0][1].shape[1]))
        for rows, part in parts:
            joined[rows] = part
        return joined

    def payoff(self, values: Floats, answers: Array) -> Floats:
        """By row and output: the probability of an encoded answer, or else the numbers."""
        if isinstance(self.objective, Numbers):
            return values
        if not self.objective.places:
            return np.asarray(np.where(answers, values, 1 - values).prod(axis=1, keepdims=True))
        columns = self.objective.columns[answers]
        return np.take_along_axis(values, columns[:, None], axis=1)

    def sources(self, inputs: Inputs, answers: Array, corrected: Ints) -> dict[str, Any]:
        """The columns of `CaseExplanation.sources`, after the answer."""
        objective, link = self.objective, self.predictor.link

        def apply(mapping: Mapping, means: Floats, raw: Array, distances: Floats) -> Floats:
            share, alone = np.zeros(len(means)), mapping
            if (blend := mapping.blend) is not None:
                share, vote = blend.weights(distances).T
                if not isinstance(objective, Numbers):  # There, the two weights add up to 1.
                    share = share / np.maximum(share + vote, 1e-300)
                only = np.array([1.0, 0.0])
                alone = mapping._replace(blend=replace(blend, far=only, near=only))
            mappings = mapping, mapping._replace(blend=None), alone
            return np.column_stack(
                [*(x.apply(means.copy(), raw, distances) for x in mappings), share]
            )

        table = self._by_calibrator(inputs, len(answers), apply)
        share, (whole, vote, networks) = table[:, -1], np.hsplit(table[:, :-1], 3)
        if (known := getattr(link, "classes", None)) is not None:
            share = share * np.isin(answers, known)  # A newer class has only the vote.
            networks[:, ~np.isin(objective.numbers, known)] = 0  # type: ignore[attr-defined]
            networks /= np.maximum(networks.sum(axis=1, keepdims=True), 1e-300)
        whole[corrected] = objective.corrected(whole[corrected], answers[corrected])
        is_corrected = np.isin(np.arange(len(answers)), corrected)
        found: dict[str, Any] = {
            "vote": objective.answers(vote),
            "networks": objective.answers(networks),
        }
        found |= {
            "vote_weight": (1 - share) * ~is_corrected,
            "networks_weight": share * ~is_corrected,
        }
        if not isinstance(objective, Numbers):
            for name, values in (("", whole), ("vote_", vote), ("networks_", networks)):
                found[f"{name}probability"] = self.payoff(values, answers)[:, 0]
        if link is None:
            found |= dict.fromkeys(found.keys() & {"networks", "networks_probability"}, np.nan)
        return found | {"corrected": is_corrected}

    def contributions(
        self,
        inputs: Inputs,
        answers: Array,
        background: Inputs,
        seed: int,
        *,
        is_rough: bool = False,
    ) -> tuple[Floats, Floats]:
        """The base by row and output, and the contributions by row, output and one of `columns`."""
        if not count_of(inputs):  # The model reads no column.
            ends = self.payoff(self.values(inputs, len(answers)), answers)
            return ends, np.zeros((*ends.shape, len(self.columns)))
        game = Game(
            lambda mixed: self.values(mixed, count_of(mixed)),
            lambda values, rows: self.payoff(values, answers[rows]),
            self.predictor.encoder.input_columns(),
            background,
            seed,
        )
        return game.play(inputs, is_rough=is_rough)

    def importances(self) -> Floats:
        """Each column's share of the absolute contributions to the answers for some kept rows."""
        encoder, objective = self.predictor.encoder, self.objective
        sums = np.zeros(encoder.schema_.width)
        if not self.rows or not count_of(background := self.background[1]):
            return sums
        width, size = max(width_of(background), 1), count_of(background)
        slots = self._sample(
            max(min(_ROWS, _ROWS * _STEPS_A_ROW // width), _FEWEST_ROWS), self.seed + 1
        )
        turns = min(BACKGROUND_ROWS // min(max(_STEPS_A_ROW // width, 1), size), len(slots), size)
        for turn in range(turns):
            own = slots[turn::turns]
            inputs = encoder.inputs(self.rows.store.take(own))
            answers = objective.encode(objective.answers(self.values(inputs, len(own))))
            others = background.take(np.arange(turn, size, turns))
            _, parts = self.contributions(inputs, answers, others, self.seed + turn, is_rough=True)
            sizes = np.abs(parts)
            if isinstance(objective, Numbers):
                sizes /= np.reshape(self.predictor.units.scale, (-1, 1))  # type: ignore[arg-type]
            sums[self.columns] += self.rows.info.weights[own] @ sizes.sum(axis=1)
        return sums / (sums.sum() or 1)
