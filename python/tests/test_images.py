"""Tests image search."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import reprise


@pytest.fixture
def directory(tmp_path: Path) -> Path:
    """Writes eight noisy images of each of two colours."""
    rng = np.random.default_rng(0)
    for name, colour in [("red", (180, 0, 0)), ("blue", (0, 0, 180))]:
        (tmp_path / name).mkdir()
        for index in range(8):
            pixels = rng.integers(70, size=(32, 32, 3)) + colour
            Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / name / f"{index}.png")
    return tmp_path


def test_a_ranking_equals_the_command_line(
    directory: Path, run_reprise: Callable[..., str]
) -> None:
    query = directory / "red" / "3.png"
    expected = pd.read_csv(io.StringIO(run_reprise("search", directory, query, "--top=8")))
    actual = reprise.ImageSearch(directory).search(query, 8)
    pd.testing.assert_frame_equal(actual, expected, atol=1e-4)
    assert actual["file"].str.startswith("red/").all()


def test_a_query_can_be_pixels_and_have_feedback(directory: Path) -> None:
    index = reprise.ImageSearch(directory, method="nearest", exclude="7.png")
    assert index.get_features().shape[0] == len(index.files) == 14
    with Image.open(directory / "blue" / "2.png") as image:
        assert index.search(image, 1)["file"].tolist() == ["blue/2.png"]
        pixels = np.asarray(image)
    ranking = reprise.ImageSearch(directory).search(pixels, 8, relevant="red/0.png")
    assert "red/0.png" in ranking["file"].tolist()


def test_bad_arguments_raise_value_error(directory: Path, tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="did you mean `graph`"):
        reprise.ImageSearch(directory, method="graf")
    with pytest.raises(ValueError, match="model.safetensors"):
        reprise.ImageSearch(directory, descriptor="dinov2", weights=tmp_path)
    index = reprise.ImageSearch(directory)
    with pytest.raises(ValueError, match="absent.png"):
        index.search(directory / "absent.png")
    with pytest.raises(ValueError, match="not in `files`"):
        index.search(index.paths[0], relevant=["absent.png"])
    with pytest.raises(ValueError, match="`top`"):
        index.search(index.paths[0], top=-1)
    with pytest.raises(ValueError, match="uint8"):
        index.search(np.zeros((32, 32, 3)))
    with pytest.raises(ValueError, match="shape"):
        index.search(np.zeros((32, 32, 4), np.uint8))
