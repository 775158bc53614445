"""One whole fit, from the caller's input to a trained encoder and its trees."""

import copy
import math
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch

from hedgerow._arguments import draw_seed
from hedgerow._core import forest as core
from hedgerow._core.learned import class_distances
from hedgerow._ids import as_ids
from hedgerow.forest._engine import ForestEngine
from hedgerow.nn._encoding import EncoderRunner, unwrapped
from hedgerow.nn._final import final_trees
from hedgerow.nn._memory import Memory, distinct_rows
from hedgerow.nn._perceptron import Perceptron
from hedgerow.nn._reach import Reach
from hedgerow.nn._rows import as_rows
from hedgerow.nn._scores import fit_temperature
from hedgerow.nn._selection import check_max_nodes
from hedgerow.nn._state import encoder_state
from hedgerow.nn._training import Trainer, TrainingSettings, seeded
from hedgerow.nn._training_set import Sampler, TrainingSet

# Judges a gain of a thousandth well enough, and bounds memory whatever the size of the data.
_POOL_ROWS = 20_000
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


def fit(
    given: torch.nn.Module | None,
    data: TrainingSet,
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
        trained, pool = trainer.run(verbose), Sampler(data.codes, random).draw(_POOL_ROWS)
        if trained:
            pool = np.concatenate([trained.rows, pool[~np.isin(pool, trained.rows)]])
        points, codes = data.embed(runner, pool), data.codes[pool]
        trees = final_trees(points, codes, trained, settings, random)
        kept, shapes = distinct_rows([tree.over(pool) for tree in trees])
        inputs, sketcher = data.take(kept), data.sketcher(pool)
        nodes = data.ranks.agree(lambda: runner.embed(as_rows(inputs).blocks()))

    limits = {"trees": len(shapes), "max_children": 0, "max_nodes": settings.max_nodes or 0}
    rules = core.Settings(**limits, wide_root=True, seed=draw_seed(seed % 2**32))
    engine = ForestEngine(core.Forest(rules, nodes, "euclidean"))
    numbers = engine.first_targets(data.labels[kept])
    engine.forest = engine.forest.with_trees(nodes, numbers, as_ids(data.ids[kept]), shapes)
    engine.forest.seen = len(data)
    # Each class has a node at the top whenever it arrives, so a sorted stream does little harm.
    engine.warned.add("sorted")

    some = slice(-_TEMPERATURE_ROWS, None)
    distances = class_distances(points[some], nodes, data.codes[kept], len(data.classes))
    temperature = fit_temperature(distances, codes[some])
    memory = Memory(engine, inputs, np.ones(len(kept), dtype=bool), temperature, sketcher, Reach())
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
