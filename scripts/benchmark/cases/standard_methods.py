"""Benchmarks the hierarchical methods, OPTICS, mixtures, mean shift and affinity propagation."""

import json
from typing import Any

import numpy as np
from harness import BenchmarkContext, Comparison, time_call
from numpy.typing import NDArray

from cases.baselines import measure_on_points, write_points

Array = NDArray[Any]
Parameters = dict[str, Any]

CLUSTER_COUNT = 9
COLUMN_COUNTS = [2, 16]
MEAN_SHIFT_SEED_COUNT = 100
"""scikit-learn's mean shift is timed on this many seeds, and scaled to one seed per row."""
MIN_ARI = 0.9
"""Labels can differ where two distances are equal in single precision only."""


def run_fastcluster(parameters: Parameters, function: str) -> tuple[float, Array]:
    import fastcluster
    from scipy.cluster.hierarchy import fcluster

    points = np.load("points.npy")
    seconds, merges = time_call(
        lambda: getattr(fastcluster, function)(points, parameters["linkage"])
    )
    return seconds, fcluster(merges, parameters["k"], "maxclust")


def run_genieclust(parameters: Parameters, gini_threshold: float) -> tuple[float, Array]:
    from genieclust import Genie

    points = np.load("points.npy")
    model = Genie(parameters["k"], gini_threshold=gini_threshold)
    return time_call(lambda: model.fit_predict(points))


def run_sklearn(parameters: Parameters, method: str) -> tuple[float, Array]:
    from sklearn import cluster, mixture

    points = np.load("points.npy")
    if method == "mean-shift":
        seeds = points[:MEAN_SHIFT_SEED_COUNT]
        model = cluster.MeanShift(bandwidth=parameters["bandwidth"], seeds=seeds)
        seconds, labels = time_call(lambda: model.fit_predict(points))
        return seconds * len(points) / len(seeds), labels
    if method == "gaussian-mixture":
        model = mixture.GaussianMixture(
            parameters["k"], n_init=parameters["starts"], random_state=0
        )
    elif method == "optics":
        model = cluster.OPTICS(min_samples=parameters["min_points"])
    else:
        model = cluster.AffinityPropagation(
            damping=parameters["damping"],
            max_iter=parameters["max_iterations"],
            convergence_iter=parameters["convergence_iterations"],
            random_state=0,
        )
    return time_call(lambda: model.fit_predict(points))


PEERS: dict[str, tuple[Any, Any]] = {
    "fastcluster, matrix": (run_fastcluster, "linkage"),
    "fastcluster, vector": (run_fastcluster, "linkage_vector"),
    "genieclust, threshold 1": (run_genieclust, 1.0),
    "genieclust": (run_genieclust, 0.3),
}
"""The function and last argument of each peer other than scikit-learn."""


def compare_method(
    context: BenchmarkContext, rows: int, method: str, parameters: Parameters, peer_names: list[str]
) -> list[Comparison]:
    """Compares `method` with the fastest of `peer_names` at each of `COLUMN_COUNTS`."""
    from sklearn.metrics import adjusted_rand_score

    table = []
    settings = {"name": method, **parameters}
    spec = "\n".join(f"{key} = {json.dumps(value)}" for key, value in settings.items())
    for columns in COLUMN_COUNTS:
        write_points(context, rows, columns, CLUSTER_COUNT)
        ours = measure_on_points(context, spec)
        # Our diagnostics give the peer the bandwidth that we estimated.
        peer_parameters = {**ours.output[0]["details"]["values"], **parameters}
        runs = {}
        for name in peer_names:
            function, argument = PEERS.get(name, (run_sklearn, method))
            runs[name] = context.measure_peer(function, peer_parameters, argument)
        name = min(runs, key=lambda name: runs[name].seconds)
        labels = [-1 if label is None else label for label in ours.output[0]["labels"]]
        ari = adjusted_rand_score(labels, runs[name].output)
        workload = f"{parameters.get('linkage', method)}, {rows:,} × {columns}"
        table.append(Comparison(workload, name, ours, runs[name], f"ARI {ari:.3f}", ari > MIN_ARI))
    return table


def benchmark_hierarchical(context: BenchmarkContext) -> list[Comparison]:
    """At 100,000 rows, fastcluster's matrix would need 40 GB."""
    table = []
    for rows, linkage, peer_names in [
        (10_000, "ward", ["fastcluster, matrix", "fastcluster, vector"]),
        (10_000, "average", ["fastcluster, matrix"]),
        (10_000, "complete", ["fastcluster, matrix"]),
        (10_000, "single", ["fastcluster, vector", "genieclust, threshold 1"]),
        (100_000, "ward", ["fastcluster, vector"]),
        (100_000, "single", ["genieclust, threshold 1"]),
    ]:
        parameters = {"k": CLUSTER_COUNT, "linkage": linkage}
        table += compare_method(context, rows, "agglomerative", parameters, peer_names)
    for rows in [10_000, 100_000]:
        table += compare_method(context, rows, "genie", {"k": CLUSTER_COUNT}, ["genieclust"])
    return table


def compare_with_sklearn(
    context: BenchmarkContext, row_counts: list[int], method: str, parameters: Parameters
) -> list[Comparison]:
    tables = (
        compare_method(context, rows, method, parameters, ["scikit-learn"]) for rows in row_counts
    )
    return [comparison for table in tables for comparison in table]


def benchmark_gaussian_mixture(context: BenchmarkContext) -> list[Comparison]:
    parameters = {"k": CLUSTER_COUNT, "starts": 5}
    return compare_with_sklearn(context, [10_000, 100_000], "gaussian-mixture", parameters)


def benchmark_mean_shift(context: BenchmarkContext) -> list[Comparison]:
    return compare_with_sklearn(context, [10_000, 100_000], "mean-shift", {"bandwidth_percent": 5})


def benchmark_optics(context: BenchmarkContext) -> list[Comparison]:
    parameters = {"min_points": 5, "min_cluster_size": 5}
    return compare_with_sklearn(context, [10_000, 100_000], "optics", parameters)


def benchmark_affinity_propagation(context: BenchmarkContext) -> list[Comparison]:
    """At 100,000 rows, scikit-learn would need 320 GB."""
    parameters = {"damping": 0.9, "max_iterations": 1000, "convergence_iterations": 100}
    return compare_with_sklearn(context, [10_000], "affinity-propagation", parameters)


CASES = [
    benchmark_hierarchical,
    benchmark_gaussian_mixture,
    benchmark_mean_shift,
    benchmark_optics,
    benchmark_affinity_propagation,
]
