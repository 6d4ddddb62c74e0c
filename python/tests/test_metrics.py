"""Compares the metrics with scikit-learn's and with values worked out from their definitions."""

import math
from collections.abc import Callable

import numpy as np
import pytest
from sklearn import metrics as peers

from reprise import metrics

RNG = np.random.default_rng(0)
POINTS = RNG.normal(size=(80, 3))
CLASSES = RNG.choice(["cat", "dog", "fox"], size=80)
LABELS = RNG.choice([-1, 0, 5, 9], size=80)
Metric = Callable[..., float]


@pytest.mark.parametrize(
    ("metric", "peer"),
    [
        (metrics.ari, peers.adjusted_rand_score),
        (metrics.rand, peers.rand_score),
        (metrics.ami, peers.adjusted_mutual_info_score),
        (metrics.nmi, peers.normalized_mutual_info_score),
        (metrics.fmi, peers.fowlkes_mallows_score),
        (metrics.homogeneity, peers.homogeneity_score),
        (metrics.completeness, peers.completeness_score),
        (metrics.v_measure, peers.v_measure_score),
    ],
)
def test_external_metrics_equal_scikit_learn(metric: Metric, peer: Metric) -> None:
    assert metric(CLASSES, LABELS) == pytest.approx(peer(CLASSES, LABELS))


@pytest.mark.parametrize(
    ("metric", "peer"),
    [
        (metrics.silhouette, peers.silhouette_score),
        (metrics.calinski_harabasz, peers.calinski_harabasz_score),
        (metrics.davies_bouldin, peers.davies_bouldin_score),
    ],
)
def test_internal_metrics_equal_scikit_learn(metric: Metric, peer: Metric) -> None:
    actual = metric(POINTS, LABELS, distance="euclidean")
    assert actual == pytest.approx(peer(POINTS, LABELS), rel=1e-5)


def test_noise_and_unknown_classes_can_be_left_out() -> None:
    classes, labels = np.array(["a", "a", "b", "b", "b", None]), [0, 0, 1, 1, -1, 0]
    assert metrics.ari(classes, labels, noise_policy="exclude") == 1
    assert metrics.ari(classes, labels) < 1
    assert math.isnan(metrics.silhouette(POINTS, [0] * 80))


def test_recognition_maps_clusters_to_their_majority_class() -> None:
    assert (
        metrics.recognition(["a", "a", "b"], [4, 4, 2], ["a", "a", "b", "b"], [4, 2, 2, 2]) == 0.75
    )


def test_ranking_metrics_average_over_queries() -> None:
    classes, rankings = ["a", "b", "a", "b"], [[0, 2, 1, 3], [1, 0, 3, 2]]
    assert metrics.precision(classes, rankings, n=2) == 0.75
    assert metrics.map(classes, rankings) == pytest.approx((1 + (1 + 2 / 3) / 2) / 2)
    with pytest.raises(ValueError, match="indices into the 4 true labels"):
        metrics.map(classes, [[0, 4]])


def test_unequal_lengths_raise_value_error() -> None:
    with pytest.raises(ValueError, match="79 true labels and 80 cluster labels"):
        metrics.ari(CLASSES[1:], LABELS)
    with pytest.raises(ValueError, match="79 rows and 80 cluster labels"):
        metrics.silhouette(POINTS[1:], LABELS)
