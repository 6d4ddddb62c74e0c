# Generated from the registry by `UPDATE_STUBS=1 pytest python/tests/test_stubs.py`.

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack

from numpy.random import RandomState

from reprise._base import Transformer

__all__ = ["UMAP", "KernelPCA", "MixedDistance"]

class _Options(TypedDict, total=False):
    numeric: str | Iterable[str | int] | None
    categorical: str | Iterable[str | int] | None
    ordinal: str | Iterable[str | int] | None
    ignore: str | Iterable[str | int] | None
    levels: Mapping[Any, Iterable[object]] | None
    decimal: Literal["point", "comma"] | None
    dates: Literal["day-first", "month-first"] | None
    missing: str | Iterable[object] | None
    not_missing: str | Iterable[object] | None

class MixedDistance(Transformer):
    """Maps a row to its distances from the training rows: the mean difference, from 0 to 1, in the
    columns that both rows have.

    Source: Gower 1971.
    """
    def __init__(self, **options: Unpack[_Options]) -> None: ...

class KernelPCA(Transformer):
    """Kernel PCA of numeric columns with a Gaussian kernel, on scikit-learn's scale.

    Source: Schölkopf, Smola and Müller 1998.

    Parameters
    ----------
    n_components : int, default=2
        The number of components. There are fewer if the kernel matrix has a lower rank. Values:
        a whole number of at least 1.
    gamma : float | None, default=None
        The coefficient of the kernel exp(−gamma·d²). Default: 1 over the number of columns.
        Values: a number above 0 and up to 1e100.
    """

    n_components: int
    gamma: float | None
    def __init__(
        self, n_components: int = 2, *, gamma: float | None = None, **options: Unpack[_Options]
    ) -> None: ...

class UMAP(Transformer):
    """UMAP of numeric columns under the Euclidean distance, with `min_dist` 0.

    Source: McInnes, Healy and Melville 2018.

    Parameters
    ----------
    n_components : int, default=2
        The number of output dimensions. Values: a whole number from 1 to 100.
    neighbours : int, default=15
        The size of a row's neighbourhood, itself included. Values: a whole number from 2 to
        200.
    random_state : int | RandomState | None, default=0
        The seed, as in `reprise cluster --seed`. It is drawn from a `RandomState`, or for None
        from NumPy's global generator.
    """

    n_components: int
    neighbours: int
    random_state: int | RandomState | None
    def __init__(
        self,
        n_components: int = 2,
        *,
        neighbours: int = 15,
        random_state: int | RandomState | None = 0,
        **options: Unpack[_Options],
    ) -> None: ...
