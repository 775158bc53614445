"""``hedgerow forget``."""

from hedgerow._wording import counted
from hedgerow.cli._console import BadInput, listed, say, warn
from hedgerow.cli._model import STORED_ROW, changing
from hedgerow.cli._options import Options
from hedgerow.cli._tables.layout import Expected
from hedgerow.cli._tables.reader import open_table

# A model also keeps the ids of the rows that it was calibrated on, or that cleaning left out.
_IDS = "example_ids_", "calibration_ids_", "suspect_ids_"


def run(options: Options) -> None:
    with changing(options) as model:
        model.need("forget", "forget")
        name = options.id or model.id or STORED_ROW
        kept = [getattr(model.estimator, kind) for kind in _IDS if hasattr(model.estimator, kind)]
        known: dict[str, object] = {}
        for stored in kept:
            known.update(zip(model.shown_ids(stored), stored.tolist(), strict=True))

        def is_data(cells: list[str]) -> bool:  # A bare list of ids needs no header.
            return len(cells) == 1 and cells[0].strip() in known and cells[0].strip() != name

        with open_table(options, Expected([name], is_data=is_data, has_one_column=True)) as table:
            is_lone = len(table.names) == 1 and not options.id
            place = 0 if is_lone else table.require(name, "the ids; --id names another")
            given = list(filter(None, table.whole().cells(place).values))
        if not (ids := [known[name] for name in given if name in known]) and not model.adapter:
            raise BadInput(f"the model stores none of the ids {listed(given)}")
        if absent := [name for name in given if name not in known]:
            warn(f"the model does not store {counted(len(absent), 'id')}: {listed(absent)}")
        model.estimator.forget(ids)
        if not model.adapter:  # Its views and networks still bear a trace of the rows.
            model.estimator.rebuild()
        say(f"The model forgot {counted(len(ids), 'row')}.")
