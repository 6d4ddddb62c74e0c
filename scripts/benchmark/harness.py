"""Measures processes and records comparisons, for every benchmark case."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Measurement:
    """The time, memory and output of one implementation."""

    seconds: float
    """The workload's time, without start-up and reading unless the case says otherwise."""
    megabytes: float
    """The whole process's peak resident memory."""
    output: Any = None


@dataclass
class Comparison:
    """One row of the benchmark's table."""

    workload: str
    peer_name: str
    ours: Measurement
    peer: Measurement | None
    """None for a workload that no other tool performs."""
    agreement: str
    """The measure and result of comparing the outputs: "ARI 1.000"."""
    is_consistent: bool


@dataclass
class BenchmarkContext:
    """The executable, directory and settings that a case runs with."""

    reprise: Path
    directory: Path
    """An empty directory for the case's files, and the working directory of every process."""
    repeats: int
    """The number of measurements of a short workload; the fastest is reported."""

    def measure_fastest(self, measure: Callable[[], Measurement]) -> Measurement:
        """Returns the fastest of `repeats` runs, or the first if it takes over ten seconds."""
        runs = [measure()]
        while len(runs) < self.repeats and runs[0].seconds < 10:
            runs.append(measure())
        return min(runs, key=lambda run: run.seconds)

    def measure_process(self, arguments: Sequence[str | Path]) -> Measurement:
        """Times a whole process once. The output is its standard output."""
        with tempfile.NamedTemporaryFile("r") as peak_memory_file:
            # GNU time, because a child of this process would inherit this one's peak memory.
            command = [
                "time",
                "--format=%M",
                f"--output={peak_memory_file.name}",
                *map(str, arguments),
            ]
            environment = {**os.environ, "REPRISE_CACHE": str(self.get_cache_directory())}
            start_time = time.perf_counter()
            completed = subprocess.run(
                command,
                check=False,
                cwd=self.directory,
                env=environment,
                capture_output=True,
                text=True,
            )
            seconds = time.perf_counter() - start_time
            if completed.returncode != 0:
                raise RuntimeError(f"{arguments[0]} failed:\n{completed.stderr[-2000:]}")
            return Measurement(seconds, int(peak_memory_file.read()) * 1024 / 1e6, completed.stdout)

    def get_cache_directory(self) -> Path:
        """Returns reprise's cache directory."""
        return self.directory / "cache"

    def measure_cold_run(self, *arguments: str | Path) -> Measurement:
        """Times `reprise run` with `arguments`, without cached cells or earlier results."""

        def measure() -> Measurement:
            for directory in (self.get_cache_directory(), self.directory / "results"):
                shutil.rmtree(directory, ignore_errors=True)
            return self.measure_process([self.reprise, "run", *arguments])

        return self.measure_fastest(measure)

    def measure_spec(self, text: str) -> Measurement:
        """Runs the spec `text` and sums its `timings.csv`. The output lists the cells' outputs."""
        (self.directory / "case.toml").write_text(text)

        def measure() -> Measurement:
            process = self.measure_process(
                [self.reprise, "run", "case.toml", "--set", "timing=true"]
            )
            results = self.directory / "results" / "case"
            with (results / "timings.csv").open() as timings:
                seconds = sum(float(row["seconds"]) for row in csv.DictReader(timings))
            files = sorted((results / "outputs").glob("*/*/*.json"))
            outputs = [next(iter(json.loads(file.read_text()).values())) for file in files]
            return Measurement(seconds, process.megabytes, outputs)

        return self.measure_fastest(measure)

    def measure_peer(
        self, function: Callable[..., tuple[float, Any]], *arguments: Any
    ) -> Measurement:
        """Calls a case's top-level `function` in a separate Python process.

        It must return its time in seconds and its output. Arguments and output pass as JSON.
        """
        script = Path(__file__).with_name("peer.py")
        call = [function.__module__, function.__name__, json.dumps(arguments)]

        def measure() -> Measurement:
            process = self.measure_process([sys.executable, script, *call])
            seconds, output = json.loads(process.output.splitlines()[-1])
            return Measurement(seconds, process.megabytes, output)

        return self.measure_fastest(measure)


def time_call(workload: Callable[[], Any]) -> tuple[float, Any]:
    """Returns the duration of `workload` in seconds, and its return value."""
    start_time = time.perf_counter()
    output = workload()
    return time.perf_counter() - start_time, output


def get_catalogue_path(path: str) -> Path:
    """Resolves `path`, such as "uci/adult/adult.data", against REPRISE_MIRROR."""
    if "REPRISE_MIRROR" not in os.environ:
        raise RuntimeError("set REPRISE_MIRROR to the directory that `reprise fetch` fills")
    return Path(os.environ["REPRISE_MIRROR"]).resolve() / path
