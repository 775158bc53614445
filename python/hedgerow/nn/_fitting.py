"""One whole fit, from the caller's input to a trained encoder and its trees."""

import copy
import math
from itertools import chain

import numpy as np
import torch

from hedgerow._arguments import draw_seed
from hedgerow._core import forest as core
from hedgerow._core import learned
from hedgerow._core.labels import factorize
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Ints
from hedgerow.forest._engine import ForestEngine
from hedgerow.nn._encoding import EncoderRunner, unwrapped
from hedgerow.nn._memory import Memory, Sketcher
from hedgerow.nn._perceptron import Perceptron
from hedgerow.nn._rows import RowSource, flattened
from hedgerow.nn._selection import check_max_nodes
from hedgerow.nn._settings import Settings
from hedgerow.nn._training import SAMPLE_ROWS, Trainer, seeded
from hedgerow.nn._training_set import Sampler, TrainingSet

# Judges a gain of a thousandth well enough, and bounds memory whatever the size of the data.
_POOL_ROWS = 20_000
_TEMPERATURE_ROWS = 2000
_SCALING_VALUES = 1 << 20
# A tree inserted from all rows stores every outlier, so the best of some sampled ones is kept.
_INSERTED_TREES = 32


def fit(data: TrainingSet, settings: Settings, seed: int) -> Memory:
    check_max_nodes(settings.max_nodes, len(data.classes))
    random, device = np.random.default_rng(seed), torch.device(settings.device)
    # Each rank drops other units. They all start from the first one's weights.
    with seeded(seed + data.ranks.rank, device), torch.inference_mode(False), torch.enable_grad():
        runner = _prepare(settings.encoder, data, device)
        trainer = Trainer(runner, data, settings, random)
        trainer.run(settings.verbose)
        pool = Sampler(data.codes, random).draw(_POOL_ROWS)
        pool = np.concatenate([trainer.nodes, pool[~np.isin(pool, trainer.nodes)]])
        points, codes = data.embed(runner, pool), data.codes[pool]
        rows, shapes = _final_trees(points, codes, trainer.parent, settings, random)
        example_of = factorize(data.ids[pool[rows]])[0]  # Copies under one id are one example.
        kept = pool[rows[np.unique(example_of, return_index=True)[1]]]
        shapes = [(example_of[own], parent) for own, parent in shapes]
        inputs, sketcher = data.take(kept), _sketcher(data, pool)
        nodes = data.ranks.agree(lambda: RowSource(inputs).apply(runner.embed))

    limits = {"trees": len(shapes), "max_children": 0, "max_nodes": settings.max_nodes or 0}
    rules = core.Settings(**limits, wide_root=True, seed=draw_seed(seed % 2**32))
    trees = ForestEngine(core.Forest(rules, nodes, "euclidean"))
    numbers = trees.first_targets(data.labels[kept])
    trees.forest = trees.forest.with_trees(nodes, numbers, data.ids[kept], shapes)
    trees.forest.seen = len(data)
    some = slice(-_TEMPERATURE_ROWS, None)
    temperature = learned.fit_temperature(points[some], codes[some], nodes, numbers)
    memory = Memory(trees, inputs, np.ones(len(kept), dtype=bool), temperature, sketcher)
    memory.encoder, memory.history = runner.encoder, trainer.history
    return memory


def _prepare(
    given: torch.nn.Module | None, data: TrainingSet, device: torch.device
) -> EncoderRunner:
    """A copy of the encoder on the device, scaled, and the same on every rank."""
    size = math.prod(data.shape)
    encoder = Perceptron(size) if given is None else copy.deepcopy(given)
    inner = unwrapped(encoder)
    if isinstance(inner, Perceptron) and inner.n_features != size:
        raise ValueError(f"X must have the encoder's {inner.n_features} values a row, got {size}")
    moments = data.scan(measure=isinstance(inner, Perceptron) and not inner.scaled)
    if len(moments) and isinstance(inner, Perceptron):
        inner._set_scale(moments)
    runner, first = EncoderRunner(encoder.to(device), device), data.take(np.array([0]))
    try:
        runner.embed(first)  # Lazy layers take their shapes here.
    except RuntimeError as error:
        raise ValueError(
            f"encoder must accept a batch of rows of shape {data.shape}, but raised: {error}"
        ) from error
    data.ranks.copy_first(chain(encoder.parameters(), encoder.buffers()))
    return runner


def _final_trees(
    points: Array, codes: Ints, trained: Ints, settings: Settings, random: np.random.Generator
) -> tuple[Ints, list[tuple[Ints, Ints]]]:
    (count, limit), is_inserted = settings._limits(), settings.growth == "inserted"
    size = SAMPLE_ROWS if is_inserted else min(SAMPLE_ROWS, len(codes)) // 4
    sampler, rules = Sampler(codes, random), (is_inserted, count, limit, settings.min_gain)
    samples = [sampler.draw(size) for _ in range(count - 1 + is_inserted * _INSERTED_TREES)]
    return learned.final_trees(points, codes, trained, samples, *rules, resolve_threads(-1))


def _sketcher(data: TrainingSet, pool: Ints) -> Sketcher:
    positions, some = pool[-learned.RADIUS_ROWS :], max(2, _SCALING_VALUES // math.prod(data.shape))
    sketcher = Sketcher(*learned.sketch_scaling(flattened(data.take(positions[-some:]))))
    return sketcher._replace(radius=learned.copy_radius(data.apply(sketcher.sketch, positions)))
