"""Checks that the estimators follow scikit-learn's conventions."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import reprise

CLASS_NAMES = [*reprise.cluster.__all__, *reprise.transform.__all__]
TABLE_CLUSTERERS = [name for name in reprise.cluster.__all__ if name != "Glyphs"]
EXEMPTIONS = {
    "AffinityPropagation": {"check_clustering": "sets `max_iter` on any class of this name"},
    "OPTICS": {"check_fit2d_1sample": "sets `min_samples` on any class of this name"},
}
"""The checks that fail because they take a class for scikit-learn's own, with the reasons."""


def build_estimator(name: str) -> Any:
    """Creates the estimator `name`, with three clusters if it needs their number."""
    estimator = getattr(reprise, name)()
    return estimator.set_params(n_clusters=3) if getattr(estimator, "n_clusters", 0) else estimator


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CLASS_NAMES)
def test_check_estimator_passes(name: str) -> None:
    exemptions = EXEMPTIONS.get(name, {})
    results = estimator_checks.check_estimator(build_estimator(name), on_fail=None)
    failures = {row["check_name"]: row["exception"] for row in results if row["status"] == "failed"}
    assert failures.keys() == exemptions.keys(), failures
    # scikit-learn has almost no checks for an estimator of three-dimensional arrays.
    assert name == "Glyphs" or len(results) > 30


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", EXEMPTIONS)
def test_an_exempt_check_passes_under_another_class_name(name: str) -> None:
    for check in EXEMPTIONS[name]:
        getattr(estimator_checks, check)("Renamed", build_estimator(name))


@pytest.mark.filterwarnings("ignore::reprise.RepriseWarning")
@pytest.mark.parametrize("name", TABLE_CLUSTERERS)
def test_a_pickled_pipeline_predicts_its_training_labels(name: str) -> None:
    points, _ = make_blobs(90, centers=3, random_state=1)
    pipeline = make_pipeline(StandardScaler(), build_estimator(name))
    labels = pipeline.fit_predict(points)
    restored = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(restored.predict(points), labels)
    np.testing.assert_array_equal(restored.predict(points + 0.1), pipeline.predict(points + 0.1))


@pytest.mark.filterwarnings("ignore::reprise.RepriseWarning")
@pytest.mark.parametrize("name", TABLE_CLUSTERERS)
def test_grid_search_scores_every_estimator(name: str) -> None:
    points, classes = make_blobs(90, centers=3, random_state=1)
    grid = {"distance": ["mixed", "euclidean"]}
    search = GridSearchCV(
        build_estimator(name), grid, scoring="adjusted_rand_score", cv=2, error_score="raise"
    )
    assert search.fit(points, classes).best_score_ > 0.3


@pytest.mark.parametrize("scoring", [None, "adjusted_rand_score"])
def test_grid_search_finds_the_cluster_count(frame: pd.DataFrame, scoring: str | None) -> None:
    search = GridSearchCV(reprise.KPrototypes(), {"n_clusters": [2, 3, 5]}, scoring=scoring, cv=2)
    search.fit(frame, frame.index % 3 if scoring else None)
    assert search.best_params_ == {"n_clusters": 3}


def test_mixed_distances_feed_a_precomputed_method(frame: pd.DataFrame) -> None:
    pipeline = make_pipeline(reprise.MixedDistance(), reprise.PAM(3, distance="precomputed"))
    labels = pipeline.fit(frame[:90]).predict(frame[90:])
    assert adjusted_rand_score(frame.index[90:] % 3, labels) == 1


def test_a_refit_drops_the_earlier_attributes(frame: pd.DataFrame) -> None:
    model = reprise.KMeans(3).fit(frame)
    assert list(model.feature_names_in_) == list(frame)
    assert not hasattr(model.fit(np.eye(4)[:, :3]), "feature_names_in_")
    assert not hasattr(clone(model), "labels_")


def test_a_scikit_learn_parameter_name_points_to_ours() -> None:
    with pytest.raises(TypeError, match="`min_samples` is called `min_points` in DBSCAN"):
        reprise.DBSCAN(min_samples=3)  # type: ignore[call-arg]
