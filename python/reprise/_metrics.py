"""Builds a function for each metric of the registry."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from reprise import _native
from reprise._data import read_training_data
from reprise._registry import COLUMN_OPTIONS


def _encode_classes(labels: Any) -> NDArray[np.int64]:
    """Numbers the distinct `labels` in sorted order, with -1 for a missing one."""
    if np.ndim(labels) != 1:
        raise ValueError(f"labels must have 1 dimension, not {np.ndim(labels)}")
    values = labels if isinstance(labels, np.ndarray | pd.Series) else pd.Series(list(labels))
    return np.asarray(pd.factorize(values, sort=True)[0], np.int64)


def _encode_clusters(labels: ArrayLike) -> NDArray[np.int64]:
    codes, values = _encode_classes(labels), np.asarray(labels)
    is_present = codes >= 0
    codes[is_present] = np.where(values[is_present] == -1, -1, codes[is_present])
    return codes


def _to_float(score: float | None) -> float:
    return math.nan if score is None else score


def _build_external_metric(name: str) -> Callable[..., float]:
    def compute(
        labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster"
    ) -> float:
        labels, classes = _encode_clusters(labels_pred), _encode_classes(labels_true)
        return _to_float(_native.score_clustering(name, labels, noise_policy, classes=classes))

    return compute


def _build_internal_metric(name: str) -> Callable[..., float]:
    def compute(
        X: Any, labels: ArrayLike, *, noise_policy: str = "cluster", **options: Any
    ) -> float:
        keys = [option.key for option in COLUMN_OPTIONS if option.key in options]
        column_options = {key: value for key in keys if (value := options.pop(key)) is not None}
        data, _ = read_training_data(X, column_options, options.get("distance") == "precomputed")
        if "wavelet_transform" in options:
            options["transform"] = options.pop("wavelet_transform")
        score = _native.score_clustering(
            name, _encode_clusters(labels), noise_policy, data=data, representation=options
        )
        return _to_float(score)

    return compute


def _build_test_metric(name: str) -> Callable[..., float]:
    def compute(
        labels_true: ArrayLike, labels_pred: ArrayLike, test_true: ArrayLike, test_pred: ArrayLike
    ) -> float:
        def concatenate(first: ArrayLike, second: ArrayLike) -> NDArray[Any]:
            return np.concatenate([np.asarray(first, object), np.asarray(second, object)])

        classes = _encode_classes(concatenate(labels_true, test_true))
        clusters = _encode_clusters(concatenate(labels_pred, test_pred))
        classes, test_classes = np.split(classes, [np.size(labels_true)])
        clusters, test_clusters = np.split(clusters, [np.size(labels_pred)])
        test = (test_clusters, test_classes)
        score = _native.score_clustering(name, clusters, "cluster", classes=classes, test=test)
        return _to_float(score)

    return compute


def _build_ranking_metric(name: str) -> Callable[..., float]:
    def compute(
        labels_true: ArrayLike,
        rankings: Iterable[ArrayLike],
        *,
        n: int = 30,
        queries: Sequence[int] | None = None,
        marked: Sequence[Sequence[int]] | None = None,
    ) -> float:
        def to_indices(rows: Any) -> NDArray[np.int64]:
            return np.asarray(rows).astype(np.int64, casting="same_kind" if len(rows) else "unsafe")

        orders = [to_indices(ranking) for ranking in rankings]
        score = _native.score_rankings(
            name.replace("@N", f"@{n}"),
            _encode_classes(labels_true),
            orders,
            to_indices(range(len(orders)) if queries is None else queries),
            [to_indices(rows) for rows in ([()] * len(orders) if marked is None else marked)],
        )
        return _to_float(score)

    return compute


def build_metric(metric: dict[str, str]) -> Callable[..., float]:
    """Creates the function of `metric`, an entry of the registry."""
    builders = {
        "external": _build_external_metric,
        "internal": _build_internal_metric,
        "test": _build_test_metric,
        "ranking": _build_ranking_metric,
    }
    function = builders[metric["kind"]](metric["name"])
    function.__name__ = function.__qualname__ = metric["name"].removesuffix("@N")
    function.__module__ = "reprise.metrics"
    function.__doc__ = f"{metric['summary']}."
    return function
