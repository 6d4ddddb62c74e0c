"""Generates seeded scenes of two- and three-dimensional shapes. Noise rows have no label."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial import KDTree

Array = NDArray[np.float64]
Plane = NDArray[np.complex128]


def sample_log_uniform(rng: Generator, minimum: float, maximum: float) -> float:
    return float(np.exp(rng.uniform(np.log(minimum), np.log(maximum))))


def sample_size(rng: Generator, minimum: int, maximum: int) -> int:
    return int(sample_log_uniform(rng, minimum, maximum))


def sample_normal(rng: Generator, count: int) -> Plane:
    return rng.normal(size=count) + 1j * rng.normal(size=count)


def sample_rotation(rng: Generator) -> complex:
    return (
        complex(np.exp(2j * np.pi * rng.random()))
        if rng.random() < 0.6
        else 1j ** int(rng.integers(2))
    )


def sample_disc(rng: Generator, count: int) -> Plane:
    radii = np.sqrt(rng.random(count))
    return np.asarray(radii * np.exp(2j * np.pi * rng.random(count)), dtype=np.complex128)


def sample_fractions(rng: Generator, count: int) -> Array:
    """Samples positions along a curve: random, or evenly spaced as in a drawing."""
    return rng.random(count) if rng.random() < 0.7 else np.linspace(0, 1, count)


def flatten_points(points: Plane, factor: float) -> Plane:
    return np.asarray(points.real + 1j * factor * points.imag, dtype=np.complex128)


def to_array(points: Plane) -> Array:
    return np.column_stack([points.real, points.imag])


def build_scene(clusters: list[Array], noise: Array | None = None) -> pd.DataFrame:
    parts = [pd.DataFrame(points).assign(label=label) for label, points in enumerate(clusters)]
    if noise is not None:
        parts.append(pd.DataFrame(noise))
    table = pd.concat(parts, ignore_index=True).round(5)
    return table.rename(columns={axis: f"x{axis}" for axis in range(3)})


def build_plane_scene(rng: Generator, clusters: list[Plane]) -> pd.DataFrame:
    rotation = sample_rotation(rng)
    return build_scene([to_array(points * rotation) for points in clusters])


def sample_shape(rng: Generator, count: int, is_solid: bool) -> Plane:
    """Samples a blob, disc, bar, arc, ring, wave or polyline of about unit radius."""
    kind, position = rng.integers(7), sample_fractions(rng, count)
    if kind == 0:
        points = sample_normal(rng, count)
        return 0.3 * flatten_points(points, rng.uniform(0.25, 1))
    if kind == 1:
        return sample_disc(rng, count) * rng.uniform(0.4, 0.8)
    if kind == 2:
        square = np.asarray(
            rng.uniform(-1, 1, count) + 1j * rng.uniform(-1, 1, count), np.complex128
        )
        return flatten_points(square, rng.uniform(0.1, 0.6))
    if kind == 3:
        curve = np.exp(1j * np.pi * position * rng.uniform(0.6, 1.6))
    elif kind == 4:
        curve = 0.8 * np.exp(2j * np.pi * position)
    elif kind == 5:
        curve = 2.4 * position - 1.2 + 0.4j * np.sin(position * rng.uniform(0, 9))
    else:
        corners = np.array([-1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j])[: rng.integers(3, 5)] * 0.7
        curve = np.interp(position, np.linspace(0, 1, len(corners)), corners)
    if is_solid:
        return curve + sample_disc(rng, count) * rng.uniform(0.12, 0.25)
    return curve + sample_normal(rng, count) * rng.uniform(0.015, 0.08)


def place_shapes(rng: Generator, mean_size: int, is_solid: bool) -> list[Plane]:
    """Moves each shape inward until its gap to the others is a few point spacings."""
    clusters: list[Plane] = []
    gap_ratio = rng.uniform(1.3, 3.5)
    for _ in range(rng.integers(2, 9)):
        scale = rng.uniform(0.5, 1.3)
        count = int(mean_size * scale * sample_log_uniform(rng, 0.6, 1.7))
        shape = sample_shape(rng, count, is_solid) * scale * sample_rotation(rng)
        if clusters:
            placed = KDTree(to_array(np.concatenate(clusters)))
            spacings = [
                np.median(KDTree(points).query(points, [5])[0])
                for points in (to_array(shape), placed.data)
            ]
            direction, offset = np.exp(2j * np.pi * rng.random()), 9.0
            while offset > 0:
                distances = placed.query(to_array(shape + direction * offset))[0]
                clearance = np.quantile(distances, 0.005) - gap_ratio * max(spacings)
                if clearance < 0.01:
                    break
                offset -= clearance
            shape = shape + direction * offset
        clusters.append(shape)
    return clusters


def sample_background(rng: Generator, clusters: list[Plane], fraction: float) -> Array:
    points = to_array(np.concatenate(clusters))
    return rng.uniform(points.min(0) - 0.2, points.max(0) + 0.2, (int(fraction * len(points)), 2))


def generate_shapes(rng: Generator) -> pd.DataFrame:
    return build_plane_scene(rng, place_shapes(rng, sample_size(rng, 60, 500), rng.random() < 0.4))


def generate_shapes_in_noise(rng: Generator) -> pd.DataFrame:
    clusters = place_shapes(rng, sample_size(rng, 120, 700), rng.random() < 0.5)
    noise = sample_background(rng, clusters, rng.uniform(0.05, 0.3))
    return build_scene([to_array(points) for points in clusters], noise)


def generate_bridges(rng: Generator) -> pd.DataFrame:
    """Solid shapes in noise, crossed by a thin line."""
    clusters = place_shapes(rng, sample_size(rng, 300, 900), True)
    start, end = clusters[0].mean(), clusters[-1].mean()
    count = int(len(clusters[0]) * rng.uniform(0.1, 0.3))
    line = start + (end - start) * rng.uniform(-0.2, 1.2, count) + 0.012 * sample_normal(rng, count)
    noise = np.vstack([to_array(line), sample_background(rng, clusters, rng.uniform(0, 0.1))])
    return build_scene([to_array(points) for points in clusters], noise)


def generate_stripes(rng: Generator) -> pd.DataFrame:
    """Parallel straight or wavy bands."""
    count, length = sample_size(rng, 80, 1000), sample_log_uniform(rng, 3, 15)
    width, amplitude = rng.uniform(0.05, 0.19), rng.choice([0, 0, 0.5, 1])
    is_uniform = rng.random() < 0.6
    clusters = []
    for index in range(rng.integers(2, 6)):
        along = rng.random(count) if is_uniform else rng.normal(0.5, 0.2, count)
        across = index + amplitude * np.sin(6 * along) + rng.normal(0, width, count)
        clusters.append(length * along + 1j * across)
    return build_plane_scene(rng, clusters)


def generate_nested(rng: Generator) -> pd.DataFrame:
    """One to three blobs inside rings or open arcs."""
    count, blob_count = sample_size(rng, 70, 600), rng.integers(1, 4)
    centres = np.exp(2j * np.pi * np.arange(blob_count) / blob_count) * 0.45 * (blob_count > 1)
    deviation = rng.uniform(0.08, 0.19)
    clusters = [centre + deviation * sample_normal(rng, count) for centre in centres]
    for index in range(rng.integers(1, 3)):
        size = int(count * rng.uniform(1, 2.5))
        angles = 2 * np.pi * sample_fractions(rng, size) * rng.choice([0.8, 1])
        radii = 1.1 + 0.5 * index + rng.normal(0, rng.uniform(0.02, 0.08), size)
        clusters.append(radii * np.exp(1j * angles))
    return build_plane_scene(rng, clusters)


def generate_segments(rng: Generator) -> pd.DataFrame:
    """Long Gaussians that radiate from a point, or that touch and cross at random."""
    k, count, is_star = rng.integers(3, 8), sample_size(rng, 70, 400), rng.random() < 0.4
    clusters = []
    for index in range(k):
        points = flatten_points(sample_normal(rng, count), rng.uniform(0.05, 0.25))
        if is_star:
            clusters.append((points + 2.5) * np.exp(2j * np.pi * index / k))
        else:
            centre = 2 * np.sqrt(k) * complex(rng.random(), rng.random())
            clusters.append(points * np.exp(2j * np.pi * rng.random()) + centre)
    return build_plane_scene(rng, clusters)


def generate_densities(rng: Generator) -> pd.DataFrame:
    """Gaussians whose deviations and sizes differ, from few rows to many."""
    mean_size, separation = sample_size(rng, 25, 400), rng.uniform(2, 3.5)
    centres: list[complex] = []
    deviations = [sample_log_uniform(rng, 0.25, 1) for _ in range(rng.integers(2, 7))]
    for deviation in deviations:
        centre, direction = 0j, np.exp(2j * np.pi * rng.random())
        while any(
            abs(centre - other) < separation * (deviation + other_deviation)
            for other, other_deviation in zip(centres, deviations, strict=False)
        ):
            centre += 0.1 * direction
        centres.append(centre)
    sizes = [int(mean_size * sample_log_uniform(rng, 0.4, 2.5)) for _ in centres]
    parameters = zip(centres, deviations, sizes, strict=True)
    return build_plane_scene(rng, [c + d * sample_normal(rng, n) for c, d, n in parameters])


def generate_solids(rng: Generator) -> pd.DataFrame:
    """Intertwined helices, or blobs in a shell, in three dimensions."""
    count, k = sample_size(rng, 200, 1000), rng.integers(2, 4)
    if rng.random() < 0.5:
        turns, clusters = rng.uniform(1, 3), []
        for index in range(k):
            height = turns * rng.random(count)
            curve = np.column_stack([to_array(np.exp(2j * np.pi * (height + index / k))), height])
            clusters.append(curve + rng.normal(0, rng.uniform(0.02, 0.06), curve.shape))
        return build_scene(clusters)
    shell = rng.normal(size=(3 * count, 3))
    shell *= rng.normal(1.2, 0.04, (len(shell), 1)) / np.linalg.norm(shell, axis=1, keepdims=True)
    blobs = [rng.normal(0, 0.1, (count, 3)) + 0.5 * np.eye(3)[index] for index in range(k - 1)]
    return build_scene([shell, *blobs])


FAMILIES: list[Callable[[Generator], pd.DataFrame]] = [
    generate_shapes,
    generate_shapes_in_noise,
    generate_bridges,
    generate_stripes,
    generate_nested,
    generate_segments,
    generate_densities,
    generate_solids,
]
