# Generated from the registry by `UPDATE_STUBS=1 pytest python/tests/test_stubs.py`.

from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike

__all__ = [
    "accuracy",
    "ami",
    "ami_max",
    "ari",
    "calinski_harabasz",
    "clusters",
    "completeness",
    "davies_bouldin",
    "dbcv",
    "fmi",
    "homogeneity",
    "inertia",
    "macro_purity",
    "map",
    "marks",
    "nmi",
    "noise",
    "precision",
    "purity",
    "r_false",
    "r_true",
    "rand",
    "recall",
    "recognition",
    "silhouette",
    "unseen_precision",
    "v_measure",
]

def accuracy(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster"
) -> float:
    """Fraction of rows that are correct under the best one-to-one matching of clusters to classes; noise is wrong."""

def purity(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster"
) -> float:
    """Fraction of rows that are in their cluster's majority class; noise is wrong."""

def macro_purity(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster"
) -> float:
    """Mean over clusters of the majority class's fraction, as in the FDCA paper; noise is excluded."""

def ari(labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster") -> float:
    """Adjusted Rand index."""

def rand(labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster") -> float:
    """Fraction of pairs of rows on which the clusters and the classes agree."""

def fmi(labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster") -> float:
    """Fowlkes–Mallows index: the geometric mean of precision and recall over pairs of rows."""

def nmi(labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster") -> float:
    """Mutual information over the mean of the two entropies."""

def ami(labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster") -> float:
    """Mutual information adjusted for chance, over the mean of the two entropies."""

def ami_max(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster"
) -> float:
    """Mutual information adjusted for chance, over the larger entropy, as in most papers before 2019."""

def homogeneity(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster"
) -> float:
    """Mutual information over the entropy of the classes; 1 if no cluster mixes classes."""

def completeness(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster"
) -> float:
    """Mutual information over the entropy of the clusters; 1 if no class is split."""

def v_measure(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster"
) -> float:
    """Harmonic mean of homogeneity and completeness, which equals `nmi`."""

def silhouette(
    X: Any, labels: ArrayLike, *, noise_policy: str = "cluster", **options: Any
) -> float:
    """Mean silhouette width on the data set's distance, estimated from a sample above 50,000 rows; a singleton counts 0."""

def calinski_harabasz(
    X: Any, labels: ArrayLike, *, noise_policy: str = "cluster", **options: Any
) -> float:
    """Ratio of the variance between clusters to the variance within them."""

def davies_bouldin(
    X: Any, labels: ArrayLike, *, noise_policy: str = "cluster", **options: Any
) -> float:
    """Mean over clusters of the largest ratio of two clusters' radii to the distance between their centroids."""

def inertia(X: Any, labels: ArrayLike, *, noise_policy: str = "cluster", **options: Any) -> float:
    """Sum of the squared Euclidean distances from the rows to their cluster's centroid."""

def dbcv(X: Any, labels: ArrayLike, *, noise_policy: str = "cluster", **options: Any) -> float:
    """Density-based validity: each cluster's separation against its sparsest part; a noise row or a singleton counts 0."""

def clusters(X: Any, labels: ArrayLike, *, noise_policy: str = "cluster", **options: Any) -> float:
    """Number of clusters."""

def noise(X: Any, labels: ArrayLike, *, noise_policy: str = "cluster", **options: Any) -> float:
    """Fraction of rows that are in no cluster."""

def r_true(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster"
) -> float:
    """Fraction of same-class pairs that are in one cluster."""

def r_false(
    labels_true: ArrayLike, labels_pred: ArrayLike, *, noise_policy: str = "cluster"
) -> float:
    """Fraction of different-class pairs that are in one cluster."""

def recognition(
    labels_true: ArrayLike, labels_pred: ArrayLike, test_true: ArrayLike, test_pred: ArrayLike
) -> float:
    """Accuracy on the data set's `test` images of a network trained on the clusters."""

def precision(
    labels_true: ArrayLike,
    rankings: Iterable[ArrayLike],
    *,
    n: int = 30,
    queries: Sequence[int] | None = None,
    marked: Sequence[Sequence[int]] | None = None,
) -> float:
    """Fraction of the first N results that have the query's class; the query counts."""

def recall(
    labels_true: ArrayLike,
    rankings: Iterable[ArrayLike],
    *,
    n: int = 30,
    queries: Sequence[int] | None = None,
    marked: Sequence[Sequence[int]] | None = None,
) -> float:
    """Fraction of the query's class that is in the first N results."""

def unseen_precision(
    labels_true: ArrayLike,
    rankings: Iterable[ArrayLike],
    *,
    n: int = 30,
    queries: Sequence[int] | None = None,
    marked: Sequence[Sequence[int]] | None = None,
) -> float:
    """Precision without the query and the marked images; skipped if no image remains."""

def map(
    labels_true: ArrayLike,
    rankings: Iterable[ArrayLike],
    *,
    n: int = 30,
    queries: Sequence[int] | None = None,
    marked: Sequence[Sequence[int]] | None = None,
) -> float:
    """Mean average precision over the whole ranking."""

def marks(
    labels_true: ArrayLike,
    rankings: Iterable[ArrayLike],
    *,
    n: int = 30,
    queries: Sequence[int] | None = None,
    marked: Sequence[Sequence[int]] | None = None,
) -> float:
    """Mean number of images that the simulated user marked."""
