"""Benchmarks density peaks, DBSCAN and HDBSCAN."""

import ctypes
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import BenchmarkContext, Comparison, Measurement, get_catalogue_path, time_call
from numpy.typing import NDArray
from sklearn.metrics import adjusted_rand_score

ADULT_NUMERIC = [0, 2, 4, 10, 11, 12]
ADULT_DC = 0.1
"""About 2% of the pairs are closer than this."""
GOWER_ROWS = 4000
CHECKED_ROWS = 200


def format_spec(dataset: str, method: str) -> str:
    return f'metrics = ["clusters"]\n[[dataset]]\n{dataset}\n[[method]]\n{method}\n'


def measure_on_points(context: BenchmarkContext, method: str) -> Measurement:
    return context.measure_spec(format_spec('path = "points.npy"\ndistance = "euclidean"', method))


def save_blobs(context: BenchmarkContext, rows: int, dimensions: int) -> NDArray[np.float64]:
    """Saves 100 unit Gaussians: on a grid of step 8 in 2-D, and otherwise uniform in a cube."""
    rng = np.random.default_rng(0)
    grid = 8.0 * np.array([(x, y) for x in range(10) for y in range(10)])
    centres = grid if dimensions == 2 else rng.uniform(0, 30, (100, dimensions))
    points = centres[rng.integers(100, size=rows)] + rng.normal(size=(rows, dimensions))
    np.save(context.directory / "points.npy", points)
    return points


def get_decision_graph(output: dict[str, Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return np.array(output["per_row"]["rho"]), np.array(output["per_row"]["delta"])


def is_exact(output: dict[str, Any], row: int, distances: NDArray[Any], dc: float) -> bool:
    """Whether ρ and δ of `row` follow from its `distances`, within rounding error.

    An equally dense row may or may not count as denser.
    """
    rho, delta = output["graph"]
    min_count, max_count = (
        (distances < dc * tolerance).sum() - 1 for tolerance in (1 - 1e-5, 1 + 1e-5)
    )
    max_delta = distances[rho > rho[row]].min(initial=distances.max())
    tied = distances[(rho == rho[row]) & (np.arange(len(rho)) != row)]
    candidates = np.append(tied[tied < max_delta], max_delta)
    is_delta_valid = np.isclose(delta[row], candidates, atol=1e-6).any()
    return bool(min_count <= rho[row] <= max_count and is_delta_valid)


def verify_sampled_rows(ours: Measurement, compute_distances: Any) -> tuple[str, bool]:
    output = ours.output[0]
    output["graph"] = get_decision_graph(output)
    rows = np.random.default_rng(0).integers(len(output["labels"]), size=CHECKED_ROWS)
    dc = output["details"]["values"]["dc"]
    exact_count = sum(is_exact(output, row, compute_distances(row), dc) for row in rows)
    return (
        f"ρ and δ as NumPy's on {exact_count} of {CHECKED_ROWS} rows",
        exact_count == CHECKED_ROWS,
    )


def compare_labels(ours: Measurement, peer: Measurement) -> tuple[str, bool]:
    labels = [-1 if label is None else label for label in ours.output[0]["labels"]]
    agreement = adjusted_rand_score(labels, peer.output)
    return f"ARI {agreement:.4f}", agreement > 0.99


def run_sklearn_dbscan(eps: float, min_points: int) -> tuple[float, Any]:
    from sklearn.cluster import DBSCAN

    points = np.load("points.npy")
    return time_call(lambda: DBSCAN(eps=eps, min_samples=min_points, n_jobs=-1).fit_predict(points))


def run_parallel_dbscan(eps: float, min_points: int) -> tuple[float, Any]:
    from dbscan import DBSCAN

    points = np.load("points.npy")
    return time_call(lambda: DBSCAN(points, eps=eps, min_samples=min_points)[0])


def run_fast_hdbscan(size: int, min_points: int) -> tuple[float, Any]:
    from fast_hdbscan import HDBSCAN

    points = np.load("points.npy")
    # Its `min_samples` leaves out the point itself. The first fit compiles, and is not timed.
    model = HDBSCAN(min_cluster_size=size, min_samples=min_points - 1)
    model.fit(points[:2000])
    return time_call(lambda: model.fit_predict(points))


def run_hdbscan_rs(size: int, min_points: int) -> tuple[float, Any]:
    from hdbscan_rs import HDBSCAN

    points = np.load("points.npy")
    return time_call(
        lambda: HDBSCAN(min_cluster_size=size, min_samples=min_points).fit_predict(points)
    )


def read_table(path: str, numeric: list[int]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Returns a catalogue file's scaled numbers and its category codes, each transposed."""
    table = pd.read_csv(get_catalogue_path(path), header=None, skipinitialspace=True, na_values="?")
    numbers = table[numeric]
    numbers = (numbers - numbers.min()) / (numbers.max() - numbers.min()).replace(0, 1)
    categories = table.iloc[:, :-1].drop(columns=numeric)
    codes = np.array([pd.factorize(categories[name])[0] for name in categories], np.float32)
    codes[codes < 0] = np.nan
    return np.ascontiguousarray(numbers.T, np.float32), codes


def create_distance_function(path: str, numeric: list[int]) -> Any:
    numbers, codes = read_table(path, numeric)

    def compute_distances(row: int) -> Any:
        differences = np.abs(codes - codes[:, [row]])
        total = sum(np.abs(column - column[row]) for column in numbers) + (differences > 0).sum(
            axis=0
        )
        return total / (len(numbers) + (differences >= 0).sum(axis=0))

    return compute_distances


def run_gower() -> tuple[float, Any]:
    import gower

    numbers, codes = read_table("uci/adult/adult.data", ADULT_NUMERIC)
    table = np.vstack([numbers, np.nan_to_num(codes, nan=-1)]).T
    is_category = np.arange(table.shape[1]) >= len(numbers)
    seconds, _ = time_call(lambda: gower.gower_matrix(table[:GOWER_ROWS], cat_features=is_category))
    return seconds * (len(table) / GOWER_ROWS) ** 2, None


def run_c_loop() -> tuple[float, Any]:
    source = Path(__file__).with_name("gower_loop.c")
    flags = ["-O3", "-march=native", "-fno-trapping-math", "-fopenmp", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, source, "-o", "loop.so"], check=True)
    numbers, codes = read_table("uci/adult/adult.data", ADULT_NUMERIC)
    rows = numbers.shape[1]
    padding = ((0, 0), (0, -rows % 64))
    numbers, codes = (np.pad(part, padding, constant_values=np.nan) for part in (numbers, codes))
    counts = np.zeros(rows, np.int32)
    count_within = ctypes.CDLL(os.path.abspath("loop.so")).count_within
    arguments = [numbers.ctypes, len(numbers), codes.ctypes, len(codes), rows, numbers.shape[1]]
    seconds, _ = time_call(
        lambda: count_within(*arguments, ctypes.c_float(ADULT_DC), counts.ctypes)
    )
    return seconds, counts


def benchmark_density_peaks(context: BenchmarkContext) -> list[Comparison]:
    x, y = np.ascontiguousarray(save_blobs(context, 1_000_000, 2).T)
    ours = measure_on_points(context, 'name = "fdca"\ndc = 0.1\nk = 100')
    verification = verify_sampled_rows(
        ours, lambda row: np.sqrt((x - x[row]) ** 2 + (y - y[row]) ** 2)
    )
    peer = context.measure_peer(run_sklearn_dbscan, 0.05, 5)
    workload = "exact density peaks, 1M 2-D points, dc 0.1"
    return [Comparison(workload, "scikit-learn DBSCAN, eps 0.05", ours, peer, *verification)]


def benchmark_fdca_adult(context: BenchmarkContext) -> list[Comparison]:
    compute_distances = create_distance_function("uci/adult/adult.data", ADULT_NUMERIC)
    method = f'name = "fdca"\ndc = {ADULT_DC}'
    # The peers compare rows on the columns that both have, and do not fill missing cells.
    fixed_dc = context.measure_spec(
        format_spec('name = "adult"\nmissing_policy = "pairwise"', method)
    )
    verification = verify_sampled_rows(fixed_dc, compute_distances)
    loop = context.measure_peer(run_c_loop)
    equal = np.mean(get_decision_graph(fixed_dc.output[0])[0] + 1 == loop.output)
    automatic = context.measure_spec(format_spec('name = "adult"', 'name = "fdca"'))
    selected_dc = automatic.output[0]["details"]["values"]["dc"]
    rerun = context.measure_spec(
        format_spec('name = "adult"', f'name = "fdca"\ndc = {selected_dc}')
    )
    is_same = rerun.output[0]["labels"] == automatic.output[0]["labels"]
    workload, search = f"FDCA on Adult, pairwise, dc {ADULT_DC}", "automatic FDCA on Adult"
    same_counts = (f"ρ equal on {equal:.2%} of rows", bool(equal > 0.999))
    return [
        Comparison(
            workload,
            f"gower, scaled from {GOWER_ROWS} rows",
            fixed_dc,
            context.measure_peer(run_gower),
            *verification,
        ),
        Comparison(
            workload, "a plain C loop for this processor, ρ alone", fixed_dc, loop, *same_counts
        ),
        Comparison(
            search,
            f"our run at dc {ADULT_DC}",
            automatic,
            context.measure_spec(format_spec('name = "adult"', method)),
            "not compared",
            True,
        ),
        Comparison(
            search,
            f"our run at the dc it chose, {selected_dc:.3f}",
            automatic,
            rerun,
            "same labels",
            is_same,
        ),
    ]


def benchmark_fdca_kdd(context: BenchmarkContext) -> list[Comparison]:
    categorical = {1, 2, 3, 6, 11, 20, 21}
    numeric = [column for column in range(41) if column not in categorical]
    compute_distances = create_distance_function("uci/kddcup99/kddcup.data_10_percent.gz", numeric)
    ours = context.measure_spec(format_spec('name = "kdd99-full"', 'name = "fdca"'))
    seconds, verification = time_call(lambda: verify_sampled_rows(ours, compute_distances))
    rows = len(ours.output[0]["labels"])
    peer = Measurement(seconds * rows / CHECKED_ROWS, float("nan"))
    name = f"NumPy at one dc, scaled from {CHECKED_ROWS} rows"
    return [Comparison("automatic FDCA on kdd99-full", name, ours, peer, *verification)]


def benchmark_dbscan(context: BenchmarkContext) -> list[Comparison]:
    rows = []
    for row_count, dimensions, eps in [(100_000, 2, 0.3), (1_000_000, 2, 0.05), (100_000, 8, 2.0)]:
        save_blobs(context, row_count, dimensions)
        ours = measure_on_points(context, f'name = "dbscan"\neps = {eps}\nmin_points = 5')
        peer = context.measure_peer(run_parallel_dbscan, eps, 5)
        workload = f"DBSCAN, {row_count:,} {dimensions}-D points, eps {eps}"
        # In eight dimensions the peer misses some border points that scikit-learn finds.
        reference = context.measure_peer(run_sklearn_dbscan, eps, 5)
        agreement, is_consistent = compare_labels(ours, reference)
        rows.append(
            Comparison(
                workload, "dbscan", ours, peer, f"{agreement} with scikit-learn", is_consistent
            )
        )
    return rows


def benchmark_hdbscan(context: BenchmarkContext) -> list[Comparison]:
    rows: list[Comparison] = []
    for row_count, dimensions in [(100_000, 2), (1_000_000, 2), (100_000, 8)]:
        save_blobs(context, row_count, dimensions)
        ours = measure_on_points(
            context, 'name = "hdbscan"\nmin_cluster_size = 100\nmin_points = 10'
        )
        workload = f"HDBSCAN, {row_count:,} {dimensions}-D points"
        # fast_hdbscan is more widely used but much slower, so it runs on the first input only.
        for function in [run_hdbscan_rs] if rows else [run_fast_hdbscan, run_hdbscan_rs]:
            peer = context.measure_peer(function, 100, 10)
            rows.append(
                Comparison(
                    workload,
                    function.__name__.removeprefix("run_"),
                    ours,
                    peer,
                    *compare_labels(ours, peer),
                )
            )
    return rows


CASES = [
    benchmark_density_peaks,
    benchmark_fdca_adult,
    benchmark_fdca_kdd,
    benchmark_dbscan,
    benchmark_hdbscan,
]
