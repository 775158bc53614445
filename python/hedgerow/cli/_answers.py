"""A model's answers for some rows, as named columns."""

from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow.cli._choices import Task
from hedgerow.cli._console import BadInput
from hedgerow.cli._model import Model
from hedgerow.cli._reasons import contributions_of
from hedgerow.cli._tables.writer import distinct_names
from hedgerow.cli._usage.models import Questions


def check_questions(model: Model, questions: Questions, path: str) -> None:
    rates = {"--max-error": questions.max_error, "--coverage": questions.coverage}
    for option, rate in rates.items():
        if rate is not None and not 0 < rate < 1:
            raise BadInput(f"{option} must be a share between 0 and 1, got {rate:g}")
    for_classes = {"--proba": questions.proba, "--top": questions.top}
    for option, given in (for_classes | {"--max-error": questions.max_error}).items():
        if given and model.task is not Task.CLASSIFICATION:
            kind = model.task or "retrieval"
            raise BadInput(f"{option} is for classes, and {path} is a {kind} model")
    if questions.unknown:
        model.need("is_unknown", "--unknown")
    for option, rate in (rates | {"--reasons": questions.reasons}).items():
        if rate and not model.is_default:
            raise BadInput(f"{option} needs a model that was fitted with --method hedgerow")


def bytes_a_row(model: Model, questions: Questions) -> int:
    """About what one row's answers take, on their way to text."""
    answers = getattr(model.estimator, "classes_" if model.task else "example_ids_", ())
    lengths = [len(str(answer)) for answer in answers]
    size = 4 * max(lengths, default=0) * min(1 + (questions.top or 0), len(lengths))
    if questions.proba or questions.top or questions.coverage or questions.max_error:
        size += 64 * len(lengths) + (4 * sum(lengths) if questions.coverage else 0)
    return size + (40 * model.schema.width if questions.reasons else 0)


def answer(model: Model, X: Any, questions: Questions) -> dict[str, Array]:
    estimator, rows = model.estimator, model.front.inputs(X)
    of_classes: dict[str, Array] = {}
    if model.task is None:
        distances, ids = estimator.kneighbors(rows, 1)
        columns = {"prediction": ids[:, 0].astype(object), "distance": distances[:, 0]}
    elif model.task is Task.REGRESSION:
        columns = _numbered("prediction", estimator.predict(rows).reshape(len(X), -1))
    else:
        columns, of_classes = _classify(estimator, rows, questions)
    if questions.unknown:
        columns["unknown"] = _unknown(estimator, rows)
    if questions.max_error:
        columns["confident"] = estimator.is_confident(rows, questions.max_error)
    if questions.coverage and model.task is Task.REGRESSION:
        bounds = estimator.predict_interval(rows, questions.coverage).reshape(len(X), -1, 2)
        columns |= _numbered("low", bounds[..., 0]) | _numbered("high", bounds[..., 1])
    elif questions.coverage:
        columns["candidates"] = _joined(estimator.predict_set(rows, questions.coverage), estimator)
    if questions.reasons:
        columns |= _reasons(model, rows, questions.reasons)
    names = distinct_names(list(columns), list(of_classes))
    return columns | dict(zip(names, of_classes.values(), strict=True))


def _reasons(model: Model, rows: Any, count: int) -> dict[str, Array]:
    """The columns that spoke most for a class, or that moved a number most either way."""
    why = model.estimator.explain(rows)
    parts, names = contributions_of(why)[1], np.array(list(map(str, why.contributions)), object)
    sizes, columns = np.abs(parts) if model.task is Task.REGRESSION else parts, {}
    for rank, places in enumerate(np.argsort(-sizes, kind="stable")[:, :count].T, 1):
        at = np.arange(len(parts)), places
        columns[f"reason {rank}"] = np.where(sizes[at] > 0, names[places], "")
        columns[f"contribution {rank}"] = np.where(sizes[at] > 0, parts[at], np.nan)
    return columns


def _unknown(estimator: Any, rows: Any) -> Any:
    from sklearn.exceptions import NotFittedError

    try:
        return estimator.is_unknown(rows)
    except NotFittedError as error:
        raise BadInput("--unknown needs a model that was calibrated on held-out rows") from error


def _classify(
    estimator: Any, rows: Any, questions: Questions
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Our own columns, and those that are named after the classes."""
    predicted = estimator.predict(rows)  # After calibration, it need not be the likeliest class.
    if predicted.ndim == 2:
        predicted = _joined(predicted.astype(bool), estimator)
    columns = {"prediction": predicted.astype(str) if predicted.dtype.kind == "f" else predicted}
    if not (questions.proba or questions.top):
        return columns, {}
    proba = estimator.predict_proba(rows)
    names = np.array(list(map(str, estimator.classes_)), object)
    if questions.top:
        order = np.argsort(-proba, kind="stable")[:, : questions.top]
        for rank, places in enumerate(order.T, 1):
            columns[f"class {rank}"] = names[places]
            columns[f"probability {rank}"] = proba[np.arange(len(proba)), places]
    return columns, dict(zip(names, proba.T, strict=True)) if questions.proba else {}


def _numbered(name: str, outputs: Array) -> dict[str, Array]:
    return dict(zip(distinct_names([], [name] * outputs.shape[1]), outputs.T, strict=True))


def _joined(chosen: Array, estimator: Any) -> Array:
    """Each row's chosen classes in one cell."""
    names = np.array(list(map(str, estimator.classes_)), object)
    return np.array([" | ".join(names[row]) for row in chosen], object)
