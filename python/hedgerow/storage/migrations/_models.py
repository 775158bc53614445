"""The states of HedgerowClassifier and HedgerowRegressor."""

import numpy as np

from hedgerow._types import State

_REACH = 0.3


def from_2_to_3(state: State) -> None:
    """Change ``parameters`` and ``model``, whose encoder and kept cells are in format 3 already."""
    model = state["model"]
    (kind, targets), rows, predictor = model.pop("targets"), model["rows"], model["predictor"]
    targets |= {"places": len(targets["classes"])} if kind == "Classes" else {"names": None}
    model["objective"] = {"type": kind, **targets}

    # Format 2 did not tell a relabeled row from a corrected one, and listed the newest first.
    rows["roles"] = roles = rows.pop("is_correction").astype(np.int8)
    rows["groups"] = np.zeros(len(roles), np.uint64)
    reaches = model.pop("reaches")
    predictor["forest"]["corrections"] = np.flatnonzero(roles).astype(np.uint32)
    predictor["forest"]["horizons"] = np.zeros(0) if reaches is None else reaches[::-1] / _REACH**2

    none = np.zeros(0, np.int64)
    predictor["bounds"] = {"places": none, "lows": 1.0 * none, "highs": 1.0 * none, "closed": none}
    is_stream = len(predictor["forest"]["groups"]) > 0
    predictor["calibration"] = {
        "usual": _calibrator(kind, predictor, rows),
        "method": "time" if is_stream else "random",
        **dict.fromkeys(["later", "familiar"]),
        **dict.fromkeys(["time_input", "group_input", "column"], -1),
        "last_time": 0.0,
        "reject": 0.05,
        "rounds_youth": False,
        "is_symmetric": True,
        "youth_power": 0.4,
    }
    predictor |= {"networks": None, "link": None}
    if kind == "Numbers":
        units = predictor["units"]
        bounds = units["center"] + np.array([[-1e5], [1e5]]) * units["scale"]
        units |= {"bounds": bounds, "loss": "squared_error"}
    new_values = {"keys": np.zeros(0, np.uint64), "sums": np.zeros((0, 6)), "patience": 1.0}
    model |= {"new_values": new_values, "group_column": None}
    (now, then), (error, changed_at) = model.pop("progress"), model.pop("watch")
    names = "seen", "counts", "trained_at", "trained_counts", "usual_error", "changed_at"
    model["schedule"] = dict(zip(names, (*now, *then, float(error), changed_at), strict=True))
    scales = np.ones(0)
    if kind == "Classes":  # `class_weight` went by the count of all the rows that had come.
        weights = (rows["weights"] / predictor["units"]["weight"]).clip(1e-9, 1e9)
        kept = np.bincount(rows["targets"].clip(0, len(now[1]) - 1), weights, len(now[1]))
        scales = now[1] / np.where(kept > 0, kept, 1)
    predictor["calibration"]["class_scales"] = scales
    model |= {"calibration_rows": None, "calibrated_at": 0, "rebuild": None}


def _calibrator(kind: str, predictor: State, rows: State) -> State:
    held, found, units = predictor.pop("held_out"), predictor.pop("map"), predictor["units"]
    count = len(held["truth"])
    # Only the limit on novelty was kept, which every row now repeats.
    limit = held.pop("limit")
    held["novelties"] = np.full(count, limit) if np.isfinite(limit) else held["distances"]
    held["clusters"] = np.arange(count, dtype=np.int64)
    held["serials"] = np.full(count, -(2**62), np.int64)
    if kind == "Classes":
        slopes = np.full(len(found["factors"]), float(found["power"]))
        biases = slopes * np.log(found["factors"])
        # A class that came after the map had the factor 1.
        more = max(int(rows["targets"].max(initial=0)) + 1 - len(slopes), 0)
        slopes, biases = np.pad(slopes, (0, more), "edge"), np.pad(biases, (0, more))
        found = {"floor": found["floor"], "slopes": slopes, "biases": biases}
    elif kind == "Numbers":
        # The held-out rows had no ids, so `forget` knows them by their targets.
        kept = ((rows["targets"] - units["center"]) / units["scale"]).clip(-1e9, 1e9)
        slots = {target.tobytes(): slot for slot, target in enumerate(kept.astype(np.float32))}
        own = np.array([slots.get(x.tobytes(), -1) for x in held["truth"].astype(np.float32)], int)
        held["serials"][own >= 0] = rows["serials"][own[own >= 0]]
        for name in ("means", "truth"):
            held[name] = held[name] * units["scale"] + units["center"]
        found = None
    else:
        found = {"floor": 0.002, "slopes": found["slopes"], "biases": found["intercepts"]}
    held["raw"] = np.zeros((count, 0), np.float32)
    return {"map": found, "halves": [found] * 2, "held": held, "blends": [], "is_forward": False}
