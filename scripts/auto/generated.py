"""Generates seeded families of tables with known clusters. Each family samples its settings."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import scenes
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

Array = NDArray[np.float64]
Labels = NDArray[np.int64]
Count = int | np.int64


def build_table(points: Array, labels: Labels) -> pd.DataFrame:
    table = pd.DataFrame(points.round(5)).add_prefix("x")
    return table.assign(label=labels)


def sample_row_count(rng: Generator, minimum: int = 100, maximum: int = 3000) -> int:
    return int(np.exp(rng.uniform(np.log(minimum), np.log(maximum))))


def build_labels(count: Count, proportions: Array) -> Labels:
    sizes = np.maximum(3, np.round(count * proportions / proportions.sum())).astype(int)
    return np.repeat(np.arange(len(proportions)), sizes)


def sample_centres(rng: Generator, k: Count, dimensions: Count, separation: float) -> Array:
    """Samples `k` centres whose minimum pairwise distance is `separation`."""
    cube_size = separation * k ** (1 / dimensions) * 0.8
    centres = [np.zeros(dimensions)]
    while len(centres) < k:
        position = rng.uniform(-cube_size / 2, cube_size / 2, dimensions)
        if np.linalg.norm(centres - position, axis=1).min() > separation:
            centres.append(position)
        cube_size *= 1.0005
    return np.array(centres) * separation / float(pdist(centres).min())


def sample_gaussians(
    rng: Generator, labels: Labels, dimensions: Count, separation: float, stretch: float = 1.0
) -> Array:
    k = labels.max() + 1
    points = rng.normal(size=(len(labels), dimensions))
    for cluster, centre in enumerate(sample_centres(rng, k, dimensions, separation)):
        rotation = np.linalg.qr(rng.normal(size=(dimensions, dimensions)))[0]
        spread = stretch ** rng.uniform(-1, 0.3, dimensions)
        points[labels == cluster] = (points[labels == cluster] * spread) @ rotation + centre
    return points


def sample_balanced_labels(rng: Generator, maximum: int = 6) -> Labels:
    return build_labels(sample_row_count(rng), rng.uniform(1, 2, rng.integers(2, maximum + 1)))


def generate_overlap_plane(rng: Generator) -> pd.DataFrame:
    labels = sample_balanced_labels(rng)
    return build_table(sample_gaussians(rng, labels, 2, rng.uniform(3.2, 4.5)), labels)


def generate_overlap_space(rng: Generator) -> pd.DataFrame:
    labels = sample_balanced_labels(rng)
    return build_table(
        sample_gaussians(rng, labels, rng.integers(4, 20), rng.uniform(3.5, 6)), labels
    )


def generate_ellipses(rng: Generator) -> pd.DataFrame:
    labels = sample_balanced_labels(rng, 10)
    return build_table(sample_gaussians(rng, labels, rng.choice([2, 2, 3, 5, 10]), 6, 4), labels)


def generate_imbalance(rng: Generator) -> pd.DataFrame:
    labels = build_labels(sample_row_count(rng, 300, 10_000), 30 ** rng.random(rng.integers(2, 8)))
    return build_table(sample_gaussians(rng, labels, rng.choice([2, 2, 3, 5, 10]), 7, 2), labels)


def generate_many_clusters(rng: Generator) -> pd.DataFrame:
    k = rng.integers(12, 51)
    labels = build_labels(k * sample_row_count(rng, 25, 200), np.ones(k))
    return build_table(sample_gaussians(rng, labels, rng.choice([2, 2, 3, 8, 32]), 5.5), labels)


def generate_noise_columns(rng: Generator) -> pd.DataFrame:
    labels = sample_balanced_labels(rng)
    points = sample_gaussians(rng, labels, rng.integers(2, 6), 6)
    shape = (len(labels), rng.integers(1, 20))
    noise = rng.normal(size=shape) if rng.random() < 0.5 else rng.random(shape)
    return build_table(np.hstack([points, noise]), labels)


def generate_curves(rng: Generator) -> pd.DataFrame:
    """Moons, rings or spiral arms."""
    kind = rng.integers(3)
    k = 2 if kind == 0 else rng.integers(2, 4)
    labels = build_labels(sample_row_count(rng, 300, 5000), np.ones(k))
    arc_fraction = rng.random(len(labels))
    if kind == 0:
        position = np.exp(1j * np.pi * (arc_fraction + labels)) + labels * (1 + 0.5j)
    elif kind == 1:
        position = (0.4 + 0.6 * labels) * np.exp(2j * np.pi * arc_fraction)
    else:
        position = (
            0.7 * k * (0.25 + arc_fraction) * np.exp(2j * np.pi * (arc_fraction + labels / k))
        )
    points = np.column_stack([position.real, position.imag])
    return build_table(points + rng.normal(0, rng.uniform(0.03, 0.09), points.shape), labels)


def generate_curves_in_space(rng: Generator) -> pd.DataFrame:
    """Curves rotated into more dimensions, or with added noise columns."""
    table = generate_curves(rng)
    points, dimensions = table[["x0", "x1"]].to_numpy(), rng.integers(3, 9)
    if rng.random() < 0.5:
        points = np.hstack([points, rng.normal(size=(len(points), dimensions - 2))])
    else:
        points = points @ np.linalg.qr(rng.normal(size=(dimensions, dimensions)))[0][:2]
        points += rng.normal(0, 0.02, points.shape)
    return build_table(points, table["label"].to_numpy())


def generate_patches(rng: Generator) -> pd.DataFrame:
    """Uniform boxes and discs of different size and density, with narrow gaps."""
    k = rng.integers(2, 9)
    labels = build_labels(k * sample_row_count(rng, 60, 600), rng.uniform(1, 4, k))
    points = rng.uniform(-1, 1, (len(labels), 2))
    for cluster in range(k):
        patch = points[labels == cluster]
        if rng.random() < 0.5:
            position = np.sqrt(np.abs(patch[:, 0])) * np.exp(1j * np.pi * patch[:, 1])
            patch = np.column_stack([position.real, position.imag])
        corner = 2.3 * np.array([cluster % 3, cluster // 3])
        points[labels == cluster] = patch * rng.uniform(0.3, 1, 2) + corner
    return build_table(points, labels)


def generate_outliers(rng: Generator) -> pd.DataFrame:
    """One row in fifty has an extreme value in one column."""
    labels = sample_balanced_labels(rng)
    points = sample_gaussians(rng, labels, rng.choice([2, 3, 5, 10]), 7)
    for row in rng.choice(len(points), len(points) // 50):
        points[row, rng.integers(points.shape[1])] += rng.normal() * 10 ** rng.uniform(1, 3)
    return build_table(points, labels)


def generate_skewed(rng: Generator) -> pd.DataFrame:
    labels = sample_balanced_labels(rng)
    points = sample_gaussians(rng, labels, rng.integers(2, 12), 6)
    return build_table(np.exp(points / points.std(axis=0) * rng.uniform(0.3, 1.2)), labels)


def add_categories(
    rng: Generator, table: pd.DataFrame, count: Count, sharpness: float
) -> pd.DataFrame:
    labels = table["label"].to_numpy()
    for column in range(count):
        proportions = rng.dirichlet(np.full(rng.integers(2, 7), 1 / sharpness), labels.max() + 1)
        codes = (rng.random((len(labels), 1)) > proportions.cumsum(axis=1)[labels]).sum(axis=1)
        table[f"c{column}"] = np.array(list("abcdefg"))[codes]
    return table


def generate_mixed(rng: Generator) -> pd.DataFrame:
    labels = sample_balanced_labels(rng)
    table = build_table(
        sample_gaussians(rng, labels, rng.integers(1, 7), rng.uniform(2, 5)), labels
    )
    return add_categories(rng, table, rng.integers(1, 9), rng.uniform(1, 4))


def generate_categorical(rng: Generator) -> pd.DataFrame:
    table = pd.DataFrame({"label": sample_balanced_labels(rng)})
    return add_categories(rng, table, rng.integers(6, 25), rng.uniform(1, 3))


def generate_idle_categories(rng: Generator) -> pd.DataFrame:
    """Clusters in the numeric columns, with categorical columns independent of them."""
    table = generate_curves(rng) if rng.random() < 0.3 else generate_ellipses(rng)
    for column in range(rng.integers(1, 5)):
        table[f"c{column}"] = rng.choice(list("abcde")[: rng.integers(2, 6)], len(table))
    return table


def generate_missing(rng: Generator) -> pd.DataFrame:
    table = generate_mixed(rng) if rng.random() < 0.5 else generate_ellipses(rng)
    is_missing = rng.random(table.shape) < rng.uniform(0.05, 0.3)
    return table.mask(is_missing & (table.columns != "label"))


def generate_small(rng: Generator) -> pd.DataFrame:
    """Six to forty rows in two or three well-separated clusters."""
    k = rng.integers(2, 4)
    labels = build_labels(sample_row_count(rng, 6, 40), rng.uniform(1, 2, k))
    dimensions = rng.choice([1, 2, 2, 2, 3, 4, 6])
    table = build_table(
        sample_gaussians(rng, labels, dimensions, rng.uniform(10, 25)).round(1), labels
    )
    if rng.random() < 0.3:
        table["kind"] = np.array(list("abc"))[labels]
    return table


def generate_small_with_noise(rng: Generator) -> pd.DataFrame:
    """A small table with one or two uninformative columns."""
    k = rng.integers(2, 4)
    labels = build_labels(sample_row_count(rng, 9, 40), rng.uniform(1, 2, k))
    steps = [rng.permutation(k)[labels] * rng.uniform(5, 12) for _ in range(2, rng.integers(4, 7))]
    points = np.column_stack([*steps, np.zeros(len(labels))])
    table = build_table((points + rng.normal(size=points.shape)).round(1), labels)
    if rng.random() < 0.5:
        table["kind"] = rng.choice(["a", "b"], len(table))
    return table


def generate_clutter(rng: Generator) -> pd.DataFrame:
    """Clusters on a uniform background, whose rows take the class of the nearest clustered row."""
    table = [generate_curves, generate_patches, generate_imbalance][rng.integers(3)](rng)
    points, labels = table.drop(columns="label").to_numpy(), table["label"].to_numpy()
    shape = (int(len(points) * rng.uniform(0.03, 0.12)), points.shape[1])
    background = rng.uniform(points.min(axis=0), points.max(axis=0), shape)
    nearest = KDTree(points).query(background)[1]
    return build_table(np.vstack([points, background]), np.concatenate([labels, labels[nearest]]))


def generate_small_no_structure(rng: Generator) -> pd.DataFrame:
    shape = (sample_row_count(rng, 10, 50), rng.integers(1, 6))
    points = rng.normal(size=shape) if rng.random() < 0.5 else rng.random(shape)
    return build_table(points, np.zeros(shape[0], dtype=np.int64))


def generate_no_structure(rng: Generator) -> pd.DataFrame:
    """One normal, uniform, skewed or correlated distribution, with optional random categories."""
    shape = (sample_row_count(rng, 30, 10_000), rng.choice([1, 2, 2, 3, 5, 10, 30]))
    points = [
        rng.normal(size=shape),
        rng.random(shape),
        rng.lognormal(0, 0.6, shape),
        rng.normal(size=shape) @ rng.normal(size=(shape[1], shape[1])),
    ][rng.integers(4)]
    table = build_table(points, np.zeros(shape[0], dtype=np.int64))
    return add_categories(rng, table, rng.choice([0, 0, 2, 6]), 0.5)


FAMILIES: list[Callable[[Generator], pd.DataFrame]] = [
    generate_overlap_plane,
    generate_overlap_space,
    generate_ellipses,
    generate_imbalance,
    generate_many_clusters,
    generate_noise_columns,
    generate_curves,
    generate_curves_in_space,
    generate_patches,
    generate_outliers,
    generate_skewed,
    generate_mixed,
    generate_categorical,
    generate_idle_categories,
    generate_missing,
    generate_small,
    generate_no_structure,
    generate_small_with_noise,
    generate_clutter,
    generate_small_no_structure,
    *scenes.FAMILIES,
]


def generate_tables(seed: int, tables_per_family: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yields `tables_per_family` tables of every family, named `family.number`."""
    for family_index, family in enumerate(FAMILIES):
        for number in range(tables_per_family):
            name = family.__name__.removeprefix("generate_").replace("_", "-")
            yield f"{name}.{number}", family(np.random.default_rng([seed, family_index, number]))
