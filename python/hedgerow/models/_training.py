"""Learning an encoder, networks, views and trees from the kept rows."""

from contextlib import closing, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hedgerow._core import counting as core
from hedgerow._core import views as core_views
from hedgerow._threads import single_blas
from hedgerow._types import Array, Ints
from hedgerow._wording import listed, show, warn
from hedgerow.models import _drift
from hedgerow.models._calibration import Calibration, Calibrator, HeldOut
from hedgerow.models._copies import DIRECTIONS, find_copies, find_jittered
from hedgerow.models._counts import as_repeated
from hedgerow.models._folds import Folds
from hedgerow.models._links import NumberLink
from hedgerow.models._networks import (
    FEWEST_ROWS,
    NetworkFit,
    check_constraints,
    signed_columns,
    task_for,
    without_later,
)
from hedgerow.models._novelty import Bounds, distance_novelty
from hedgerow.models._predictor import Predictor, Settings
from hedgerow.models._rows import ORDINARY, RowInfo
from hedgerow.models._trees import CellSize, Examples, Units, Votes
from hedgerow.models.objectives import Objective
from hedgerow.tables._fitting import fit_encoder
from hedgerow.tables._inputs import Role
from hedgerow.tables._table import Table
from hedgerow.tables._vocabulary import Uses, spare_columns
from hedgerow.views._learning import Views, on_grid

_MOST_FEATURE_CELLS, _MOST_VIEW_ROWS = 2**26, 100_000
# About the deviation of the rows along one dimension of a view.
_USUAL_SPREAD = 32


class _Effort(NamedTuple):
    """What is spent on the vote."""

    views: float  # the share of their usual steps and batch
    width: int  # the most dimensions of a view
    trees: int
    tried: int  # the trees that try each cell size


# The vote's share of the blend below which half the trees do, and above which it gets all effort.
_SHARES_FOR_CLASSES, _SHARES_FOR_NUMBERS = (0.3, 0.35), (0.25, 0.37)
_FEW_ROWS = 1000  # Their views cost little, so they get all effort.
_COARSE = 0.2  # Cells that admit fewer nodes hold so many rows that a few trees agree already.
# Where the choice costs no more than this, cells are fine for copies, which they recall, and coarse
# for classes beside networks, since a cell of many rows is a better reason than a lone exception.
_SLACK_FOR_FINE, _SLACK_FOR_COARSE = 0.015, 0.02
_ALONE, _BESIDE = _Effort(1.0, 64, 48, 24), _Effort(0.4, 16, 12, 6)
_SLIGHT, _THOROUGH = _BESIDE._replace(trees=6), _ALONE._replace(trees=12, tried=12)


class Task(NamedTuple):
    """All that a fit depends on."""

    table: Table
    info: RowInfo
    objective: Objective
    settings: Settings
    seed: int
    group_column: int | None = None
    changed_at: int = 0  # the serial from which a drifting stream has been as it is now


def train(task: Task) -> tuple[Predictor, Uses]:
    training = _Training(task)
    # Only principal components make products that repay BLAS's threads.
    is_narrow = Role.COMPONENT not in training.encoder.layout.role
    competes = is_narrow and task.settings.threads > 1 and not task.settings.drift
    with single_blas if competes else nullcontext(), closing(training.networks.overlap):
        predictor = training.for_stream() if task.settings.drift else training.for_table()
    if len(corrections := np.flatnonzero(task.info.roles)):
        predictor.forest.set_corrections(corrections, task.settings.threads)
    return predictor, Uses.of(training.encoder, training.inputs.take(training.originals))


class _Training:
    def __init__(self, task: Task) -> None:
        self.task, self.objective, self.settings = task, task.objective, task.settings
        check_constraints(self.settings.constraints, self.objective)
        self.rng = np.random.default_rng(task.seed)
        threads, verbose = self.settings.threads, self.settings.verbose
        self.networks = NetworkFit(self.rng.spawn(1)[0], threads, verbose=verbose)
        self.table, self.info = task.table, task.info
        self.originals: Ints | slice = slice(None)
        if not self.settings.drift and (repeated := as_repeated(task.table, task.info)):
            self.table, self.info, self.originals = repeated
        info = self.info
        self.encoder = fit_encoder(self.table, info.targets, self.settings.declared)
        self.inputs = self.encoder.inputs(self.table)
        weights = info.weights[info.roles == ORDINARY] if not info.roles.all() else info.weights
        self.units = self.objective.units(info.targets, float(weights.mean()), self.settings.loss)
        _warn_of_wild_targets(task.info, self.units)
        self.most_rows = min(_MOST_VIEW_ROWS, _MOST_FEATURE_CELLS // len(self.encoder.layout))
        self.signs = signed_columns(self.encoder, self.settings.constraints)
        self.unseen = set(self.signs)  # the columns that the views must not read
        self.effort = _ALONE

    def for_table(self) -> Predictor:
        """Choose the settings on some held-out rows, calibrate on others, then learn them all."""
        verbose, folds = self.settings.verbose, self._folds()
        tuning, started = folds.tuning, self._start_networks(folds)
        # The tuning rows have no copies, so they cannot show how well a vote recalls those.
        recalls = folds.method == "copies" and self.units.loss and self.inputs.sparse is None
        outline = self.encoder.outline()
        if started and (outline.numbers or outline.codes) and not recalls:
            self.effort = _BESIDE
        views = self._tuned_views(folds)
        if self._wait_for_networks(folds.later):
            views = self._tuned_views(folds)
        examples, cell_size = self._cells(views, folds)
        trial, tuned = self._try_vote(examples, cell_size, folds)
        while (effort := self._deserved(cell_size, tuned, examples, folds)) != self.effort:
            del trial
            before, self.effort = self.effort, effort
            if effort.views > before.views:
                examples, cell_size = self._cells(views := self._tuned_views(folds), folds)
            trial, tuned = self._try_vote(examples, cell_size, folds)
        # Views that have seen each row several times set those far from all new rows. The tuning
        # rows would lie among the new ones, and make them seem nearer than the final trees will.
        is_copied = folds.method == "copies"
        novelties = distance_novelty(examples.vote(trial, folds.vouching)) if is_copied else None
        rows = examples.points[tuning], examples.targets[tuning], examples.weights[tuning]
        trial.update(None, *rows, None, self.threads)
        is_sharp, lead = trial.is_sharp, 0.0
        # Beside networks, probabilities pay for the early vote too, so it must spare many trees.
        if self.networks.trained is None or (self.effort is _ALONE and examples.classes > 2):
            lead = examples.choose_lead(trial, np.r_[folds.vouching, folds.familiar])
        calibration = self._calibrate(examples, trial, tuned, cell_size, folds)
        if novelties is not None:
            held = calibration.usual.held._replace(novelties=novelties)
            calibration = replace(calibration, usual=replace(calibration.usual, held=held))
        del trial
        # Views that go on keep favoring the words of the rows that they learned first.
        is_text = self.inputs.sparse is not None and self.effort is _ALONE and not is_copied
        if self.effort.views == 1:  # A vote of little weight gains nothing by it.
            views.finish(self.threads, verbose, afresh=is_text)
        examples = replace(
            examples := self._project(views),
            points=examples.points[self.originals],
            targets=examples.targets[self.originals],
            weights=self.units.weights(self.task.info.weights),
        )
        # A row that stands for many cases has had as many chances to become a node.
        admit = min(cell_size.admit * len(self.table) / len(self.task.table), 1.0)
        forest = examples.grow(cell_size._replace(admit=admit), self.trees, verbose=verbose)
        forest.is_sharp = is_sharp
        return self._predictor(forest, lead, calibration)

    def _folds(self) -> Folds:
        given = self.table, self.inputs, self.info, self.encoder, self.task.group_column
        return without_later(Folds.choose(*given, self._copies, self.rng), self.signs)

    @property
    def _needs_networks(self) -> bool:
        """A vote can follow no constrained column, and gives only means."""
        return bool(self.signs) or self.units.loss == "absolute_error"

    @property
    def threads(self) -> int:
        return self.networks.overlap.for_caller()

    @property
    def trees(self) -> int:
        return self.settings.trees or max(self.effort.trees, self.settings.views)

    def _tuned_views(self, folds: Folds) -> Views:
        more = np.r_[folds.vouching, folds.familiar]
        return self._learned_views(self.settings.views, folds.training, folds.tuning, more)

    def _cells(self, views: Views, folds: Folds) -> tuple[Examples, CellSize]:
        examples, sizes = self._project(views), self.objective.CELL_SIZES
        partner, trained, link = None, self.networks.trained, self.networks.link
        if self.units.loss == "tweedie":
            sizes = sizes[-1:]  # Only a large cell has a mean that a heavy tail does not throw.
        elif trained and isinstance(link, NumberLink):
            partner = self.units.targets(link.estimates(trained.held_out))
        slack = _SLACK_FOR_FINE if folds.method == "copies" else 0.0
        if trained and self.objective.places and not slack:
            slack = -_SLACK_FOR_COARSE
        given = folds.training, folds.tuning, folds.clusters, self.effort.tried, partner, slack
        return examples, examples.choose_cell_size(sizes, *given)

    def _try_vote(
        self, examples: Examples, size: CellSize, folds: Folds
    ) -> tuple[core.Forest, HeldOut]:
        """Trees from the training rows, and their vote on the tuning rows."""
        rows, verbose = np.sort(folds.training), self.settings.verbose
        trial = examples.grow(size, self.trees, rows, verbose=verbose)
        votes = examples.choose_sharpness(trial, folds.tuning)
        return trial, self._held(votes, folds.tuning, folds.clusters)

    def _deserved(
        self, size: CellSize, tuned: HeldOut, examples: Examples, folds: Folds
    ) -> _Effort:
        """The effort that the vote repays, by how it did with the present one."""
        link, is_first = self.networks.link, self.effort is _BESIDE
        if link is None or not (is_first or self.effort is _THOROUGH):
            return self.effort if link else _ALONE
        # Networks that have learned copies by heart leave all other rows to the vote.
        if self.objective.places and size.admit < _COARSE and folds.method != "copies":
            return _SLIGHT
        weights = examples.weights[folds.tuning]
        blend = Calibrator.fit(self.objective, link, tuned, weights).blends[0]
        share = link.vote_share(*(blend.far + blend.near) / 2)
        if not is_first:
            return _ALONE if share > 0.5 else _THOROUGH
        low, high = _SHARES_FOR_NUMBERS if self.units.loss else _SHARES_FOR_CLASSES
        # A mean of numbers needs many trees only where it is most of the answer.
        more = _THOROUGH if self.units.loss else _ALONE
        return _SLIGHT if share < low else _BESIDE if share <= high else more

    def _start_networks(self, folds: Folds) -> bool:
        targets = self.units.bounded(self.info.targets)
        weights = self.units.weights(self.info.weights)
        is_few = len(targets) < FEWEST_ROWS and not self._needs_networks
        if is_few or (targets == targets[0]).all():
            return False
        link, rng = self.objective.link(targets, weights, self.units), self.networks.rng
        task = task_for(self.encoder, self.inputs, link, targets, weights, folds, self.signs, rng)
        if task is not None:
            self.networks.start(task, link)
        return task is not None

    def _wait_for_networks(self, later: Ints) -> bool:
        """Returns whether they found useless columns, which the views then do not read."""
        useless = self.networks.wait(later)
        columns = np.asarray(self.encoder.input_columns().numbers)
        self.unseen |= {int(columns[j]) for j in useless}
        return bool(useless)

    def _learned_views(self, count: int, training: Ints, tuning: Ints, more: Ints) -> Views:
        """Stopped where the tuning rows do best. Only `Views.finish` learns the ``more`` rows."""
        first = np.r_[tuning, training[: self.most_rows]]
        views, places = self._views(np.r_[first, more], count), np.arange(len(first))
        own = places[len(tuning) :], places[: len(tuning)]
        views.learn(*own, self.threads, self.settings.verbose)
        return views

    def _calibrate(
        self, examples: Examples, trial: core.Forest, tuned: HeldOut, size: CellSize, folds: Folds
    ) -> Calibration:
        """``trial`` has learned the training and the tuning rows."""

        weights, trained, link = examples.weights, self.networks.trained, self.networks.link

        def calibrator(held: HeldOut, rows: Ints, **options: Any) -> Calibrator:
            found = Calibrator.fit(self.objective, link, held, weights[rows], **options)
            if trained and trained.steps and folds.method != "copies":
                return replace(found, blends=tuple(x.for_ensemble() for x in found.blends))
            return found

        def held(examples: Examples, forest: core.Forest, rows: Ints) -> HeldOut:
            return self._held(examples.vote(forest, rows), rows, folds.clusters)

        rows = np.r_[folds.vouching, folds.tuning]
        if folds.method == "copies" and link:
            # They show what a vote from near by is worth.
            tuned = HeldOut.joined(tuned, held(examples, trial, folds.familiar))
            if self.units.loss:
                # A row that was held out with all its copies is like few of the rows to come.
                weights = weights.copy()
                weights[rows[np.bincount(folds.clusters)[folds.clusters[rows]] > 1]] *= 0.05
            rows = np.r_[rows, folds.familiar]
        usual = calibrator(held(examples, trial, folds.vouching), rows, more=tuned)
        columns = self.encoder.input_columns()
        more: dict[str, Any] = {"column": folds.group_column}
        codes = [] if columns.codes is None else columns.codes.tolist()
        if len(folds.familiar) and folds.group_column in codes:
            more["familiar"] = calibrator(held(examples, trial, folds.familiar), folds.familiar)
            more["group_input"] = codes.index(folds.group_column)
        if len(folds.later):
            assert columns.numbers is not None
            assert self.inputs.numbers is not None
            earlier = np.delete(np.arange(len(self.table)), folds.later)
            # The views too would know the future. One of their own is enough for these rates.
            training, tuning = (x[~np.isin(x, folds.later)] for x in (folds.training, folds.tuning))
            past = self._project(self._learned_views(1, training, tuning, np.arange(0)))
            forest = past.grow(size, self.trees, earlier)
            forest.is_sharp = trial.is_sharp
            place = columns.numbers.tolist().index(folds.time_column)
            later = held(past, forest, folds.later)
            if self.networks.forecast:
                later = later._replace(raw=self.networks.forecast().astype(np.float32))
            # One stretch of time is one piece of evidence of whom to trust, however many its rows.
            anchor = usual.blends[0] if usual.blends else None
            more["later"] = replace(calibrator(later, folds.later, anchor=anchor), is_forward=True)
            more["column"] = folds.time_column
            more |= {
                "time_input": place,
                "last_time": float(np.nanmax(self.inputs.numbers[:, place])),
            }
        return Calibration(usual, folds.method, **more)

    def for_stream(self) -> Predictor:
        """One view keeps to the long run, in case the change was only a passing one."""
        trees, batch = _drift.effort(self.objective)
        size, self.effort = len(self.table), _ALONE._replace(trees=trees)
        if self._needs_networks and self._start_networks(self._folds()):
            self._wait_for_networks(np.arange(0))
        sample = np.arange(max(0, size - min(self.most_rows, _drift.MOST_VIEW_ROWS)), size)
        views = self._views(sample, self.settings.views)
        places = np.flatnonzero(~np.isin(sample, tested := _drift.tested_rows(size)))
        recent = places[self.info.serials[sample[places]] >= self.task.changed_at]
        trainings = [recent] * len(views.maps)
        trainings[1:2] = [places] * (len(trainings) > 1)
        views.learn_quickly(trainings, batch)
        examples = self._project(views)
        forest, votes = _drift.grow(examples, self.trees, tested)
        held = self._held(votes, tested, np.arange(size))
        weights = examples.weights[tested]
        if self.networks.link:
            calibration = Calibration(
                Calibrator.fit(self.objective, self.networks.link, held, weights), "time"
            )
            return self._predictor(forest, 0.0, calibration)
        found = self.objective.fit_map(held.votes, held.truth, weights)
        if found is not None and self.objective.places:
            # Which classes were common just now says little about the rows to come.
            found = replace(found, biases=np.zeros(len(found.biases)))
        calibration = Calibration(
            Calibrator(found, (found, found), held), "time", rounds_youth=True
        )
        return self._predictor(forest, 0.0, calibration)

    def _held(self, votes: Votes, rows: Ints, clusters: Ints) -> HeldOut:
        trained = self.networks.trained
        raw = trained.held_out[rows] if trained else np.empty((len(rows), 0))
        return HeldOut(
            votes._replace(means=self.units.restore(votes.means)),
            self.units.bounded(self.info.targets[rows]),
            distance_novelty(votes),
            self.info.serials[rows],
            clusters[rows].astype(np.int64),
            raw.astype(np.float32),
        )

    def _copies(self) -> Ints | None:
        targets, numbers = self.units.targets(self.info.targets), self.inputs.numbers
        own = self.rng.spawn(1)[0]
        if numbers is not None and (found := find_jittered(numbers, targets, own)) is not None:
            return found
        sample = self.encoder.features(self.table.take(self.rng.permutation(len(self.table))[:500]))
        directions = self.rng.standard_normal((sample.shape[1], DIRECTIONS))
        directions *= _USUAL_SPREAD / max(float((sample @ directions).std()), 1e-30)
        projection = core_views.Projection(self.encoder.fold(directions))
        points = projection.apply(self.inputs, len(self.table), self.settings.threads)
        return find_copies(points, targets, self.rng)

    def _views(self, rows: Array, count: int) -> Views:
        roles = self.encoder.layout.role
        effort = self.effort if len(self.table) > _FEW_ROWS else _ALONE
        return Views(
            self.encoder.features(self.table.take(rows)),
            ~np.isin(self.encoder.layout.column, list(self.unseen)),
            roles == Role.LINEAR,
            roles == Role.COMPONENT,
            self.units.targets(self.info.targets[rows]),
            self.units.weights(self.info.weights[rows]),
            min(count, self.settings.trees or count),
            self.rng,
            effort.views,
            # Principal components need the room.
            (_ALONE if (roles == Role.COMPONENT).any() else effort).width,
        )

    def _project(self, views: Views) -> Examples:
        threads, seed = self.threads, int(self.rng.integers(2**62))
        self.weights = weights = self.encoder.fold(views.in_bytes())
        if self.inputs.dense is not None:
            # On a grid, they are multiplied as whole numbers. Floats of odd scales may lose by it.
            rounded = weights._replace(dense_weights=on_grid(weights.dense_weights))
            some = self.inputs.take(np.arange(count := min(len(self.table), 200)))
            a, b = (core_views.Projection(x).apply(some, count, 1) for x in (weights, rounded))
            if self.inputs.dense.dtype == np.uint8 or np.abs(a - b.astype(int)).mean() < 0.5:
                self.weights = rounded
        if len(spare := spare_columns(self.encoder)):
            shape = len(spare), len(weights.bias)
            weights.sparse_weights[spare] = self.rng.normal(0, _USUAL_SPREAD, shape)
        self.projection = core_views.Projection(self.weights)
        points = self.projection.apply(self.inputs, len(self.table), threads)
        kept = self.units.targets(self.info.targets), self.units.weights(self.info.weights)
        return Examples(points, *kept, len(views.maps), self.objective.places, seed, threads)

    def _predictor(self, forest: core.Forest, lead: float, calibration: Calibration) -> Predictor:
        encoder, bounds = self.encoder.without_components(), Bounds.fit(self.encoder, self.inputs)
        views = self.weights, self.projection, self.units, forest, lead
        return Predictor(
            encoder, *views, calibration, bounds, self.networks.final(), self.networks.link
        )


def _warn_of_wild_targets(info: RowInfo, units: Units) -> None:
    wild = np.argwhere(units.bounded(info.targets) != info.targets)
    if len(wild := wild[info.roles[wild[:, 0]] == ORDINARY]):
        cases = listed(f"{info.targets[i, j]:g} in row {show(info.ids[i])}" for i, j in wild)
        warn(f"y has {cases}, far from all the other values: such a target is capped in learning")
