"""The classifier: the methods that change it."""

from typing import Any, Self

import torch
from numpy.typing import ArrayLike

from hedgerow._arguments import draw_seed, switch, whole_number
from hedgerow._ids import IdsLike, as_ids
from hedgerow._labels import as_labels, united
from hedgerow.forest._columns import column_names
from hedgerow.nn import _fitting, _state
from hedgerow.nn._answers import PredictionMixin
from hedgerow.nn._devices import resolve_device
from hedgerow.nn._memory import Memory
from hedgerow.nn._perceptron import Perceptron
from hedgerow.nn._portable import Portable
from hedgerow.nn._ranks import Ranks
from hedgerow.nn._rows import labels_of, last_copies
from hedgerow.nn._selection import check_max_nodes
from hedgerow.nn._settings import Settings
from hedgerow.nn._training_set import TrainingSet


class DifferentiableBoundaryTreeClassifier(Settings, PredictionMixin):
    """Trains an encoder so that a small tree of real examples classifies in its embedding.

    In every method, ``X`` is an array, a frame, a tensor or a Dataset, of shape (rows, ...).
    Distances are measured in the embedding, and ``get_examples`` gives rows as they were given.
    With one tree, ``predict_proba`` is a softmax over each class's nearest node. ``forget`` does
    not change the encoder: what that learned from the rows stays until the next ``fit``.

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

    def fit(self, X: Any, y: Any = None, *, ids: IdsLike | None = None) -> Self:
        """Start afresh: train the encoder, and choose the trees. If it fails, nothing has changed.

        Parameters
        ----------
        X : array, tensor or Dataset of shape (rows, ...)
            A Dataset is read a batch at a time, and yields rows or (row, label) pairs.
        y : array-like of shape (rows,), optional
            Whole numbers, booleans or text. By default, the labels that the Dataset yields.
        ids : array-like of non-negative int or str, of shape (rows,), optional
            Names for the rows. By default, their positions. Copies of a row may share an id, and
            then all have the label of the last.
        """
        settings = self._training_settings(device := resolve_device(self.device))
        workers = whole_number("num_workers", self.num_workers, 0)
        ranks = Ranks(switch("distributed", self.distributed), device)
        seed, columns = ranks.agree(lambda: draw_seed(self.random_state)), column_names(X)
        self._install(_fitting.fit(TrainingSet(X, y, ids, workers, ranks), settings, seed), columns)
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
            memory = self.fit(X, y, ids=ids)._fitted
            with memory.lock.updating, memory.lock.writing:
                memory.set_classes(united(None, memory.forest.classes, declared))
            return self
        if self._adapter and self._learn_table(self.partial_fit, X, y, ids, classes=classes):
            return self
        memory = self._fitted
        built = memory.read(lambda forest: forest.settings)
        if self._limits() != (built.trees, built.max_nodes):
            raise ValueError(
                "n_estimators or max_nodes changed after the trees were built: call rebuild() to "
                "apply that to the stored examples, or fit to start afresh"
            )
        rows = self._source(memory, X)
        labels, names = labels_of(rows, y), None if ids is None else as_ids(ids, len(rows))
        if names is not None:
            last_copies(names, rows, rows.take)
        memory.teach_rows(rows, labels, names, declared)
        return self

    def rebuild(self) -> Self:
        """Apply changes to ``n_estimators`` and ``max_nodes``, and insert later nodes again.

        The nodes that ``fit`` chose stay, as do the corrections.
        """
        memory, limits = self._fitted, self._limits()
        check_max_nodes(self.max_nodes, len(self.classes_))
        with memory.lock.updating, memory.changing(), memory.lock.writing:
            memory.forest.rebuild(*limits, memory.lock.writing)
        return self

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

    def _restore(self, state: dict[str, Any], supplied: dict[str, Any]) -> Memory:
        self.encoder = supplied.get("encoder")
        memory = _state.read(state, self.encoder)
        if self.encoder is None and type(own := memory.encoder) is Perceptron:
            self.encoder = own._as_parameter()
        self._training_settings(torch.device("cpu"))
        return memory
