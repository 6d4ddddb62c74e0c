"""Benchmarks PAM, kernel PCA, and the whole pipeline of the kernel-PCA retrieval paper."""

import csv
import io
import json
import os
from functools import partial
from typing import Any

import numpy as np
from harness import BenchmarkContext, Comparison, get_catalogue_path, time_call

K_VALUES = range(2, 26)
SIGMA = 0.2

PAM_SPEC = """
metrics = ["clusters"]
[[dataset]]
path = "features.npy"
distance = "euclidean"
[[method]]
name = "pam"
algorithm = "{algorithm}"
"""

KERNEL_SPEC = f"""
task = "retrieval"
queries = 1
[[dataset]]
path = "features.npy"
label_file = "labels.npy"
[[method]]
name = "nearest"
reduce = "kpca"
sigma = {SIGMA}
dims = 10
norm = "l2"
"""

PAPER_SPEC = """
task = "retrieval"
metrics = ["precision@30", "map"]
[[dataset]]
name = "wang"
[[method]]
name = "kpca-ocsvm"
"""

R_PAM = f"""
features <- as.matrix(read.csv("features.csv", header = FALSE))
scores <- kernlab::rotated(kernlab::kpca(features, kpar = list(sigma = {SIGMA}), features = 1))
width <- function(k) cluster::pam(scores, k)$silinfo$avg.width
seconds <- system.time(widths <- sapply({K_VALUES[0]}:{K_VALUES[-1]}, width))[["elapsed"]]
cat(seconds, sprintf("%.9f", widths))
"""


def compute_wang_features(context: BenchmarkContext) -> Any:
    """Returns the colour structure descriptors of Wang's photographs, scaled to [0, 1]."""
    stdout = context.measure_process(
        [context.reprise, "describe", get_catalogue_path("wang")]
    ).output
    rows = list(csv.reader(io.StringIO(stdout)))[1:]
    return np.array([row[1:] for row in rows], dtype=float) / 255


def run_faster_pam() -> tuple[float, Any]:
    import kmedoids
    from sklearn.metrics import pairwise_distances

    features = np.load("features.npy")

    def sweep_k(thread_count: int) -> list[float]:
        distances = pairwise_distances(features).astype(np.float32)
        losses = []
        for k in K_VALUES:
            fit = kmedoids.fasterpam(distances, k, random_state=0, n_cpu=thread_count)
            kmedoids.silhouette(distances, fit.labels, n_cpu=thread_count)
            losses.append(float(fit.loss) / len(features))
        return losses

    return min(
        time_call(partial(sweep_k, thread_count)) for thread_count in (1, os.cpu_count() or 1) * 2
    )


def benchmark_pam_and_silhouette(context: BenchmarkContext) -> list[Comparison]:
    np.save(context.directory / "features.npy", compute_wang_features(context))
    peer = context.measure_peer(run_faster_pam)
    rows = []
    for algorithm in ("pam", "fasterpam"):
        ours = context.measure_spec(PAM_SPEC.format(algorithm=algorithm))
        losses = [loss for _, loss in ours.output[0]["details"]["curves"]["loss"]["points"]]
        excess = float(np.mean(np.divide(losses, peer.output))) - 1
        workload = f"`{algorithm}` and the silhouette for k = 2 to 25, on Wang's 1000 descriptors"
        agreement = f"mean loss {excess:+.2%}"
        rows.append(
            Comparison(workload, "kmedoids FasterPAM", ours, peer, agreement, excess < 0.001)
        )
    return rows


def run_arpack(query: int) -> tuple[float, Any]:
    from sklearn.decomposition import KernelPCA

    features = np.load("features.npy")
    model = KernelPCA(10, kernel="rbf", gamma=SIGMA, eigen_solver="arpack", random_state=0)
    runs = [time_call(lambda: model.fit_transform(features)) for _ in range(2)]
    seconds, scores = min(runs, key=lambda run: run[0])
    return seconds, np.argsort(np.linalg.norm(scores - scores[query], axis=1))[:100]


def benchmark_kernel_pca(context: BenchmarkContext) -> list[Comparison]:
    wang, rows = compute_wang_features(context), []
    for copies in (1, 10):
        noise = np.random.default_rng(0).normal(0, 0.03, (copies * len(wang), wang.shape[1]))
        np.save(context.directory / "features.npy", np.tile(wang, (copies, 1)) + noise)
        np.save(context.directory / "labels.npy", np.arange(len(noise)) % 2)
        ours = context.measure_spec(KERNEL_SPEC)
        search = ours.output[0]["searches"][0]
        peer = context.measure_peer(run_arpack, search["query"])
        match_count = int(np.sum(np.equal(search["ranking"], peer.output)))
        workload = f"Kernel PCA, 10 components of {len(noise):,} × 64"
        agreement = f"{match_count} of a query's first 100 results at the same rank"
        rows.append(
            Comparison(
                workload, "scikit-learn with ARPACK", ours, peer, agreement, match_count >= 98
            )
        )
    return rows


def benchmark_whole_paper(context: BenchmarkContext) -> list[Comparison]:
    np.savetxt(context.directory / "features.csv", compute_wang_features(context), delimiter=",")
    (context.directory / "paper.toml").write_text(PAPER_SPEC)
    ours = context.measure_cold_run("paper.toml")
    output = json.loads(
        next(context.directory.glob("results/paper/outputs/*/*/*.json")).read_text()
    )
    curve = output["retrieval"]["details"]["curves"]["silhouette"]["points"]
    peer = context.measure_process(["Rscript", "-e", R_PAM])
    peer.seconds, *widths = map(float, peer.output.split())
    our_widths = [width for _, width in curve]
    max_error = float(np.abs(np.subtract(our_widths, widths)).max())
    is_consistent = bool(np.argmax(our_widths) == np.argmax(widths)) and max_error < 0.01
    workload = "The kernel-PCA retrieval paper, from JPEGs to the scores of 1000 queries, cold"
    agreement = f"k = {K_VALUES[np.argmax(our_widths)]}; silhouettes within {max_error:.1g}"
    return [
        Comparison(
            workload, "R's `pam` alone, for k = 2 to 25", ours, peer, agreement, is_consistent
        )
    ]


CASES = [benchmark_pam_and_silhouette, benchmark_kernel_pca, benchmark_whole_paper]
