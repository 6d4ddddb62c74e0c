"""Tests the conversion of arrays and frames, and what a fitted estimator reports."""

import datetime
import decimal
import pickle
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import reprise

POINTS = np.array([[0, 1], [1, 0], [2, 1], [50, 60], [51, 61]])
DAYS = [datetime.datetime(2024, 1, day) for day in (1, 2, 5)]


def test_a_mixed_frame_gets_its_types_and_groups(frame: pd.DataFrame) -> None:
    model = reprise.Auto().fit(frame)
    assert adjusted_rand_score(frame.index % 3, model.labels_) == 1
    assert model.column_types_ == {
        **dict.fromkeys(["income", "visits"], "numeric"),
        **dict.fromkeys(["region", "member"], "categorical"),
        "plan": "ordinal",
    }


def test_every_frame_library_gives_the_same_distances(frame: pd.DataFrame) -> None:
    expected = reprise.MixedDistance().fit_transform(frame)
    plan_type = pl.Enum(frame["plan"].cat.categories.tolist())
    polars_frame = pl.from_pandas(frame).cast({"plan": pl.String}).cast({"plan": plan_type})
    assert_array_equal(reprise.MixedDistance(ordinal="plan").fit_transform(polars_frame), expected)
    for backend in ("numpy_nullable", "pyarrow"):
        converted = frame.convert_dtypes(dtype_backend=backend)
        assert_array_equal(reprise.MixedDistance().fit_transform(converted), expected)
    transformer = reprise.MixedDistance(levels={3: ["free", "basic", "pro"]})
    assert_array_equal(transformer.fit_transform(frame.to_numpy()), expected)


@pytest.mark.parametrize(
    "points",
    [
        POINTS.tolist(),
        POINTS.astype(np.uint8),
        POINTS.astype(np.float16),
        POINTS.astype(np.float32),
        POINTS.astype(">f8"),
        POINTS.astype(object),
        POINTS.astype(str),
        np.asfortranarray(POINTS, float),
        np.repeat(POINTS.astype(float), 2, axis=1)[:, ::-2],
        np.ma.masked_equal(np.where(POINTS == 2, 999, POINTS), 999),
        pd.DataFrame(POINTS),
        pl.DataFrame(POINTS),
        pd.DataFrame({"embedding": list(POINTS)}),
    ],
)
def test_every_form_of_a_matrix_gives_the_same_labels(points: Any) -> None:
    model = reprise.KMeans(2).fit(points)
    assert model.labels_.tolist() == model.predict(points).tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    "values",
    [
        DAYS,
        [day.date() for day in DAYS],
        [day.replace(tzinfo=datetime.UTC) for day in DAYS],
        [day - DAYS[0] for day in DAYS],
        [datetime.time(hour) for hour in (1, 2, 5)],
        [decimal.Decimal(number) for number in ("0.1", "0.2", "0.5")],
        ["2024-01-01", "2024-01-02", "2024-01-05"],
    ],
)
def test_temporal_and_decimal_columns_are_numbers(library: Any, values: list[Any]) -> None:
    table = library.DataFrame({"value": [*values, None]})
    transformer = reprise.MixedDistance().fit(table)
    assert_allclose(transformer.transform(table)[0], [0, 0.25, 1, 1], atol=1e-6)


def test_numbers_keep_every_bit() -> None:
    values = 1 + np.finfo(float).eps * np.array([0, 1, 1000, 1001])
    for table in (values[:, None], pd.DataFrame({"value": values})):
        model = reprise.PAM(2).fit(table)
        assert model.labels_.tolist() == [0, 0, 1, 1]
        assert_array_equal(model.cluster_centers_[:, 0], values[model.cluster_centers_indices_])


def test_an_excluded_column_gives_a_warning_at_the_caller(frame: pd.DataFrame) -> None:
    frame = frame.assign(customer_id=frame.index + 1000, blob=1j)
    with pytest.warns(reprise.RepriseWarning) as records:
        model = reprise.KPrototypes(3).fit(frame)
    assert [str(record.message) for record in records] == [
        "left out (identifier): customer_id",
        "left out (unsupported type): blob",
    ]
    assert {record.filename for record in records} == {__file__}
    assert_array_equal(model.predict(frame.iloc[:, :5]), model.labels_)


def test_new_rows_are_matched_by_column_name(frame: pd.DataFrame) -> None:
    model = pickle.loads(pickle.dumps(reprise.KPrototypes(3).fit(frame)))
    assert_array_equal(model.predict(frame.iloc[:, ::-1].assign(other=1)), model.labels_)
    assert_array_equal(model.predict(frame[4:5]), model.labels_[4:5])
    with pytest.warns(reprise.RepriseWarning, match="`region`.*`east`"):
        assert_array_equal(model.predict(frame.assign(region="east")), model.labels_)
    with pytest.raises(ValueError, match="`visits`"):
        model.predict(frame.drop(columns="visits"))


def test_named_columns_are_not_matched_by_position() -> None:
    table = pd.DataFrame(POINTS * [1.5, -1.5], columns=["a", "b"])
    model = reprise.KMeans(2).fit(table)
    assert_array_equal(model.predict(table[["b", "a"]]), model.labels_)
    assert_array_equal(model.predict(table.to_numpy()), model.labels_)


def test_a_row_without_values_is_noise() -> None:
    points = np.vstack([POINTS, [np.nan, np.nan]])
    assert reprise.KMeans(2).fit_predict(points).tolist() == [0, 0, 0, 1, 1, -1]


def test_centres_are_in_the_units_of_the_columns(frame: pd.DataFrame) -> None:
    expected = np.array([[1, 2 / 3], [50.5, 60.5]])
    assert_allclose(reprise.KMeans(2).fit(POINTS).cluster_centers_, expected)
    model = reprise.KPrototypes(3).fit(frame)
    assert model.cluster_centers_[:, 2].tolist() == ["north", "south", "west"]
    assert not hasattr(reprise.DBSCAN(min_points=2).fit(POINTS), "cluster_centers_")


def test_fdca_reports_its_decision_graph(frame: pd.DataFrame) -> None:
    model = reprise.FDCA(3, dc=0.05, missing_policy="pairwise").fit(frame)
    distances = reprise.MixedDistance().fit_transform(frame)
    assert model.dc_ == pytest.approx(0.05)
    assert_array_equal(model.rho_, (distances < 0.05).sum(axis=1) - 1)
    assert set(np.argsort(model.delta_)[-3:]) == set(model.cluster_centers_indices_)


def test_glyphs_clusters_an_array_of_images() -> None:
    digits = load_digits(n_class=2)
    images = np.kron(digits.images[:60] * 15, np.ones((3, 3)))
    model = pickle.loads(pickle.dumps(reprise.Glyphs(2).fit(images[:50])))
    assert adjusted_rand_score(digits.target[:60], model.predict(images)) == 1
    with pytest.raises(ValueError, match="whole numbers from 0 to 255"):
        model.fit(images / 255)


@pytest.mark.parametrize(
    ("parameters", "table", "message"),
    [
        ({}, [[0.0], [np.inf]], r"\[1, 0\] is infinite"),
        ({}, pd.DataFrame({"a": []}), "no rows"),
        ({}, pd.DataFrame(), "no rows"),
        ({}, pd.DataFrame(POINTS, columns=["a", "a"]), "several columns are called `a`"),
        ({}, np.zeros((2, 2, 2, 2)), "4 dimensions"),
        ({"n_clusters": 9}, POINTS, "k-means: "),
        ({"n_clusters": 0}, POINTS, "at least 1, not 0"),
        ({"n_clusters": 2.5}, POINTS, "a whole number"),
        ({"n_clusters": float("nan")}, POINTS, "a finite number"),
        ({"n_clusters": object()}, POINTS, "must be a number"),
        ({"random_state": -1}, POINTS, "`random_state`"),
        ({"distance": "euclidian"}, POINTS, 'did you mean "euclidean"'),
        ({"categorical": "bb"}, pd.DataFrame(POINTS, columns=["a", "b"]), "column `bb`"),
        ({"categorical": [2]}, POINTS, "index 2"),
    ],
)
def test_bad_input_raises_value_error(parameters: dict[str, Any], table: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        reprise.KMeans(2).set_params(**parameters).fit(table)
