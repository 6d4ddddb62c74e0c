"""Benchmarks `auto`, `graph` and `nearest` on many vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np
from harness import BenchmarkContext, Comparison, time_call

CLASS_COUNT = 77
NEIGHBOUR_COUNT = 20
# Above 4,096 rows, `umap-learn` compiles its approximate search.
WARM_UP_ROWS = 4200

DATASET = """
[[dataset]]
path = "features.npy"
label_file = "labels.npy"
"""

AUTO_SPEC = f"""
metrics = ["ari"]
{DATASET}
[[method]]
name = "auto"
"""

RETRIEVAL_SPEC = f"""
task = "retrieval"
queries = {{query_count}}
{DATASET}
[[method]]
name = "{{method}}"
"""


def save_vectors(context: BenchmarkContext, row_count: int, dims: int) -> Any:
    """Saves unit vectors from overlapping Gaussians with a decaying spectrum; returns the labels."""
    random = np.random.default_rng(0)
    labels = random.integers(CLASS_COUNT, size=row_count)
    centres = random.standard_normal((CLASS_COUNT, dims), dtype=np.float32)
    vectors = centres[labels] + random.standard_normal((row_count, dims), dtype=np.float32)
    rotation = np.linalg.qr(random.standard_normal((dims, dims)))[0]
    vectors = vectors @ (rotation / np.arange(5, dims + 5)[:, None] ** 0.75).astype(np.float32)
    np.save(context.directory / "features.npy", vectors / np.linalg.norm(vectors, axis=1)[:, None])
    np.save(context.directory / "labels.npy", labels)
    return labels


def time_warm(cluster: Callable[[Any], Any]) -> tuple[float, Any]:
    """Times `cluster` on the features, after a call that compiles it."""
    features = np.load("features.npy")
    cluster(features[:WARM_UP_ROWS])
    return time_call(lambda: cluster(features))


def run_evoc() -> tuple[float, Any]:
    from evoc import EVoC

    return time_warm(lambda features: EVoC().fit_predict(features))


def run_umap_and_hdbscan() -> tuple[float, Any]:
    from sklearn.cluster import HDBSCAN
    from umap import UMAP

    reduction = UMAP(n_components=8, min_dist=0, metric="cosine")
    return time_warm(lambda features: HDBSCAN(15).fit_predict(reduction.fit_transform(features)))


def compare_auto(
    context: BenchmarkContext, row_count: int, peer_name: str, run_peer: Callable[[], Any]
) -> list[Comparison]:
    from sklearn.metrics import adjusted_rand_score

    labels = save_vectors(context, row_count, 384)
    ours, peer = context.measure_spec(AUTO_SPEC), context.measure_peer(run_peer)
    our_score = adjusted_rand_score(labels, ours.output[0]["labels"])
    peer_score = adjusted_rand_score(labels, peer.output)
    workload = f"`auto` on {row_count:,} × 384"
    agreement = f"ARI with the classes {our_score:.3f} / {peer_score:.3f}"
    return [Comparison(workload, peer_name, ours, peer, agreement, our_score > peer_score - 0.02)]


def run_hnsw(queries: list[int]) -> tuple[float, Any]:
    """Builds the whole neighbour graph, and returns the lists of `queries`."""
    import faiss

    features = np.load("features.npy")

    def build_graph() -> Any:
        index = faiss.IndexHNSWFlat(features.shape[1], 16)
        index.hnsw.efSearch = 64
        index.add(features)
        return index.search(features, NEIGHBOUR_COUNT + 1)[1][queries]

    return time_call(build_graph)


def run_flat_search(queries: list[int]) -> tuple[float, Any]:
    """Ranks every row for each of `queries`, and returns the start of each ranking."""
    import faiss

    features = np.load("features.npy")

    def rank_rows(query: int) -> Any:
        distances = faiss.pairwise_distances(features[[query]], features, faiss.METRIC_L1)
        return np.argsort(distances[0])[: NEIGHBOUR_COUNT + 1].tolist()

    return time_call(lambda: [rank_rows(query) for query in queries])


def compare_retrieval(context: BenchmarkContext, row_count: int) -> list[Comparison]:
    labels, rows = save_vectors(context, row_count, 128), []
    for method, query_count, peer_name, run_peer in [
        ("graph", 5, "faiss HNSW, all rows' neighbours", run_hnsw),
        ("nearest", 1000, "faiss distances and NumPy's sort", run_flat_search),
    ]:
        ours = context.measure_spec(RETRIEVAL_SPEC.format(method=method, query_count=query_count))
        searches = ours.output[0]["searches"]
        queries = [search["query"] for search in searches]
        peer = context.measure_peer(run_peer, queries)
        rankings = [search["ranking"][: NEIGHBOUR_COUNT + 1] for search in searches]
        our_precision, peer_precision = (
            float(np.mean(labels[np.array(lists)] == labels[queries, None]))
            for lists in (rankings, peer.output)
        )
        workload = f"`{method}` on {row_count:,} × 128, with {query_count} queries"
        agreement = f"precision {our_precision:.3f} / {peer_precision:.3f}"
        is_consistent = our_precision > peer_precision - 0.02
        rows.append(Comparison(workload, peer_name, ours, peer, agreement, is_consistent))
    return rows


def benchmark_embeddings_small(context: BenchmarkContext) -> list[Comparison]:
    return compare_auto(context, 10_000, "EVoC, warm", run_evoc)


def benchmark_embeddings_large(context: BenchmarkContext) -> list[Comparison]:
    return compare_auto(context, 100_000, "EVoC, warm", run_evoc)


def benchmark_embeddings_umap(context: BenchmarkContext) -> list[Comparison]:
    return compare_auto(context, 10_000, "UMAP + HDBSCAN, warm", run_umap_and_hdbscan)


def benchmark_vector_retrieval_small(context: BenchmarkContext) -> list[Comparison]:
    return compare_retrieval(context, 10_000)


def benchmark_vector_retrieval_large(context: BenchmarkContext) -> list[Comparison]:
    return compare_retrieval(context, 100_000)


CASES = [
    benchmark_embeddings_small,
    benchmark_embeddings_large,
    benchmark_embeddings_umap,
    benchmark_vector_retrieval_small,
    benchmark_vector_retrieval_large,
]
