"""Measures the overhead per cell, on cells that do almost no computation."""

import sys

from harness import BenchmarkContext, Comparison, Measurement

CELL_COUNT = 10_000
PEER_CELL_COUNT = 500
"""The peer is timed on this many cells, minus the time of a single cell, and extrapolated."""

SPEC = f"""
seeds = 100
metrics = ["ari"]
[[dataset]]
generate = {{ kind = "blobs", rows = 6, clusters = 2 }}
[[method]]
name = "k-prototypes"
k = 2
starts = 1
gamma = {{ from = 1, to = {CELL_COUNT // 100}, step = 1 }}
"""

HYDRA_APP = """
import hydra

@hydra.main(version_base=None)
def main(config):
    return config.cell

main()
"""


def benchmark_sweep_overhead(context: BenchmarkContext) -> list[Comparison]:
    (context.directory / "sweep.toml").write_text(SPEC)
    (context.directory / "app.py").write_text(HYDRA_APP)

    def measure_hydra(cell_count: int) -> Measurement:
        return context.measure_process(
            [sys.executable, "app.py", "--multirun", f"+cell=range({cell_count})"]
        )

    ours = context.measure_cold_run("sweep.toml")
    row_count = len((context.directory / "results/sweep/scores.csv").read_text().splitlines()) - 1
    peer = measure_hydra(PEER_CELL_COUNT + 1)
    peer.seconds = (peer.seconds - measure_hydra(1).seconds) * CELL_COUNT / PEER_CELL_COUNT
    workload = f"{CELL_COUNT:,} trivial cells, cold, with every result file"
    return [
        Comparison(
            workload,
            f"Hydra, scaled from {PEER_CELL_COUNT}",
            ours,
            peer,
            f"{row_count} rows",
            row_count == CELL_COUNT,
        )
    ]


CASES = [benchmark_sweep_overhead]
