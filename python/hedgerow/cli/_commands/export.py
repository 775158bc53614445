"""``hedgerow export``."""

from hedgerow.cli._console import BadInput, refusing
from hedgerow.cli._destination import check_model_destination
from hedgerow.cli._model import Model


def run(path: str, output: str) -> None:
    check_model_destination(output, path)
    model = Model(path)
    if not model.is_default:
        raise BadInput("export needs a model that was fitted with --method hedgerow")
    with refusing(path):
        model.estimator.export(output)
