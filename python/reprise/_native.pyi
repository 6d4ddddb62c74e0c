"""The interface of crates/reprise-python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from reprise._columns import Values

_Path: TypeAlias = str | PathLike[str]
_Codes: TypeAlias = NDArray[np.int64]
_Settings: TypeAlias = dict[str, Any]
_Columns: TypeAlias = list[NDArray[np.float64] | list[str | None]]

__version__: str

class RepriseWarning(UserWarning): ...

@final
class Data:
    @property
    def notes(self) -> list[str]: ...
    @property
    def column_types(self) -> list[tuple[str, str]]: ...
    @property
    def feature_names(self) -> list[str]: ...
    @staticmethod
    def from_array(array: NDArray[np.float32 | np.float64], has_notes: bool) -> Data: ...
    @staticmethod
    def from_images(array: NDArray[np.float64]) -> Data: ...
    @staticmethod
    def from_columns(columns: list[tuple[str, Values]], options: _Settings) -> Data: ...
    def get_schema(self) -> Schema: ...

@final
class Schema:
    def __new__(cls, bytes: bytes) -> Self: ...
    def read_columns(self, columns: list[tuple[str, Values]]) -> Data: ...

@type_check_only
class FitResult(TypedDict):
    labels: _Codes
    cluster_count: int
    centres: _Codes
    central_rows: _Columns | None
    reported: dict[str, float | NDArray[np.float64]]
    curves: list[tuple[str, list[tuple[float, float]]]]
    notes: list[str]
    model: Model

@final
class Configuration:
    def __new__(cls, method: str, settings: _Settings) -> Self: ...
    def fit(self, data: Data, seed: int) -> FitResult: ...

@final
class Model:
    def __new__(cls, bytes: bytes) -> Self: ...
    def save(self, path: _Path) -> None: ...
    def predict(self, data: Data) -> tuple[_Codes, list[str]]: ...
    def compute_centres(self) -> _Columns | None: ...

@final
class Projection:
    def __new__(cls, bytes: bytes) -> Self: ...
    @staticmethod
    def fit(name: str, settings: _Settings, data: Data, seed: int) -> Projection: ...
    @property
    def column_count(self) -> int: ...
    def project(self, data: Data | None) -> tuple[NDArray[np.floating[Any]], list[str]]: ...

@final
class Searcher:
    def __new__(
        cls,
        directory: _Path,
        exclude: list[str],
        representation: _Settings,
        weights: _Path | None,
        uses_cache: bool,
        method: str,
        settings: _Settings,
    ) -> Self: ...
    @property
    def notes(self) -> list[str]: ...
    @property
    def files(self) -> list[tuple[str, Path]]: ...
    def build_features(self) -> NDArray[np.float64]: ...
    def rank(
        self, query: _Path | NDArray[np.uint8], marks: list[tuple[int, bool]], top: int
    ) -> tuple[list[int], list[float]]: ...

def describe_registry() -> str: ...
def get_command() -> list[str]: ...
def run_command_line(arguments: list[str]) -> int: ...
def read_spec_name(path: _Path, assignments: list[str]) -> str: ...
def read_scores(path: _Path) -> str: ...
def score_clustering(
    name: str,
    labels: _Codes,
    noise_policy: str,
    *,
    classes: _Codes | None = None,
    data: Data | None = None,
    representation: _Settings | None = None,
    test: tuple[_Codes, _Codes] | None = None,
) -> float | None: ...
def score_rankings(
    name: str,
    classes: _Codes,
    rankings: Sequence[_Codes],
    queries: _Codes,
    marked: Sequence[_Codes],
) -> float | None: ...
