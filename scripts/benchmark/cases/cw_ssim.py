"""CW-SSIM for all pairs of 600 and of 10,000 digits, on level 2 of the steerable pyramid."""

import gzip
from typing import Any

import numpy as np
from harness import BenchmarkContext, Comparison, get_catalogue_path, time_call
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

ORIENTATIONS = 8
WINDOW = 7
PEER_IMAGE_COUNT = 600
"""NumPy is timed on this many images, the densest, and scaled to all pairs."""

SPEC = """
metrics = ["clusters"]
[[dataset]]
name = "{dataset}"
distance = "cw-ssim"
transform = "steerable"
wavelet_constant = 0
[[method]]
name = "fdca"
k = 10
dc = 0.4
kernel = "gaussian"
"""


def load_digits(dataset: str) -> NDArray[np.uint8]:
    def read_idx(name: str, header_size: int) -> NDArray[np.uint8]:
        content = gzip.decompress(get_catalogue_path(f"mnist/{name}").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_size)

    if dataset == "mnist-test":
        return read_idx("t10k-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    labels = read_idx("train-labels-idx1-ubyte.gz", 8)
    indices = np.sort(np.concatenate([np.flatnonzero(labels == digit)[:60] for digit in range(10)]))
    return np.asarray(read_idx("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)[indices])


def compute_distances(bands: NDArray[np.complex64]) -> NDArray[np.float32]:
    """Computes one single-precision matrix product for each window of each subband."""
    image_count, _, band_size, _ = bands.shape
    window_count = band_size - WINDOW + 1
    gaussian = np.exp(
        -0.5 * ((np.arange(window_count) - (window_count - 1) / 2) / (band_size / 4)) ** 2
    )
    weights = (np.outer(gaussian, gaussian) / gaussian.sum() ** 2 / ORIENTATIONS).astype(np.float32)
    windows = sliding_window_view(bands, (WINDOW, WINDOW), axis=(2, 3))
    total = np.zeros((image_count, image_count), np.float32)
    for band, row, column in np.ndindex(ORIENTATIONS, window_count, window_count):
        window = windows[:, band, row, column].reshape(image_count, -1)
        products = np.abs(window @ window.conj().T)
        energy = products.diagonal() / (2 * weights[row, column])
        products /= energy[:, None] + energy
        total += products
    return 1 - total


def run_numpy(dataset: str, rows: list[int], density: list[float]) -> tuple[float, Any]:
    """Times only the pairs of `rows`. The output is each image's distance to the nearest denser one."""
    from pyrtools.pyramids import SteerablePyramidFreq

    def compute_subbands(image: NDArray[np.uint8]) -> list[Any]:
        pyramid = SteerablePyramidFreq(image, height=2, order=ORIENTATIONS - 1, is_complex=True)
        return [pyramid.pyr_coeffs[1, band] for band in range(ORIENTATIONS)]

    bands = np.array(
        [compute_subbands(image) for image in load_digits(dataset)[rows]], np.complex64
    )
    seconds, distances = time_call(lambda: compute_distances(bands))
    is_denser = np.array(density) > np.array(density)[:, None]
    return seconds, np.where(is_denser, distances, np.inf).min(axis=1)


def compare_cw_ssim(context: BenchmarkContext, dataset: str) -> list[Comparison]:
    ours = context.measure_spec(SPEC.format(dataset=dataset))
    rho, delta = (np.array(ours.output[0]["per_row"][key]) for key in ("rho", "delta"))
    rows = np.argsort(-rho)[:PEER_IMAGE_COUNT]
    peer = context.measure_peer(run_numpy, dataset, rows.tolist(), rho[rows].tolist())
    peer.seconds *= (len(rho) / len(rows)) ** 2
    # The densest image has no denser neighbour.
    max_error = np.abs(delta[rows] - peer.output)[1:].max()
    workload = (
        f"CW-SSIM, all pairs of {len(rho):,} digits (ours with the transform and density peaks)"
    )
    name = "NumPy, pairs alone" + (f", scaled from {len(rows)}" if len(rows) < len(rho) else "")
    return [Comparison(workload, name, ours, peer, f"δ within {max_error:.0e}", max_error < 1e-4)]


def benchmark_cw_ssim(context: BenchmarkContext) -> list[Comparison]:
    return compare_cw_ssim(context, "mnist-600")


def benchmark_cw_ssim_large(context: BenchmarkContext) -> list[Comparison]:
    return compare_cw_ssim(context, "mnist-test")


CASES = [benchmark_cw_ssim, benchmark_cw_ssim_large]
