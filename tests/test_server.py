import asyncio
import io
import itertools
import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from helpers import PHOTOS, ROOT, difference, run_python, sample
from PIL import Image

from collage_engine import Engine, PhotoError, cores


def test_threads_and_asyncio_get_the_serial_pixels(engine):
    def make(k):
        return engine.generate(
            PHOTOS[k % 5 :], size=300, seed=k, style=["overlay", "tiles", "blend"][k % 3]
        ).image.tobytes()

    async def together():
        return await asyncio.gather(*(asyncio.to_thread(make, k) for k in range(16)))

    serial = list(map(make, range(16)))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(make, range(16))) == serial
    assert asyncio.run(together()) == serial


def test_a_fork_works_while_other_threads_are_busy():
    code = """
import os, signal, sys, threading, collage_engine
engine, photos = collage_engine.Engine("cpu", threads=2), sys.argv[1:]
expected = engine.generate(photos, size=200).to_bytes()
busy = [threading.Thread(target=lambda: [engine.generate(photos, size=200) for _ in range(15)]) for _ in range(3)]
[thread.start() for thread in busy]
for _ in range(5):
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(engine.generate(photos, size=200).to_bytes() != expected)
    assert os.waitpid(child, 0)[1] == 0
print("done")
"""
    assert run_python(code, *PHOTOS[:4]).stdout == "done\n"


def test_importing_starts_nothing_and_running_prints_nothing():
    code = """
import os, sys, collage_engine
assert not {"numpy", "onnxruntime"} & set(sys.modules)
sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event))
collage_engine.generate([*sys.argv[1:], b"bad"], on_error="skip").to_bytes()
assert not {"torch", "cv2"} & set(sys.modules) and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    result = run_python(code, *PHOTOS, env={k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"})
    assert not result.stdout and not result.stderr


def test_a_generator_of_images_may_itself_make_collages():
    engine = Engine("cpu", threads=1)
    assert len(engine.generate(engine.generate(PHOTOS[k : k + 2], size=99).image for k in range(3)).placements) == 3


def test_one_budget_bounds_callers_and_helpers_together():
    budget, running, most = cores.Cores(3), set(), [0]

    def task(_):
        running.add(threading.get_ident())
        most.append(len(running))
        time.sleep(0.002)
        running.remove(threading.get_ident())

    def call(_):
        with budget.one():
            budget.map(task, range(12))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(call, range(16)))
    assert max(most) == 3


@pytest.mark.parametrize("quota, expected", [("100000 100000", 1), ("max 100000", 16), ("250000 100000", 3)])
def test_the_default_respects_a_containers_quota(tmp_path, monkeypatch, quota, expected):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(cores, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    assert Engine("cpu").threads == expected


def test_an_album_gives_the_same_collage_and_cannot_go_stale(engine, workdir):
    arrays = [np.array(sample(path.stem)) for path in PHOTOS[:4]]
    expected, album = engine.generate(arrays, "1:1"), engine.load(arrays)
    arrays[0][:] = 0
    assert (engine.generate(album, "1:1").image == expected.image).all()
    small = engine.load("photos", size=100)
    sample("cat", (1100, 900)).save("photos/fig.jpg")
    with pytest.raises(PhotoError, match="has changed"):
        engine.generate(small, size=3000)


def test_results_carry_timings_and_pickle(engine):
    collage = engine.generate(PHOTOS, size=200)
    assert list(collage.timings) == ["load", "start", "refine", "render"] and min(collage.timings.values()) > 0
    assert collage.backend == "onnxruntime" and pickle.loads(pickle.dumps(collage)).layout == collage.layout


def test_generate_many_streams_the_single_calls_collages(engine):
    albums = [PHOTOS[:4], PHOTOS[2:6], ["gone.jpg"], PHOTOS[:7], PHOTOS[5:], PHOTOS[1:5], PHOTOS[3:7]]
    results = list(itertools.islice(engine.generate_many(itertools.cycle(albums), size=300, return_errors=True), 7))
    assert isinstance(results[2], PhotoError)
    for k in (0, 1, 3, 4, 5, 6):
        assert difference(results[k].image, engine.generate(albums[k], size=300).image) == 0
    stream = engine.generate_many(albums, size=100)
    assert len(list(itertools.islice(stream, 2))) == 2
    with pytest.raises(PhotoError):
        next(stream)


def test_the_example_service():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = [
            sys.executable,
            "-m",
            "uvicorn",
            "service:app",
            "--app-dir",
            ROOT / "examples",
            "--fd",
            str(listener.fileno()),
        ]
        server = subprocess.Popen(arguments, pass_fds=[listener.fileno()])
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=60, trust_env=False
            ) as client:
                good = client.post(
                    "/collage",
                    files=[("photos", path.read_bytes()) for path in PHOTOS],
                    data={"ratio": "2:1", "size": 400},
                )
                assert Image.open(io.BytesIO(good.content)).size == (400, 200)
                assert client.post("/collage", data={"photos": str(PHOTOS[0])}).status_code == 422
                assert "not a JPEG" in client.post("/collage", files={"photos": bytes(PHOTOS[0])}).text
        finally:
            server.kill()
            server.wait()
