"""Evaluates `glyphs` on other samples of MNIST's training images, and on harder versions of one.

    python scripts/digit_trials.py MNIST_DIR OUT && reprise run OUT/digit-trials.toml --out OUT

MNIST_DIR holds the two training files that `reprise fetch mnist-600` downloads.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]

METHODS = """
[[method]]
name = "glyphs"
title = "glyphs, k given"
k = "classes"

[[method]]
name = "glyphs"

[[method]]
name = "k-means"
title = "k-means on pixels"
k = "classes"
"""


def main(mnist_directory: Path, output_directory: Path) -> None:
    def read_idx(name: str, header_size: int) -> Pixels:
        return np.frombuffer(
            gzip.decompress((mnist_directory / name).read_bytes()), np.uint8, offset=header_size
        )

    images = read_idx("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    digits = read_idx("train-labels-idx1-ubyte.gz", 8)
    rng = np.random.default_rng(0)

    def select_images(start: int, counts: list[int]) -> list[Pixels]:
        """Returns `counts[digit]` images of each digit, from index `start`."""
        return [images[digits == digit][start : start + n] for digit, n in enumerate(counts)]

    def rotate_randomly(image: Pixels) -> Pixels:
        angle = rng.uniform(0, 360)
        return np.asarray(Image.fromarray(image).rotate(angle, Image.Resampling.BILINEAR))

    def add_salt_noise(group: Pixels) -> Pixels:
        return np.where(rng.random(group.shape) < 0.1, np.uint8(255), group)

    trials = {f"sample {n}": select_images(300 * n, [60] * 10) for n in range(1, 9)}
    first = trials["sample 1"]
    trials |= {
        "100 images": select_images(300, [10] * 10),
        "6000 images": select_images(300, [600] * 10),
        "5 to 140 of a digit": select_images(300, [5 + 15 * digit for digit in range(10)]),
        "speckled": [add_salt_noise(group) for group in first],
        "turned at random": [
            np.stack([rotate_randomly(image) for image in group]) for group in first
        ],
    }
    spec = 'seeds = 3\nmetrics = ["accuracy", "clusters"]\n' + METHODS
    for name, groups in trials.items():
        spec += f'\n[[dataset]]\npath = "{name}"\n'
        for digit, group in enumerate(groups):
            directory = output_directory / name / str(digit)
            directory.mkdir(parents=True, exist_ok=True)
            for index, image in enumerate(group):
                Image.fromarray(image).save(directory / f"{index}.png")
    (output_directory / "digit-trials.toml").write_text(spec)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
