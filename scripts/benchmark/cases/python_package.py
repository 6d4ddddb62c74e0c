"""Benchmarks each estimator of the Python package against its fastest peer, from Python.

A time covers one call on an array or a pandas frame, conversion included. Where no Python package
implements a method, the peer is a substitute: the package that a user would run in its place.
"""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from harness import BenchmarkContext, Comparison, Measurement

CLUSTER_COUNT = 8
COLUMN_COUNT = 8
MAX_ARI_DEFICIT = 0.2
"""One start of a method can end in a local optimum that merges two groups."""
MAX_REPEAT_SECONDS = 0.5
"""A call is repeated until its runs have taken this long, or `MAX_REPEATS` times."""
MAX_REPEATS = 20


@dataclass(frozen=True)
class Peer:
    """Another implementation. `run` returns labels, or anything else if it finds none."""

    name: str
    run: Callable[[Any], Any]
    max_rows: int = 100_000
    """The size at which labels are compared, and from which a time is scaled."""
    exponent: int = 1
    """The power of the row count that scales the time. 1 favours the peer."""


@dataclass(frozen=True)
class Workload:
    """An estimator of the package, with its parameters and its peers."""

    class_name: str
    parameters: dict[str, Any]
    peers: list[Peer]
    is_mixed: bool = field(default=False, kw_only=True)
    is_substitute: bool = field(default=False, kw_only=True)
    """Whether the peers implement another method."""

    def run(self, rows: Any) -> Any:
        estimator = getattr(import_module("reprise"), self.class_name)(**self.parameters)
        is_clusterer = hasattr(estimator, "fit_predict")
        return estimator.fit_predict(rows) if is_clusterer else estimator.fit_transform(rows)


@cache
def generate_rows(row_count: int, is_mixed: bool) -> tuple[Any, Any]:
    """Returns Gaussian groups and their labels. Mixed rows also have four columns of strings."""
    rng = np.random.default_rng(0)
    centres = rng.normal(scale=4, size=(CLUSTER_COUNT, COLUMN_COUNT))
    groups = rng.integers(CLUSTER_COUNT, size=row_count)
    points = centres[groups] + rng.normal(size=(row_count, COLUMN_COUNT))
    if not is_mixed:
        return points, groups
    frame = pd.DataFrame(points).add_prefix("number")
    for index in range(4):
        is_noise = rng.random(row_count) < 0.1
        codes = np.where(is_noise, rng.integers(4, size=row_count), (groups >> index % 3) % 4)
        frame[f"category{index}"] = np.array(["north", "south", "east", "west"])[codes]
    return frame, groups


def build_estimator_peer(
    name: str, path: str, max_rows: int = 100_000, call: str = "fit_predict", **parameters: Any
) -> Peer:
    """Creates the peer that calls the method `call` of the class at the dotted `path`."""
    module, class_name = path.rsplit(".", 1)

    def run(rows: Any) -> Any:
        return getattr(getattr(import_module(module), class_name)(**parameters), call)(rows)

    return Peer(name, run, max_rows)


def run_faiss(points: Any) -> Any:
    model = import_module("faiss").Kmeans(
        COLUMN_COUNT, CLUSTER_COUNT, max_points_per_centroid=len(points)
    )
    points = points.astype(np.float32)
    model.train(points)
    return model.assign(points)[1]


def run_dbscan(points: Any) -> Any:
    return import_module("dbscan").DBSCAN(points, eps=3.0, min_samples=5)[0]


def run_fastcluster(points: Any) -> Any:
    merges = import_module("fastcluster").linkage_vector(points, "ward")
    return import_module("scipy.cluster.hierarchy").fcluster(merges, CLUSTER_COUNT, "maxclust")


def run_kmedoids(points: Any) -> Any:
    distances = import_module("sklearn.metrics").pairwise_distances(points.astype(np.float32))
    return import_module("kmedoids").fasterpam(distances, CLUSTER_COUNT, random_state=0).labels


def run_pydpc(points: Any) -> None:
    import_module("pydpc").Cluster(points, autoplot=False)


def run_kmodes(frame: pd.DataFrame) -> Any:
    model = import_module("kmodes.kprototypes").KPrototypes(CLUSTER_COUNT, n_init=1, random_state=0)
    return model.fit_predict(frame, categorical=list(range(COLUMN_COUNT, frame.shape[1])))


def run_gower(frame: pd.DataFrame) -> None:
    is_categorical = np.arange(frame.shape[1]) >= COLUMN_COUNT
    import_module("gower").gower_matrix(frame.to_numpy(), cat_features=is_categorical)


K = {"n_clusters": CLUSTER_COUNT}
EUCLIDEAN = {"distance": "euclidean"}
KMODES = Peer("kmodes", run_kmodes, 1000)
GOWER = Peer("gower, distances alone", run_gower, 1000)
build_sklearn_peer = partial(build_estimator_peer, "scikit-learn")
SPECTRAL = build_sklearn_peer(
    "sklearn.cluster.SpectralClustering",
    20_000,
    n_clusters=CLUSTER_COUNT,
    affinity="nearest_neighbors",
    eigen_solver="lobpcg",
    random_state=0,
)
K_MEANS_PEERS = [
    build_estimator_peer(
        name, f"{package}.cluster.KMeans", n_clusters=CLUSTER_COUNT, random_state=0
    )
    for name, package in [("scikit-learn", "sklearn"), ("scikit-learn-intelex", "sklearnex")]
]

PARTITIONING = [
    Workload("KMeans", K | EUCLIDEAN | {"starts": 1}, [*K_MEANS_PEERS, Peer("faiss", run_faiss)]),
    Workload("KPrototypes", K | {"starts": 1}, [KMODES], is_mixed=True),
    Workload(
        "GaussianMixture",
        K | EUCLIDEAN | {"starts": 1},
        [
            build_sklearn_peer(
                "sklearn.mixture.GaussianMixture", n_components=CLUSTER_COUNT, random_state=0
            )
        ],
    ),
    Workload(
        "Birch",
        K | EUCLIDEAN | {"weighted": True},
        [
            build_estimator_peer(
                "betula-cluster",
                "betula_cluster.Betula",
                n_clusters=CLUSTER_COUNT,
                feature="spherical",
                method="ward",
            )
        ],
    ),
]
GRAPH_BASED = [
    Workload("Spectral", K | EUCLIDEAN, [SPECTRAL]),
    Workload(
        "Agglomerative", K | EUCLIDEAN, [Peer("fastcluster", run_fastcluster, 20_000, exponent=2)]
    ),
    Workload(
        "Genie",
        K | EUCLIDEAN,
        [build_estimator_peer("genieclust", "genieclust.Genie", n_clusters=CLUSTER_COUNT)],
    ),
]
DENSITY = [
    Workload(
        "DBSCAN",
        EUCLIDEAN | {"eps": 3.0},
        [
            Peer("dbscan", run_dbscan),
            build_estimator_peer(
                "scikit-learn-intelex", "sklearnex.cluster.DBSCAN", 10_000, eps=3.0
            ),
        ],
    ),
    Workload(
        "HDBSCAN",
        EUCLIDEAN,
        [build_estimator_peer("hdbscan_rs", "hdbscan_rs.HDBSCAN", min_cluster_size=5)],
    ),
    Workload(
        "OPTICS",
        EUCLIDEAN,
        [build_sklearn_peer("sklearn.cluster.OPTICS", 2000, min_cluster_size=0.05)],
    ),
    Workload(
        "MeanShift",
        EUCLIDEAN | {"bandwidth": 5.0},
        [build_sklearn_peer("sklearn.cluster.MeanShift", 1000, bandwidth=5.0)],
    ),
    Workload(
        "DensityPeaks", K | EUCLIDEAN, [Peer("pydpc, ρ and δ alone", run_pydpc, 5000, exponent=2)]
    ),
]
SUBSTITUTED = [
    Workload(name, parameters, [peer], is_mixed=True, is_substitute=True)
    for names, parameters, peer in [
        (["Auto", "TGCA"], {}, KMODES),
        (["EKP", "FAMDKMeans", "IWKM", "KAMILA", "KLFCMGM", "OCIL", "WFKPrototypes"], K, KMODES),
    ]
    for name in names
]
QUADRATIC = [
    Workload("PAM", K | EUCLIDEAN | {"algorithm": "fasterpam"}, [Peer("kmedoids", run_kmedoids)]),
    Workload(
        "AffinityPropagation",
        EUCLIDEAN | {"damping": 0.9, "convergence_iterations": 15},
        [build_sklearn_peer("sklearn.cluster.AffinityPropagation", damping=0.9, random_state=0)],
    ),
    Workload(
        "KernelPCA",
        {"gamma": 0.01},
        [
            build_sklearn_peer(
                "sklearn.decomposition.KernelPCA",
                call="fit_transform",
                n_components=2,
                kernel="rbf",
                gamma=0.01,
            )
        ],
    ),
    Workload("MixedDistance", {}, [GOWER], is_mixed=True),
    *(
        Workload(name, parameters, [GOWER], is_mixed=True, is_substitute=True)
        for name, parameters in [("FDCA", {}), ("FPCMDACC", {}), ("SBAC", K), ("SpectralCAT", K)]
    ),
]
"""The workloads whose peers store all pairs, which takes 40 GB or more at 100,000 rows."""


def time_fastest(
    run: Callable[[Any], Any], rows: Any, clock: Callable[[], float]
) -> tuple[float, Any]:
    """Returns the shortest duration and the output of `run`, after a call that loads libraries."""
    run(rows[:200])
    durations: list[float] = []
    while sum(durations) < MAX_REPEAT_SECONDS and len(durations) < MAX_REPEATS:
        start_time = clock()
        output = run(rows)
        durations.append(clock() - start_time)
    return min(durations), output


def compare_workload(
    workload: Workload, row_count: int, clock: Callable[[], float] = time.perf_counter
) -> Comparison:
    from sklearn.metrics import adjusted_rand_score

    rows, groups = generate_rows(row_count, workload.is_mixed)

    def measure(run: Callable[[Any], Any], size: int, exponent: int = 1) -> Measurement:
        with warnings.catch_warnings(action="ignore"):
            seconds, labels = time_fastest(run, rows[:size], clock)
        ari = adjusted_rand_score(groups[:size], labels) if np.ndim(labels) == 1 else math.nan
        return Measurement(seconds * (row_count / size) ** exponent, math.nan, ari)

    ours = measure(workload.run, row_count)
    runs = [
        (peer, measure(peer.run, min(row_count, peer.max_rows), peer.exponent))
        for peer in workload.peers
    ]
    peer, theirs = min(runs, key=lambda run: run[1].seconds)
    if peer.max_rows < row_count:
        ours.output = measure(workload.run, peer.max_rows).output
    name = peer.name + " (substitute)" * workload.is_substitute
    name += f", scaled from {peer.max_rows:,} rows" * (peer.max_rows < row_count)
    return Comparison(
        f"`reprise.{workload.class_name}`, {row_count:,} × {rows.shape[1]}",
        name,
        ours,
        theirs,
        f"ARI with the groups {ours.output:.2f} / {theirs.output:.2f}".replace("nan", "–"),
        workload.is_substitute or not ours.output < theirs.output - MAX_ARI_DEFICIT,
    )


def benchmark_python_small(_: BenchmarkContext) -> list[Comparison]:
    workloads = [*PARTITIONING, *GRAPH_BASED, *DENSITY, *QUADRATIC, *SUBSTITUTED]
    return [compare_workload(workload, 1000) for workload in workloads]


def benchmark_python_small_umap(_: BenchmarkContext) -> list[Comparison]:
    """The peer first compiles for over a minute, which is not timed."""
    peer = build_estimator_peer("umap-learn", "umap.UMAP", call="fit_transform", min_dist=0)
    return [compare_workload(Workload("UMAP", {}, [peer]), 1000)]


def benchmark_python_large_partitioning(_: BenchmarkContext) -> list[Comparison]:
    return [compare_workload(workload, 100_000) for workload in PARTITIONING]


def benchmark_python_large_graphs(_: BenchmarkContext) -> list[Comparison]:
    return [compare_workload(workload, 100_000) for workload in GRAPH_BASED]


def benchmark_python_large_density(_: BenchmarkContext) -> list[Comparison]:
    return [compare_workload(workload, 100_000) for workload in DENSITY]


def benchmark_python_large_mixed(_: BenchmarkContext) -> list[Comparison]:
    return [compare_workload(workload, 100_000) for workload in SUBSTITUTED]


CASES = [
    benchmark_python_small,
    benchmark_python_small_umap,
    benchmark_python_large_partitioning,
    benchmark_python_large_graphs,
    benchmark_python_large_density,
    benchmark_python_large_mixed,
]
