"""Passes arrays, lists and data frames to the Rust readers."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array

from reprise import _columns, _native
from reprise._notes import warn_of_notes


@dataclass(frozen=True)
class Layout:
    """How the training data were read, so that new rows are read in the same way."""

    column_names: list[str]
    has_names: bool
    """Whether `column_names` are the user's, so that new columns can be matched by name."""
    schema: _native.Schema | None
    """The inferred column types, or None for an array of numbers."""


def read_training_data(
    X: Any, options: Mapping[str, Any], is_distance_matrix: bool = False
) -> tuple[_native.Data, Layout]:
    """Reads `X` with the column `options`, and warns of the columns that are left out."""
    X = _to_frame_or_array(X)
    is_array = isinstance(X, np.ndarray)
    names = [f"x{index + 1}" for index in range(X.shape[1])] if is_array else _list_names(X)
    has_names = _has_names(X) and not is_distance_matrix
    if is_distance_matrix or (is_array and (X.ndim > 2 or _is_numeric(X) and not options)):
        if options:
            raise ValueError(f"`{next(iter(options))}` applies only to a table; remove it")
        return _read_numbers(X, has_notes=not is_distance_matrix), Layout(names, has_names, None)
    request = {key: _convert_option(key, value, names) for key, value in options.items()}
    data = _native.Data.from_columns(_convert_columns(X, names), request)
    warn_of_notes(data.notes)
    return data, Layout(names, has_names, data.get_schema())


def read_new_data(X: Any, layout: Layout, estimator_name: str) -> _native.Data:
    """Reads `X` as the training data were. Columns match by name, or else by position."""
    X = _to_frame_or_array(X)
    names = layout.column_names
    if layout.has_names and _has_names(X):
        names = _list_names(X)
    elif X.shape[1] != len(names):
        raise ValueError(
            f"X has {X.shape[1]} features, but {estimator_name} is expecting {len(names)} "
            "features as input"
        )
    if layout.schema is None:
        return _read_numbers(X, has_notes=False)
    data = layout.schema.read_columns(_convert_columns(X, names))
    warn_of_notes(data.notes)
    return data


def _is_polars_frame(X: object) -> bool:
    return "polars" in sys.modules and isinstance(X, sys.modules["polars"].DataFrame)


def _is_numeric(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "biuf"


def _list_names(frame: Any) -> list[str]:
    return [str(name) for name in frame.columns]


def _has_names(X: Any) -> bool:
    return not isinstance(X, np.ndarray) and all(isinstance(name, str) for name in X.columns)


def _to_frame_or_array(X: Any) -> Any:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and _is_numeric(X):
        return X
    if isinstance(X, pd.DataFrame) or _is_polars_frame(X):
        return X
    if isinstance(X, np.ndarray) and X.dtype.names:
        return pd.DataFrame(X)
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(
            np.ma.getmaskarray(X), np.nan, X.data.astype(float if _is_numeric(X) else object)
        )
    elif isinstance(X, np.matrix):
        X = np.asarray(X)
    elif isinstance(X, list | tuple):
        array = np.asarray(X)
        # NumPy would convert the numbers beside a string to text.
        X = array if _is_numeric(array) else np.array(X, object)
    return check_array(X, dtype=None, ensure_all_finite=False, allow_nd=True)


def _read_numbers(X: Any, has_notes: bool) -> _native.Data:
    if isinstance(X, pd.DataFrame):
        X = X.to_numpy(np.float64, na_value=np.nan)
    elif not isinstance(X, np.ndarray):
        X = X.to_numpy()
    if X.ndim > 3:
        raise ValueError(
            f"X has {X.ndim} dimensions; give rows × features, or grey images × height × width"
        )
    if X.ndim == 3:
        return _native.Data.from_images(np.require(X, np.float64, "A"))
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    data = _native.Data.from_array(np.require(X, dtype, "A"), has_notes)
    warn_of_notes(data.notes)
    return data


def _convert_columns(X: Any, names: list[str]) -> list[tuple[str, _columns.Values]]:
    if isinstance(X, np.ndarray):
        return list(zip(names, map(_columns.convert_array, X.T), strict=True))
    if isinstance(X, pd.DataFrame):
        columns = (_columns.convert_pandas(series) for _, series in X.items())
        return list(zip(names, columns, strict=True))
    renamed = (series.alias(name) for name, series in zip(names, X, strict=True))
    return [column for series in renamed for column in _columns.convert_polars(series)]


def _convert_option(key: str, value: Any, names: list[str]) -> Any:
    """Converts a column option to its form in a spec, where columns and cells are strings."""

    def to_name(column: Any) -> str:
        if not isinstance(column, Integral):
            return str(column)
        if not -len(names) <= int(column) < len(names):
            raise ValueError(f"`{key}` has the index {column}, but X has {len(names)} columns")
        return names[int(column)]

    def to_list(items: Any) -> list[Any]:
        return [items] if isinstance(items, str) or not isinstance(items, Iterable) else list(items)

    if key in ("numeric", "categorical", "ordinal", "ignore"):
        columns = to_list(value)
        if columns and all(isinstance(column, bool | np.bool_) for column in columns):
            columns = np.flatnonzero(columns).tolist()
        return [to_name(column) for column in columns]
    if key in ("missing", "not_missing"):
        return [str(marker) for marker in to_list(value)]
    if key == "levels" and isinstance(value, Mapping):
        return {to_name(name): list(map(str, to_list(order))) for name, order in value.items()}
    return value
