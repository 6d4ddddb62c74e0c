"""Compares descriptor extraction with decoding alone by libjpeg-turbo."""

import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import BenchmarkContext, Comparison, get_catalogue_path, time_call
from PIL import Image, ImageOps

LARGE_PHOTO_COUNT = 24
EXIF_ORIENTATION_TAG = 0x0112


def decode_image(file: Path) -> None:
    with Image.open(file) as image:
        image.load()
        ImageOps.exif_transpose(image, in_place=True)


def decode_directory(directory: str) -> tuple[float, list[str]]:
    files = sorted(Path(directory).glob("*.jpg"))
    core_count = len(os.sched_getaffinity(0))
    with ProcessPoolExecutor(core_count) as pool:
        pool.submit(int).result()
        chunk_size = max(1, len(files) // (8 * core_count))
        seconds, _ = time_call(lambda: list(pool.map(decode_image, files, chunksize=chunk_size)))
    return seconds, [file.name for file in files]


def compare_with_decoding(context: BenchmarkContext, workload: str, directory: Path) -> Comparison:
    ours = context.measure_fastest(
        lambda: context.measure_process([context.reprise, "describe", directory, "--no-cache"])
    )
    peer = context.measure_peer(decode_directory, str(directory))
    names = sorted(line.split(",")[0] for line in ours.output.splitlines()[1:])
    agreement = f"the same {len(names):,} files"
    return Comparison(
        workload, "Pillow, decoding only", ours, peer, agreement, names == peer.output
    )


def benchmark_describe_wang(context: BenchmarkContext) -> list[Comparison]:
    return [
        compare_with_decoding(
            context, "`describe` on Wang, whole process", get_catalogue_path("wang")
        )
    ]


def benchmark_describe_large(context: BenchmarkContext) -> list[Comparison]:
    """Uses mosaics of Wang's images, every second one with an EXIF rotation as a phone writes."""
    directory = context.directory / "large"
    directory.mkdir()
    for photo_index in range(LARGE_PHOTO_COUNT):
        mosaic = Image.new("RGB", (4000, 3000))
        for tile_index in range(48):
            with Image.open(
                get_catalogue_path(f"wang/{(48 * photo_index + tile_index) % 1000}.jpg")
            ) as tile:
                mosaic.paste(tile.resize((500, 500)), (tile_index % 8 * 500, tile_index // 8 * 500))
        exif = Image.Exif()
        exif[EXIF_ORIENTATION_TAG] = 6 if photo_index % 2 else 1
        mosaic.save(directory / f"{photo_index}.jpg", quality=92, exif=exif)
    workload = f"`describe` on {LARGE_PHOTO_COUNT} photographs of 12 megapixels, whole process"
    return [compare_with_decoding(context, workload, directory)]


CASES = [benchmark_describe_wang, benchmark_describe_large]
