"""The classifier: its settings, and the methods that change it."""

from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from hedgerow._arguments import draw_seed, finite_number, one_of, switch, whole_number
from hedgerow._arrays import to_numpy
from hedgerow._core.forest import MAX_NODES, MAX_TREES
from hedgerow._ids import IdsLike, as_ids
from hedgerow._labels import as_labels, labels_for, united
from hedgerow.forest._calibration import Calibration, check_reject
from hedgerow.forest._columns import column_names
from hedgerow.nn import _fitting, _state
from hedgerow.nn._answers import PredictionMixin
from hedgerow.nn._devices import gains_from_bfloat16, resolve_device
from hedgerow.nn._loss import DEFAULT_OBJECTIVE
from hedgerow.nn._perceptron import Perceptron
from hedgerow.nn._portable import Portable
from hedgerow.nn._ranks import Ranks
from hedgerow.nn._rows import checked_ids, labels_of
from hedgerow.nn._selection import check_max_nodes
from hedgerow.nn._training import TrainingSettings
from hedgerow.nn._training_set import TrainingSet
from hedgerow.nn._updating import Updater
from hedgerow.nn._walk import UNREACHED, check_objectives


class DifferentiableBoundaryTreeClassifier(PredictionMixin):
    """Trains an encoder so that a small tree of real examples classifies in its embedding.

    In every method, ``X`` is an array, a frame, a tensor or a Dataset, of shape (rows, ...).

    Parameters
    ----------
    encoder : torch.nn.Module, optional
        Maps a batch of rows to their embeddings. A copy of it is trained. By default, a
        `Perceptron` of widths 400, 400 and 20.
    objective : str or sequence of str, default=("all_paths", "set")
        See `BoundaryTreeLoss`.
    epochs : int, default=30
        A small table is passed several times in an epoch, to make about 16 steps. With 0, the
        encoder stays as it is and only the trees are chosen.
    batch_size : int, default=128
        The rows in a step, over all ranks.
    n_estimators : int, default=1
        The number of trees.
    max_nodes : int, optional
        The most nodes in a tree; at least the number of classes. At the limit, ``partial_fit``
        drops the oldest corrections, and then the leaves of least use.
    device : "auto", str or torch.device, default="auto"
        "auto" is CUDA where there is one, and otherwise the CPU.
    random_state : int, NumPy generator or None, default=None
    verbose : bool, default=False
        Whether to show a progress bar while training.
    learning_rate : float, default=0.004
        AdamW's peak rate. A pretrained encoder wants a much lower one.
    weight_decay : float, default=0.1
    label_smoothing : float, default=0.1
    pull : float, default=0.05
        See `BoundaryTreeLoss` for these two.
    min_gain : float, default=0.001
        The share of the training rows that a node must put right, beyond each class's first node.
    mixed_precision : "auto" or bool, default="auto"
        Whether to train under bfloat16 autocast. "auto" does so for the default encoder, on
        a CPU that has bfloat16. Answers never use it.
    num_workers : int, default=0
        The processes that read a Dataset.
    distributed : "auto" or bool, default="auto"
        Whether all ranks of ``torch.distributed`` train one model. "auto" does so if there is a
        process group.
    growth : {"selected", "inserted"}, default="selected"
        How trees are built. "selected" is `select_tree`. "inserted" is the published method: a
        tree stores each row of a sample that it answers wrongly.
    unreached : {"all_paths", "floor"}, default="all_paths"
        See `BoundaryTreeLoss`.

    Attributes
    ----------
    n_features_in_ : int
        The first dimension of a row.
    feature_names_in_ : ndarray of str
        Only if the columns of ``X`` had names.
    metadata_ : dict
        The caller's notes, as JSON data. They are saved with the model.
    """

    def __init__(
        self,
        encoder: torch.nn.Module | None = None,
        *,
        objective: str | tuple[str, ...] | list[str] = DEFAULT_OBJECTIVE,
        epochs: int = 30,
        batch_size: int = 128,
        n_estimators: int = 1,
        max_nodes: int | None = None,
        device: str | torch.device = "auto",
        random_state: Any = None,
        verbose: bool = False,
        learning_rate: float = 0.004,
        weight_decay: float = 0.1,
        label_smoothing: float = 0.1,
        pull: float = 0.05,
        min_gain: float = 0.001,
        mixed_precision: bool | str = "auto",
        num_workers: int = 0,
        distributed: bool | str = "auto",
        growth: str = "selected",
        unreached: str = "all_paths",
    ) -> None:
        self.encoder = encoder
        self.objective = objective
        self.epochs = epochs
        self.batch_size = batch_size
        self.n_estimators = n_estimators
        self.max_nodes = max_nodes
        self.device = device
        self.random_state = random_state
        self.verbose = verbose
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.label_smoothing = label_smoothing
        self.pull = pull
        self.min_gain = min_gain
        self.mixed_precision = mixed_precision
        self.num_workers = num_workers
        self.distributed = distributed
        self.growth = growth
        self.unreached = unreached

    def fit(self, X: Any, y: Any = None, *, ids: IdsLike | None = None) -> Self:
        """Start afresh: train the encoder, and choose the trees. If it fails, nothing has changed.

        Parameters
        ----------
        X : array, tensor or Dataset of shape (rows, ...)
            A Dataset is read a batch at a time, and yields rows or (row, label) pairs.
        y : array-like of shape (rows,), optional
            Whole numbers, booleans or text. By default, the labels that the Dataset yields.
        ids : array-like of non-negative int or str, of shape (rows,), optional
            Names for the rows. By default, their positions.
        """
        settings = self._training_settings(resolve_device(self.device))
        workers = whole_number("num_workers", self.num_workers, 0)
        ranks = Ranks(switch("distributed", self.distributed), settings.device)
        seed = ranks.agree(lambda: draw_seed(self.random_state))
        columns = column_names(X)
        data = TrainingSet(X, y, ids, workers, ranks)
        self._install(_fitting.fit(self.encoder, data, settings, seed, bool(self.verbose)), columns)
        return self

    def partial_fit(
        self, X: Any, y: Any = None, classes: ArrayLike | None = None, *, ids: IdsLike | None = None
    ) -> Self:
        """Store the rows that are answered wrongly, in order. The encoder stays as it is.

        Each becomes a correction, which answers for itself and its near copies. Corrections reach
        farther once the rows passed here, right ones too, show that this helps. A row of a new
        class is also inserted in the trees. On a model that is not fitted, this calls ``fit``.

        Parameters
        ----------
        X : array, tensor or Dataset of shape (rows, ...)
        y : array-like of shape (rows,), optional
        classes : array-like, optional
            Classes to add to ``classes_``, even if ``y`` lacks them.
        ids : array-like of non-negative int or str, of shape (rows,), optional
            By default, the rows' positions in all the input so far. A stored example's id, with
            the same row, corrects its label.
        """
        declared = None if classes is None else as_labels(classes, "classes")
        if not self.__sklearn_is_fitted__():
            if declared is not None and len(declared) and y is not None:
                united(united(None, as_labels(y)), declared)  # Refuses a mix of kinds.
            Updater(self.fit(X, y, ids=ids)._fitted.memory).declare(declared)
            return self
        if self._adapter and self._learn_table(self.partial_fit, X, y, ids, classes=classes):
            return self
        fitted = self._fitted
        built = fitted.memory.engine.forest.settings
        if (self.n_estimators, self.max_nodes) != (built.trees, built.max_nodes or None):
            raise ValueError(
                "n_estimators or max_nodes changed after the trees were built: call rebuild() to "
                "apply that to the stored examples, or fit to start afresh"
            )
        rows = self._rows(fitted, X)
        labels = labels_of(rows, y)
        names = None if ids is None else as_ids(checked_ids(ids, rows))
        points, sketches = self._embed(fitted, rows, fitted.memory.corrections.sketcher)
        Updater(fitted.memory).learn(rows, points, sketches, labels, names, declared)
        return self

    def forget(self, ids: IdsLike) -> int:
        """Remove stored examples from the answers, from memory and from files saved later.

        The encoder is not changed: what it learned from these rows stays until the next ``fit``.
        Many classes have one example, and forgetting the last of a class gives a warning.

        Parameters
        ----------
        ids : int, str or array-like of them
            Those that are not stored are ignored.

        Returns
        -------
        int
            How many of the examples were stored.
        """
        count = Updater(self._require_fit().memory).forget(as_ids(ids))
        self._forget_cells()
        return count

    def relabel(self, ids: IdsLike, y: ArrayLike) -> Self:
        """Correct the labels of stored examples, in every tree that holds them.

        Parameters
        ----------
        ids : int, str or array-like of them
            All must be stored; see ``example_ids_``.
        y : array-like with one label for each id, or one label for all
        """
        memory, names, y = self._require_fit().memory, as_ids(ids), to_numpy(y)
        if len(names):
            given = [y] * len(names) if np.ndim(y) == 0 else y
            Updater(memory).relabel(names, labels_for(given, len(names)))
        return self

    def rebuild(self) -> Self:
        """Apply changes to ``n_estimators`` and ``max_nodes``, and insert later nodes again.

        The nodes that ``fit`` chose stay, as do the corrections.
        """
        memory = self._require_fit().memory
        count, max_nodes = self._limits()
        check_max_nodes(max_nodes, len(self.classes_))
        Updater(memory).rebuild(count, max_nodes)
        return self

    def calibrate(self, X: Any, y: Any = None, reject: float = 0.05) -> Self:
        """Make ``predict_proba`` a probability, and set the limit of ``is_unknown``.

        ``predict`` does not change, so it may name a rare class that is not the likeliest. The
        calibration outlasts more learning, but not ``fit``.

        Parameters
        ----------
        X : array, tensor or Dataset of shape (rows, ...)
            Rows that the model has not learned; several hundred or more.
        y : array-like of shape (rows,), optional
        reject : float, default=0.05
            The share of rows like these that ``is_unknown`` should flag.
        """
        fitted = self._require_fit()
        check_reject(reject)
        rows = self._rows(fitted, X)
        labels, queries = labels_of(rows, y), self._ask(fitted, rows)
        memory = fitted.memory
        with memory.engine.lock.between_updates:
            memory.engine.calibration = Calibration.fit(
                lambda some: queries[some].fractions()[0],
                memory.engine.forest.classes,
                labels,
                queries.novelty(),
                reject,
            )
        return self

    def _limits(self) -> tuple[int, int | None]:
        max_nodes = whole_number("max_nodes", self.max_nodes, 1, MAX_NODES, optional=True)
        return whole_number("n_estimators", self.n_estimators, 1, MAX_TREES), max_nodes or None

    def _training_settings(self, device: torch.device) -> TrainingSettings:
        if self.encoder is not None and not isinstance(self.encoder, torch.nn.Module):
            raise ValueError(f"encoder must be a torch.nn.Module or None, got {self.encoder!r:.80}")
        mixed = switch("mixed_precision", self.mixed_precision)
        n_estimators, max_nodes = self._limits()
        return TrainingSettings(
            objective=check_objectives(self.objective),
            growth=one_of("growth", self.growth, ("selected", "inserted")),
            unreached=one_of("unreached", self.unreached, UNREACHED),
            epochs=whole_number("epochs", self.epochs, 0),
            batch_size=whole_number("batch_size", self.batch_size, 1),
            learning_rate=finite_number("learning_rate", self.learning_rate, positive=True),
            weight_decay=finite_number("weight_decay", self.weight_decay),
            label_smoothing=finite_number("label_smoothing", self.label_smoothing, below=1),
            pull=finite_number("pull", self.pull),
            min_gain=finite_number("min_gain", self.min_gain, below=1),
            n_estimators=n_estimators,
            max_nodes=max_nodes,
            device=device,
            mixed_precision=(
                self.encoder is None and gains_from_bfloat16(device) if mixed is None else mixed
            ),
        )

    def _supplied(self) -> dict[str, Any]:
        is_own = self.encoder is not None or type(self.encoder_) is not Perceptron
        return {"encoder": Portable(self.encoder_)} if is_own else {}

    def __getstate__(self) -> dict[str, Any]:
        attributes = super().__getstate__()
        return (
            attributes if self.encoder is None else attributes | {"encoder": Portable(self.encoder)}
        )

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        for holder in (attributes, attributes.get("_saved", {}).get("supplied", {})):
            if isinstance(holder.get("encoder"), Portable):
                holder["encoder"] = holder["encoder"].module
        super().__setstate__(attributes)

    def _get_state(self) -> dict[str, Any]:
        state = super()._get_state()
        state["parameters"] |= {"encoder": None, "device": str(self.device)}
        return state

    def _restore(self, state: dict[str, Any], supplied: dict[str, Any]) -> _fitting.Fitted:
        self.encoder, trained, memory = _state.read(state, supplied.get("encoder"))
        self._training_settings(torch.device("cpu"))
        return _fitting.Fitted(trained, memory, state["history"])
