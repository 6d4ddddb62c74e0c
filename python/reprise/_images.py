"""Searches a directory of images."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reprise import _native
from reprise._notes import warn_of_notes

PathArgument = str | os.PathLike[str]


class ImageSearch:
    """Indexes the images under `directory` as `reprise search` does, and ranks them for a query.

    Parameters
    ----------
    directory : path
        The directory, which is searched recursively.
    descriptor : {"combined", "colour-structure", "dinov2"}, default="combined"
        The features of an image. "dinov2" downloads its weights at the first use.
    method : {"graph", "nearest", "kpca-ocsvm"}, default="graph"
        The retrieval method.
    exclude : str or list of str, optional
        Globs of the files and subdirectories to skip.
    bins : int, optional
        The number of colour structure bins.
    input_size : int, optional
        The side in pixels of the crop that "dinov2" receives.
    weights : path, optional
        A directory that holds the weights of "dinov2", so that nothing is downloaded.
    cache : bool, default=True
        Whether the index is read from the cache and written to it.
    **parameters
        The parameters of `method`, as `reprise list methods` shows them.

    Attributes
    ----------
    files : list of str
        The name of each image, relative to `directory`.
    paths : list of Path
        The absolute path of each image.
    """

    def __init__(
        self,
        directory: PathArgument,
        *,
        descriptor: str = "combined",
        method: str = "graph",
        exclude: str | Iterable[str] = (),
        bins: int | None = None,
        input_size: int | None = None,
        weights: PathArgument | None = None,
        cache: bool = True,
        **parameters: Any,
    ) -> None:
        options = {"descriptor": descriptor, "bins": bins, "input_size": input_size}
        representation = {key: value for key, value in options.items() if value is not None}
        globs = [exclude] if isinstance(exclude, str) else list(exclude)
        self._searcher = _native.Searcher(
            directory, globs, representation, weights, cache, method, parameters
        )
        files = self._searcher.files
        self.files = [name for name, _ in files]
        self.paths = [path for _, path in files]
        self._indices = {name: index for index, name in enumerate(self.files)}
        warn_of_notes(self._searcher.notes)

    def get_features(self) -> NDArray[np.float64]:
        """Returns the descriptors, with a row for each of `files`."""
        return self._searcher.build_features()

    def search(
        self,
        query: Any,
        top: int = 36,
        *,
        relevant: str | Iterable[str] = (),
        irrelevant: str | Iterable[str] = (),
    ) -> pd.DataFrame:
        """Returns the `rank`, `file` and `score` of the `top` images most similar to `query`.

        `query` is the path of an image file, a Pillow image, or a uint8 array of shape
        (height, width, 3). `relevant` and `irrelevant` are feedback: names from `files`.
        """
        if hasattr(query, "convert"):
            query = np.asarray(query.convert("RGB"))
        marks = [
            (self._find_index(name), is_relevant)
            for names, is_relevant in [(relevant, True), (irrelevant, False)]
            for name in ([names] if isinstance(names, str) else names)
        ]
        indices, scores = self._searcher.rank(query, marks, top)
        files = [self.files[index] for index in indices]
        return pd.DataFrame({"rank": range(1, len(files) + 1), "file": files, "score": scores})

    def _find_index(self, name: PathArgument) -> int:
        try:
            return self._indices[Path(name).as_posix()]
        except KeyError:
            raise ValueError(f"`{name}` is not in `files`; mark an image by that name") from None
