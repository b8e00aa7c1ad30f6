import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from helpers import COMMAND, PHOTOS
from PIL import Image

ALBUMS = 40


@pytest.fixture(scope="module")
def albums(tmp_path_factory):
    root = tmp_path_factory.mktemp("albums")
    for k in range(ALBUMS):
        (root / f"album {k}").mkdir()
        for j in range(3 + k % 3):
            shutil.copy(PHOTOS[(k + 2 * j) % 9], root / f"album {k}")
    return root


@pytest.fixture(scope="module")
def undisturbed(albums, tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    assert start(albums, out).wait(120) == 0
    return files_in(out)


def start(albums, out, *more):
    return subprocess.Popen(
        [*COMMAND, "batch", albums, "-o", out, "--size", "500", *more], stdout=subprocess.PIPE, text=True
    )


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_for_collages(out, count):
    deadline = time.monotonic() + 120
    while len(list(out.glob("*.jpg"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_killed_batch_resumes_without_redoing_or_losing_work(albums, undisturbed, tmp_path):
    first = start(albums, tmp_path)
    wait_for_collages(tmp_path, 5)
    first.kill()
    first.communicate(timeout=60)  # the pipe closes only when the workers have gone too
    done = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.jpg")}
    assert (
        f"{ALBUMS - len(done)} made, {len(done)} already done, 0 failed"
        in start(albums, tmp_path).communicate(timeout=120)[0]
    )
    assert files_in(tmp_path) == undisturbed and all(path.stat().st_mtime_ns == stamp for path, stamp in done.items())


def test_a_local_worker_may_die(albums, undisturbed, tmp_path):
    import psutil

    batch = start(albums, tmp_path, "--threads", "2")
    wait_for_collages(tmp_path, 3)
    psutil.Process(batch.pid).children()[-1].kill()
    assert batch.wait(200) == 0 and files_in(tmp_path) == undisturbed


def test_dask_survives_a_killed_worker(albums, undisturbed, tmp_path):
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        victim = min(client.run(os.getpid).values())
        batch = start(albums, tmp_path, "--scheduler", cluster.scheduler_address)
        wait_for_collages(tmp_path, 3)
        os.kill(victim, signal.SIGKILL)
        assert batch.wait(200) == 0
    assert files_in(tmp_path) == undisturbed


def test_bad_jobs_are_reported_and_the_rest_go_on(command, workdir):
    jobs = [
        {"images": "photos", "output": "sub/all.png", "ratio": "1:1"},
        {"images": ["gone.jpg"], "output": "gone.jpg"},
        {"images": "photos", "output": "sub/all.png"},
        {"images": "photos", "output": "../escape.jpg"},
        {"images": "photos", "output": "typo.jpg", "sise": 3},
        {"images": ["photos/cat.jpg"], "output": "photos/fig.jpg"},
        ["not", "an", "object"],
    ]
    (workdir / "jobs.jsonl").write_text("\n".join([*map(json.dumps, jobs), "", "{broken"]), "utf-8-sig", newline="\r\n")
    result = command("batch", "jobs.jsonl", "-o", ".", "--size", 200, "--json", status=1)
    assert sorted(json.loads(line)["status"] for line in result.stdout.splitlines()) == ["failed"] * 7 + ["made"]
    assert Image.open("sub/all.png").size == (200, 200) and "line 9: it is not JSON" in result.stderr
    assert (workdir / "photos/fig.jpg").read_bytes() == PHOTOS[6].read_bytes()


def test_changed_options_or_photos_are_made_again(command, workdir):
    def run(size):
        return command("batch", ".", "-o", "out", "--size", size, "--threads", 1).stdout

    assert "1 made" in run(100) and "1 already done" in run(100) and "1 made" in run(120)
    (workdir / "photos/cat.jpg").unlink()
    assert "1 made" in run(120)
