"""Runs specs."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from typing import Any, Literal

import pandas as pd

from reprise import _native
from reprise._notes import warn_of_notes


def run_spec(
    path: str | os.PathLike[str],
    output_directory: str | os.PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    only: str | Iterable[str] = (),
    jobs: int | None = None,
    cache: bool = True,
    executor: Literal["local", "slurm"] = "local",
) -> pd.DataFrame:
    """Runs the spec at `path` as `reprise run` does, and returns the rows of its `scores.csv`.

    The run has a process of its own. A cell that fails gives a warning, and rows with the
    `status` "failed".

    Parameters
    ----------
    path : path
        The TOML file.
    output_directory : path, optional
        The directory that gets the spec's result directory, with its tables and figures. By
        default, no result file is kept.
    overrides : dict, optional
        Changes to the spec, as with `--set`: `{"seeds": 3, "fdca.dc": [0.1, 0.2]}`.
    only : str or list of str, optional
        The data sets and methods to run.
    jobs : int, optional
        The number of threads. Default: all cores.
    cache : bool, default=True
        Whether cells are read from the cache and written to it.
    executor : {"local", "slurm"}, default="local"
        Where cells run.
    """
    assignments = [f"{key}={_format_toml(value)}" for key, value in (overrides or {}).items()]
    name = _native.read_spec_name(path, assignments)
    options = [f"--executor={executor}", *(f"--set={assignment}" for assignment in assignments)]
    options += [f"--only={title}" for title in ([only] if isinstance(only, str) else only)]
    options += [f"--jobs={jobs}"] * (jobs is not None) + ["--no-cache"] * (not cache)
    # SLURM tasks read their input from the output directory, so other nodes must see it.
    parent = os.curdir if executor == "slurm" else None
    with (
        tempfile.TemporaryDirectory(prefix="reprise-", dir=parent)
        if output_directory is None
        else nullcontext(os.fspath(output_directory))
    ) as directory:
        _run_command(["run", f"--out={directory}", *options, "--", os.fspath(path)])
        scores = _native.read_scores(os.path.join(directory, name, "scores.csv"))
    return pd.DataFrame(json.loads(scores)).astype({"value": float})


def _run_command(arguments: list[str]) -> None:
    """Runs the command line, raises its error, and warns of its notes and failed cells."""
    with subprocess.Popen(
        [*_native.get_command(), *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            _, log = process.communicate()
        except BaseException:
            # The command cancels its SLURM jobs on this signal.
            process.terminate()
            process.communicate()
            raise
    if process.returncode == 2:
        raise ValueError(log.strip().removeprefix("error: "))
    if process.returncode not in (0, 1):
        raise RuntimeError(f"reprise ended with status {process.returncode}: {log.strip()}")
    lines = [line for line in log.splitlines() if line.startswith(("note: ", "failed: "))]
    warn_of_notes(line.removeprefix("note: ") for line in lines)


def _format_toml(value: Any) -> str:
    """Formats `value` for `--set`, where nothing removes the key."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None:
        return ""
    if isinstance(value, Mapping):
        pairs = (f"{json.dumps(key)} = {_format_toml(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(map(_format_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=os.fspath)
