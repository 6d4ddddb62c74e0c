"""A Gaussian mixture from scikit-learn, as a `command` method."""

import json
import os
import sys
import time

import pandas as pd
from sklearn.mixture import GaussianMixture

parameters = json.loads(os.environ["REPRISE_PARAMETERS"])
# Only an empty cell is missing: "NA" may be a category.
table = pd.read_csv(sys.stdin, keep_default_na=False, na_values=[""])
categories = [
    name
    for name, kind in zip(table.columns, os.environ["REPRISE_TYPES"], strict=True)
    if kind == "c"
]

start_time = time.perf_counter()
numbers = pd.get_dummies(table, columns=categories, dtype=float)
model = GaussianMixture(
    parameters["k"], covariance_type=parameters["covariance"], random_state=int(sys.argv[1])
)
labels = model.fit_predict(numbers.fillna(numbers.mean()))
print(f"fit_seconds={time.perf_counter() - start_time}")
print(*labels, sep="\n")
