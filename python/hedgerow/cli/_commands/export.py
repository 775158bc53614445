"""``hedgerow export``."""

from hedgerow.cli._console import refusing
from hedgerow.cli._destination import check_model_destination
from hedgerow.cli._model import Model
from hedgerow.cli._options import MODEL, Options, option

OPTIONS = {"Options": [MODEL, option("-o --output FILE", "Where to write it.", required=True)]}
EXAMPLES = ["plants.model -o plants.served"]


def run(options: Options) -> None:
    check_model_destination(options.output, options.model)
    model = Model(options.model)
    model.need_default("export")
    with refusing(options.model):
        model.estimator.export(options.output)
