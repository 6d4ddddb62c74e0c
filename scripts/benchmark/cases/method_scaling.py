"""Benchmarks SBAC, KAMILA and the choice of k in `kpca-ocsvm` at a size and at ten times that."""

import csv
from typing import Any

import numpy as np
from harness import BenchmarkContext, Comparison, Measurement, time_call
from numpy.typing import NDArray

from cases.retrieval import K_VALUES, SIGMA

Array = NDArray[Any]

GROUP_COUNT = 5
NUMERIC_COUNT = 3
CATEGORICAL_COUNT = 4
SBAC_CLUSTERS = 20
ROWS_PER_KAMILA_CLUSTER = 33
"""With 10,000 rows this gives about 300 clusters."""

RETRIEVAL_SPEC = """
task = "retrieval"
queries = 1
[[dataset]]
path = "features.npy"
label_file = "labels.npy"
[[method]]
name = "kpca-ocsvm"
"""


def generate_table(row_count: int) -> tuple[Array, Array, Array]:
    """Returns heavy-tailed numbers, noisy category codes and each row's group."""
    rng = np.random.default_rng(0)
    groups = rng.integers(GROUP_COUNT, size=row_count)
    centres = rng.normal(scale=4, size=(GROUP_COUNT, NUMERIC_COUNT))
    numbers = centres[groups] + rng.standard_t(6, size=(row_count, NUMERIC_COUNT))
    codes = rng.integers(4, size=(GROUP_COUNT, CATEGORICAL_COUNT))[groups]
    is_noise = rng.random(codes.shape) < 0.3
    return numbers, np.where(is_noise, rng.integers(4, size=codes.shape), codes), groups


def measure_on_table(context: BenchmarkContext, row_count: int, method: str) -> Measurement:
    numbers, codes, _ = generate_table(row_count)
    with (context.directory / "table.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(f"x{index}" for index in range(NUMERIC_COUNT + CATEGORICAL_COUNT))
        levels = np.array(list("pqrs"))[codes]
        writer.writerows(a + b for a, b in zip(numbers.tolist(), levels.tolist(), strict=True))
    dataset = '[[dataset]]\npath = "table.csv"'
    return context.measure_spec(f'metrics = ["clusters"]\n{dataset}\n[[method]]\n{method}')


def run_numpy_sbac(row_count: int) -> tuple[float, Array]:
    """Follows the definition for numbers without ties and levels with unequal counts."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist
    from scipy.special import chdtrc, xlogy

    numbers, codes, _ = generate_table(row_count)

    def fit() -> Any:
        first, second = np.triu_indices(row_count, 1)
        scores = np.zeros(len(first))
        rank_scores = -2 * np.log(np.arange(1, len(first) + 1) / len(first))
        for column in numbers.T:
            scores[np.argsort(pdist(column[:, None], "cityblock"))] += rank_scores
        for column in codes.T:
            # A pair's key is the count of its shared level, or the row count for a mismatch.
            counts = np.bincount(column)[column]
            keys = np.where(column[first] == column[second], counts[first], row_count)
            widths = np.bincount(keys) / len(keys)
            ends = np.cumsum(widths)
            entropies = np.diff(xlogy(ends, ends), prepend=0)
            scores += (2 * (1 - entropies / np.where(widths > 0, widths, 1)))[keys]
        distances = chdtrc(2 * (NUMERIC_COUNT + CATEGORICAL_COUNT), scores)
        return fcluster(linkage(distances, "average"), SBAC_CLUSTERS, "maxclust")

    return time_call(fit)


def compare_sbac(context: BenchmarkContext, row_count: int) -> list[Comparison]:
    from sklearn.metrics import adjusted_rand_score

    ours = measure_on_table(context, row_count, f'name = "sbac"\nk = {SBAC_CLUSTERS}')
    peer = context.measure_peer(run_numpy_sbac, row_count)
    ari = adjusted_rand_score(ours.output[0]["labels"], peer.output)
    workload = f"SBAC, {row_count:,} mixed rows"
    return [Comparison(workload, "NumPy and SciPy", ours, peer, f"ARI {ari:.3f}", ari > 0.99)]


def run_numpy_kamila(row_count: int, k: int) -> tuple[float, Array]:
    """Runs one start with a binned density estimate. pykamila takes minutes at 1,000 rows."""
    from scipy.ndimage import gaussian_filter1d
    from scipy.spatial.distance import cdist
    from scipy.stats import zscore
    from sklearn.cluster import kmeans_plusplus

    numbers, codes, _ = generate_table(row_count)
    numbers = zscore(numbers)

    def assign_rows(centres: Array, labels: Array) -> Any:
        distances = cdist(numbers, centres)
        radii = distances.min(axis=1)
        counts, edges = np.histogram(radii, 400, (0, distances.max()))
        bandwidth, grid = 0.9 * radii.std() * row_count**-0.2, edges[1:] - edges[1] / 2
        density = gaussian_filter1d(counts / row_count / edges[1], bandwidth / edges[1])
        log_density = np.log(np.clip(density / grid ** (NUMERIC_COUNT - 1), 1e-18, 1))
        scores = np.interp(distances, grid, log_density) - 1e-9 * distances
        for column in codes.T:
            table = np.bincount(column * k + labels, minlength=4 * k).reshape(4, k)
            table = 0.975 * table + 0.025 * table.mean(axis=1, keepdims=True)
            scores += np.log(table / table.sum(axis=0))[column]
        return scores.argmax(axis=1)

    def fit() -> Any:
        centres = kmeans_plusplus(numbers, k, random_state=0)[0]
        labels = cdist(numbers, centres).argmin(axis=1)
        for _ in range(25):
            sizes = np.bincount(labels, minlength=k)[:, None]
            sums = np.column_stack([np.bincount(labels, column, k) for column in numbers.T])
            np.divide(sums, sizes, out=centres, where=sizes > 0)
            previous_labels, labels = labels, assign_rows(centres, labels)
            if np.array_equal(labels, previous_labels):
                break
        return labels

    return time_call(fit)


def compare_kamila(context: BenchmarkContext, row_count: int) -> list[Comparison]:
    """Starts reach different local optima, so the runs are compared by their purity."""
    from sklearn.metrics.cluster import contingency_matrix

    k, groups = row_count // ROWS_PER_KAMILA_CLUSTER, generate_table(row_count)[2]
    ours = measure_on_table(context, row_count, f'name = "kamila"\nk = {k}\nstarts = 1')
    peer = context.measure_peer(run_numpy_kamila, row_count, k)
    our_purity, peer_purity = (
        contingency_matrix(groups, labels).max(axis=0).sum() / row_count
        for labels in (ours.output[0]["labels"], peer.output)
    )
    workload = f"KAMILA, {row_count:,} mixed rows, k = {k}, one start"
    agreement = f"purity {our_purity:.3f} against {peer_purity:.3f}"
    return [
        Comparison(
            workload, "NumPy and SciPy", ours, peer, agreement, our_purity > peer_purity - 0.03
        )
    ]


def run_kernel_pca_and_faster_pam() -> tuple[float, list[float]]:
    """Returns the mean loss for each k, on reprise's scale."""
    import kmedoids
    from sklearn.decomposition import KernelPCA

    features = np.load("features.npy")

    def sweep_k() -> list[float]:
        model = KernelPCA(1, kernel="rbf", gamma=SIGMA, eigen_solver="arpack", random_state=0)
        scores = (model.fit_transform(features) * len(features) ** 0.5).astype(np.float32)
        distances, losses = np.abs(scores - scores.T), []
        for k in K_VALUES:
            fit = kmedoids.fasterpam(distances, k, random_state=0, n_cpu=1)
            kmedoids.silhouette(distances, fit.labels)
            losses.append(float(fit.loss) / len(features))
        return losses

    return time_call(sweep_k)


def compare_k_selection(context: BenchmarkContext, image_count: int) -> list[Comparison]:
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=image_count)
    features = rng.beta(1, 4, size=(10, 64))[labels] + rng.normal(0, 0.15, (image_count, 64))
    np.save(context.directory / "features.npy", features)
    np.save(context.directory / "labels.npy", labels)
    ours = context.measure_spec(RETRIEVAL_SPEC)
    peer = context.measure_peer(run_kernel_pca_and_faster_pam)
    losses = [loss for _, loss in ours.output[0]["details"]["curves"]["loss"]["points"]]
    excess = float(np.mean(np.divide(losses, peer.output))) - 1
    workload = f"`kpca-ocsvm` choosing k, {image_count:,} × 64"
    name, agreement = "scikit-learn and kmedoids FasterPAM", f"mean loss {excess:+.2%}"
    return [Comparison(workload, name, ours, peer, agreement, abs(excess) < 0.02)]


def benchmark_sbac_small(context: BenchmarkContext) -> list[Comparison]:
    return compare_sbac(context, 1000)


def benchmark_sbac_large(context: BenchmarkContext) -> list[Comparison]:
    return compare_sbac(context, 10_000)


def benchmark_kamila_small(context: BenchmarkContext) -> list[Comparison]:
    return compare_kamila(context, 1000)


def benchmark_kamila_large(context: BenchmarkContext) -> list[Comparison]:
    return compare_kamila(context, 10_000)


def benchmark_k_selection_small(context: BenchmarkContext) -> list[Comparison]:
    return compare_k_selection(context, 1000)


def benchmark_k_selection_large(context: BenchmarkContext) -> list[Comparison]:
    return compare_k_selection(context, 10_000)


CASES = [
    benchmark_sbac_small,
    benchmark_sbac_large,
    benchmark_kamila_small,
    benchmark_kamila_large,
    benchmark_k_selection_small,
    benchmark_k_selection_large,
]
