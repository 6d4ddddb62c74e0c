"""Benchmarks the methods that need exact neighbours, on rows with many columns."""

from typing import Any

import numpy as np
from harness import BenchmarkContext, Comparison, time_call
from numpy.typing import NDArray

from cases.peaks import compare_labels, measure_on_points, run_hdbscan_rs, verify_sampled_rows

Array = NDArray[Any]

SMALL_ROW_COUNT = 5_000
LARGE_ROW_COUNT = 50_000
COLUMN_COUNT = 128
CLUSTER_COUNT = 10
MIN_POINTS = 5
NEIGHBOUR_COUNT = 10


def write_clusters(context: BenchmarkContext, row_count: int) -> Array:
    """Writes unit Gaussians whose bounding boxes overlap, so that a k-d tree prunes nothing.

    The values are exact in single precision, which the fastest peers use.
    """
    rng = np.random.default_rng(0)
    centres = rng.normal(scale=0.7, size=(CLUSTER_COUNT, COLUMN_COUNT))
    noise = rng.normal(size=(row_count, COLUMN_COUNT))
    points: Array = centres[rng.integers(CLUSTER_COUNT, size=row_count)] + noise
    np.save(context.directory / "points.npy", points.astype(np.float32))
    return points.astype(np.float32).astype(np.float64)


def search_with_faiss(points: Array) -> Array:
    """Returns each row's exact nearest rows, starting with itself."""
    import faiss

    index = faiss.IndexFlatL2(points.shape[1])
    index.add(points)
    neighbours: Array = index.search(points, NEIGHBOUR_COUNT + 1)[1]
    return neighbours


def run_faiss_search() -> tuple[float, None]:
    import faiss  # noqa: F401  # Loading the library is not timed.

    points = np.load("points.npy")
    return time_call(lambda: search_with_faiss(points))[0], None


def run_faiss_spectral() -> tuple[float, Array]:
    """Runs scikit-learn's fastest eigensolver on the graph of faiss's exact neighbours."""
    import faiss  # noqa: F401  # Loading the library is not timed.
    from scipy.sparse import csr_matrix
    from sklearn.cluster import spectral_clustering

    points = np.load("points.npy")

    def fit() -> Any:
        columns = search_with_faiss(points)[:, 1:].ravel()
        rows = np.repeat(np.arange(len(points)), NEIGHBOUR_COUNT)
        graph = csr_matrix((np.full(len(rows), 0.5), (rows, columns)), (len(points),) * 2)
        return spectral_clustering(
            graph + graph.T, n_clusters=CLUSTER_COUNT, eigen_solver="lobpcg", random_state=0
        )

    return time_call(fit)


def run_intel_dbscan(eps: float) -> tuple[float, Array]:
    from sklearnex.cluster import DBSCAN

    points = np.load("points.npy")
    DBSCAN().fit(points[:100])  # The first call loads its libraries.
    return time_call(lambda: DBSCAN(eps, min_samples=MIN_POINTS).fit(points).labels_)


def format_workload(method: str, row_count: int) -> str:
    return f"`{method}`, {row_count:,} × {COLUMN_COUNT}"


def compare_fdca(context: BenchmarkContext, row_count: int) -> list[Comparison]:
    points = write_clusters(context, row_count)
    ours = measure_on_points(context, 'name = "fdca"')
    verification = verify_sampled_rows(
        ours, lambda row: np.linalg.norm(points - points[row], axis=1)
    )
    peer = context.measure_peer(run_faiss_search)
    name = "one exact neighbour search by faiss"
    return [Comparison(format_workload("fdca", row_count), name, ours, peer, *verification)]


def compare_dbscan(context: BenchmarkContext, row_count: int) -> list[Comparison]:
    """Both are given the `eps` that we find at the knee of the core distances."""
    write_clusters(context, row_count)
    method = f'name = "dbscan"\nmin_points = {MIN_POINTS}'
    eps = round(measure_on_points(context, method).output[0]["details"]["values"]["eps"], 2)
    ours = measure_on_points(context, f"{method}\neps = {eps}")
    peer = context.measure_peer(run_intel_dbscan, eps)
    workload = f"{format_workload('dbscan', row_count)}, eps {eps}"
    return [Comparison(workload, "scikit-learn-intelex", ours, peer, *compare_labels(ours, peer))]


def compare_spectral(context: BenchmarkContext, row_count: int) -> list[Comparison]:
    write_clusters(context, row_count)
    ours = measure_on_points(context, f'name = "spectral"\nk = {CLUSTER_COUNT}')
    peer = context.measure_peer(run_faiss_spectral)
    workload, name = format_workload("spectral", row_count), "faiss and scikit-learn's LOBPCG"
    return [Comparison(workload, name, ours, peer, *compare_labels(ours, peer))]


def compare_hdbscan(context: BenchmarkContext, row_count: int) -> list[Comparison]:
    """The peer's time is quadratic here, so it runs on the small input and is scaled."""
    method = f'name = "hdbscan"\nmin_cluster_size = 100\nmin_points = {MIN_POINTS}'
    points = write_clusters(context, SMALL_ROW_COUNT)
    np.save(context.directory / "points.npy", points)  # The peer needs double precision.
    ours, name = measure_on_points(context, method), "hdbscan_rs"
    peer = context.measure_peer(run_hdbscan_rs, 100, MIN_POINTS)
    agreement = compare_labels(ours, peer)
    if row_count != SMALL_ROW_COUNT:
        write_clusters(context, row_count)
        ours = measure_on_points(context, method)
        peer.seconds *= (row_count / SMALL_ROW_COUNT) ** 2
        name += f", scaled from {SMALL_ROW_COUNT:,} rows"
    return [Comparison(format_workload("hdbscan", row_count), name, ours, peer, *agreement)]


def benchmark_wide_small(context: BenchmarkContext) -> list[Comparison]:
    functions = [compare_fdca, compare_dbscan, compare_hdbscan, compare_spectral]
    return [row for compare in functions for row in compare(context, SMALL_ROW_COUNT)]


def benchmark_wide_fdca_large(context: BenchmarkContext) -> list[Comparison]:
    return compare_fdca(context, LARGE_ROW_COUNT)


def benchmark_wide_dbscan_large(context: BenchmarkContext) -> list[Comparison]:
    return compare_dbscan(context, LARGE_ROW_COUNT)


def benchmark_wide_hdbscan_large(context: BenchmarkContext) -> list[Comparison]:
    return compare_hdbscan(context, LARGE_ROW_COUNT)


def benchmark_wide_spectral_large(context: BenchmarkContext) -> list[Comparison]:
    return compare_spectral(context, LARGE_ROW_COUNT)


CASES = [
    benchmark_wide_small,
    benchmark_wide_fdca_large,
    benchmark_wide_dbscan_large,
    benchmark_wide_hdbscan_large,
    benchmark_wide_spectral_large,
]
