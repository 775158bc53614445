"""Reading an estimator back from its file."""

import io
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from hedgerow._atomic import StrPath, check_path
from hedgerow._core import __version__
from hedgerow._core import model as core
from hedgerow._wording import warn
from hedgerow.storage import _codec, _container
from hedgerow.storage._saveable import HOMES
from hedgerow.storage.migrations import migrate

# What a value of the wrong kind raises on its way through Python, NumPy or the extension.
_SYMPTOMS = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError)


def load(
    path: StrPath,
    *,
    metric: Callable[..., Any] | None = None,
    encoder: Any = None,
    text_model: Any = None,
    cls: type | None = None,
) -> Any:
    """Read an estimator that ``save`` or ``export`` wrote.

    A model file holds no code and loading runs none, so whatever code the model was built with is
    passed here. The checksum and every index in the file are checked.

    Parameters
    ----------
    path : str or path-like
        The model file.
    metric : callable, optional
        For a forest whose ``metric`` was a function: that function.
    encoder : torch.nn.Module, optional
        For a learned classifier with an encoder of your own: a module of the same architecture.
        The weights come from the file.
    text_model : SentenceTransformer, str or path-like, optional
        For a model with a ``text_model`` that its saved name no longer finds: that text model.
    cls : type, optional
        Your subclass of the saved estimator, to get an instance of it.

    Returns
    -------
    estimator
        The fitted estimator. It answers and goes on learning exactly as the saved one would.
        An exported file gives a model that only answers.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model or comes from a newer release, or if the model needs
        one of the arguments above.
    OSError
        If the file cannot be read.
    """
    given = {"metric": metric, "encoder": encoder, "text_model": text_model}
    supplied = {name: value for name, value in given.items() if value is not None}
    return _load(check_path(path), supplied, cls)


def load_for_answers(path: str) -> Any:
    """As `load`, but a main model comes as one that only predicts, and that loads far sooner."""
    return _load(path, {"only_answers": True}, None)


def _load(path: str, supplied: dict[str, Any], cls: type | None) -> Any:
    try:
        with Path(path).open("rb") as file:
            if file.peek(len(core.MAGIC)).startswith(core.MAGIC):
                return load_exported(file.read(), supplied, cls)
            return _read(file, supplied, cls, path)
    except ValueError as error:
        raise ValueError(f"cannot load {path!r}: {error}") from error.__cause__


def load_exported(contents: bytes, supplied: dict[str, Any], cls: type | None = None) -> Any:
    """All that only Python needs is a model file of its own, inside the exported one."""
    native = core.Exported(contents)
    supplied = supplied | {"contents": contents, "native": native}
    return _read(io.BytesIO(native.bytes("python")), supplied, cls, "")


def _read(file: BinaryIO, supplied: dict[str, Any], cls: type | None, path: str) -> Any:
    fields, tensors = _container.read(file)
    kind = _estimator_class(fields, cls, "only_answers" in supplied)
    try:
        match _codec.decode(tensors):
            case {"state": dict(state), "metadata": dict(metadata)}:
                _codec.check_json(metadata, "metadata_")
                migrate(int(fields["format_version"]), fields["estimator"], state, metadata)
            case _:
                raise ValueError("it lacks the state or the metadata")
    except (ValueError, OSError, *_SYMPTOMS) as error:
        raise ValueError(f"its contents are not valid ({_describe(error)})") from error
    try:
        model = kind._from_state(state, supplied)
    except _SYMPTOMS as error:
        raise ValueError(f"it is not a valid {fields['estimator']} ({_describe(error)})") from error
    model.metadata_ = metadata
    if cls is None and "subclass" in fields:
        warn(
            f"{path!r} was saved from the subclass {fields['subclass']!r:.80} and is loaded as a "
            f"plain {fields['estimator']}; pass the class that you want as cls"
        )
    return model


def _estimator_class(fields: dict[str, str], wanted: type | None, only_answers: bool) -> Any:
    name = fields.get("estimator", "")
    if only_answers and name in ("HedgerowClassifier", "HedgerowRegressor"):
        return import_module("hedgerow.models._answering").Answering
    kind: Any = name in HOMES and getattr(import_module(HOMES[name]), name)
    if not hasattr(kind, "_from_state"):
        raise ValueError(
            f"it holds a {name!r:.80} from hedgerow {fields.get('hedgerow_version')!r:.40}, "
            f"and hedgerow {__version__} has no such estimator"
        )
    if wanted is not None and not (isinstance(wanted, type) and issubclass(wanted, kind)):
        raise ValueError(f"cls must be {name} or a subclass of it, got {wanted!r}")
    return wanted or kind


def _describe(error: BaseException) -> str:
    # The extension lists every argument, whole arrays too, when it refuses a call.
    summary = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {summary:.200}"
