"""Measures the time, memory and disk space of large sweeps, and of the bundled experiments."""

import csv
from pathlib import Path

from harness import BenchmarkContext, Comparison

EXPERIMENTS_DIRECTORY = Path(__file__).resolve().parents[3] / "experiments"
PAPER_SPEC_PATTERNS = [
    "baselines-published.toml",
    "beyond-clustering*.toml",
    "beyond-digits.toml",
    "beyond-retrieval.toml",
    "cbir-*.toml",
    "density-peaks.toml",
    "fdca-*.toml",
    "quickstart.toml",
]
"""The specs of both papers and of our own methods on their data."""


def format_grid_spec(cell_count: int) -> str:
    """Most of these cells have noise rows, and so noise-adjusted scores."""
    return f"""
[[dataset]]
name = "iris"
[[method]]
name = "dbscan"
min_points = {{ from = 1, to = 100, step = 1 }}
eps = {{ from = {20 / cell_count:.6f}, to = 0.2, step = {20 / cell_count:.6f} }}
"""


def format_seed_spec(cell_count: int) -> str:
    return f"""
seeds = {cell_count // 10}
[[dataset]]
name = "iris"
[[method]]
name = "k-means"
starts = 1
k = {{ from = 2, to = 11, step = 1 }}
"""


def format_disk_usage(directory: Path) -> str:
    """Counts allocated blocks, as `du` does."""
    return f"{sum(path.stat().st_blocks for path in directory.rglob('*')) * 512 / 1e6:.3g} MB"


def measure_sweep(
    context: BenchmarkContext, workload: str, spec: str, cell_count: int
) -> list[Comparison]:
    (context.directory / "sweep.toml").write_text(spec)
    results = context.directory / "results" / "sweep"
    run = context.measure_cold_run("sweep.toml")
    with (results / "scores.csv").open() as scores:
        cells = {(row["params"], row["seed"]) for row in csv.DictReader(scores) if row["value"]}
    disk_usage = (
        f"{format_disk_usage(results / 'outputs')} of outputs, {format_disk_usage(results)} of "
        f"results in all, {format_disk_usage(context.get_cache_directory())} of cache"
    )
    summary = (results / "summary.csv").read_bytes()
    report = context.measure_process([context.reprise, "report", results])
    is_unchanged = summary == (results / "summary.csv").read_bytes()
    context.measure_process([context.reprise, "check", "sweep.toml", "--update"])
    check = context.measure_process([context.reprise, "check", "sweep.toml"])
    has_passed = "Gate passed" in check.output
    name = f"{cell_count:,} cells of {workload} on iris"
    return [
        Comparison(f"`run`, cold: {name}", "–", run, None, disk_usage, len(cells) == cell_count),
        Comparison(f"`report`: {name}", "–", report, None, "the same summary", is_unchanged),
        Comparison(f"`check`, cached: {name}", "–", check, None, "the same scores", has_passed),
    ]


def measure_grid_sweep(context: BenchmarkContext, cell_count: int) -> list[Comparison]:
    return measure_sweep(context, "a DBSCAN grid", format_grid_spec(cell_count), cell_count)


def measure_seed_sweep(context: BenchmarkContext, cell_count: int) -> list[Comparison]:
    return measure_sweep(context, "k-means seeds", format_seed_spec(cell_count), cell_count)


def benchmark_sweeps_small(context: BenchmarkContext) -> list[Comparison]:
    return measure_grid_sweep(context, 10_000) + measure_seed_sweep(context, 10_000)


def benchmark_grid_sweep_large(context: BenchmarkContext) -> list[Comparison]:
    return measure_grid_sweep(context, 100_000)


def benchmark_seed_sweep_large(context: BenchmarkContext) -> list[Comparison]:
    return measure_seed_sweep(context, 100_000)


def measure_experiments(context: BenchmarkContext, patterns: list[str]) -> list[Comparison]:
    specs = sorted(spec for pattern in patterns for spec in EXPERIMENTS_DIRECTORY.glob(pattern))
    run = context.measure_cold_run(*specs)
    # A failed gate raises an error.
    check = context.measure_process([context.reprise, "check", *specs])
    workload = f"`run`, cold: {len(specs)} of the bundled specs"
    has_passed = check.output.count("Gate passed") == len(specs)
    return [Comparison(workload, "–", run, None, "scores as in the baselines", has_passed)]


def benchmark_experiments_small(context: BenchmarkContext) -> list[Comparison]:
    return measure_experiments(context, ["quickstart.toml", "density-peaks.toml"])


def benchmark_experiments_large(context: BenchmarkContext) -> list[Comparison]:
    return measure_experiments(context, PAPER_SPEC_PATTERNS)


CASES = [
    benchmark_sweeps_small,
    benchmark_grid_sweep_large,
    benchmark_seed_sweep_large,
    benchmark_experiments_small,
    benchmark_experiments_large,
]
