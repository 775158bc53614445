"""The C++ forest with its lock, and all else that a fit makes. NumPy only."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeAlias, TypeVar, TypeVarTuple

import numpy as np

from hedgerow._class_weight import ClassWeight, class_factors, warn_about_keys
from hedgerow._core import forest as core
from hedgerow._ids import as_ids
from hedgerow._labels import check_classes, distinct, numbers_of, united
from hedgerow._locks import ModelLock
from hedgerow._progress import progress
from hedgerow._records import from_state, to_state
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Ints
from hedgerow._wording import warn

if TYPE_CHECKING:
    from hedgerow.forest._calibration import Calibration

Answer = TypeVar("Answer")
More = TypeVarTuple("More")
# The arguments of `vote` that follow the rows.
Voting: TypeAlias = tuple[bool, int, ClassWeight, object]

# Shuffled rows give a few dozen levels, even with two children a node.
_DEEPEST = 128
# A chain takes quadratic time, so past this depth its warning cannot wait for the end of the call.
_URGENT_DEPTH = 1000
# Readers get in between the blocks of a call with more rows than this.
_MOST_AT_ONCE = 256

_SORTED = (
    "the rows are arriving class by class, so the early classes store too few examples and the "
    "later ones take their ground. "
)
_REMEDY = (
    "Shuffle the rows, as fit does by default; or set replay to about 30% of the rows, and call "
    "rebuild() after the stream"
)
_REMEDY_WITH_REPLAY = "Call rebuild() after the stream, to shuffle in the replay sample"
_CHAIN = (
    f"a tree is over {_DEEPEST} levels deep and turning into a chain, which makes learning and "
    "answering slow. The usual cause is a column that only grows, such as a timestamp or a row "
    "number: drop or rescale that column, or shuffle the rows, as fit and rebuild() do"
)


class ForestEngine:
    """The one owner of a fitted forest's state.

    Hold ``lock.reading`` to look at ``forest``, and ``lock.updating`` around any calls that change
    an engine which other threads can reach. The methods take ``lock.writing`` themselves.
    """

    row_axes = 1  # of a row as the caller gives it
    is_flat = True  # whether a regressor's y came with one dimension
    calibration: "Calibration | None" = None
    suspect_ids: Array | None = None

    def __init__(self, forest: core.Forest) -> None:
        self.forest = forest
        self.has_classes = forest.settings.task == "classification"
        self.lock = lock = ModelLock()
        self.warned: set[str] = set()
        self.unknown_keys: set[Any] = set()  # of class_weight, that have had their warning
        self._numbers: dict[Any, int] = {}  # of the labels that came lately
        self.single = core.SingleRows(lock.reading, lock.writing, lock.updating, self._numbers)

    @property
    def columns(self) -> int:
        return self.forest.columns

    def read(self, ask: Callable[[core.Forest, *More], Answer], *arguments: *More) -> Answer:
        """What ``ask(forest, *arguments)`` gives, while the forest cannot change."""
        with self.lock.reading:
            return ask(self.forest, *arguments)

    def examples(self, ids: Array) -> Array:
        return self.read(lambda forest: forest.rows(ids))

    def plan(
        self, rows: Array, targets: Any, seed: int, shuffle: bool, clean: bool, n_jobs: object
    ) -> tuple[Ints, Ints | None]:
        """The rows of a table that a pass should learn, in order, and the suspects left out."""
        order = np.arange(len(rows))
        if shuffle:  # Identical rows keep their order, so that the last one's label answers.
            order = core.keep_copies_in_order(rows, np.random.default_rng(seed).permutation(order))
        if not clean:
            return order, None
        mixed = np.random.default_rng([self.forest.settings.seed, 1]).permutation(len(rows))
        threads = resolve_threads(n_jobs)
        suspects = core.find_suspects(rows, targets, mixed, self.forest.metric, threads)
        return order[~np.isin(order, suspects, kind="table")], suspects

    def teach_one(self, attributes: dict[str, Any], X: Any, y: Any) -> bool:
        """Whether it was one plain row for the estimator with these attributes, and is learned."""
        is_odd = self.single.learn(self, attributes, X, y, _DEEPEST)
        if is_odd:
            with self.lock.reading:
                self.warn_about_order()
        return is_odd is not None

    def teach(self, rows: Array, y: Any, *, declared: Array | None = None, **options: Any) -> None:
        """`learn`, with the caller's targets. A failure keeps only the classes that it reached."""
        if not self.has_classes:
            self.learn(rows, self.first_targets(y), **options)
            return
        numbers = self._known_numbers(y)
        if numbers is not None and (declared is None or self._known_numbers(declared) is not None):
            self.learn(rows, numbers, **options)
            return
        forest = self.forest
        kept, seen = forest.classes, forest.seen
        classes = united(kept, y, declared)
        numbers = numbers_of(y, classes)
        try:
            with self.lock.writing:
                self.set_classes(classes, y if declared is None else None)
                self._learn(rows, numbers, **options)
        except BaseException:
            if forest.classes is classes:
                reached = classes[forest.class_counts > 0]
                if len(kept := united(kept, reached, declared if forest.seen > seen else None)):
                    with self.lock.writing:
                        self.set_classes(kept)
            raise

    def learn(self, rows: Array, targets: Array | None, **options: Any) -> Array:
        """Learn rows, with the options of `_learn`. Returns whether a tree took each."""
        with self.lock.writing:
            return self._learn(rows, targets, **options)

    def _learn(
        self,
        rows: Array,
        targets: Array | None,
        *,
        ids: Array | None = None,
        order: Ints | None = None,  # the rows to learn; by default all, as given
        is_new: bool = True,
        is_shuffled: bool = False,
        n_jobs: object = 1,
        verbose: bool = False,
    ) -> Array:
        forest = self.forest
        if len(rows) == 1:
            taken = forest.learn(rows, targets, ids, order, is_new, 1, None)
        else:
            with progress(verbose, "learning", len(rows if order is None else order)) as report:

                def watch(done: int) -> None:
                    if forest.depth > _URGENT_DEPTH:
                        self.warn_about_order()
                    if report is not None:
                        report(done)

                threads = resolve_threads(n_jobs)
                held = self.lock.writing if len(rows) > _MOST_AT_ONCE else None
                taken = forest.learn(
                    rows, targets, ids, order, is_new, threads, watch, is_shuffled, held
                )
        self.warn_about_order()
        return taken

    def set_classes(self, classes: Array, added: Array | None = None) -> None:
        """Number the classes anew, under ``lock.writing``. One left out must have no example.

        If they are the old ones and those in ``added``, that spares a search for each old one.
        """
        old = self.forest.classes
        if old is None:
            new_of_old = np.empty(0, np.int64)
        elif added is not None and len(added) < len(old):
            new = numbers_of(added, classes)[numbers_of(added, old) < 0]
            new_of_old = np.delete(np.arange(len(classes)), new)
        else:
            new_of_old = numbers_of(old, classes)
        self._numbers.clear()
        self.forest.set_classes(classes, new_of_old)

    def first_targets(self, y: Any) -> Any:
        """The caller's targets as the core takes them. An empty forest gets their classes."""
        if not self.has_classes:
            return None if y is None else y.reshape(len(y), -1)
        self.set_classes(distinct(y))
        return numbers_of(y, self.forest.classes)

    def _known_numbers(self, labels: Array) -> Ints | None:
        """The labels' numbers, unless one is new. For a few labels, a dict is faster than NumPy."""
        classes = self.forest.classes
        if classes is None:
            return None
        few = labels.tolist() if len(labels) <= 64 and classes.dtype.kind not in "mM" else []
        if few and None not in (cached := list(map(self._numbers.get, few))):
            return np.array(cached, dtype=np.int64)
        numbers = numbers_of(labels, classes)
        if numbers.min(initial=0) < 0:
            return None
        self._numbers.update(zip(few, numbers.tolist(), strict=False))
        return numbers

    def vote(
        self,
        answer: str,
        rows: Array,
        by_distance: bool = True,
        lead: int = 0,
        class_weight: ClassWeight = None,
        n_jobs: object = -1,
    ) -> tuple[Array, Array]:
        """What one of the core's votes gives, such as "winners", and the classes then."""
        threads = resolve_threads(n_jobs, len(rows))
        with self.lock.reading:
            forest, factors = self.forest, None
            if class_weight is not None:
                warn_about_keys(class_weight, forest.classes, self.unknown_keys)
                factors = class_factors(class_weight, forest.classes, forest.class_counts)
            ask = getattr(forest, answer)
            return ask(rows, by_distance, lead, factors, threads, None), forest.classes

    def forget(self, ids: Array, *, n_jobs: object = 1) -> int:
        threads = resolve_threads(n_jobs)
        with self.lock.writing:
            count = self.forest.forget(ids, threads)
            if self.suspect_ids is not None:
                gone = set(ids)
                is_kept = [name not in gone for name in self.suspect_ids.tolist()]
                self.suspect_ids = self.suspect_ids[np.array(is_kept, dtype=bool)]
        return count

    def adopt(self, draft: "ForestEngine") -> None:
        """Answer from the trees of a rebuild from now on."""
        with self.lock.writing:
            if draft.forest.metric != self.forest.metric:
                self.calibration = None  # Its limit on novelty is in the old metric's units.
            if draft.suspect_ids is not None:
                self.suspect_ids = draft.suspect_ids
            self.forest = draft.forest
            self.single.allow_learning({})

    def warn_about_order(self, depth: int = 0) -> None:
        """Each warning is given once. ``depth`` is that of trees built elsewhere."""
        forest = self.forest
        if forest.looks_sorted and "sorted" not in self.warned:
            self.warned.add("sorted")
            warn(_SORTED + (_REMEDY_WITH_REPLAY if forest.settings.replay else _REMEDY))
        if max(forest.depth, depth) > _DEEPEST and "chain" not in self.warned:
            self.warned.add("chain")
            warn(_CHAIN)

    def state(self) -> dict[str, Any]:
        """Arrays and plain values, with None for a metric function."""
        with self.lock.reading:
            forest = self.forest
            trees = {
                "settings": forest.settings.as_dict(),
                "metric": None if callable(forest.metric) else forest.metric,
                "classes": forest.classes,
                "warned": sorted(self.warned),
                **forest.state(),
            }
            if self.has_classes:
                mapping = self.calibration and to_state(self.calibration)
                return {"forest": trees, "calibration": mapping, "suspect_ids": self.suspect_ids}
        return {"forest": trees} | ({"is_flat": self.is_flat} if forest.settings.outputs else {})

    @classmethod
    def from_state(cls, state: dict[str, Any], function: Any, task: str | None = None) -> Self:
        """A saved estimator must name its ``task``, and then its targets are checked too."""
        trees = state["forest"]
        settings, classes = core.Settings(**trees["settings"]), trees["classes"]
        if task not in (None, settings.task):
            raise ValueError(f"the forest is not one for {task}")
        metric = saved_metric(trees["metric"], function)
        self = cls(core.restore(settings, metric, classes, trees))
        self.warned = set(trees["warned"])
        if task == "classification":
            check_classes(classes)
        elif task and classes is not None:
            raise ValueError("only a classifier has classes")
        if settings.outputs:
            self.is_flat = bool(state["is_flat"])
            if task and self.is_flat and settings.outputs != 1:
                raise ValueError("a flat target has one output")
        if self.has_classes and state["suspect_ids"] is not None:
            self.suspect_ids = as_ids(state["suspect_ids"])
        if self.has_classes and state["calibration"] is not None:
            from hedgerow.forest._calibration import Calibration

            self.calibration = from_state(Calibration, state["calibration"])
        return self

    def __sizeof__(self) -> int:
        return self.forest.memory

    def __reduce__(self) -> tuple[Any, ...]:
        with self.lock.reading:
            return self.from_state, (self.state(), self.forest.metric)


def saved_metric(name: Any, function: Any) -> Any:
    """A file holds a metric's name, or None where the caller must supply the function."""
    if name is None and not callable(function):
        raise ValueError(
            "the model was fitted with a metric function, which a file cannot hold: pass it as "
            "hedgerow.load(path, metric=...)"
        )
    return function if name is None else name
