"""Scores `auto` on other data than the catalogue's, and prints the tables of docs/auto.md.

    python scripts/auto/study.py DIRECTORY held-out|development|generated [--ablation]

Needs the packages of requirements.txt here, and R with mlbench, kernlab, mclust, rrcov, GGally
and factoextra.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import generated
import genieclust
import numpy as np
import pandas as pd
import public
from sklearn.metrics import adjusted_rand_score

STEPS = ["shapes", "scales", "gaps", "weights", "mixture", "likelihood"]
KNOWN_K = {"k": "classes"}

Methods = dict[str, dict[str, object]]

AUTO: Methods = {"auto": {"name": "auto"}, "auto, k": {"name": "auto", **KNOWN_K}}
BASELINES: Methods = {
    "HDBSCAN": {"name": "hdbscan"},
    "PAM, silhouette": {"name": "pam"},
    "PAM, k": {"name": "pam", **KNOWN_K},
    "k-means, k": {"name": "k-means", **KNOWN_K},
}
ABLATION: Methods = {
    f"{title}, no {step}": {**keys, "without": step}
    for title, keys in AUTO.items()
    for step in STEPS
}


def load_split(split: str) -> Iterator[tuple[str, pd.DataFrame]]:
    if split == "generated":
        # auto was developed on other seeds.
        return generated.generate_tables(seed=1, tables_per_family=10)
    return public.load_tables(public.HELD_OUT if split == "held-out" else public.DEVELOPMENT)


def compute_genie_ari(file: Path) -> float:
    """Scores Genie with known k, on mean-imputed z-scores and one-hot categories."""
    table = pd.read_csv(file)
    classes = table.pop("label")
    numbers = table.select_dtypes("number")
    scaled = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    levels = [pd.get_dummies(table[name]) for name in table.columns.difference(numbers.columns)]
    points = np.hstack([scaled, *levels]).astype(float)
    labels = genieclust.Genie(n_clusters=classes.nunique()).fit_predict(points)
    return float(adjusted_rand_score(classes, labels))


def format_toml_entry(kind: str, keys: dict[str, object]) -> str:
    return f"\n[[{kind}]]\n" + "".join(
        f"{key} = {json.dumps(value)}\n" for key, value in keys.items()
    )


def write_spec(directory: Path, split: str, methods: Methods) -> Path:
    spec = 'metrics = ["ari", "clusters"]\n'
    (directory / split).mkdir(parents=True, exist_ok=True)
    for name, table in load_split(split):
        path = f"{split}/{name}.csv"
        table.to_csv(directory / path, index=False)
        distance = "euclidean" if name.startswith("plot") else "mixed"
        keys = {"title": name, "path": path, "label": "label", "distance": distance}
        spec += format_toml_entry("dataset", {**keys})
    spec += "".join(
        format_toml_entry("method", {"title": title, **keys}) for title, keys in methods.items()
    )
    file = directory / f"{split}.toml"
    file.write_text(spec)
    return file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="for the data and the results")
    parser.add_argument("split", choices=["held-out", "development", "generated"])
    parser.add_argument("--ablation", action="store_true", help="instead of the baselines")
    parser.add_argument("--reprise", default="reprise", help="the executable")
    options = parser.parse_args()

    baselines = {} if options.split == "generated" else BASELINES
    methods = AUTO | (ABLATION if options.ablation else baselines)
    spec = write_spec(options.directory, options.split, methods)
    results = options.directory / "results"
    subprocess.run([options.reprise, "run", spec, "--out", results], check=True, stdout=sys.stderr)

    scores = pd.read_csv(results / options.split / "scores.csv").query("metric == 'ari'")
    scores_by_dataset = scores.pivot_table("value", "dataset", "method")[list(methods)]
    if options.split != "generated" and not options.ablation:
        files = (
            options.directory / options.split / f"{name}.csv" for name in scores_by_dataset.index
        )
        scores_by_dataset["Genie, k"] = [compute_genie_ari(file) for file in files]
        print(scores_by_dataset.to_markdown(floatfmt=".2f"), end="\n\n")
    print(
        scores_by_dataset.groupby(lambda name: name.split(".")[0])
        .mean()
        .to_markdown(floatfmt=".3f")
    )


if __name__ == "__main__":
    main()
