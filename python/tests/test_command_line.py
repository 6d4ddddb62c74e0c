"""Compares the package with the `reprise` command that it installs."""

import io
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.typing import NDArray

import reprise

Runner = Callable[..., str]
LEVELS = "--levels=plan=free,basic,pro"
SPEC = """\
metrics = ["ari"]
[[dataset]]
path = "rows.csv"
label = "group"
[[method]]
name = "k-prototypes"
k = [2, 3]
"""


def parse_labels(output: str) -> NDArray[np.int64]:
    return np.asarray(pd.read_csv(io.StringIO(output))["cluster"].fillna(-1), np.int64)


@pytest.mark.filterwarnings("ignore::reprise.RepriseWarning")
@pytest.mark.parametrize("name", [name for name in reprise.cluster.__all__ if name != "Glyphs"])
def test_labels_equal_the_command_line(
    name: str, frame: pd.DataFrame, tmp_path: Path, run_reprise: Runner
) -> None:
    # Five clusters in three groups make the result depend on the seed.
    model = getattr(reprise, name)(random_state=7)
    options = ["--method", model._method, "--seed=7"]
    if getattr(model, "n_clusters", None):
        options += [f"--k={model.set_params(n_clusters=5).n_clusters}"]
    points = np.random.default_rng(0).normal(size=(100, 3))
    np.save(tmp_path / "points.npy", points)
    output = run_reprise("cluster", tmp_path / "points.npy", *options)
    np.testing.assert_array_equal(model.fit_predict(points), parse_labels(output))

    frame.to_csv(tmp_path / "rows.csv", index=False)
    try:
        output = run_reprise("cluster", tmp_path / "rows.csv", LEVELS, *options)
    except subprocess.CalledProcessError as error:
        with pytest.raises(ValueError) as raised:
            model.fit(frame)
        assert error.stderr.endswith(f"error: {raised.value}\n")
    else:
        np.testing.assert_array_equal(model.fit_predict(frame), parse_labels(output))


def test_the_command_reads_a_saved_model(
    frame: pd.DataFrame, tmp_path: Path, run_reprise: Runner
) -> None:
    model = reprise.KPrototypes(3).fit(frame[:90])
    model.save_model(tmp_path / "rows.model")
    frame[90:].to_csv(tmp_path / "new.csv", index=False)
    output = run_reprise("predict", tmp_path / "rows.model", tmp_path / "new.csv")
    np.testing.assert_array_equal(parse_labels(output), model.predict(frame[90:]))


def test_a_bad_parameter_has_the_message_of_the_command(run_reprise: Runner) -> None:
    with pytest.raises(subprocess.CalledProcessError) as failure:
        run_reprise("cluster", "rows.csv", "--method=dbscan", "--set=eps=-1")
    with pytest.raises(ValueError, match="`eps` must be") as raised:
        reprise.DBSCAN(eps=-1).fit([[0.0], [1.0]])
    assert failure.value.returncode == 2
    assert str(raised.value) in failure.value.stderr


@pytest.fixture
def spec_path(frame: pd.DataFrame, tmp_path: Path) -> Path:
    frame.assign(group=frame.index % 3).to_csv(tmp_path / "rows.csv", index=False)
    (tmp_path / "groups.toml").write_text(SPEC)
    return tmp_path / "groups.toml"


def test_run_spec_returns_the_stored_scores(spec_path: Path, tmp_path: Path) -> None:
    scores = reprise.run_spec(spec_path, output_directory=tmp_path / "out")
    stored = pd.read_csv(tmp_path / "out" / "groups" / "scores.csv")
    assert list(scores) == list(stored)
    assert list(scores["value"]) == list(stored["value"])
    assert set(scores.query("params == 'k=3' and metric == 'ari'")["value"]) == {1.0}


def test_run_spec_applies_overrides_and_keeps_no_file(
    spec_path: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    # A timeout runs each cell in a worker process, which must not import this file.
    (tmp_path / "reprise.py").write_text("raise SystemExit(9)")
    overrides = {"seeds": 2, "k": np.array([4]), "timeout": 600}
    scores = reprise.run_spec("groups.toml", overrides=overrides, cache=False)
    assert set(zip(scores.params, scores.seed, scores.status, strict=True)) == {
        ("k=4", 0, "ok"),
        ("k=4", 1, "ok"),
    }
    assert {path.name for path in tmp_path.iterdir()} == {"groups.toml", "reprise.py", "rows.csv"}


def test_run_spec_reports_errors_and_failed_cells(spec_path: Path) -> None:
    with pytest.warns(reprise.RepriseWarning, match="failed: k-prototypes|is incomplete"):
        scores = reprise.run_spec(spec_path, overrides={"k": [3, 500]})
    assert set(scores["status"]) == {"ok", "failed"}
    with pytest.raises(ValueError, match="rows.csv"):
        spec_path.with_name("rows.csv").write_text("")
        reprise.run_spec(spec_path)
    spec_path.write_text(SPEC.replace("k-prototypes", "k-prototype"))
    with pytest.raises(ValueError, match="did you mean `k-prototypes`"):
        reprise.run_spec(spec_path)
