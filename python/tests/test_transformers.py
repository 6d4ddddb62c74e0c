"""Compares the transformers with independent answers."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier

import reprise


def test_mixed_distances_use_the_training_ranges() -> None:
    training = pd.DataFrame({"age": [20.0, 30.0, 60.0], "city": ["Oslo", "Rome", "Oslo"]})
    new_rows = pd.DataFrame({"age": [70.0, np.nan, 20.0], "city": ["Oslo", "Rome", "Bern"]})
    transformer = reprise.MixedDistance(categorical="city").fit(training)
    with pytest.warns(reprise.RepriseWarning, match="`Bern`"):
        distances = pickle.loads(pickle.dumps(transformer)).transform(new_rows)
    assert_allclose(distances, np.array([[0.5, 1, 0.125], [1, 0, 1], [0.5, 0.625, 1]]))


def test_kernel_pca_equals_scikit_learn() -> None:
    training, new_rows = np.split(np.random.default_rng(0).normal(size=(120, 4)), [100])
    ours, peer = reprise.KernelPCA(3), decomposition.KernelPCA(3, kernel="rbf")
    actual, expected = ours.fit_transform(training), peer.fit_transform(training)
    signs = np.sign((actual * expected).sum(axis=0))
    assert_allclose(actual * signs, expected, atol=1e-4)
    assert_allclose(ours.transform(new_rows) * signs, peer.transform(new_rows), atol=1e-4)


def test_umap_projects_new_rows_into_their_clusters() -> None:
    points, classes = make_blobs(300, n_features=20, centers=4, random_state=0)
    transformer = reprise.UMAP().fit(points[:200])
    coordinates = transformer.transform(points)
    classifier = KNeighborsClassifier().fit(coordinates[:200], classes[:200])
    assert classifier.score(coordinates[200:], classes[200:]) == 1
    assert_array_equal(reprise.UMAP().fit_transform(points[:200]), coordinates[:200])
    assert (reprise.UMAP(random_state=1).fit_transform(points[:200]) != coordinates[:200]).any()


@pytest.mark.parametrize("name", reprise.transform.__all__)
def test_new_columns_are_matched_by_name(name: str) -> None:
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["a", "b", "c"])
    transformer = getattr(reprise, name)().fit(table)
    assert_array_equal(transformer.transform(table[["c", "a", "b"]]), transformer.transform(table))


def test_a_transformer_can_return_a_frame(frame: pd.DataFrame) -> None:
    transformer = reprise.KernelPCA().set_output(transform="pandas")
    assert list(transformer.fit_transform(frame[["visits"]])) == ["kernelpca0", "kernelpca1"]
    with pytest.raises(ValueError, match="column `region` is categorical"):
        transformer.fit(frame[["visits", "region"]])
