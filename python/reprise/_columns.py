"""Converts the columns of pandas, polars and NumPy to the buffers that `_native` reads."""

import datetime
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

MISSING_INTEGER = np.iinfo(np.int64).min
"""The missing value of every kind that is stored as integers; also the bits of `NaT`."""


class Values(NamedTuple):
    """One column. `kind` selects a variant of the Rust type `FrameValues`."""

    kind: str
    buffer: NDArray[Any] | list[NDArray[Any]]
    levels: list[str] | None = None


def convert_array(array: NDArray[Any]) -> Values:
    """Converts a one-dimensional array of any dtype, or a two-dimensional one of vectors."""
    if array.ndim > 1:
        return _convert_vectors(array)
    match array.dtype.kind:
        case "b":
            return Values("boolean", array.astype(np.int64))
        case "i" | "u" if array.dtype.itemsize < 8 or array.max(initial=0) < 2**63:
            return Values("integer", np.require(array, np.int64, "A"))
        case "f" | "u":
            return Values("float", np.require(array, np.float64, "A"))
        case "M" | "m":
            return _convert_temporal(array)
        case "U" | "S" | "T":
            # Such an array stores its numbers as text too.
            return _encode_text("untyped", array.astype(object))
        case "O":
            return _convert_objects(array)
    return _mark_unsupported(array, str(array.dtype))


def convert_pandas(series: Any) -> Values:
    """Converts a pandas series."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return convert_array(series.to_numpy())
    if isinstance(dtype, pd.CategoricalDtype):
        kind = "ordinal" if dtype.ordered else "categorical"
        levels = [_format_value(level) for level in dtype.categories.tolist()]
        return Values(kind, series.array.codes.astype(np.int64), levels)
    if isinstance(dtype, pd.StringDtype):
        return _encode_text("text", series.array)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _convert_temporal(series.dt.tz_convert(None).to_numpy())
    if dtype.kind == "f":
        return convert_array(series.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind in "iub" and not series.hasnans:
        return convert_array(series.to_numpy())
    return _convert_objects(series.to_numpy(object))


def convert_polars(series: Any) -> Iterator[tuple[str, Values]]:
    """Converts a polars series, and names each field of a struct `parent.field`."""
    import polars as pl

    name, dtype = series.name, series.dtype
    if isinstance(dtype, pl.Struct):
        for field in series.struct.unnest():
            yield from convert_polars(field.alias(f"{name}.{field.name}"))
    elif isinstance(dtype, pl.Enum):
        codes = series.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        yield name, Values("enumeration", codes, dtype.categories.to_list())
    elif isinstance(dtype, pl.Categorical):
        yield name, _encode_text("categorical", series.to_numpy())
    elif dtype.is_integer() and series.cast(pl.Float64).abs().lt(2.0**63).all():
        yield name, Values("integer", series.cast(pl.Int64).fill_null(MISSING_INTEGER).to_numpy())
    elif dtype.is_numeric() or isinstance(dtype, pl.Null):
        yield name, convert_array(series.cast(pl.Float64).to_numpy())
    elif isinstance(dtype, pl.Binary):
        yield name, _mark_unsupported(series, "binary")
    else:
        yield name, convert_array(series.to_numpy())


def _convert_temporal(array: NDArray[Any]) -> Values:
    unit, _ = np.datetime_data(array.dtype)
    if array.dtype.kind == "M" and unit in ("Y", "M", "W", "D"):
        return Values("date", array.astype("M8[D]").view(np.int64))
    if unit not in ("ms", "us", "ns"):
        unit = "ns" if unit in ("ps", "fs", "as") else "ms"
    kind = "timestamp" if array.dtype.kind == "M" else "duration"
    return Values(f"{kind}[{unit}]", array.astype(f"{array.dtype.kind}8[{unit}]").view(np.int64))


def _convert_objects(objects: NDArray[Any]) -> Values:
    inferred_type = pd.api.types.infer_dtype(objects, skipna=True)
    if inferred_type == "string":
        return _encode_text("text", objects)
    is_present = ~pd.isna(objects)
    present = objects[is_present]
    # `infer_dtype` does not skip every kind of missing value beside every type.
    match pd.api.types.infer_dtype(present, skipna=False):
        case "string":
            return _encode_text("text", objects)
        case "boolean":
            values = Values("boolean", present.astype(np.int64))
        case "integer" if -(2**63) < present.min() and present.max() < 2**63:
            values = Values("integer", present.astype(np.int64))
        case "integer" | "floating" | "mixed-integer-float" | "decimal" | "empty":
            values = Values("float", present.astype(np.float64))
        case "date" if not any(isinstance(value, datetime.datetime) for value in present):
            values = _convert_temporal(present.astype("M8[D]"))
        case "date" | "datetime" | "datetime64":
            timestamps = pd.to_datetime(present, utc=True).tz_convert(None)
            values = _convert_temporal(timestamps.to_numpy())
        case "timedelta" | "timedelta64":
            values = _convert_temporal(pd.to_timedelta(present).to_numpy())
        case "time":
            values = Values("time", np.array(list(map(_count_nanoseconds, present)), np.int64))
        case "complex":
            return _mark_unsupported(objects, "complex")
        case _ if all(isinstance(value, list | tuple | np.ndarray) for value in present):
            return _convert_vectors(objects)
        case _:
            try:
                return _encode_text("untyped", objects)
            except TypeError:
                return _mark_unsupported(objects, "unhashable object")
    buffer = np.full(len(objects), np.nan if values.kind == "float" else MISSING_INTEGER)
    buffer[is_present] = values.buffer
    return Values(values.kind, buffer)


def _convert_vectors(rows: NDArray[Any]) -> Values:
    vectors = []
    for row in rows:
        try:
            vector = np.asarray(row if isinstance(row, list | tuple | np.ndarray) else [])
            if vector.ndim != 1 or vector.dtype.kind not in "biufO":
                return _mark_unsupported(rows, "list")
            vectors.append(np.require(vector, np.float64, "A"))
        except (TypeError, ValueError):
            return _mark_unsupported(rows, "list")
    return Values("vector", vectors)


def _encode_text(kind: str, values: Any) -> Values:
    codes, levels = pd.factorize(values)
    return Values(kind, np.asarray(codes, np.int64), list(map(_format_value, levels.tolist())))


def _format_value(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _count_nanoseconds(time: datetime.time) -> int:
    return (((time.hour * 60 + time.minute) * 60 + time.second) * 10**6 + time.microsecond) * 1000


def _mark_unsupported(values: Any, type_name: str) -> Values:
    return Values("unsupported", np.zeros(len(values), np.int64), [type_name])
