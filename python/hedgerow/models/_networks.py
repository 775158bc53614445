"""The networks' part in a fit: whether a model gets them, and on which rows and columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow._wording import show
from hedgerow.models._folds import FOLDS, Folds
from hedgerow.models._links import Link
from hedgerow.models._overlap import Overlap
from hedgerow.models._predictor import Constraints
from hedgerow.models.objectives import Classes, Objective
from hedgerow.models.objectives._shape import capped
from hedgerow.networks import _training as training
from hedgerow.networks._networks import Networks
from hedgerow.networks._scores import principal_axes
from hedgerow.networks._settings import Settings
from hedgerow.networks._task import MOST_DIRECT, Task
from hedgerow.networks._training import Trained
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._inputs import Inputs

# Below this many rows, the held-out ones cannot tell the networks when to stop.
FEWEST_ROWS = 100
_MOST_OUTPUTS = 160
# Text, embeddings and pixels alone get only linear scores, which a vote of many rows beats.
_MOST_ROWS_FOR_SCORES = 5000
_MOST_COMPONENTS, _MOST_COMPONENT_CELLS = 384, 2**25
_UNFAMILIAR = 0.15

SETTINGS = Settings()

_T = TypeVar("_T")
Monotonic = Mapping[Any, int] | Sequence[int] | Array | None


def read_constraints(given: Monotonic) -> Constraints:
    if given is None:
        return ()
    if isinstance(given, str) or not np.iterable(given):
        raise ValueError(
            f"monotonic_cst must be a dict or a list of 1, -1 and 0, got {show(given)}"
        )
    pairs = list(given.items() if hasattr(given, "items") else enumerate(given))
    for name, sign in pairs:
        if np.ndim(sign) or sign not in (1, -1, 0) or not isinstance(name, str | int | np.integer):
            raise ValueError(
                f"monotonic_cst must give a column 1, -1 or 0, got {show(sign)} for {show(name)}"
            )
    return tuple((str(x) if isinstance(x, str) else int(x), int(sign)) for x, sign in pairs)


def check_constraints(constraints: Constraints, objective: Objective) -> None:
    most, count = (
        (2, len(objective.classes))
        if isinstance(objective, Classes)
        else (MOST_DIRECT, objective.count)
    )
    if count > most and any(sign for _, sign in constraints):
        raise ValueError(
            f"monotonic_cst takes two classes, or at most {MOST_DIRECT} tags or outputs, but y has "
            f"{count:,}"
        )


def signed_columns(encoder: Encoder, constraints: Constraints) -> dict[int, int]:
    """The sign of each constrained column that the encoder reads, by its position."""
    schema, origins, signs = encoder.schema_, encoder.input_columns(), {}
    others = {j for part in origins[1:] if part is not None for j in part.tolist()}
    for name, sign in constraints:
        if (j := schema.find(name, "monotonic_cst")) is None:
            continue
        if sign and j in others:
            raise ValueError(
                f"monotonic_cst needs a column of numbers or dates, but {schema.label(j)} is "
                f"read as {encoder.notes[j]}"
            )
        if sign:
            signs[j] = sign
    return signs


class NetworkFit:
    """The networks of one fit, which train beside its views and trees."""

    def __init__(self, rng: np.random.Generator, threads: int, *, verbose: bool) -> None:
        self.rng, self._verbose = rng, verbose
        # Two progress bars at once would overwrite each other.
        self.overlap = Overlap(threads, is_enabled=not verbose)
        self._started: tuple[Task, Link, Callable[[], Trained | None]] | None = None
        # These are set by `wait`, if the networks have something to learn.
        self.trained: Trained | None = None
        self.link: Link | None = None
        self.forecast: Callable[[], Array] | None = None
        self.final: Callable[[], Networks | None] = lambda: None

    def start(self, task: Task, link: Link) -> None:
        self._started = task, link, self._beside(training.train, task, SETTINGS)

    def wait(self, later: Ints) -> list[int]:
        """Start what follows the first training, and return the numbers that it found useless."""
        if self._started is None:
            return []
        task, link, result = self._started
        if (trained := result()) is None:
            return []
        self.trained, self.link = trained, link
        if len(later):
            self.forecast = self._beside(training.forecast, trained, later)
        self.final = self._beside(training.refit, trained)
        return sorted(set(task.outline.numbers) - set(trained.task.outline.numbers))

    def _beside(self, work: Callable[..., _T], *given: Any) -> Callable[[], _T]:
        seed = int(self.rng.integers(2**62))
        return self.overlap.start(partial(work, *given, seed, self.overlap.for_work, self._verbose))


def task_for(
    encoder: Encoder,
    inputs: Inputs,
    link: Link,
    targets: Array,
    weights: Array,
    folds: Folds,
    signs: dict[int, int],
    rng: np.random.Generator,
) -> Task | None:
    """None where networks would not pay for their time."""
    outline, rows = encoder.outline(), len(targets)
    has_columns = bool(outline.numbers or outline.codes)
    if len(link.prior) > _MOST_OUTPUTS or not (has_columns or rows <= _MOST_ROWS_FOR_SCORES):
        return None
    columns = encoder.input_columns().numbers
    # A column's first number is its value, and a date's others are waves.
    places = [] if columns is None else columns.tolist()
    fold, groups = _folds_and_groups(folds, rng)
    return Task(
        inputs,
        outline,
        link.targets(capped(targets, weights) if link.loss.power > 1 else targets),
        weights,
        fold,
        link.loss,
        link.prior,
        groups,
        {places.index(j): sign for j, sign in signs.items() if j in places},
        principal_axes(encoder, min(_MOST_COMPONENTS, max(_MOST_COMPONENT_CELLS // rows, 16))),
    )


def _folds_and_groups(folds: Folds, rng: np.random.Generator) -> tuple[Array, Ints]:
    """Where rows to come may be of known groups, most training rows are parted from theirs.

    The networks then learn what a known group tells, and stop when that is learned.
    """
    if not len(folds.familiar):
        return folds.fold, folds.clusters
    count, fold = len(folds.clusters), folds.fold.copy()
    is_parted = rng.random(count)[folds.clusters] > _UNFAMILIAR
    moved = folds.training[is_parted[folds.training] & (fold[folds.training] > 0)]
    fold[moved] = rng.integers(1, FOLDS, len(moved))
    return fold, np.where(is_parted, count + np.arange(count), folds.clusters)


def without_later(folds: Folds, signs: dict[int, int]) -> Folds:
    """Another calibration past the last date would be a jump in a column that must be monotone."""
    return replace(folds, later=folds.later[:0]) if folds.time_column in signs else folds
