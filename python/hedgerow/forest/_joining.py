"""Joining forests in their flat form, which `Model.state` gives and `Model.from_state` takes."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow.forest._ids import id_codes
from hedgerow.forest._labels import numbers_of, united
from hedgerow.forest._rows import as_rows

State: TypeAlias = dict[str, Any]

_CELLS_PER_BLOCK = 1 << 22


class IdClashError(ValueError):
    """Two forests mean different things by one id."""

    def __init__(self, first: int, second: int, name: object, what: str) -> None:
        self.name = name
        super().__init__(
            f"models[{first}] and models[{second}] give the id {name!r} to different {what}"
        )


def joined_trees(states: Sequence[State], places: Sequence[Ints], *, interleave: bool) -> State:
    """The arrays about trees, for the trees of all the states.

    ``places`` gives the new number of each example of each state.
    """
    trees = [(index, k) for k, state in enumerate(states) for index in range(_tree_count(state))]
    if interleave:
        trees.sort()
    numbers = [np.empty(_tree_count(state), dtype=np.int64) for state in states]
    for number, (index, k) in enumerate(trees):
        numbers[k][index] = number
    cuts = [np.cumsum(state["tree_sizes"], dtype=np.int64)[:-1] for state in states]

    def by_tree(arrays: list[Array]) -> Array:
        pieces = [np.split(array, cut) for array, cut in zip(arrays, cuts, strict=True)]
        return np.concatenate([pieces[k][index] for index, k in trees])

    examples, twins = [], []
    for state, place, number_of in zip(states, places, numbers, strict=True):
        examples.append(place.astype(np.uint32)[state["examples"]])
        tree, node, example = state["twins"].reshape(-1, 3).T
        twins.append(np.column_stack([number_of[tree], node, place[example]]))
    return {
        "tree_sizes": np.array([states[k]["tree_sizes"][index] for index, k in trees], np.uint32),
        "parents": by_tree([state["parents"] for state in states]),
        "examples": by_tree(examples),
        "uses": by_tree([state["uses"] for state in states]),
        "twins": np.concatenate(twins).astype(np.uint32).ravel(),
    }


def _tree_count(state: State) -> int:
    return len(state["tree_sizes"])


def merged_state(states: Sequence[State]) -> State:
    """One forest with the trees of all, taken in turn. Their settings must fit together."""
    classes = _united_classes(states)
    states = [_with_classes(state, classes) for state in states]
    # The forests' times follow one another, as if each had learned after the one before.
    starts = np.cumsum([0, *(state["clock"] for state in states)], dtype=np.uint64)
    states = [
        {**state, "times": state["times"] + start}
        for state, start in zip(states, starts, strict=False)
    ]
    places = _places(states)
    examples = _united_examples(states, places)
    count = len(examples["ids"])

    in_tree, in_sample = np.zeros((2, count), dtype=bool)
    for state, place in zip(states, places, strict=True):
        in_tree[place[state["examples"]]] = True
        in_tree[place[state["twins"][2::3]]] = True
        in_sample[place[state["replay"]]] = True
    # A young forest also keeps the rows that no tree wants, to plant its trees again.
    is_seeding = all(state["is_seeding"] for state in states)
    stays = in_tree | in_sample | is_seeding
    renumbered = np.cumsum(stays) - 1
    if not stays.all():
        examples = {name: array[stays] for name, array in examples.items()}
    return {
        **states[0],
        **examples,
        **joined_trees(states, [renumbered[place] for place in places], interleave=True),
        "settings": _united_settings([state["settings"] for state in states]),
        "clock": int(starts[-1]),
        "replay": renumbered[in_sample & ~in_tree].astype(np.uint32),
        "is_seeding": is_seeding,
        "history": _united_history(_distinct_histories(states, places)),
        "warned": sorted({name for state in states for name in state["warned"]}),
    }


def _united_settings(settings: Sequence[State]) -> State:
    seeds = sorted({each["seed"] for each in settings})
    # The seed ranks rows for the replay sample, and one forest's would favor its own sample.
    seed = seeds[0] if len(seeds) == 1 else int(np.random.default_rng(seeds).integers(2**63))
    totals = {name: sum(each[name] for each in settings) for name in ("trees", "replay")}
    return {**settings[0], **totals, "seed": seed}


def _united_classes(states: Sequence[State]) -> Array | None:
    classes = None
    for k, state in enumerate(states):
        if state["classes"] is not None:
            try:
                classes = united(classes, state["classes"])
            except ValueError as error:
                raise ValueError(f"models[{k}] does not fit those before it: {error}") from None
    return classes


def _with_classes(state: State, classes: Array | None) -> State:
    if classes is None:
        return state
    new_of_old = numbers_of(state["classes"], classes)
    counts = np.zeros(len(classes), dtype=np.int64)
    counts[new_of_old] = state["history"]["class_counts"]
    last = state["history"]["last_label"]
    history = {
        **state["history"],
        "class_counts": counts,
        "last_label": int(new_of_old[last]) if last >= 0 else last,
    }
    targets = new_of_old[state["targets"]]
    return {**state, "classes": classes, "targets": targets, "history": history}


def _places(states: Sequence[State]) -> list[Ints]:
    """A number for each example of each state: equal for equal ids, and rising as ids appear."""
    codes = id_codes(np.concatenate([state["ids"] for state in states]))
    _, first, group = np.unique(codes, return_index=True, return_inverse=True)
    is_first = np.zeros(len(codes), dtype=bool)
    is_first[first] = True
    places = (np.cumsum(is_first) - 1)[first][group]
    return np.split(places, np.cumsum([len(state["ids"]) for state in states])[:-1])


def _united_examples(states: Sequence[State], places: Sequence[Ints]) -> State:
    count = 1 + max(int(place.max()) for place in places)
    united = {}
    for name in ("rows", "targets", "ids", "times"):
        like = np.concatenate([state[name][:0] for state in states])
        dtype = as_rows(like).dtype if name == "rows" else like.dtype
        united[name] = np.empty((count, *like.shape[1:]), dtype=dtype)
    owners = np.full(count, -1)
    is_single = np.array([state["rows"].dtype == np.float32 for state in states])
    block = max(1, _CELLS_PER_BLOCK // united["rows"].shape[1])
    for k, (state, place) in enumerate(zip(states, places, strict=True)):
        for begin in range(0, len(place), block):
            some = np.arange(begin, min(begin + block, len(place)))
            is_new = owners[place[some]] < 0
            new, shared = some[is_new], some[~is_new]
            for name, array in united.items():
                array[place[new]] = state[name][new]
            owners[place[new]] = k
            known = place[shared]
            was_rounded = is_single[owners[known]] | is_single[k]
            for what, differs in (
                ("rows", _rows_differ(united["rows"][known], state["rows"][shared], was_rounded)),
                ("targets", _any_by_row(united["targets"][known] != state["targets"][shared])),
            ):
                if differs.any():
                    at = known[differs][:1]
                    raise IdClashError(int(owners[at[0]]), k, united["ids"][at].item(), what)
    return united


def _any_by_row(flags: Array) -> Array:
    return flags if flags.ndim == 1 else np.asarray(flags.any(axis=1))


def _rows_differ(first: Array, second: Array, was_rounded: Array) -> Array:
    """A float32 forest holds a rounded copy of the row that a float64 forest holds whole."""
    differs = _any_by_row(first != second)
    again = differs & was_rounded
    with np.errstate(over="ignore"):
        differs[again] = _any_by_row(
            first[again].astype(np.float32) != second[again].astype(np.float32)
        )
    return differs


def _distinct_histories(states: Sequence[State], places: Sequence[Ints]) -> list[State]:
    """Forests that share an example and all their totals have learned the same rows."""
    distinct: list[tuple[State, Ints]] = []
    for state, place in zip(states, places, strict=True):
        history = state["history"]
        if not any(
            _same_totals(history, other) and np.isin(place, held).any() for other, held in distinct
        ):
            distinct.append((history, place))
    return [history for history, _ in distinct]


def _same_totals(a: State, b: State) -> bool:
    # The order of the rows changes the last digits of the moments.
    spread = np.sqrt(a["target_squares"] / max(a["target_count"], 1))
    return bool(
        a["seen"] == b["seen"]
        and np.array_equal(a["class_counts"], b["class_counts"])
        and np.allclose(a["target_means"], b["target_means"], rtol=1e-12, atol=1e-9 * spread)
    )


def _united_history(histories: Sequence[State]) -> State:
    total = dict(histories[0])
    for more in histories[1:]:
        count = total["target_count"] + more["target_count"]
        share = more["target_count"] / max(count, 1)
        gap = more["target_means"] - total["target_means"]
        between = float(gap @ gap) * total["target_count"] * share
        total.update(
            {name: total[name] + more[name] for name in ("seen", "class_counts", "label_changes")},
            last_label=more["last_label"],
            target_count=count,
            target_means=total["target_means"] + gap * share,
            target_squares=total["target_squares"] + more["target_squares"] + between,
        )
    return total
