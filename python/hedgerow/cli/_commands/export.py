"""``hedgerow export``."""

from hedgerow.cli._console import refusing
from hedgerow.cli._destination import check_model_destination
from hedgerow.cli._model import Model
from hedgerow.cli._options import Options


def run(options: Options) -> None:
    check_model_destination(options.output, options.model)
    model = Model(options.model)
    model.need_default("export")
    with refusing(options.model):
        model.estimator.export(options.output)
