"""One whole fit, from the caller's input to a trained encoder and its trees."""

import copy
import math
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch

from hedgerow._ids import IdsLike, as_ids, id_array, id_codes
from hedgerow._labels import labels_for
from hedgerow._types import Array
from hedgerow.nn._devices import limit_threads_after_fork
from hedgerow.nn._encoding import EncoderRunner, unwrapped
from hedgerow.nn._final import Pool
from hedgerow.nn._memory import Memory, distinct_rows, forest_from_shapes
from hedgerow.nn._perceptron import Perceptron
from hedgerow.nn._ranks import Ranks
from hedgerow.nn._reach import Reach
from hedgerow.nn._rows import RowSource, as_rows
from hedgerow.nn._scores import class_distances, fit_temperature
from hedgerow.nn._selection import check_max_nodes
from hedgerow.nn._state import encoder_state
from hedgerow.nn._training import Trainer, TrainingSettings, seeded
from hedgerow.nn._training_set import TrainingSet

_TEMPERATURE_ROWS = 2000


class Fitted(NamedTuple):
    """All that a fit makes. It is replaced whole, so a reader never mixes two fits."""

    encoder: torch.nn.Module
    memory: Memory
    history: list[dict[str, float]]

    @property
    def columns(self) -> int:
        return int(self.memory.row_shape[0])

    def state(self) -> dict[str, Any]:
        encoder = encoder_state(self.encoder)
        return {"encoder": encoder, "history": self.history, **self.memory.state()}


def labels_of(rows: RowSource, y: Any) -> Array:
    """`y`, or else the labels that a Dataset yields, checked."""
    given = rows.labels() if y is None else y
    if given is None:
        raise ValueError(
            "the classifier requires y to be passed, but the target y is None; only a Dataset of "
            "(row, label) pairs needs none"
        )
    return labels_for(given, len(rows))


def read_input(
    X: Any, y: Any, ids: IdsLike | None, workers: int, ranks: Ranks
) -> tuple[TrainingSet, Array]:
    """The training set, and the id of each of its rows."""
    limit_threads_after_fork()
    own: dict[str, Any] = {}

    def read() -> Array | None:
        own["rows"] = rows = as_rows(X, workers)
        own["labels"] = labels_of(rows, y)
        return None if ids is None else checked_ids(ids, rows)

    parts = ranks.gather(read)
    data = TrainingSet(own["rows"], own["labels"], ranks)
    given = [part for part in parts if part is not None]
    if 0 < len(given) < len(parts):
        raise ValueError(f"ids must be given on all ranks or none, got them on {len(given)}")
    if not given:
        return data, np.arange(len(data))
    return data, np.concatenate(given) if data.sharded else given[0]


def checked_ids(ids: IdsLike, rows: RowSource) -> Array:
    """Refuses one id for two rows, before any training or learning."""
    array = id_array(as_ids(ids, len(rows)))
    _, first, group = np.unique(id_codes(array), return_index=True, return_inverse=True)
    for repeats in rows.split(np.flatnonzero(first[group] != np.arange(len(rows)))):
        differs = rows.take(repeats) != rows.take(first[group[repeats]])
        if differs.any():
            row = repeats[np.argwhere(differs)[0, 0]]
            raise ValueError(
                f"ids must differ for different rows, got {array.tolist()[row]!r} for rows "
                f"{first[group[row]]} and {row}"
            )
    return array


def fit(
    given: torch.nn.Module | None,
    data: TrainingSet,
    ids: Array,
    settings: TrainingSettings,
    seed: int,
    verbose: bool,
) -> Fitted:
    check_max_nodes(settings.max_nodes, len(data.classes))
    random = np.random.default_rng(seed)
    # Each rank drops other units. They all start from the first one's weights.
    own_seed = seed + data.ranks.rank
    with seeded(own_seed, settings.device), torch.inference_mode(False), torch.enable_grad():
        runner = _prepare(given, data, settings.device)
        trainer = Trainer(runner, data, settings, random)
        pool = Pool(runner, data, trainer.run(verbose), random)
        trees = pool.trees(settings)
        kept, shapes = distinct_rows(trees)
        inputs = data.take(kept)
        sketcher = data.sketcher(pool.positions)
        points = data.ranks.agree(lambda: runner.embed(as_rows(inputs).blocks()))
    forest = forest_from_shapes(
        points, data.labels[kept], ids[kept], shapes, settings.max_nodes, seed, len(data)
    )
    some = slice(-_TEMPERATURE_ROWS, None)
    distances = class_distances(pool.points[some], points, data.codes[kept], len(data.classes))
    temperature = fit_temperature(distances, pool.codes[some])
    memory = Memory(forest, inputs, np.ones(len(kept), dtype=bool), temperature, sketcher, Reach())
    return Fitted(runner.encoder, memory, trainer.history)


def _prepare(
    given: torch.nn.Module | None, data: TrainingSet, device: torch.device
) -> EncoderRunner:
    """A copy of the encoder on the device, scaled, and the same on every rank."""
    first = data.take(np.zeros(1, dtype=np.int64))
    size = math.prod(first.shape)
    encoder = Perceptron(size) if given is None else copy.deepcopy(given)
    inner = unwrapped(encoder)
    if isinstance(inner, Perceptron) and inner.n_features != size:
        raise ValueError(f"X must have the encoder's {inner.n_features} values a row, got {size}")
    moments = data.scan(measure=isinstance(inner, Perceptron) and not inner.scaled)
    if moments and isinstance(inner, Perceptron):
        inner._set_scale(moments)
    runner = EncoderRunner(encoder.to(device), device)
    try:
        runner.embed([first])  # Lazy layers take their shapes here.
    except RuntimeError as error:
        raise ValueError(
            f"encoder must accept a batch of rows of shape {first.shape[1:]}, but raised: {error}"
        ) from error
    data.ranks.copy_first(chain(encoder.parameters(), encoder.buffers()))
    return runner
