"""Benchmarks reprise against its peers and prints a Markdown table. `run` installs the peers.

Each module in `cases/` lists its cases in `CASES`. A case is a function `benchmark_NAME` from a
`BenchmarkContext` to a list of `Comparison`s.
"""

import argparse
import importlib
import math
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import BenchmarkContext, Comparison, Measurement

HEADER = "| workload | peer | reprise | peer's time | ratio | memory, ours / peer's | outputs |"


def find_cases() -> dict[str, Callable[[BenchmarkContext], list[Comparison]]]:
    files = sorted(Path(__file__).with_name("cases").glob("[!_]*.py"))
    modules = [importlib.import_module(f"cases.{file.stem}") for file in files]
    return {
        case.__name__.removeprefix("benchmark_"): case
        for module in modules
        for case in module.CASES
    }


def format_duration(measurement: Measurement) -> str:
    if measurement.seconds >= 100:
        return f"{measurement.seconds:.0f} s"
    return (
        f"{measurement.seconds * 1000:.3g} ms"
        if measurement.seconds < 0.9995
        else f"{measurement.seconds:.3g} s"
    )


def format_row(row: Comparison) -> str:
    peer_time, ratio_text, peer_megabytes = "–", "–", math.nan
    if row.peer is not None:
        ratio = row.peer.seconds / row.ours.seconds
        ratio_text = f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.2g}×"
        peer_time, peer_megabytes = format_duration(row.peer), row.peer.megabytes
    cells = [
        row.workload,
        row.peer_name,
        format_duration(row.ours),
        peer_time,
        ratio_text,
        f"{row.ours.megabytes:.0f} / {peer_megabytes:.0f} MB".replace("nan", "–"),
        row.agreement + ("" if row.is_consistent else ", **differ**"),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    cases = find_cases()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"default: all of {', '.join(cases)}")
    parser.add_argument("--reprise", type=Path, required=True, help="the binary to measure")
    parser.add_argument("--repeats", type=int, default=3, help="runs per measurement")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(cases):
        parser.error(f"unknown case {unknown.pop()}; choose from {', '.join(cases)}")
    # Overrides meant for old OpenBLAS builds would slow the peers.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)

    print(HEADER, "|---" * (HEADER.count("|") - 1) + "|", sep="\n", flush=True)
    all_passed = True
    for name in options.cases or cases:
        with tempfile.TemporaryDirectory() as directory:
            try:
                rows = cases[name](
                    BenchmarkContext(options.reprise.resolve(), Path(directory), options.repeats)
                )
            except RuntimeError as error:
                print(f"{name}: {error}", file=sys.stderr)
                all_passed = False
                continue
        print(*map(format_row, rows), sep="\n", flush=True)
        all_passed &= all(row.is_consistent for row in rows)
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
