"""Fixtures for all tests."""

import subprocess
import sysconfig
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def isolate_cache(
    monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory
) -> None:
    monkeypatch.setenv("REPRISE_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def run_reprise() -> Callable[..., str]:
    """Returns a function that runs the installed command and returns its standard output."""

    def run(*arguments: object) -> str:
        command = [Path(sysconfig.get_path("scripts"), "reprise"), *arguments]
        return subprocess.run(
            list(map(str, command)), check=True, capture_output=True, encoding="utf-8"
        ).stdout

    return run


@pytest.fixture
def frame() -> pd.DataFrame:
    """Returns 120 mixed rows with missing values, in which row i belongs to group i % 3."""
    rng = np.random.default_rng(0)
    group = np.arange(120) % 3
    table = pd.DataFrame(
        {
            "income": 20 * group + rng.normal(size=120),
            "visits": 10 * group + rng.integers(3, size=120),
            "region": np.array(["north", "south", "west"])[group],
            "plan": pd.Categorical.from_codes(group, ["free", "basic", "pro"], ordered=True),
            "member": group == 1,
        }
    )
    table.loc[[4, 50], "income"] = np.nan
    table.loc[7, "region"] = None
    return table
