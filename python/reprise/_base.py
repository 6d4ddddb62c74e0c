"""The scikit-learn interface that the generated classes inherit."""

import os
from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from reprise import _native
from reprise._data import Layout, read_new_data, read_training_data
from reprise._notes import warn_of_notes
from reprise._registry import COLUMN_OPTIONS, REPRESENTATION

DISTANCE_KEYS = {parameter.key for parameter in REPRESENTATION} - {"reduce"}

SKLEARN_NAMES = {
    "k": "n_clusters",
    "max_iter": "max_iterations",
    "metric": "distance",
    "min_samples": "min_points",
    "n_components": "n_clusters",
    "n_init": "starts",
    "n_neighbors": "neighbours",
    "seed": "random_state",
    "tol": "tolerance",
}
"""Parameter names that users of scikit-learn or of the command line may try."""


class Estimator(BaseEstimator):  # type: ignore[misc]
    """The part common to clusterers and transformers."""

    _method: ClassVar[str]
    _setting_keys: ClassVar[Mapping[str, str]]
    """The spec key of each parameter that the Rust method validates."""
    _layout: Layout

    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    column_types_: dict[str, str]
    columns_: list[str]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        for name in SKLEARN_NAMES.keys() & kwargs.keys():
            names = cls._get_param_names()
            if name not in names and SKLEARN_NAMES[name] in names:
                raise TypeError(f"`{name}` is called `{SKLEARN_NAMES[name]}` in {cls.__name__}")
        return super().__new__(cls)  # type: ignore[no-any-return]

    def __sklearn_is_fitted__(self) -> bool:
        return "_layout" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed()
        return tags

    def _is_precomputed(self) -> bool:
        distance = getattr(self, "distance", None)
        return isinstance(distance, str) and distance == "precomputed"

    def _collect_settings(self) -> dict[str, Any]:
        values = ((key, getattr(self, name)) for name, key in self._setting_keys.items())
        return {key: value for key, value in values if value is not None}

    def _draw_seed(self) -> int:
        state = getattr(self, "random_state", 0)
        if isinstance(state, np.random.Generator):
            return int(state.integers(2**32))
        if not isinstance(state, Integral):
            return int(check_random_state(state).randint(2**32, dtype=np.int64))
        if not 0 <= int(state) < 2**64:
            raise ValueError(f"`random_state` must be from 0 to 2**64 - 1, not {state}")
        return int(state)

    def _read_training_data(self, X: Any) -> tuple[_native.Data, Layout]:
        values = ((option.key, getattr(self, option.key)) for option in COLUMN_OPTIONS)
        options = {key: value for key, value in values if value is not None}
        return read_training_data(X, options, self._is_precomputed())

    def _read_new_data(self, X: Any) -> _native.Data:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return read_new_data(X, self._layout, type(self).__name__)

    def _set_fitted(self, data: _native.Data, layout: Layout, attributes: dict[str, Any]) -> None:
        """Replaces the attributes of any earlier fit with `attributes` and those of `data`."""
        attributes.update(
            _layout=layout,
            n_features_in_=len(layout.column_names),
            column_types_=dict(data.column_types),
            columns_=data.feature_names,
        )
        if layout.has_names:
            attributes["feature_names_in_"] = np.array(layout.column_names, object)
        for name in getattr(self, "_fitted_names", ()):
            self.__dict__.pop(name, None)
        self.__dict__.update(attributes, _fitted_names=list(attributes))


class Clusterer(ClusterMixin, Estimator):  # type: ignore[misc]
    """A clustering method."""

    _attribute_documentation = """\
Attributes
----------
labels_ : ndarray of shape (n_samples,)
    Each row's cluster, numbered from 0 by decreasing size. Noise is -1.
n_clusters_ : int
    The number of clusters.
cluster_centers_ : ndarray of shape (n_clusters_, len(columns_))
    The prototypes or central rows in the columns' own units, if the method has them.
cluster_centers_indices_ : ndarray of shape (n_clusters_,)
    The central rows, if the method has them.
curves_ : dict of str to ndarray of shape (n_points, 2)
    The curves that the method reports. Each number that it reports, such as `dc` or `rho`,
    is an attribute with a trailing underscore.
column_types_ : dict of str to str
    The type of each column of X, or the reason that it was left out.
columns_ : list of str
    The columns that were used, with one for each element of a vector.
n_features_in_ : int
    The number of columns of X.
feature_names_in_ : ndarray of shape (n_features_in_,)
    The names of the columns of X, if they are all strings."""

    _model: _native.Model
    _central_rows: list[Any] | None

    labels_: NDArray[np.int64]
    n_clusters_: int
    cluster_centers_indices_: NDArray[np.int64]
    curves_: dict[str, NDArray[np.float64]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        is_image_method = self._method == "glyphs"
        tags.input_tags.two_d_array = not is_image_method
        tags.input_tags.three_d_array = is_image_method
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: object = None) -> Self:
        """Clusters the rows of `X`: an array, a list, or a pandas or polars frame.

        An array of shape (n_samples, height, width) holds grey images. `y` is ignored.
        """
        configuration = _native.Configuration(self._method, self._collect_settings())
        seed = self._draw_seed()
        data, layout = self._read_training_data(X)
        fit = configuration.fit(data, seed)
        attributes: dict[str, Any] = {f"{name}_": value for name, value in fit["reported"].items()}
        attributes.update(
            labels_=fit["labels"],
            n_clusters_=fit["cluster_count"],
            curves_={name: np.array(points).reshape(-1, 2) for name, points in fit["curves"]},
            _model=fit["model"],
            _central_rows=fit["central_rows"],
        )
        if len(fit["centres"]):
            attributes["cluster_centers_indices_"] = fit["centres"]
        if self._method == "k-means":
            attributes["inertia_"] = attributes["cost_"]
        self._set_fitted(data, layout, attributes)
        warn_of_notes(fit["notes"])
        return self

    def fit_predict(self, X: Any, y: object = None) -> NDArray[np.int64]:
        """Clusters the rows of `X`, and returns `labels_`."""
        return self.fit(X).labels_

    def predict(self, X: Any) -> NDArray[np.int64]:
        """Returns the cluster of each row of `X`, or -1 for noise."""
        return self._predict_data(self._read_new_data(X))

    def score(self, X: Any, y: object = None) -> float:
        """Returns the mean silhouette of `predict(X)` under `distance`.

        A noise row counts 0, and so does every row if there are fewer than two clusters.
        """
        data = self._read_new_data(X)
        settings = self._collect_settings()
        representation = {key: settings[key] for key in settings.keys() & DISTANCE_KEYS}
        labels = self._predict_data(data)
        score = _native.score_clustering(
            "silhouette", labels, "singletons", data=data, representation=representation
        )
        return 0.0 if score is None else score

    def save_model(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that `reprise predict` reads."""
        check_is_fitted(self)
        self._model.save(path)

    @property
    def cluster_centers_(self) -> NDArray[Any]:
        """The prototypes or central rows in the columns' own units, if the method has them."""
        check_is_fitted(self)
        columns = self._central_rows or self._model.compute_centres()
        if columns is None:
            raise AttributeError(f"{type(self).__name__} has no cluster centres")
        is_numeric = all(isinstance(column, np.ndarray) for column in columns)
        return np.array(columns, np.float64 if is_numeric else object).T.copy()

    def _predict_data(self, data: _native.Data) -> NDArray[np.int64]:
        labels, notes = self._model.predict(data)
        warn_of_notes(notes)
        return labels


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """A map from rows to numbers."""

    _attribute_documentation = ""

    _projection: _native.Projection

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        is_distance = self._method == "mixed-distance"
        tags.input_tags.allow_nan = is_distance
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32" if is_distance else "float64"]
        return tags

    def fit(self, X: Any, y: object = None) -> Self:
        """Fits the map to the rows of `X`. `y` is ignored."""
        data, layout = self._read_training_data(X)
        projection = _native.Projection.fit(
            self._method, self._collect_settings(), data, self._draw_seed()
        )
        attributes = {"_projection": projection, "_n_features_out": projection.column_count}
        self._set_fitted(data, layout, attributes)
        return self

    def fit_transform(self, X: Any, y: object = None) -> NDArray[np.floating[Any]]:
        """Fits the map to the rows of `X`, and returns their coordinates."""
        return self.fit(X)._projection.project(None)[0]

    def transform(self, X: Any) -> NDArray[np.floating[Any]]:
        """Returns the coordinates of each row of `X`, which do not depend on the other rows."""
        data = self._read_new_data(X)
        coordinates, notes = self._projection.project(data)
        warn_of_notes(notes)
        return coordinates
