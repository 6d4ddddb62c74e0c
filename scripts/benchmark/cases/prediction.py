"""Benchmarks `reprise predict`: reading new rows, labelling them and writing them as CSV.

reprise is timed as the whole process. The peer is timed after start-up and fitting: pandas reads and
writes with pyarrow, and scikit-learn labels the rows, given the clusters that reprise found.
"""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
from harness import BenchmarkContext, Comparison, time_call
from pyarrow import csv
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

COLUMN_COUNT = 8
CLUSTER_COUNT = 10
# A row at almost the same distance from two clusters may differ by rounding or a last iteration.
MIN_AGREEMENT = 0.999


def generate_rows(row_count: int, seed: int) -> pd.DataFrame:
    centres = np.random.default_rng(0).uniform(-4, 4, (CLUSTER_COUNT, COLUMN_COUNT))
    rng = np.random.default_rng(seed)
    rows = rng.normal(centres[rng.integers(0, CLUSTER_COUNT, row_count)])
    return pd.DataFrame(rows.round(4)).add_prefix("feature")


def time_peer_prediction(method: str) -> tuple[float, list[int]]:
    training = pd.read_csv("clustered.csv")
    labels = training.pop("cluster")
    model = NearestCentroid() if method == "k-means" else KNeighborsClassifier(1, n_jobs=-1)
    model.fit(training, labels)

    def label_file() -> pd.Series:
        rows = pd.read_csv("new.csv", engine="pyarrow")
        rows["cluster"] = model.predict(rows)
        csv.write_csv(pa.Table.from_pandas(rows), io.BytesIO())
        return rows["cluster"]

    seconds, predicted = time_call(label_file)
    return seconds, predicted.tolist()


def compare_predictions(
    context: BenchmarkContext, training_count: int, new_count: int
) -> list[Comparison]:
    generate_rows(training_count, 1).to_csv(context.directory / "training.csv", index=False)
    generate_rows(new_count, 2).to_csv(context.directory / "new.csv", index=False)
    comparisons = []
    for method, peer_name in [("k-means", "NearestCentroid"), ("genie", "KNeighborsClassifier")]:
        flags = f"-m {method} -k {CLUSTER_COUNT} --set distance=euclidean --save-model model"
        context.measure_process(
            [context.reprise, "cluster", "training.csv", "-o", "clustered.csv", *flags.split()]
        )
        ours = context.measure_fastest(
            lambda: context.measure_process([context.reprise, "predict", "model", "new.csv"])
        )
        peer = context.measure_peer(time_peer_prediction, method)
        agreement = (pd.read_csv(io.StringIO(ours.output))["cluster"] == peer.output).mean()
        comparisons.append(
            Comparison(
                f"predict {new_count:,} rows, {method} on {training_count:,}",
                f"pyarrow and scikit-learn {peer_name}",
                ours,
                peer,
                f"{agreement:.2%} equal labels",
                agreement >= MIN_AGREEMENT,
            )
        )
    return comparisons


def benchmark_predict_small(context: BenchmarkContext) -> list[Comparison]:
    return compare_predictions(context, 1000, 1000)


def benchmark_predict_large(context: BenchmarkContext) -> list[Comparison]:
    return compare_predictions(context, 20_000, 200_000)


CASES = [benchmark_predict_small, benchmark_predict_large]
