"""Benchmarks k-prototypes, k-means and BIRCH against the fastest equivalent packages."""

import csv
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import BenchmarkContext, Comparison, Measurement, get_catalogue_path, time_call
from numpy.typing import NDArray

Array = NDArray[Any]

SHAPES = [(1_000_000, 2, 100), (300_000, 16, 20), (100_000, 128, 50)]
"""The rows, columns and clusters of the points."""
BIRCH_ROWS = 100_000
"""scikit-learn's BIRCH is timed on this many rows, and scaled."""
ADULT_CATEGORIES = [1, 3, 5, 6, 7, 8, 9, 13]
ADULT_NUMBERS = [0, 2, 4, 10, 11, 12]


def write_points(context: BenchmarkContext, rows: int, columns: int, k: int) -> Array:
    """Writes unit Gaussians, whose nearest centres are about eight apart, to `points.npy`."""
    rng = np.random.default_rng(0)
    if columns == 2:
        centres = 8.0 * np.array([divmod(index, int(k**0.5)) for index in range(k)])
    else:
        centres = rng.normal(scale=7 / columns**0.5, size=(k, columns))
    points: Array = centres[rng.integers(k, size=rows)] + rng.normal(size=(rows, columns))
    np.save(context.directory / "points.npy", points)
    return points


def compute_cost(points: Array, labels: list[int]) -> float:
    """Returns the total squared distance of `points` from their cluster means."""
    sizes = np.maximum(np.bincount(labels), 1)
    explained = sum((np.bincount(labels, column) ** 2 / sizes).sum() for column in points.T)
    return float((points**2).sum() - explained)


def measure_on_points(context: BenchmarkContext, method: str) -> Measurement:
    dataset = '[[dataset]]\npath = "points.npy"\ndistance = "euclidean"'
    return context.measure_spec(f'metrics = ["clusters"]\n{dataset}\n[[method]]\n{method}')


def compare_costs(
    workload: str, points: Array, ours: Measurement, name: str, peer: Measurement
) -> Comparison:
    """Runs reach different local optima, so they agree if our cost is within 10% of the peer's."""
    ratio = compute_cost(points, ours.output[0]["labels"]) / compute_cost(points, peer.output)
    return Comparison(workload, name, ours, peer, f"our cost is {ratio:.3f} of theirs", ratio < 1.1)


def run_sklearn_k_means(k: int, algorithm: str) -> tuple[float, Array]:
    from sklearn.cluster import KMeans

    points = np.load("points.npy").astype(np.float32)
    model = KMeans(k, n_init=1, algorithm=algorithm, random_state=0)
    return time_call(lambda: model.fit_predict(points))


def run_intel_k_means(k: int) -> tuple[float, Array]:
    from sklearnex.cluster import KMeans

    points = np.load("points.npy").astype(np.float32)
    KMeans(2, n_init=1).fit(points[:100])  # The first call loads its libraries.
    return time_call(lambda: KMeans(k, n_init=1, random_state=0).fit(points).labels_)


def run_faiss_k_means(k: int) -> tuple[float, Array]:
    import faiss

    points = np.load("points.npy").astype(np.float32)
    # By default it fits a sample of 256 rows for each cluster, which is a smaller workload.
    model = faiss.Kmeans(points.shape[1], k, max_points_per_centroid=len(points))

    def fit() -> Any:
        model.train(points)
        return model.assign(points)[1]

    return time_call(fit)


def benchmark_k_means(context: BenchmarkContext) -> list[Comparison]:
    peers: dict[str, tuple[Callable[..., tuple[float, Array]], list[str]]] = {
        "scikit-learn (Lloyd)": (run_sklearn_k_means, ["lloyd"]),
        "scikit-learn-intelex": (run_intel_k_means, []),
        "faiss": (run_faiss_k_means, []),
    }
    table = []
    for rows, columns, k in SHAPES:
        points = write_points(context, rows, columns, k)
        ours = measure_on_points(context, f'name = "k-means"\nk = {k}\nstarts = 1')
        runs = {
            name: context.measure_peer(peer, k, *arguments)
            for name, (peer, arguments) in peers.items()
        }
        name = min(runs, key=lambda name: runs[name].seconds)
        workload = f"k-means, {rows:,} × {columns}, k = {k}, one start"
        table.append(compare_costs(workload, points, ours, f"{name}, the fastest of 3", runs[name]))
    return table


def run_sklearn_birch(k: int, threshold: float) -> tuple[float, Array]:
    from sklearn.cluster import Birch

    points = np.load("points.npy")
    model = Birch(n_clusters=k, threshold=threshold)
    seconds, _ = time_call(lambda: model.fit(points[:BIRCH_ROWS]))
    return seconds * len(points) / BIRCH_ROWS, model.predict(points)


def run_betula(k: int, leaves: int) -> tuple[float, Array]:
    from betula_cluster import Betula

    points = np.load("points.npy")
    model = Betula(k, feature="spherical", method="ward", max_leaves=leaves)
    return time_call(lambda: model.fit_predict(points))


def compare_birch(
    context: BenchmarkContext, shapes: list[tuple[int, int, int]]
) -> list[Comparison]:
    table = []
    for rows, columns, k in shapes:
        points = write_points(context, rows, columns, k)
        ours = measure_on_points(context, f'name = "birch"\nk = {k}\nweighted = true')
        details = ours.output[0]["details"]["values"]
        workload = f"BIRCH, {rows:,} × {columns}, k = {k}, finding its threshold"
        peer = context.measure_peer(run_betula, k, int(details["leaves"]))
        table.append(compare_costs(workload, points, ours, "betula-cluster, as many leaves", peer))
        if rows >= 10 * BIRCH_ROWS:
            peer = context.measure_peer(run_sklearn_birch, k, details["threshold"])
            name = f"scikit-learn, given it; scaled from {BIRCH_ROWS:,} rows"
            table.append(compare_costs(workload, points, ours, name, peer))
    return table


def benchmark_birch_small(context: BenchmarkContext) -> list[Comparison]:
    return compare_birch(context, [(rows // 10, columns, k) for rows, columns, k in SHAPES])


def benchmark_birch(context: BenchmarkContext) -> list[Comparison]:
    return compare_birch(context, SHAPES)


def run_kmodes(path: str) -> tuple[float, float]:
    from kmodes.kprototypes import KPrototypes

    with open(path) as file:
        rows = np.array([row for row in csv.reader(file) if row])
    numbers = rows[:, ADULT_NUMBERS].astype(float)
    numbers = (numbers - numbers.min(axis=0)) / np.ptp(numbers, axis=0)
    codes = [np.unique(rows[:, index], return_inverse=True)[1] for index in ADULT_CATEGORIES]
    table = np.column_stack([numbers, *codes])
    categorical = list(range(len(ADULT_NUMBERS), table.shape[1]))
    model = KPrototypes(2, n_init=1, random_state=0)
    return time_call(lambda: model.fit(table, categorical=categorical).cost_)


def benchmark_k_prototypes(context: BenchmarkContext) -> list[Comparison]:
    peer = context.measure_peer(run_kmodes, str(get_catalogue_path("uci/adult/adult.data")))
    method = 'name = "k-prototypes"\nk = 2\nstarts = 1'
    ours = context.measure_spec(f'[[dataset]]\nname = "adult"\n[[method]]\n{method}')
    ratio = ours.output[0]["details"]["values"]["cost"] / peer.output
    workload = "k-prototypes on Adult, k = 2, one start"
    return [
        Comparison(
            workload, "kmodes", ours, peer, f"our cost is {ratio:.3f} of theirs", ratio < 1.1
        )
    ]


CASES = [benchmark_k_prototypes, benchmark_k_means, benchmark_birch_small, benchmark_birch]
