"""The engine under a server's and a nightly job's load. Exits 1 where a check fails.

soak: mixed calls from 8 threads, one in ten bad. batch: throughput on one and two cores, beside PhotoCollage.
resume: a batch that is killed, locally and on Dask. memory: peak memory and time for 12 MP photos.
"""

import argparse
import hashlib
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import peers
from PIL import Image, ImageOps

import collage_engine
from collage_engine.load.folders import list_photos

COMMAND = [sys.executable, "-m", "collage_engine"]
MEMORY_LIMITS = {("jpg", 8): 200, ("jpg", 80): 300, ("heic", 8): 450, ("heic", 80): 550}  # MiB


def resident_mib(field: str = "VmRSS") -> float:
    return (
        next(int(line.split()[1]) for line in Path("/proc/self/status").read_text().splitlines() if field in line)
        / 1024
    )


def soak(photos: Sequence[Path], scratch: Path, calls: int = 10_000) -> bool:
    engine, rng = collage_engine.Engine(), random.Random(0)
    small = [ImageOps.contain(Image.open(path), (480, 480)) for path in photos]
    for k, image in enumerate(small):
        image.save(scratch / f"{k}.jpg")
    paths = sorted(scratch.glob("*.jpg"))
    forms: list[Any] = [*paths, *map(Path.read_bytes, paths), *small, *map(np.asarray, small)]
    faults: list[tuple[list[Any], Any]] = [
        ([b"junk"], 1),
        ([scratch / "gone.jpg"], 1),
        ([paths[0].read_bytes()[:4000]], 1),
        ([], "0:0"),
    ]
    jobs = []
    for k in range(200):
        extra, ratio = faults[k // 10 % 4] if k % 10 == 0 else ([], rng.choice(["1:1", "16:9", "3:4"]))
        options = {"size": rng.randint(200, 700), "style": rng.choice(["overlay", "tiles", "blend"]), "seed": k}
        jobs.append((rng.sample(forms, rng.randint(1, 9)) + extra, ratio, options))

    def call(k: int) -> str:
        images, ratio, options = jobs[k % len(jobs)]
        try:
            return hashlib.sha256(engine.generate(images, ratio, **options).image).hexdigest()
        except collage_engine.CollageError as error:
            return f"refused: {error}"

    expected, wrong, memory = list(map(call, range(len(jobs)))), 0, []
    with ThreadPoolExecutor(8) as pool:
        for block in np.array_split(np.arange(calls), 10):
            wrong += sum(
                result != expected[k % len(jobs)] for k, result in zip(block, pool.map(call, block), strict=True)
            )
            memory.append(round(resident_mib()))
    refused = np.mean([result.startswith("refused") for result in expected])
    print(f"{calls} calls, {refused:.0%} refused, {wrong} unlike the serial result; MiB after each tenth: {memory}")
    return not wrong and memory[-1] < 1.1 * memory[2]


def make_albums(photos: Sequence[Path], scratch: Path, count: int) -> Path:
    rng = random.Random(0)
    for k in range(count):
        (album := scratch / "albums" / str(k)).mkdir(parents=True)
        for photo in rng.sample(list(photos), 8):
            (album / photo.name).symlink_to(photo.absolute())
    return scratch / "albums"


def start_batch(albums: Path, out: Path, *more: str, cores: int | None = None) -> subprocess.Popen[bytes]:
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))]
    return subprocess.Popen(
        [*pinned, *COMMAND, "batch", albums, "-o", out, "--size", "1200", *more], stdout=subprocess.DEVNULL
    )


def _photocollage_job(album: Path) -> None:
    peers.photocollage(sorted(album.iterdir()), (1200, 900), album.with_suffix(".jpg"))


def batch(photos: Sequence[Path], scratch: Path, count: int = 400) -> bool:
    albums = make_albums(photos, scratch, count)

    def rate(work: Callable[[], object], collages: int = count) -> float:
        start = time.perf_counter()
        work()
        return collages / (time.perf_counter() - start)

    one, two = (
        rate(lambda cores=cores: start_batch(albums, scratch / str(cores), cores=cores).wait()) for cores in (1, 2)
    )  # type: ignore[misc]
    print(f"collages a second: {one:.1f} on one core, {two:.1f} on two ({two / one:.2f}x)")
    folders = sorted(albums.iterdir())[: count // 2]
    stream: Any = collage_engine.Engine(threads=2).generate_many(folders, size=1200)
    print(f"generate_many on two, to arrays: {rate(lambda: sum(1 for _ in stream), len(folders)):.1f}")
    # Forked, or the peer would be charged for importing this script and the engine.
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        peer = rate(lambda: list(pool.map(_photocollage_job, folders)), len(folders))
    print(f"PhotoCollage smooth in two processes: {peer:.1f} ({two / peer:.2f}x)")
    return two >= 1.8 * one and two >= 2.5 * peer


def resume(photos: Sequence[Path], scratch: Path, count: int = 500) -> bool:
    from distributed import Client, LocalCluster

    albums = make_albums(photos, scratch, count)

    def digests(out: Path) -> dict[Path, str]:
        return {p.relative_to(out): hashlib.sha256(p.read_bytes()).hexdigest() for p in out.rglob("*") if p.is_file()}

    def disturbed(name: str, *more: str, worker: int | None = None) -> bool:
        running, out = start_batch(albums, scratch / name, *more), scratch / name
        for done, victim in ((count // 5, worker), (count // 2, running.pid)):
            while running.poll() is None and len(list(out.glob("*.jpg"))) < done:
                time.sleep(0.1)
            if victim:
                os.kill(victim, signal.SIGKILL)
        running.wait()
        same = start_batch(albums, out, *more).wait() == 0 and digests(out) == expected
        print(f"{name}: killed halfway and resumed, the {count} files are {'the same' if same else 'DIFFERENT'}")
        return same

    start_batch(albums, scratch / "undisturbed").wait()
    expected = digests(scratch / "undisturbed")
    local = disturbed("local")
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        return (
            disturbed("dask", "--scheduler", cluster.scheduler_address, worker=min(client.run(os.getpid).values()))
            and local
        )


def memory(photos: Sequence[Path], scratch: Path) -> bool:
    import pillow_heif

    for k, photo in enumerate(photos[:8]):
        large = ImageOps.fit(Image.open(photo), (4000, 3000))
        large.save(scratch / f"{k}.jpg", quality=92)
        pillow_heif.from_pillow(large).save(scratch / f"{k}.heic", quality=50, enc_params={"preset": "ultrafast"})
    code = """
import resource, sys, time, collage_engine
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
start = time.perf_counter()
collage_engine.generate(sys.argv[1:]).to_bytes()
print(time.perf_counter() - start, *[line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line])
"""
    passed = True
    for (suffix, count), limit in MEMORY_LIMITS.items():
        files = [scratch / f"{k % 8}.{suffix}" for k in range(count)]
        seconds, peak = map(float, subprocess.check_output([sys.executable, "-c", code, *files]).split())
        print(f"{count} x 12 MP {suffix}: peak {peak / 1024:.0f} MiB (limit {limit}), {seconds:.2f} s")
        passed &= peak / 1024 < limit
    return passed


def main() -> None:
    checks: dict[str, Callable[..., bool]] = {
        "soak": soak,
        "batch": batch,
        "resume": resume,
        "memory": memory,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("photos", type=Path, help="a folder of at least 8 JPEGs")
    parser.add_argument("--count", type=int, help="fewer or more calls or albums than the check's own number")
    args = parser.parse_args()
    count = [args.count] if args.count and args.check != "memory" else []
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not checks[args.check](list_photos(args.photos), Path(scratch), *count))


if __name__ == "__main__":
    main()
