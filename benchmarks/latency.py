"""Times the engine beside its peers. The makers of a job take turns, so that a busy machine slows them alike.

By default it uses the sample photos, enlarged to stand in for camera files. Peers that are not installed
are left out: photocollage, and vcsi with ffmpeg.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import composite
import numpy as np
import peers
from PIL import Image, ImageOps

import collage_engine
from collage_engine.draw.render import paint
from collage_engine.layout.page import Page
from collage_engine.layout.record import WHITE
from collage_engine.load.gather import list_photos
from collage_engine.load.scale import first_guess
from collage_engine.load.sources import FileSource
from collage_engine.runtime.cores import available_cores

HERE = Path(__file__).parent
COMMAND = [sys.executable, "-m", "collage_engine"]

Makers = dict[str, Callable[[], object]]


def make(images: Any, out: Path | None, ratio: Any = "4:3", **options: Any) -> dict[str, float]:
    collage, start = collage_engine.generate(images, ratio, **options), time.perf_counter()
    if out:
        collage.save(out)
    return collage.timings | {"save": 1000 * (time.perf_counter() - start)}


def decode_only(paths: Sequence[Path], size: int) -> None:
    least_pixels = first_guess(Page(4 / 3, size), len(paths))
    with ThreadPoolExecutor(available_cores()) as pool:
        list(
            pool.map(
                lambda path: FileSource(str(path)).decode(least_pixels, WHITE), sorted(paths, key=os.path.getsize)[::-1]
            )
        )


def spawn(*words: object) -> str:
    """Runs a process of its own, and returns its peak memory. A small parent keeps ours out of the count."""
    parent = (
        "import resource as r, subprocess as s, sys; s.check_output(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"
    )
    kib = subprocess.run(
        [sys.executable, "-S", "-c", parent, *map(str, words)], cwd=HERE, capture_output=True, check=True
    ).stdout
    return f"peak {int(kib) / 1024:.0f} MiB"


def jobs(camera: list[Path], album: list[Path], video: Path | None, scratch: Path) -> Iterator[tuple[str, Makers]]:
    frames, out = [scratch / f"frame{k}.jpg" for k in range(8)], scratch / "out.jpg"
    for path, frame in zip(album, frames, strict=False):
        ImageOps.fit(Image.open(path).convert("RGB"), (900, 540)).save(frame, quality=85)
    arrays = [np.asarray(Image.open(frame)) for frame in frames]

    def with_peers(paths: list[Path], size: int) -> Makers:
        job = paths, (size, size * 3 // 4), out
        return {
            "engine": partial(make, paths, out, size=size),
            "PhotoCollage smooth": partial(peers.photocollage, *job),
            "PhotoCollage nearest": partial(peers.photocollage, *job, smooth=False),
            "Pillow grid": partial(peers.pillow_grid, *job),
            "decoding alone": partial(decode_only, paths, size),
        }

    def photocollage_process(paths: list[Path], size: tuple[int, int]) -> Callable[[], str]:
        return partial(
            spawn,
            sys.executable,
            "-c",
            f"import sys, peers; peers.photocollage(sys.argv[2:], {size}, sys.argv[1])",
            out,
            *paths,
        )

    yield "8 camera JPEGs to 1600x1200", with_peers(camera, 1600)
    yield "8 JPEG frames to 1200x900", with_peers(frames, 1200)
    yield (
        "the frames as arrays",
        {
            "engine": partial(make, arrays, None, size=1200),
            "engine, steps=0": partial(make, arrays, None, size=1200, steps=0),
            "PhotoCollage smooth, files": partial(peers.photocollage, frames, (1200, 900), out),
        },
    )
    loaded = collage_engine.Engine("cpu").load(arrays)
    collage = collage_engine.Engine("cpu").generate(arrays, size=1200, gap=0)
    yield (
        "the rasterizer alone",
        {
            "engine": lambda: paint(collage.layout, Page(4 / 3, 1200), arrays, loaded.backend, available_cores()),
            "OpenCV": partial(composite.with_opencv, collage, arrays),
            "Pillow": partial(composite.with_pillow, collage, arrays),
        },
    )
    yield (
        "A3 poster, whole process",
        {
            "engine": partial(
                spawn, *COMMAND, "make", *camera, "--ratio", "A3 landscape", "-o", out.with_stem("poster")
            ),
            "PhotoCollage smooth": photocollage_process(camera, (4961, 3508)),
        },
    )
    yield (
        "cold command on the frames",
        {
            "engine": partial(spawn, *COMMAND, "make", *frames, "--size", 1200, "-o", out.with_stem("cold")),
            "PhotoCollage smooth": photocollage_process(frames, (1200, 900)),
        },
    )
    yield "many photos", {f"engine, {count}": partial(make, (album * 20)[:count], out) for count in (10, 100)}
    if video:
        yield (
            "a video's summary, whole process",
            {
                "engine": partial(
                    spawn, *COMMAND, "make", video, "--ratio", "16:9", "--size", 1500, "-o", out.with_stem("video")
                ),
                "vcsi": partial(spawn, "vcsi", video, "-g", "3x3", "-w", 1500, "-o", out),
            },
        )


def features(album: list[Path], scratch: Path) -> Iterator[tuple[str, Makers]]:
    import pillow_heif

    pillow_heif.register_heif_opener()
    photos, out = album[:8], scratch / "out.jpg"
    variants: list[dict[str, Any]] = [{"style": s} for s in ("overlay", "tiles", "blend")]
    variants += [{"keep_order": True}, {"crop": False}, {"background": "transparent"}, {"size": 400}, {"size": 4000}]
    yield "options", {str(options): partial(make, photos, out, **options) for options in variants}
    inputs: dict[str, Any] = {"bytes": [p.read_bytes() for p in photos], "PIL": [Image.open(p).copy() for p in photos]}
    inputs |= {"float arrays": [np.asarray(image, np.float32) / 255 for image in inputs["PIL"]]}
    inputs |= {"loaded album": collage_engine.engine.default_engine().load(photos)}
    for suffix in ("png", "webp", "avif", "heic", "tif"):
        inputs[suffix] = [scratch / f"{k}.{suffix}" for k in range(8)]
        for image, path in zip(inputs["PIL"], inputs[suffix], strict=True):
            image.save(path)
    yield "inputs", {name: partial(make, images, out) for name, images in inputs.items()}
    collage = collage_engine.generate(photos)
    yield "outputs", {name: partial(collage.to_bytes, name) for name in ("jpeg", "png", "webp", "tiff", "pdf")}
    yield (
        "others",
        {
            "render": partial(collage_engine.render, collage.layout, photos),
            "9 of 200": partial(make, (album * 25)[:200], out, count=9),
        },
    )


def race(job: str, makers: Makers, seconds: float) -> dict[str, float]:
    absent = ["PhotoCollage"] * (not peers.HAS_PHOTOCOLLAGE) + ["vcsi"] * (not shutil.which("vcsi"))
    makers = {name: maker for name, maker in makers.items() if name.split()[0] not in absent}
    times, results, deadline = defaultdict(list), defaultdict(list), time.perf_counter() + seconds
    while min(map(len, times.values()), default=0) < 6 or time.perf_counter() < deadline:
        for name, maker in makers.items():
            start = time.perf_counter()
            result = maker()
            times[name].append(1000 * (time.perf_counter() - start))
            results[name].append(result if isinstance(result, dict | str) else "")
    medians = {name: float(np.median(values[1:])) for name, values in times.items()}  # the first round warms up
    for row, (name, median) in enumerate(medians.items()):
        note = results[name][-1]
        if isinstance(note, dict):
            stages = {stage: np.median([timings[stage] for timings in results[name]]) for stage in note}
            note = ", ".join(f"{stage} {value:.1f}" for stage, value in stages.items() if value > 0.05)
        p95, ratio = np.quantile(times[name][1:], 0.95), median / next(iter(medians.values()))
        print(f"| {'' if row else job} | {name} | {median:.1f} | {p95:.1f} | {ratio:.2f} | {note} |", flush=True)
    return medians


def plot(results: dict[str, dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((11, 1.7 * -(-len(results) // 2)), layout="constrained")
    for k, (job, medians) in enumerate(results.items()):
        axes = figure.add_subplot(-(-len(results) // 2), 2, k + 1, title=job, xticks=[], frame_on=False)
        colours = ["#d1495b" if name.startswith("engine") else "#9aa5b1" for name in medians]
        axes.bar_label(axes.barh(list(medians), list(medians.values()), color=colours), fmt=" %.0f ms")
        axes.margins(x=0.2)
        axes.invert_yaxis()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, default=HERE.parent / "examples/photos", help="at least 8 JPEGs")
    parser.add_argument("--camera", type=Path, help="8 JPEGs of 10 MP or more")
    parser.add_argument("--video", type=Path)
    parser.add_argument("--features", action="store_true", help="time each option, input and output instead")
    parser.add_argument("--only", default="", help="the jobs whose name has this in it")
    parser.add_argument("--seconds", type=float, default=5, help="for each job")
    parser.add_argument("--plot", type=Path, help="needs matplotlib")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch, album = Path(folder), list_photos(args.photos.absolute())
        camera = (
            list_photos(args.camera.absolute())[:8] if args.camera else [scratch / f"camera{k}.jpg" for k in range(8)]
        )
        for photo, path in () if args.camera else zip(album, camera, strict=False):
            ImageOps.fit(Image.open(photo).convert("RGB"), (4000, 3000)).save(path, quality=95)
        chosen = (
            features(album, scratch)
            if args.features
            else jobs(camera, album, args.video and args.video.absolute(), scratch)
        )
        print(f"| job | maker | p50 ms | p95 ms | over the first | ms by stage, or memory |\n|{'---|' * 6}")
        results = {job: race(job, makers, args.seconds) for job, makers in chosen if args.only in job}
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
