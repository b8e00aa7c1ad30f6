import asyncio
import gc
import itertools
import os
import pickle
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import PHOTOS, difference, run_python, sample

from collage_engine import Engine, PhotoError
from collage_engine.runtime import cores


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


def test_jobs_that_pause_take_turns_a_few_at_a_time():
    begun, unfinished, most_unfinished = [], set(), []

    def job(k):
        begun.append(k)
        unfinished.add(k)
        yield
        most_unfinished.append(len(unfinished))
        unfinished.remove(k)
        return -k

    assert cores.Cores(1).interleave([job(k) for k in range(20)]) == [-k for k in range(20)]
    assert begun == list(range(20)) and max(most_unfinished) == cores.JOBS_A_THREAD + 1


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="it counts threads as Linux lists them")
def test_no_thread_outlives_a_call():
    code = """
import os, sys, time, collage_engine
engine = collage_engine.Engine("cpu", threads=4)
engine.warm_up()
time.sleep(0.2)  # a thread that has been joined stays listed for a moment
before = len(os.listdir("/proc/self/task"))
collages = [engine.generate(sys.argv[1:], size=600, style=style) for style in ("overlay", "tiles", "prints")]
time.sleep(0.2)
print(len(os.listdir("/proc/self/task")) - before)
"""
    assert int(run_python(code, *PHOTOS).stdout) <= 0


@pytest.mark.parametrize(
    "membership, quotas, expected",
    [
        ("0::/", {"cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/a.slice/b.service", {"a.slice/b.service/cpu.max": "250000 100000"}, 3),
        ("0::/a.slice/b.service", {"a.slice/cpu.max": "200000 100000", "a.slice/b.service/cpu.max": "max 100000"}, 2),
        ("2:cpu,cpuacct:/a\n0::/", {"cpu/a/cpu.cfs_quota_us": "400000", "cpu/a/cpu.cfs_period_us": "100000"}, 4),
        ("2:cpu:/docker/hidden", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_the_default_respects_a_quota_at_any_level(tmp_path, monkeypatch, membership, quotas, expected):
    for name, text in (quotas | {"own": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "CGROUP", tmp_path)
    monkeypatch.setattr(cores, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    assert Engine("cpu").threads == expected


def test_threads_share_one_default_engine():
    code = """
import time
from concurrent.futures import ThreadPoolExecutor
from collage_engine import engine
cores = engine.available_cores
engine.available_cores = lambda: time.sleep(0.1) or cores()
print(len(set(ThreadPoolExecutor(8).map(lambda _: engine.default_engine(), range(8)))))
"""
    assert run_python(code).stdout == "1\n"


def test_a_collage_does_not_keep_its_inputs_alive(engine):
    images = [sample("cat"), np.array(sample("fig")), sample("dogs")]
    references = [weakref.ref(image) for image in images]
    collage = engine.generate(images, size=200)
    del images
    gc.collect()
    assert all(reference() is None for reference in references)
    assert np.asarray(collage.explain()).std() > 20


@pytest.mark.parametrize("style", ["overlay", "blend"])
def test_the_callers_numpy_settings_change_nothing(style):
    engine = Engine("cpu", threads=1)
    expected = engine.generate(PHOTOS, size=200, style=style, count=5)
    with np.errstate(all="raise"):
        collage = engine.generate(PHOTOS, size=200, style=style, count=5)
        first, second = (placement.index for placement in collage.placements[:2])
        engine.render(collage.layout.swap(first, second), PHOTOS)
        collage.explain()
        assert collage.to_bytes("png") == expected.to_bytes("png")
        assert set(np.geterr().values()) == {"raise"}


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
