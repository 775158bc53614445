"""Nearest-neighbor indexes as classifiers, on one thread, and the sweep over their settings."""

from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import hnswlib
import numpy as np
import usearch.index
from scipy.stats import ortho_group
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from bench.cache import cached, digest
from bench.datasets import load
from bench.figures import cpu_time, race
from bench.scores import error

faiss.omp_set_num_threads(1)

DATA_SETS = ("mnist", "fashion_mnist", "clinc150", "letter")
EFS = (4, 8, 12, 16, 24, 32, 64)
PROBES = (1, 2, 3, 4, 6, 8, 12, 16, 32)
VOTERS = 8
CANDIDATES = 24  # that a quantized search passes on, to be ranked exactly
SLACK = 0.3  # points of error that a peer may give up for speed


@dataclass(frozen=True)
class Recipe:
    library: str
    kind: str  # in the words of faiss's index_factory
    width: int | None = None  # of the principal components that are indexed
    ef_construction: int | None = None

    def __str__(self):
        parts = [self.width and f"PCA{self.width}", self.kind]
        parts.append(self.ef_construction and f"efConstruction {self.ef_construction}")
        return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class Point:
    recipe: Recipe
    effort: int  # ef, or lists probed
    voters: int
    error: float
    query_seconds: float  # of processor time, when the sweep ran

    def __str__(self):
        effort = "ef" if self.recipe.ef_construction else "nprobe"
        return f"{self.recipe.library} ({self.recipe}, {effort} {self.effort})"


class Faiss:
    def __init__(self, X, recipe):
        self.index = faiss.index_factory(X.shape[1], recipe.kind)
        if recipe.ef_construction:
            self.index.hnsw.efConstruction = recipe.ef_construction
        self.index.train(X)
        self.index.add(X)

    def search(self, queries, effort, k):
        if isinstance(self.index, faiss.IndexHNSW):
            self.index.hnsw.efSearch = effort
        else:
            faiss.extract_index_ivf(self.index).nprobe = effort
        if isinstance(self.index, faiss.IndexRefine):
            self.index.k_factor = CANDIDATES / k
        return self.index.search(queries, k)


class Hnswlib:
    def __init__(self, X, recipe):
        self.index = hnswlib.Index("l2", X.shape[1])
        self.index.init_index(len(X), int(recipe.kind.removeprefix("HNSW")), recipe.ef_construction)
        self.index.add_items(X, num_threads=1)

    def search(self, queries, effort, k):
        self.index.set_ef(effort)
        return self.index.knn_query(queries, k, num_threads=1)[::-1]


class Usearch:
    def __init__(self, X, recipe):
        self.index = usearch.index.Index(
            ndim=X.shape[1],
            metric="l2sq",
            dtype="bf16",
            connectivity=int(recipe.kind.removeprefix("HNSW")),
            expansion_add=recipe.ef_construction,
        )
        self.index.add(np.arange(len(X)), X, threads=1)

    def search(self, queries, effort, k):
        self.index.expansion_search = effort
        found = self.index.search(queries, k, threads=1)
        return found.distances, found.keys

    def __getstate__(self):
        return bytes(self.index.save())

    def __setstate__(self, content):
        self.index = usearch.index.Index.restore(content)


class Scann:
    def __init__(self, X, recipe):
        from scann import scann_ops_pybind

        builder = scann_ops_pybind.builder(X, VOTERS, "squared_l2")
        builder.tree(int(recipe.kind.removeprefix("IVF")), 1, training_sample_size=len(X))
        builder.score_ah(2 if X.shape[1] > 16 else 1).reorder(CANDIDATES)
        self.index = builder.set_n_training_threads(1).build()

    def search(self, queries, effort, k):
        return self.index.search_batched(queries, k, CANDIDATES, effort)[::-1]

    def __getstate__(self):
        with TemporaryDirectory() as folder:
            self.index.serialize(folder, relative_path=True)
            return {path.name: path.read_bytes() for path in Path(folder).iterdir()}

    def __setstate__(self, files):
        from scann import scann_ops_pybind

        with TemporaryDirectory() as folder:
            for name, content in files.items():
                (Path(folder) / name).write_bytes(content)
            self.index = scann_ops_pybind.load_searcher(folder)


LIBRARIES = {"faiss": Faiss, "hnswlib": Hnswlib, "usearch": Usearch, "scann": Scann}


def faiss_on_bytes(X):
    """HNSW on pixels as they are, for the comparisons that need the true nearest rows."""
    index = faiss.IndexHNSWSQ(X.shape[1], faiss.ScalarQuantizer.QT_8bit_direct, 16)
    index.add(X)
    return index


def recipes(X):
    lists = f"IVF{512 if len(X) > 30_000 else 128}"
    widths = (None,) if X.shape[1] <= 64 else (48, 64)
    found = []
    for width in widths:
        scan = f"{lists},PQ{width // 2 if width else X.shape[1]}x4fs"
        found += [Recipe("faiss", kind, width) for kind in (f"{lists},Flat", scan, f"{scan},RFlat")]
        found += [Recipe("scann", lists, width)] * bool(find_spec("scann"))
    for library in ("faiss", "hnswlib"):
        found += [Recipe(library, "HNSW16", widths[-1], ef) for ef in (40, 200)]
    return [*found, Recipe("usearch", "HNSW16", widths[-1], 40)]


@cache
def _digest(name):
    return digest(*load(name))


def _kept(name, recipe, what, compute):
    package = "faiss-cpu" if recipe.library == "faiss" else recipe.library
    key = recipe, EFS, PROBES, VOTERS, CANDIDATES, _digest(name)
    with threadpool_limits(1):
        return cached(package, f"{name}-{what}", key, compute)


def _project(X, axes):
    # Centering would change no distance.
    X = X.astype(np.float32, copy=False)
    return X if axes is None else X @ axes


@cache
def _axes(name, width):
    """The principal axes, and the processor seconds that finding them took."""
    if width is None:
        return None, 0
    pca = PCA(width, svd_solver="covariance_eigh")
    seconds, _ = cpu_time(lambda: pca.fit(_project(load(name)[0], None)))
    return np.ascontiguousarray(pca.components_.T), seconds


class Peer:
    """An index of a data set's training rows, which takes raw queries."""

    def __init__(self, name, recipe):
        X, y, _, _ = load(name)
        # Graphs suffer from rows sorted by class.
        order = np.random.default_rng(0).permutation(len(X))
        self.axes, seconds = _axes(name, recipe.width)
        if recipe.width and (recipe.library == "scann" or "PQ" in recipe.kind):
            # Product codes work best when each column has the same variance.
            turn = ortho_group.rvs(recipe.width, random_state=0)
            self.axes = self.axes @ turn.astype(np.float32)
        rows, build = X[order], LIBRARIES[recipe.library]
        building, self.index = cpu_time(lambda: build(_project(rows, self.axes), recipe))
        self.labels, self.build_seconds = y[order], seconds + building

    def search(self, queries, effort, k):
        return self.index.search(_project(queries, self.axes), effort, k)

    def best_vote(self, found, truth):
        """The least error of equal or 1/d votes of the nearest few, and how many that was."""
        squares, rows = found[0], found[1].astype(np.int64)
        is_found = (rows >= 0) & np.isfinite(squares)
        labels = self.labels[np.where(is_found, rows, 0)]
        inverse = np.where(is_found, np.maximum(squares, 1e-12) ** -0.5, 0)
        errors = []
        for weights in (inverse, is_found):
            votes = np.zeros((len(truth), self.labels.max() + 1))
            for k in range(rows.shape[1]):
                votes[np.arange(len(truth)), labels[:, k]] += weights[:, k]
                errors.append((error(votes.argmax(axis=1), truth), k + 1))
        return min(errors)


@cache
def built(name, recipe):
    return _kept(name, recipe, "index", partial(Peer, name, recipe))


def _sweep(name, recipe):
    peer, (_, _, X_test, y_test) = built(name, recipe), load(name)
    points = []
    for effort in EFS if recipe.ef_construction else PROBES:
        most = min(effort, VOTERS) if recipe.ef_construction else VOTERS
        seconds, found = cpu_time(partial(peer.search, X_test, effort, most))
        wrong, voters = peer.best_vote(found, y_test)
        points.append(Point(recipe, effort, voters, wrong, seconds / len(X_test)))
    return points


@cache
def sweep(name):
    """Every setting of every index."""
    return [
        point
        for recipe in recipes(load(name)[0])
        for point in _kept(name, recipe, "sweep", partial(_sweep, name, recipe))
    ]


def good_settings(points):
    """Those within `SLACK` of their own library's least error, fastest first."""
    least = {}
    for point in sorted(points, key=lambda point: point.error):
        least.setdefault(point.recipe.library, point.error)
    good = [p for p in points if p.error <= least[p.recipe.library] + SLACK + 1e-9]
    return sorted(good, key=lambda point: point.query_seconds)


def _search(name, point, queries):
    return partial(built(name, point.recipe).search, queries, point.effort, point.voters)


def race_the_fastest(name, ours):
    """Times a dict of our calls on the test rows, in turn with the peers' good settings.

    Returns our seconds a query, the fastest peer's point, and its seconds a query.
    """
    _, _, X_test, y_test = load(name)
    # The sweep's times are from another run, so they only draw up a short list.
    good = good_settings(sweep(name))
    least_effort = {p.recipe: p for p in sorted(good, key=lambda point: -point.effort)}
    short_list = list(dict.fromkeys(least_effort[point.recipe] for point in good))[:5]
    searches = {point: _search(name, point, X_test) for point in short_list}
    with threadpool_limits(1):
        seconds = {key: time / len(X_test) for key, time in race(ours | searches, 5).items()}
        best = min(searches, key=seconds.get)
        # Ties fall otherwise in a search for fewer neighbors.
        assert built(name, best.recipe).best_vote(searches[best](), y_test)[0] < best.error + SLACK
    return {key: seconds[key] for key in ours}, best, seconds[best]


def fronts(name):
    """For each library, (seconds a query, error) of its unbeaten settings, timed now."""
    queries, found = load(name)[2][:2000], {}
    for point in sorted(sweep(name), key=lambda point: point.query_seconds):
        front = found.setdefault(point.recipe.library, [])
        if not front or point.error < front[-1].error - 0.03:
            front.append(point)
    with threadpool_limits(1):
        seconds = race({p: _search(name, p, queries) for own in found.values() for p in own}, 1)
    return {k: [(seconds[p] / len(queries), p.error) for p in own] for k, own in found.items()}
