"""Changes to a model's state that keep it well-formed enough to get deep into the loader."""

import numpy as np

INTEGERS = [0, 1, -1, 2, 3, 63, 64, 255, 256, 65535, 10**6, 2**31 - 1, 2**31, -(2**31), 2**32 - 1]
INTEGERS += [2**32, 2**62, 2**63 - 1, -(2**63), 2**64 - 1]
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, 1e-45, 1e-320, 1e19, 3e38, 1e160, 1.7e308, np.inf, -np.inf]
FLOATS += [np.nan]
WORDS = ["", "auto", "euclidean", "cosine", "manhattan", "uniform", "distance", "balanced"]
WORDS += ["average", "diffusion", "set", "path", "cpu", "\0", "\ud800"]
OTHERS = [None, True, False, [], {}, [1], (), {"a": 1}, np.zeros(0), np.zeros((0, 3), np.int32)]
DTYPES = ["?", "u1", "i1", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "O", "U3", "M8[s]"]


def places(value, trail=()):
    """(trail, container, key) for every value in a nested state."""
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield (*trail, key), value, key
        yield from places(value[key], (*trail, key))


def mutate(state, donor, random):
    """Change one thing in `state`, perhaps to what `donor` has there. Returns what was done."""
    everywhere = list(places(state))
    if not everywhere:
        return "nothing"
    # Arrays reach C++, so they get most of the attention.
    weights = [5 if isinstance(holder[key], np.ndarray) else 1 for _, holder, key in everywhere]
    ((trail, holder, key),) = random.choices(everywhere, weights)
    value, roll = holder[key], random.random()
    if roll < 0.02:
        del holder[key]
        how = "deleted"
    elif roll < 0.06:
        holder[key], how = random.choice([*OTHERS, *WORDS[:3], 1, 0.5]), "retyped"
    elif roll < 0.12:
        spares = [(where, theirs[name]) for where, theirs, name in places(donor)]
        same = [spare for where, spare in spares if where == trail]
        holder[key], how = same[0] if same else random.choice(spares)[1], "spliced"
    elif roll < 0.18 and isinstance(value, np.ndarray) and value.ndim:
        how = resize_together(everywhere, len(value), random)
    elif isinstance(value, np.ndarray):
        change = random.choices([set_items, move_items, reshape, convert], [10, 5, 2, 1])[0]
        with np.errstate(all="ignore"):
            holder[key], how = change(value.copy(), random), change.__name__
    else:
        holder[key], how = like(value, random), "changed"
    return f"{'.'.join(str(step) for step in trail if not isinstance(step, int))} {how}"


def like(value, random):
    """Another value of about the same kind."""
    if isinstance(value, bool | np.bool_):
        return not value
    if isinstance(value, int | np.integer):
        near = int(value) + random.choice([-2, -1, 1, 2])
        return random.choice([near, random.randrange(8), random.choice(INTEGERS)])
    if isinstance(value, float | np.floating):
        return random.choice([*FLOATS, -float(value), float(value) * 2])
    if isinstance(value, str):
        return random.choice(WORDS)
    if isinstance(value, list | tuple) and value:
        items = [*value, random.choice(value)]
        items[-1] = like(items[-1], random) if np.isscalar(items[-1]) else items[-1]
        random.shuffle(items)
        return type(value)(items[: random.randint(0, len(items))])
    return random.choice([*INTEGERS[:5], *FLOATS[:5], *WORDS, *OTHERS])


def set_items(array, random):
    items = array.reshape(-1)
    for _ in range(random.choice([1, 1, 1, 2, 5]) if items.size else 0):
        index = random.choice([0, -1, random.randrange(items.size), random.randrange(items.size)])
        value = like(items[index], random)
        if array.dtype.kind in "iu":
            value = random.choice([value, items.size, int(items.max()) + 1]) % 2**64
            value = np.array(value, np.uint64).astype(array.dtype)
        if array.dtype.kind in "biufUO":
            items[index] = value
    return array


def move_items(array, random):
    """Values that are valid elsewhere pass the range checks, and make cycles and duplicates."""
    if array.ndim and len(array):
        first, second = (random.randrange(len(array)) for _ in range(2))
        match random.randrange(6):
            case 0 | 1:
                array[[first, second]] = array[[second, first]]
            case 2 | 3:
                array[first] = array[second]
            case 4:
                array[first:] = array[second : second + 1]
            case _:
                array = array[::-1]
    return array


def reshape(array, random):
    array = np.atleast_1d(array)
    axis = random.randrange(array.ndim)
    length = random.choice([0, 1, max(array.shape[axis] - 1, 0), array.shape[axis] + 1])
    resized = np.resize(array, (*array.shape[:axis], length, *array.shape[axis + 1 :]))
    return random.choice([resized, resized, resized, array.T, array.ravel(), array[..., None]])


def convert(array, random):
    try:
        return array.astype(random.choice(DTYPES))
    except (ValueError, TypeError, OverflowError):
        return array.ravel()


def resize_together(everywhere, length, random):
    """Resize every axis of this length, so that the checks of matching shapes pass."""
    new = random.choice([0, 1, max(length - 1, 0), length + 1]) if length else 0
    for _, holder, key in everywhere:
        value = holder[key]
        if isinstance(value, np.ndarray):
            for axis in np.flatnonzero(np.equal(value.shape, length)):
                value = value.take(np.arange(new), axis, mode="wrap")
            holder[key] = value
        elif type(value) is int and value == length:
            holder[key] = new
    return "resized"


def scramble(data, random):
    """The bytes of a file before its checksum, with a few changed, mostly in its JSON."""
    data = bytearray(data)
    header_end = 8 + int.from_bytes(data[:8], "little")
    document = data.rfind(b'{"metadata"')
    start, end = random.choice([(0, header_end), (document, len(data)), (0, len(data))])
    for _ in range(random.choice([1, 1, 2, 4])):
        data[random.randrange(start, end)] = random.choice(b'0123456789-.,:"[]{}$e\0\xff')
    return bytes(data)
