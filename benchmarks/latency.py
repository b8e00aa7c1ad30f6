"""Times the engine beside its peers. The makers of a job take turns, so that a busy machine slows them alike.

By default it uses the sample photos, enlarged to stand in for camera files. Peers that are not installed
are left out: pyvips, photocollage, and vcsi with ffmpeg.
"""

import argparse
import io
import itertools
import os
import re
import shutil
import struct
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
from collage_engine.engine import default_engine
from collage_engine.layout.page import Page
from collage_engine.layout.record import WHITE
from collage_engine.load.gather import list_photos
from collage_engine.load.scale import first_guess
from collage_engine.load.sources import FileSource
from collage_engine.runtime.cores import available_cores

HERE = Path(__file__).parent
COMMAND = [sys.executable, "-m", "collage_engine"]
LEAST_ROUNDS = 6  # the first warms up
ROLL_PHOTOS = 2000
ROLL_SHOTS = 32
ROLL_JOB = f"the best 9 of {ROLL_PHOTOS:,} camera JPEGs"  # long enough to be timed once

Makers = dict[str, Callable[[], object]]


def make(images: Any, out: Path | None, ratio: Any = "4:3", **options: Any) -> dict[str, float]:
    collage = collage_engine.generate(images, ratio, **options)
    start = time.perf_counter()
    if out:
        collage.save(out)
    return collage.timings | {"save": 1000 * (time.perf_counter() - start)}


def decode_only(paths: Sequence[Path], size: int) -> None:
    least_pixels = first_guess(Page(4 / 3, size), len(paths))

    def decode(path: Path) -> None:
        FileSource(str(path)).decode(least_pixels, WHITE)

    with ThreadPoolExecutor(available_cores()) as pool:
        list(pool.map(decode, sorted(paths, key=os.path.getsize, reverse=True)))


def spawn(*words: object) -> str:
    """Runs a process of its own, and returns its peak memory. A small parent keeps ours out of the count."""
    parent = (
        "import resource as r, subprocess as s, sys; s.check_output(sys.argv[1:]); print(r.getrusage(-1).ru_maxrss)"
    )
    kib = subprocess.run(
        [sys.executable, "-S", "-c", parent, *map(str, words)], cwd=HERE, capture_output=True, check=True
    ).stdout
    return f"peak {int(kib) / 1024:.0f} MiB"


def camera_roll(camera: Sequence[Path], folder: Path) -> list[Path]:
    """Links to crops of the camera files, each with an EXIF thumbnail as a camera embeds it."""
    folder.mkdir()
    shots = [folder / f"{k}.jpg" for k in range(ROLL_SHOTS)]
    for k, shot in enumerate(shots):
        photo = Image.open(camera[k % len(camera)])
        left = k // len(camera) * photo.width // 40
        photo = photo.crop((left, 0, left + photo.width * 9 // 10, photo.height))
        thumbnail = io.BytesIO()
        ImageOps.contain(photo.reduce(8), (160, 160)).save(thumbnail, "JPEG")
        # An empty first directory, and a second that has the thumbnail's offset and length.
        directories = struct.pack(">IHI HHHIIHHIII", 8, 0, 14, 2, 0x201, 4, 1, 44, 0x202, 4, 1, thumbnail.tell(), 0)
        photo.save(shot, quality=92, exif=b"Exif\0\0MM\0*" + directories + thumbnail.getvalue())
    for k in range(ROLL_SHOTS, ROLL_PHOTOS):
        os.link(shots[k % ROLL_SHOTS], folder / f"{k}.jpg")
    return list_photos(folder)


class Jobs:
    """Each method prepares a job's inputs, and returns its makers."""

    def __init__(self, album: list[Path], args: argparse.Namespace, scratch: Path) -> None:
        self.album = album
        self.args = args
        self.scratch = scratch
        self.out = scratch / "out.jpg"
        self.frames = self._resized((900, 540), quality=85)
        self.arrays = [np.asarray(Image.open(frame)) for frame in self.frames]
        self.camera = (
            list_photos(args.camera.absolute())[:8] if args.camera else self._resized((4000, 3000), quality=95)
        )

    def all(self) -> dict[str, Callable[[], Makers]]:
        jobs = {
            "8 camera JPEGs to 1600x1200": partial(self.with_peers, self.camera, 1600),
            "8 JPEG frames to 1200x900": partial(self.with_peers, self.frames, 1200),
            "the frames as arrays": self.as_arrays,
            "the rasterizer alone": self.rasterizer,
            "8 progressive JPEGs of 12 MP": self.progressive,
            "8 HEICs of 12 MP": self.heics,
            "writing a PNG of 1600x1200": self.png,
            "A3 poster, whole process": self.poster,
            "cold command on the frames": self.cold,
            "many photos": self.many,
            "a heart of 200 prints": self.heart,
            "a book of 120 photos": self.book,
            ROLL_JOB: self.roll,
        }
        return jobs | ({"a video's summary, whole process": self.video} if self.args.video else {})

    def with_peers(self, paths: list[Path], size: int) -> Makers:
        job = paths, (size, size * 3 // 4), self.out
        return {
            "engine": partial(make, paths, self.out, size=size),
            "engine, tiles": partial(make, paths, self.out, size=size, style="tiles"),
            "libvips": partial(peers.libvips_grid, *job),
            "Pillow grid": partial(peers.pillow_grid, *job),
            "PhotoCollage smooth": partial(peers.photocollage, *job),
            "PhotoCollage nearest": partial(peers.photocollage, *job, smooth=False),
            "decoding alone": partial(decode_only, paths, size),
        }

    def as_arrays(self) -> Makers:
        """The difference between one step and none is the cost of a step."""
        return {
            "engine": partial(make, self.arrays, None, size=1200),
            "engine, steps=1": partial(make, self.arrays, None, size=1200, steps=1),
            "engine, steps=0": partial(make, self.arrays, None, size=1200, steps=0),
        }

    def rasterizer(self) -> Makers:
        engine = collage_engine.Engine("cpu")
        backend = engine.load(self.arrays).backend
        collage = engine.generate(self.arrays, size=1200, gap=0)
        return {
            "engine": lambda: paint(collage.layout, Page(4 / 3, 1200), self.arrays, backend, available_cores()),
            "OpenCV": partial(composite.with_opencv, collage, self.arrays),
            "Pillow": partial(composite.with_pillow, collage, self.arrays),
        }

    def progressive(self) -> Makers:
        paths = [self.scratch / f"progressive{k}.jpg" for k in range(len(self.camera))]
        for photo, path in zip(self.camera, paths, strict=True):
            ImageOps.fit(Image.open(photo), (4000, 3000)).save(path, quality=90, progressive=True)
        makers = self.with_peers(paths, 1600)
        return {name: makers[name] for name in ("engine", "libvips", "Pillow grid")}

    def heics(self) -> Makers:
        import pillow_heif

        path = self.args.heic or self.scratch / "phone.heic"
        if not self.args.heic:
            photo = ImageOps.fit(Image.open(self.camera[0]), (4032, 3024))
            pillow_heif.from_pillow(photo).save(path, quality=50, tile_size=512, enc_params={"preset": "ultrafast"})
        return {
            "engine": partial(make, [path] * 8, self.out),
            "pillow-heif, decoding alone": partial(peers.decode_heics, [path] * 8),
        }

    def png(self) -> Makers:
        collage = collage_engine.generate(self.album[:8])

        def with_pillow(level: int) -> str:
            file = io.BytesIO()
            collage.to_pil().save(file, "PNG", compress_level=level)
            return f"{file.tell() // 1024} KiB"

        return {
            "engine": lambda: f"{len(collage.to_bytes('png')) // 1024} KiB",
            "Pillow, level 1": partial(with_pillow, 1),
        }

    def poster(self) -> Makers:
        return {
            "engine": self._command(*self.camera, "--ratio", "A3 landscape"),
            "PhotoCollage smooth": self._photocollage_process(self.camera, (4961, 3508)),
        }

    def cold(self) -> Makers:
        return {
            "engine": self._command(*self.frames, "--size", 1200),
            "PhotoCollage smooth": self._photocollage_process(self.frames, (1200, 900)),
        }

    def many(self) -> Makers:
        return {f"engine, {count}": partial(make, self._repeated(count), self.out) for count in (10, 100)}

    def heart(self) -> Makers:
        photos = self._repeated(200)
        return {
            "engine": partial(make, photos, self.out, "1:1", style="prints", shape="heart"),
            "loading alone": partial(default_engine().load, photos, "1:1"),
        }

    def book(self) -> Makers:
        photos = self._repeated(120)

        def load_pages() -> None:
            for first in range(0, len(photos), 6):
                default_engine().load(photos[first : first + 6])

        return {
            "engine": lambda: collage_engine.book(photos, "4:3", per_page=6).save(self.scratch / "book.pdf"),
            "loading alone": load_pages,
        }

    def roll(self) -> Makers:
        photos = camera_roll(self.camera, self.scratch / "roll")
        return {
            "engine": partial(make, self.scratch / "roll", self.out, count=9),
            "decoding each at an eighth": partial(peers.decode_at_an_eighth, photos),
        }

    def video(self) -> Makers:
        video = self.args.video.absolute()
        return {
            "engine": self._command(video, "--ratio", "16:9", "--size", 1500),
            "vcsi": partial(spawn, "vcsi", video, "-g", "3x3", "-w", 1500, "-o", self.out),
        }

    def _resized(self, size: tuple[int, int], quality: int) -> list[Path]:
        paths = [self.scratch / f"{size[0]}-{k}.jpg" for k in range(8)]
        for photo, path in zip(self.album, paths, strict=False):
            ImageOps.fit(Image.open(photo).convert("RGB"), size).save(path, quality=quality)
        return paths

    def _repeated(self, count: int) -> list[Path]:
        return list(itertools.islice(itertools.cycle(self.album), count))

    def _command(self, *words: object) -> Callable[[], str]:
        return partial(spawn, *COMMAND, "make", *words, "-o", self.out.with_stem("command"))

    def _photocollage_process(self, paths: list[Path], size: tuple[int, int]) -> Callable[[], str]:
        code = f"import sys, peers; peers.photocollage(sys.argv[2:], {size}, sys.argv[1])"
        return partial(spawn, sys.executable, "-c", code, self.out, *paths)


def features(album: list[Path], scratch: Path) -> Iterator[tuple[str, Makers]]:
    import pillow_heif

    pillow_heif.register_heif_opener()
    photos = album[:8]
    out = scratch / "out.jpg"
    variants: list[dict[str, Any]] = [{"style": s} for s in ("overlay", "tiles", "blend")]
    variants += [{"keep_order": True}, {"crop": False}, {"background": "transparent"}, {"size": 400}, {"size": 4000}]
    yield "options", {str(options): partial(make, photos, out, **options) for options in variants}
    inputs: dict[str, Any] = {"bytes": [p.read_bytes() for p in photos], "PIL": [Image.open(p).copy() for p in photos]}
    inputs |= {"float arrays": [np.asarray(image, np.float32) / 255 for image in inputs["PIL"]]}
    inputs |= {"loaded album": default_engine().load(photos)}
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
    """Prints the job's rows, and returns each maker's median."""
    installed = {"PhotoCollage": peers.HAS_PHOTOCOLLAGE, "libvips": peers.HAS_LIBVIPS, "vcsi": shutil.which("vcsi")}
    makers = {name: maker for name, maker in makers.items() if installed.get(name.split()[0], True)}
    times = defaultdict(list)
    notes = defaultdict(list)
    deadline = time.perf_counter() + seconds
    for rounds in itertools.count(1):
        for name, maker in makers.items():
            start = time.perf_counter()
            result = maker()
            times[name].append(1000 * (time.perf_counter() - start))
            notes[name].append(result if isinstance(result, dict | str) else "")
        if job == ROLL_JOB or (rounds >= LEAST_ROUNDS and time.perf_counter() > deadline):
            break
    warm = {name: values[1:] or values for name, values in times.items()}
    medians = {name: float(np.median(values)) for name, values in warm.items()}
    for row, (name, median) in enumerate(medians.items()):
        note = notes[name][-1]
        if isinstance(note, dict):
            stages = {stage: np.median([timings[stage] for timings in notes[name]]) for stage in note}
            note = ", ".join(f"{stage} {value:.1f}" for stage, value in stages.items() if value > 0.05)
        p95 = np.quantile(warm[name], 0.95)
        ratio = median / next(iter(medians.values()))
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
    parser.add_argument("--heic", type=Path, help="a phone's HEIC of 12 MP")
    parser.add_argument("--video", type=Path)
    parser.add_argument("--features", action="store_true", help="time each option, input and output instead")
    parser.add_argument("--only", default="", help="the jobs whose name matches this regular expression")
    parser.add_argument("--seconds", type=float, default=5, help="for each job")
    parser.add_argument("--plot", type=Path, help="needs matplotlib")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        album = list_photos(args.photos.absolute())
        if args.features:
            jobs = ((job, makers) for job, makers in features(album, scratch) if re.search(args.only, job))
        else:
            listed = Jobs(album, args, scratch).all()
            jobs = ((job, prepare()) for job, prepare in listed.items() if re.search(args.only, job))
        print(f"| job | maker | p50 ms | p95 ms | over the first | ms by stage, or size |\n|{'---|' * 6}")
        results = {job: race(job, makers, args.seconds) for job, makers in jobs}
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
