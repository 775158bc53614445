"""The forest against nearest-neighbor indexes, at equal error."""

import json
from dataclasses import asdict
from functools import partial

import hnswlib
import numpy as np
import pytest
from river.neighbors import KNNClassifier

import hedgerow
from bench.datasets import load
from bench.figures import SWEEPS, best_time, timed
from bench.peers import EF_CONSTRUCTION, EFS, Point, faiss_hnsw, rival, sweep_forests, sweep_peers
from hedgerow._core.forest import exact_neighbors

SPEEDUPS = {"mnist": 8, "fashion_mnist": 3, "clinc150": 2, "letter": 1.5}


@pytest.mark.parametrize("name", SPEEDUPS)
def test_equal_error(benchmark, figures, name):
    X, y, X_test, y_test = data = load(name)
    forests, peers = sweep_forests(*data), sweep_peers(*data)
    SWEEPS.mkdir(parents=True, exist_ok=True)
    (SWEEPS / f"sweep-{name}.json").write_text(json.dumps([asdict(p) for p in [*forests, *peers]]))

    *_, default = forests
    allowed = [point for point in forests if point.error <= default.error + 0.2]
    fastest = min(point.query_seconds for point in allowed)
    # Among those that answer about as fast, the one that learns fastest.
    ours = min(
        (p for p in allowed if p.query_seconds < 1.25 * fastest), key=lambda p: p.build_seconds
    )
    peer = rival(peers, ours.error)
    model = hedgerow.BoundaryForestClassifier(**forests[ours]).fit(X, y)
    seconds, answers = timed(benchmark, lambda: model.predict(X_test))
    assert 100 * np.mean(answers != y_test) == ours.error

    ratio = peer.query_seconds * len(X_test) / seconds
    figures.add(
        f"{name}: `predict`, times faster", ratio, at_least=SPEEDUPS[name], detail=f"{ours}; {peer}"
    )
    peer_of_default = rival(peers, default.error)
    figures.add(
        f"{name}: the same with our defaults",
        peer_of_default.query_seconds / default.query_seconds,
        detail=f"{default.query_seconds * 1e6:.1f} µs at {default.error:.2f}%; {peer_of_default}",
    )
    builds = [(str(X.dtype), ours.build_seconds, peer)]
    if X.dtype == np.uint8:
        floats = X.astype(np.float32)
        float_peer = rival([point for point in peers if not point.is_quantized], ours.error)
        builds.append(("float32", best_time(lambda: model.fit(floats, y), 2)[0], float_peer))
    for dtype, built, other in builds:
        figures.add(
            f"{name}: `fit` on {dtype}, share of the peer's build",
            built / other.build_seconds,
            at_most=0.5 if dtype == "uint8" else 1,
            detail=f"{built:.2f} s; {other.library} {other.build_seconds:.2f} s",
        )


def test_one_row_at_a_time(benchmark, figures):
    X, y, _, _ = load("letter")
    rows, labels = list(X[:, None]), list(y[:, None])

    def forest(trees, children, lead):
        model = hedgerow.BoundaryForestClassifier(
            trees, max_children=children, vote_lead=lead, random_state=0
        )
        model.partial_fit(rows[0], labels[0])
        answers = [-1]
        for row, label in zip(rows[1:], labels[1:], strict=True):
            answers.append(model.predict(row)[0])
            model.partial_fit(row, label)
        return answers

    def graph(links, ef):
        index = hnswlib.Index("l2", X.shape[1])
        index.init_index(len(X), links, EF_CONSTRUCTION)
        index.set_num_threads(1)
        index.set_ef(ef)
        index.add_items(rows[0])
        answers = [-1]
        for row in rows[1:]:
            answers.append(y[index.knn_query(row, 1)[0][0, 0]])
            index.add_items(row)
        return answers

    # Its window of 1,000 rows makes river's cost a step constant, so a part of the stream will do.
    records = [dict(enumerate(row)) for row in X[:3000].tolist()]

    def river():
        model, answers = KNNClassifier(), []
        for record, label in zip(records, y.tolist(), strict=False):
            answers.append(model.predict_one(record))
            model.learn_one(record, label)
        return answers

    def point(library, setting, seconds, answers):
        error = 100 * np.mean(np.array(answers) != y[: len(answers)])
        return Point(library, setting, error, seconds / len(answers), 0)

    default = point("hedgerow", "defaults", *timed(benchmark, lambda: forest(50, 50, None), 2))
    forests = [
        point(
            "hedgerow",
            "{} trees, {} children, lead {}".format(*s),
            *best_time(partial(forest, *s), 2),
        )
        for s in ((50, 50, 6), (30, 25, 6), (20, 25, 6))
    ]
    graphs = [
        point("hnswlib", f"M {links}, ef {ef}", *best_time(partial(graph, links, ef), 2))
        for links, ef in ((8, 4), (8, 16), (16, 8), (16, 32))
    ]
    ours = rival([default, *forests], default.error + 0.2)
    for target, own, peer in [
        (1, ours, rival(graphs, ours.error)),
        (None, default, rival(graphs, default.error)),
        (15, ours, point("river", "defaults", *best_time(river, 1))),
    ]:
        figures.add(
            f"letter: predict, then learn, row by row{', with our defaults' * (target is None)}: "
            f"times faster than {peer.library}",
            peer.query_seconds / own.query_seconds,
            at_least=target,
            detail=f"{own}; {peer}",
        )


def test_retrieval_and_lone_queries(benchmark, figures):
    X, _, X_test, _ = load("mnist")
    queries = X_test[:2000]
    floats = queries.astype(np.float32)
    nearest = exact_neighbors(X, queries, 1)[1]
    built, model = best_time(
        lambda: hedgerow.BoundaryForestNeighbors(random_state=0, n_jobs=1).fit(X), 1
    )
    seconds, (_, found) = timed(benchmark, lambda: model.kneighbors(queries, 1))
    recall = np.mean(found == nearest)
    rows = X.astype(np.float32)
    peer_built, search = best_time(lambda: faiss_hnsw(rows, 16, quantized=True), 1)
    ef = next((ef for ef in EFS if np.mean(search(floats, ef, 1)[1] == nearest) >= recall), EFS[-1])
    peer, _ = best_time(lambda: search(floats, ef, 1))
    figures.add("mnist: retrieval, recall of the nearest row", recall, at_least=0.97)
    figures.add(
        "mnist: retrieval, 2,000 rows a call, times faster than faiss",
        peer / seconds,
        detail=f"{seconds * 500:.0f} µs; ef {ef}, {peer * 500:.0f} µs",
    )
    figures.add(
        "mnist: retrieval, build, times faster than faiss",
        peer_built / built,
        detail=f"{built:.1f} s; {peer_built:.1f} s",
    )
    alone, _ = best_time(lambda: [model.kneighbors(row, 1) for row in queries[:500, None]])
    peer_alone, _ = best_time(lambda: [search(row, ef, 1) for row in floats[:500, None]])
    figures.add(
        "mnist: retrieval, one row a call, times faster than faiss",
        peer_alone / alone,
        detail=f"{alone * 2000:.0f} µs; {peer_alone * 2000:.0f} µs",
    )
