"""Learning an encoder, views and trees from the kept rows."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone

from hedgerow._core import counting as core
from hedgerow._core import views as core_views
from hedgerow._probabilities import ProbabilityMap
from hedgerow._types import Array
from hedgerow.models import _drift
from hedgerow.models._calibration import HeldOut, Map, fit_map, novelty
from hedgerow.models._predictor import REJECT, Predictor, Settings, Units, as_examples
from hedgerow.models._rows import Facts, rank_in_class
from hedgerow.models._targets import Tags, Targets
from hedgerow.models._trees import FEWEST_TO_HOLD_OUT, Examples
from hedgerow.tables._inputs import Role
from hedgerow.tables._table import Table
from hedgerow.views._learning import Views, on_grid

_MOST_HELD_OUT = 3000
_MOST_FEATURE_CELLS, _MOST_VIEW_ROWS = 2**26, 100_000
_MOST_STREAM_ROWS = 10_000


def train(
    table: Table, facts: Facts, targets: Targets, settings: Settings, seed: int, changed_at: int = 0
) -> Predictor:
    """``changed_at`` is the serial number from which a drifting stream has been as it is now."""
    training = _Training(table, facts, targets, settings, seed)
    return training.for_stream(changed_at) if settings.drift else training.for_table()


class _Training:
    def __init__(
        self, table: Table, facts: Facts, targets: Targets, settings: Settings, seed: int
    ) -> None:
        self.table, self.facts, self.targets, self.settings = table, facts, targets, settings
        self.rng = np.random.default_rng(seed)
        self.encoder = clone(settings.encoder).fit(table)
        self.inputs = self.encoder.inputs(table)
        self.units = Units.of(facts, targets)
        self.are_tags = isinstance(targets, Tags)
        self.most_rows = min(
            _MOST_VIEW_ROWS, _MOST_FEATURE_CELLS // len(self.encoder.feature_roles_)
        )

    def for_table(self) -> Predictor:
        """Learn without the held-out rows, decide and calibrate on them, then learn them too."""
        trees, threads, verbose = self.settings.trees, self.settings.threads, self.settings.verbose
        training, held_out = self._hold_out()
        sample = np.r_[held_out, training[: self.most_rows]]
        views = self._views(sample)
        views.learn(
            np.arange(len(held_out), len(sample)), np.arange(len(held_out)), threads, verbose
        )
        examples = self._project(views)
        grain = examples.choose_grain(training, held_out, are_tags=self.are_tags)
        trial = examples.grow(grain, trees, np.sort(training), verbose=verbose)
        votes = examples.choose_sharpness(trial, held_out)
        is_sharp = trial.is_sharp
        lead = examples.choose_lead(trial, held_out)
        del trial
        held = HeldOut.of(votes, examples.targets[held_out], novelty(votes), REJECT)
        found = fit_map(held, examples.weights[held_out], are_tags=self.are_tags)
        views.finish(threads, verbose)
        examples = self._project(views)
        forest = examples.grow(grain, trees, verbose=verbose)
        forest.is_sharp = is_sharp
        return self._predictor(forest, lead, held, found)

    def for_stream(self, changed_at: int) -> Predictor:
        """One view keeps to the long run, in case the change was only a passing one."""
        size = len(self.table)
        sample = np.arange(max(0, size - min(self.most_rows, _MOST_STREAM_ROWS)), size)
        views, recent = (
            self._views(sample),
            np.flatnonzero(self.facts.serials[sample] >= changed_at),
        )
        trainings = [recent] * len(views.maps)
        trainings[1:2] = [np.arange(len(sample))] * (len(trainings) > 1)
        views.learn_quickly(trainings)
        examples = self._project(views)
        forest, tested, votes = _drift.grow(examples, self.settings.trees)
        held = HeldOut.of(votes, examples.targets[tested], novelty(votes), REJECT)
        found = fit_map(held, examples.weights[tested], are_tags=self.are_tags)
        if isinstance(found, ProbabilityMap):
            # Which classes were common just now says little about the rows to come.
            found = replace(found, factors=np.ones(len(found.factors)))
        return self._predictor(forest, 0.0, held, found)

    def _hold_out(self) -> tuple[Array, Array]:
        """The rows to train on, shuffled and with every class, and a fifth to measure by."""
        facts, order = self.facts, self.rng.permutation(len(self.table))
        count = min(len(order) // 5, _MOST_HELD_OUT) * (len(order) >= FEWEST_TO_HOLD_OUT)
        # Corrected rows were chosen for being hard, so they would bias every rate.
        can_go = ~facts.is_correction[order]
        if facts.targets.ndim == 1:
            can_go &= rank_in_class(facts.targets, order[::-1])[order] > 0
        is_held = can_go & (np.cumsum(can_go) <= count)
        return order[~is_held], order[is_held]

    def _views(self, rows: Array) -> Views:
        roles = self.encoder.feature_roles_
        return Views(
            self.encoder.features(self.table.take(rows)),
            roles == Role.LINEAR,
            roles == Role.COMPONENT,
            self.units.targets(self.facts.targets[rows]),
            self.units.weights(self.facts.weights[rows]),
            min(self.settings.views, self.settings.trees),
            self.rng,
        )

    def _project(self, views: Views) -> Examples:
        threads, seed = self.settings.threads, int(self.rng.integers(2**62))
        self.weights = self.encoder.fold(views.in_bytes())
        if self.inputs.dense is not None and self.inputs.dense.dtype == np.uint8:
            self.weights = self.weights._replace(dense_weights=on_grid(self.weights.dense_weights))
        self.projection = core_views.Projection(self.weights)
        points = self.projection.apply(self.inputs, len(self.table), threads)
        return as_examples(
            points, len(views.maps), self.facts, self.targets, self.units, seed, threads
        )

    def _predictor(self, forest: core.Forest, lead: float, held: HeldOut, found: Map) -> Predictor:
        encoder = self.encoder.without_components()
        return Predictor(
            encoder, self.weights, self.projection, self.units, forest, lead, held, found
        )
