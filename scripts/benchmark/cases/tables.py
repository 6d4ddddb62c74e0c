"""Benchmarks table reading and type inference.

reprise is timed as the whole `reprise init` process, and the peer as one call after start-up.
"""

import io
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from harness import BenchmarkContext, Comparison, time_call
from scipy.io import arff

ROW_COUNT = 1_000_000
REGIONS = ["north", "south", "east", "west", "centre"]


def generate_mixed_table(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    numbers = {f"x{index}": rng.normal(5, 5, rows).round(4) for index in range(6)}
    categories = {f"region{index}": rng.choice(REGIONS, rows) for index in range(4)}
    return pd.DataFrame(numbers | categories)


def read_with_peer(name: str, options: dict[str, Any]) -> pd.DataFrame:
    if name.endswith(".xlsx"):
        return pd.read_excel(name, **options)
    if name.endswith(".arff"):
        return pd.DataFrame(arff.loadarff(name)[0])
    return pd.read_csv(name, **options)


def time_peer_read(name: str, options: dict[str, Any]) -> tuple[float, list[str]]:
    seconds, table = time_call(lambda: read_with_peer(name, options))
    return seconds, list(table.select_dtypes(["number", "datetime"]).columns)


def time_polars_read(name: str) -> tuple[float, list[str]]:
    seconds, table = time_call(lambda: pl.read_csv(name))
    return seconds, [name for name, data_type in table.schema.items() if data_type.is_numeric()]


def compare_readers(
    context: BenchmarkContext, workload: str, table: pd.DataFrame, path: Path, **options: Any
) -> Comparison:
    ours = context.measure_fastest(lambda: context.measure_process([context.reprise, "init", path]))
    peer = context.measure_peer(time_peer_read, path.name, options)
    # The spec of a very wide table lists no types.
    numeric = tomllib.loads(ours.output)["dataset"][0].get("numeric", list(table.columns))
    stdout = context.measure_process([context.reprise, "cluster", path, "--k", "1"]).output
    is_consistent = numeric == peer.output and table.equals(
        pd.read_csv(io.StringIO(stdout)).drop(columns="cluster")
    )
    name = {".xlsx": "pandas read_excel", ".arff": "SciPy loadarff"}.get(path.suffix)
    engine = f", {options['engine']}" if "engine" in options else ""
    agreement = "same cells and types" if is_consistent else "cells or types differ"
    return Comparison(
        workload, (name or "pandas read_csv") + engine, ours, peer, agreement, is_consistent
    )


def compare_csv_readers(context: BenchmarkContext, row_count: int) -> list[Comparison]:
    table, path = generate_mixed_table(row_count), context.directory / "t.csv"
    table.to_csv(path, index=False)
    workload = f"read {row_count:,} rows of 10 mixed columns"
    with_pandas = compare_readers(context, workload, table, path)
    peer = context.measure_peer(time_polars_read, path.name)
    has_same_types = peer.output == list(table.select_dtypes("number").columns)
    with_polars = replace(
        with_pandas,
        peer_name="polars read_csv",
        peer=peer,
        is_consistent=with_pandas.is_consistent and has_same_types,
    )
    return [with_pandas, with_polars]


def benchmark_read_short_csv(context: BenchmarkContext) -> list[Comparison]:
    return compare_csv_readers(context, ROW_COUNT // 10)


def benchmark_read_long_csv(context: BenchmarkContext) -> list[Comparison]:
    return compare_csv_readers(context, ROW_COUNT)


def benchmark_read_gzipped_csv(context: BenchmarkContext) -> list[Comparison]:
    table, path = generate_mixed_table(ROW_COUNT), context.directory / "t.csv.gz"
    table.to_csv(path, index=False, compression={"method": "gzip", "compresslevel": 1})
    workload = f"read {ROW_COUNT:,} rows of 10 mixed columns, gzipped"
    return [compare_readers(context, workload, table, path)]


def benchmark_read_unusual_csv(context: BenchmarkContext) -> list[Comparison]:
    rng, path = np.random.default_rng(0), context.directory / "t.csv"
    wide = pd.DataFrame(rng.normal(0, 1, (1000, 10_000)).round(3)).add_prefix("gene")
    wide.to_csv(path, index=False)
    rows = [compare_readers(context, "read 1,000 rows of 10,000 columns", wide, path)]
    seconds = rng.integers(0, 10**8, ROW_COUNT).astype("timedelta64[s]")
    sales = pd.DataFrame(
        {
            "order": [f"U{number:08}" for number in rng.permutation(ROW_COUNT)],
            "shop": [f"Shop {number}" for number in rng.integers(0, 50_000, ROW_COUNT)],
            "time": np.datetime_as_string(np.datetime64("2020-01-01") + seconds),
            "price": np.where(rng.random(ROW_COUNT) < 0.5, np.nan, rng.random(ROW_COUNT).round(2)),
        }
    )
    sales.to_csv(path, index=False)
    workload = f"read {ROW_COUNT:,} identifiers, times, missing values and 50,000 categories"
    return [*rows, compare_readers(context, workload, sales, path, parse_dates=["time"])]


def benchmark_read_other_formats(context: BenchmarkContext) -> list[Comparison]:
    table, path = generate_mixed_table(200_000), context.directory / "t.arff"
    arff_types = {True: "numeric", False: "{" + ",".join(REGIONS) + "}"}
    header = "".join(f"@attribute {name} {arff_types[name[0] == 'x']}\n" for name in table.columns)
    path.write_text(f"@relation t\n{header}@data\n{table.to_csv(index=False, header=False)}")
    rows = [compare_readers(context, "read 200,000 rows of ARFF", table, path)]
    table, path = generate_mixed_table(50_000), context.directory / "t.xlsx"
    table.to_excel(path, index=False)
    return [
        *rows,
        compare_readers(context, "read 50,000 rows of xlsx", table, path, engine="calamine"),
    ]


CASES = [
    benchmark_read_short_csv,
    benchmark_read_long_csv,
    benchmark_read_gzipped_csv,
    benchmark_read_unusual_csv,
    benchmark_read_other_formats,
]
