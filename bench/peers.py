"""Nearest-neighbor indexes as classifiers, and a sweep over their settings and ours."""

from dataclasses import dataclass
from functools import partial

import faiss
import hnswlib
import numpy as np
from usearch.index import Index

import hedgerow
from bench.figures import best_time

EF_CONSTRUCTION = 40
EFS = (2, 4, 8, 12, 16, 24, 32, 64, 128)
VOTERS = (1, 3, 5, 10)
LEADS = (2, 3, 4, 6, 8, None)
FORESTS = ((15, 50), (25, 50), (25, 25), (50, 50))  # trees and children; the last is the default


@dataclass(frozen=True)
class Point:
    library: str
    setting: str
    error: float  # in percent
    query_seconds: float
    build_seconds: float
    is_quantized: bool = False

    def __str__(self):
        micros = self.query_seconds * 1e6
        return f"{self.library} ({self.setting}): {micros:.1f} µs at {self.error:.2f}%"


def faiss_hnsw(X, links, quantized=False):
    """Build an index of float32 rows, and return its search(queries, ef, k)."""
    faiss.omp_set_num_threads(1)
    if quantized:
        is_bytes = np.array_equal(X[:100], X[:100].astype(np.uint8))
        kind = faiss.ScalarQuantizer.QT_8bit_direct if is_bytes else faiss.ScalarQuantizer.QT_8bit
        index = faiss.IndexHNSWSQ(X.shape[1], kind, links)
        index.train(X[:5000])
    else:
        index = faiss.IndexHNSWFlat(X.shape[1], links)
    index.hnsw.efConstruction = EF_CONSTRUCTION
    index.add(X)

    def search(queries, ef, k):
        index.hnsw.efSearch = ef
        return index.search(queries, k)

    return search


def hnswlib_index(X, links, quantized=False):
    index = hnswlib.Index("l2", X.shape[1])
    index.init_index(len(X), links, EF_CONSTRUCTION)
    index.set_num_threads(1)
    index.add_items(X)

    def search(queries, ef, k):
        index.set_ef(ef)
        return index.knn_query(queries, k)[::-1]

    return search


def usearch_index(X, links, quantized=False):
    kind = "i8" if X.dtype == np.int8 else "bf16" if quantized else "f32"
    index = Index(
        ndim=X.shape[1],
        metric="l2sq",
        dtype=kind,
        connectivity=links,
        expansion_add=EF_CONSTRUCTION,
    )
    index.add(np.arange(len(X)), X, threads=1)

    def search(queries, ef, k):
        index.expansion_search = ef
        found = index.search(queries, k, threads=1)
        return found.distances, found.keys

    return search


INDEXES = (
    ("faiss", faiss_hnsw, 8, True),
    ("faiss", faiss_hnsw, 16, True),
    ("faiss", faiss_hnsw, 32, True),
    ("faiss", faiss_hnsw, 8, False),
    ("faiss", faiss_hnsw, 16, False),
    ("hnswlib", hnswlib_index, 8, False),
    ("hnswlib", hnswlib_index, 16, False),
    ("usearch", usearch_index, 16, True),
)


def best_vote(squared_distances, labels, truth):
    """The least error, in percent, of the 1/d votes of a few nearest, and how many that was."""
    votes = np.zeros((len(truth), max(labels.max(), truth.max()) + 1))
    errors = []
    for k in range(labels.shape[1]):
        votes[np.arange(len(truth)), labels[:, k]] += (
            np.maximum(squared_distances[:, k], 1e-30) ** -0.5
        )
        if k + 1 in VOTERS:
            errors.append((100 * np.mean(votes.argmax(axis=1) != truth), k + 1))
    return min(errors)


def sweep_peers(X, y, X_test, y_test):
    """Each index gets its rows shuffled and in the type it wants, and its voting is not timed."""
    order = np.random.default_rng(0).permutation(len(X))
    y = y[order]
    floats = X[order].astype(np.float32), X_test.astype(np.float32)
    points = []
    for library, build, links, quantized in INDEXES:
        rows, queries = floats
        if library == "usearch" and X.dtype == np.uint8:
            rows, queries = ((part - 128).astype(np.int8) for part in floats)
        rounds = 3 if X.size < 10**6 else 1
        built, search = best_time(partial(build, rows, links, quantized), rounds)
        for ef in EFS:
            k = min(ef, VOTERS[-1])
            seconds, (distances, found) = best_time(partial(search, queries, ef, k), rounds)
            error, voters = best_vote(distances, y[found.astype(np.int64) % len(y)], y_test)
            setting = f"{'quantized, ' * quantized}M {links}, ef {ef}, k {voters}"
            points.append(Point(library, setting, error, seconds / len(queries), built, quantized))
    return points


def sweep_forests(X, y, X_test, y_test):
    """From each point to its parameters. The default comes last."""
    points = {}
    for trees, children in FORESTS:
        model = hedgerow.BoundaryForestClassifier(
            trees, max_children=children, random_state=0, n_jobs=1
        )
        rounds = 3 if X.size < 10**6 else 1
        built, _ = best_time(partial(model.fit, X, y), rounds)
        for lead in LEADS:
            model.set_params(vote_lead=lead)
            seconds, answers = best_time(partial(model.predict, X_test), rounds)
            setting = f"{trees} trees, {children} children, lead {lead or 'off'}"
            point = Point(
                "hedgerow", setting, 100 * np.mean(answers != y_test), seconds / len(X_test), built
            )
            points[point] = model.get_params()
    return points


def rival(points, error):
    """The fastest with no more error, or else the most accurate."""
    good_enough = [point for point in points if point.error <= error]
    if good_enough:
        return min(good_enough, key=lambda point: point.query_seconds)
    return min(points, key=lambda point: (point.error, point.query_seconds))
