"""The published forest against nearest-neighbor indexes."""

from copy import deepcopy
from functools import partial

import hnswlib
import numpy as np
import pytest
from river.neighbors import KNNClassifier

import hedgerow
from bench import indexes
from bench.datasets import load
from bench.figures import byte_target, cpu_time, duration, race
from bench.online_peers import follow
from bench.scores import error
from hedgerow._core.forest import exact_neighbors

SPEEDUPS = {"mnist": 2, "fashion_mnist": 1.5, "clinc150": 1, "letter": 2}


@pytest.mark.parametrize("name", indexes.DATA_SETS)
def test_against_indexes(figures, name):
    X, y, X_test, y_test = load(name)
    model = hedgerow.BoundaryForestClassifier(random_state=0, n_jobs=1)
    fitting, _ = cpu_time(partial(model.fit, X, y))
    calls = {
        lead: partial(deepcopy(model).set_params(vote_lead=lead).predict, X_test)
        for lead in (2, 4, "auto", None)
    }
    errors = {lead: error(call(), y_test) for lead, call in calls.items()}
    seconds, peer, theirs = indexes.race_the_fastest(name, calls)
    building = indexes.built(name, peer.recipe).build_seconds

    ours = {lead: f"{duration(seconds[lead])} at {errors[lead]:.2f}%" for lead in calls}
    cells = {
        "defaults": ours["auto"],
        "`vote_lead=None`": ours[None],
        "peer": f"{peer}: {duration(theirs)} at {peer.error:.2f}%",
        "`fit`; peer's build": f"{duration(fitting)}; {duration(building)}",
    }
    wins = {
        "speed over the forest": theirs < seconds["auto"],
        "error over the forest": peer.error < errors["auto"],
        "time to build over the forest": building < fitting,
    }
    losses = [(peer.recipe.library, what, name) for what, has_won in wins.items() if has_won]
    figures.publish("forest_indexes", name, cells, losses)
    figures.add(
        f"{name}: the forest's `predict`, times faster",
        theirs / seconds["auto"],
        at_least=byte_target(SPEEDUPS[name]) if name != "letter" else SPEEDUPS[name],
        detail=f"{ours['auto']}; {cells['peer']}",
    )
    rise = errors["auto"] - errors[None]
    figures.add(f"{name}: points of error that stopping early adds", rise, at_most=0.1)
    figures.add(
        f"{name}: the forest's error less the peer's", errors["auto"] - peer.error, at_most=0
    )
    curve = [(seconds[lead], errors[lead]) for lead in calls]
    figures.publish("curves", name, {"BoundaryForestClassifier": curve, **indexes.fronts(name)})


def test_row_by_row(figures):
    """Each row is predicted and then learned. The errors are over the whole stream."""
    X, y, _, _ = load("letter")
    rows, labels, answers = list(X[:, None]), list(y[:, None]), {}

    def forest():
        model = hedgerow.BoundaryForestClassifier(random_state=0).partial_fit(rows[0], labels[0])
        answers["forest"] = found = [-1]
        for row, label in zip(rows[1:], labels[1:], strict=True):
            found.append(model.predict(row)[0])
            model.partial_fit(row, label)

    def graph(links, ef):
        index = hnswlib.Index("l2", X.shape[1])
        index.init_index(len(X), links, 40)
        index.set_num_threads(1)
        index.set_ef(ef)
        index.add_items(rows[0])
        answers[links, ef] = found = [-1]
        for row in rows[1:]:
            found.append(y[index.knn_query(row, 1)[0][0, 0]])
            index.add_items(row)

    graphs = {s: partial(graph, *s) for s in ((8, 4), (8, 16), (16, 8), (16, 32))}
    seconds = {key: time / len(X) for key, time in race({"forest": forest} | graphs, 2).items()}
    errors = {key: error(found, y) for key, found in answers.items()}
    limit = min(errors[setting] for setting in graphs) + indexes.SLACK
    best = min((setting for setting in graphs if errors[setting] <= limit), key=seconds.get)
    figures.speedup(
        "forest_speed",
        "letter row by row",
        seconds["forest"],
        "hnswlib (HNSW{}, ef {})".format(*best),
        seconds[best],
        at_least=2,
        errors=(errors["forest"], errors[best]),
    )
    # Its window of 1,000 rows makes river's cost a step constant, so a part of the stream will do.
    river, _ = follow(KNNClassifier(), X[:3000], y[:3000])
    title = "letter row by row, again"
    figures.speedup(
        "forest_speed", title, seconds["forest"], "river kNN", river / 3000, at_least=15
    )


def test_retrieval(figures):
    X, _, X_test, _ = load("mnist")
    queries = X_test[:2000]
    floats, nearest = queries.astype(np.float32), exact_neighbors(X, queries, 1)[1]
    model = hedgerow.BoundaryForestNeighbors(random_state=0, n_jobs=1)
    fitting, _ = cpu_time(partial(model.fit, X))
    building, index = cpu_time(partial(indexes.faiss_on_bytes, X.astype(np.float32)))
    recall = np.mean(model.kneighbors(queries, 1)[1] == nearest)
    figures.add("mnist: retrieval, recall of the nearest row", recall, at_least=0.97)
    for ef in (*indexes.EFS, 96, 128, 192):
        index.hnsw.efSearch = ef
        peer_recall = np.mean(index.search(floats, 1)[1] == nearest)
        if peer_recall >= recall - indexes.SLACK / 100:
            break
    seconds = race(
        {
            "batch": lambda: model.kneighbors(queries, 1),
            "peer's batch": lambda: index.search(floats, 1),
            "alone": lambda: [model.kneighbors(row, 1) for row in queries[:500, None]],
            "peer alone": lambda: [index.search(row, 1) for row in floats[:500, None]],
        }
    )
    speedup = partial(figures.speedup, "forest_speed")
    speedup(
        "mnist `kneighbors`",
        seconds["batch"] / 2000,
        f"faiss (HNSW16, bytes, ef {ef})",
        seconds["peer's batch"] / 2000,
        at_least=2,
        notes=[f"at recall {each:.3f}" for each in (recall, peer_recall)],
    )
    alone = seconds["alone"] / 500, "faiss", seconds["peer alone"] / 500
    speedup("lone-row `kneighbors`", *alone, at_least=1)
    speedup("`fit` for `kneighbors`", fitting, "faiss", building)
