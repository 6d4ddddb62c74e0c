"""Compares `describe --descriptor dinov2` with PyTorch and ONNX Runtime, decoding included.

Each peer runs one single-threaded inference per core, on batches that Pillow decodes. Its time
leaves out imports and loading the model; ours is the whole process.
"""

import os
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from harness import BenchmarkContext, Comparison, get_catalogue_path, time_call
from numpy.typing import NDArray
from PIL import Image

Batch = NDArray[np.float32]

MODEL_NAME = "facebook/dinov2-small"
BATCH_SIZE = 4
CHANNEL_MEANS = np.array([0.485, 0.456, 0.406], np.float32)
CHANNEL_DEVIATIONS = np.array([0.229, 0.224, 0.225], np.float32)


def load_pixels(file: Path, input_size: int) -> Batch:
    """Does the work of the model's image processor, without its overhead."""
    with Image.open(file) as image:
        width, height = (input_size * 256 // 224 * side // min(image.size) for side in image.size)
        resized = image.convert("RGB").resize((width, height), Image.Resampling.BICUBIC)
    left, top = (width - input_size) // 2, (height - input_size) // 2
    crop = np.asarray(resized, np.float32)[top : top + input_size, left : left + input_size]
    pixels = (crop / np.float32(255) - CHANNEL_MEANS) / CHANNEL_DEVIATIONS
    return np.asarray(pixels.transpose(2, 0, 1), np.float32)


def time_embedding(
    embed_batch: Callable[[Batch], Any], directory: str, input_size: int
) -> tuple[float, Any]:
    files = sorted(Path(directory).iterdir())

    def process_batch(start: int) -> Any:
        batch = [load_pixels(file, input_size) for file in files[start : start + BATCH_SIZE]]
        return embed_batch(np.ascontiguousarray(batch))

    process_batch(0)
    starts = range(0, len(files), BATCH_SIZE)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        seconds, batches = time_call(lambda: list(pool.map(process_batch, starts)))
    return seconds, np.concatenate(batches).tolist()


def load_model() -> Any:
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    return AutoModel.from_pretrained(os.environ.get("REPRISE_WEIGHTS", MODEL_NAME))


def embed_with_pytorch(directory: str, input_size: int) -> tuple[float, Any]:
    import torch

    model = load_model()

    def embed_batch(batch: Batch) -> Any:
        with torch.inference_mode():
            return model(torch.from_numpy(batch)).pooler_output.numpy()

    return time_embedding(embed_batch, directory, input_size)


def export_onnx(input_size: int) -> None:
    """Writes `model.onnx` with fixed shapes, which lets ONNX Runtime fold constants."""
    import torch

    example = torch.zeros(BATCH_SIZE, 3, input_size, input_size)
    names = ["tokens", "class_token"]
    torch.onnx.export(
        load_model(), (example,), "model.onnx", input_names=["pixels"], output_names=names
    )


def embed_with_onnx_runtime(directory: str, input_size: int) -> tuple[float, Any]:
    import onnxruntime

    if not Path("model.onnx").exists():
        export_onnx(input_size)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession("model.onnx", options)
    return time_embedding(
        lambda batch: session.run(["class_token"], {"pixels": batch})[0], directory, input_size
    )


def compare_with_peers(
    context: BenchmarkContext, input_size: int, image_count: int
) -> list[Comparison]:
    directory = context.directory / "photos"
    directory.mkdir()
    for index in range(0, 1000, 1000 // image_count):
        shutil.copy(get_catalogue_path(f"wang/{index}.jpg"), directory / f"{index:03}.jpg")
    options = ["--descriptor", "dinov2", "--input-size", str(input_size), "--no-cache"]
    command: list[str | Path] = [context.reprise, "describe", directory, *options]
    # The first run downloads the weights.
    context.measure_process(command)
    ours = context.measure_fastest(lambda: context.measure_process(command))
    vectors = np.array([line.split(",")[1:] for line in ours.output.splitlines()[1:]], float)
    workload = f"`dinov2` on {image_count} of Wang's images at {input_size} pixels"
    rows = []
    for name, embed in [("PyTorch", embed_with_pytorch), ("ONNX Runtime", embed_with_onnx_runtime)]:
        peer = context.measure_peer(embed, str(directory), input_size)
        norms = np.linalg.norm(vectors, axis=1) * np.linalg.norm(peer.output, axis=1)
        cosine = float(np.min(np.sum(vectors * peer.output, axis=1) / norms))
        agreement = f"least cosine {cosine:.5f}"
        rows.append(Comparison(workload, name, ours, peer, agreement, cosine >= 0.999))
    return rows


def benchmark_dinov2_112(context: BenchmarkContext) -> list[Comparison]:
    return compare_with_peers(context, 112, 500)


def benchmark_dinov2_224(context: BenchmarkContext) -> list[Comparison]:
    return compare_with_peers(context, 224, 200)


CASES = [benchmark_dinov2_112, benchmark_dinov2_224]
