"""A forest estimator as the state that model files hold, and back."""

from typing import Any

from hedgerow.forest._calibration import Calibration
from hedgerow.forest._columns import install, saved_names
from hedgerow.forest._ids import as_ids, checked_id_array
from hedgerow.forest._labels import check_classes
from hedgerow.forest._model import Model
from hedgerow.storage._saveable import own_class, saved_parameters


def write_state(estimator: Any) -> dict[str, Any]:
    # A fit in another thread replaces the whole dict, so all that this one holds belongs together.
    fitted = vars(estimator)
    parameters = saved_parameters(estimator)
    model: Model = fitted["_model"]
    state = {"parameters": parameters, "feature_names": fitted.get("feature_names_in_")}
    with model.reading:
        state["forest"] = model.state()
        if estimator._task == "regression":
            state["is_flat"] = model.is_flat
        if estimator._task == "classification":
            state["calibration"] = model.calibration and model.calibration.state()
            state["suspect_ids"] = model.suspect_ids
    return state


def read_state(cls: Any, state: dict[str, Any], supplied: dict[str, Any]) -> Any:
    if state["forest"]["settings"]["task"] != cls._task:
        raise ValueError(f"the forest is not one for {cls._task}")
    model = Model.from_state(state["forest"], supplied.get("metric"))
    if cls._task != "classification" and model.forest.classes is not None:
        raise ValueError("only a classifier has classes")
    if cls._task == "regression":
        model.is_flat = bool(state["is_flat"])
        if model.is_flat and model.forest.settings.outputs != 1:
            raise ValueError("a flat target has one output")
    if cls._task == "classification":
        check_classes(model.forest.classes)
        if state["calibration"] is not None:
            model.calibration = Calibration.from_state(state["calibration"])
        if state["suspect_ids"] is not None:
            model.suspect_ids = checked_id_array(as_ids(state["suspect_ids"]))

    parameters = dict(state["parameters"])
    if parameters["metric"] is None:
        parameters["metric"] = supplied.get("metric")
    estimator = cls.__new__(cls)
    own_class(cls).__init__(estimator, **parameters)
    columns = state["forest"]["rows"].shape[1]
    install(estimator, columns, saved_names(state["feature_names"], columns), _model=model)
    return estimator
