import json
import os
import shutil
import signal
import socket
import subprocess
import sys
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


def start(albums, out, *more, **how):
    return subprocess.Popen(
        [*COMMAND, "batch", albums, "-o", out, "--size", "500", *more], stdout=subprocess.PIPE, text=True, **how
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
        {"images": "photos", "output": "\ud800.jpg"},
    ]
    (workdir / "jobs.jsonl").write_text("\n".join([*map(json.dumps, jobs), "", "{broken"]), "utf-8-sig", newline="\r\n")
    result = command("batch", "jobs.jsonl", "-o", ".", "--size", 200, "--json", status=1)
    assert sorted(json.loads(line)["status"] for line in result.stdout.splitlines()) == ["failed"] * 8 + ["made"]
    assert Image.open("sub/all.png").size == (200, 200) and "line 10: it is not JSON" in result.stderr
    assert (workdir / "photos/fig.jpg").read_bytes() == PHOTOS[6].read_bytes()


def test_changed_options_or_photos_are_made_again(command, workdir):
    def run(size):
        return command("batch", ".", "-o", "out", "--size", size, "--threads", 1).stdout

    assert "1 made" in run(100) and "1 already done" in run(100) and "1 made" in run(120)
    (workdir / "photos/cat.jpg").unlink()
    assert "1 made" in run(120)


def test_a_second_interrupt_does_not_hang_it(albums, tmp_path):
    batch = start(albums, tmp_path, "--threads", "2", start_new_session=True)
    try:
        wait_for_collages(tmp_path, 2)
        os.killpg(batch.pid, signal.SIGINT)
        time.sleep(0.1)
        os.killpg(batch.pid, signal.SIGINT)
        batch.communicate(timeout=60)  # the pipe closes only when the workers have gone too
    finally:
        batch.kill()
    assert batch.returncode != 0 and not list(tmp_path.rglob("*.part"))


def test_a_receipt_does_not_let_it_replace_a_photo(command, workdir):
    words = ["batch", ".", "-o", "out", "--size", 100, "--threads", 1]
    command(*words)
    shutil.copy(PHOTOS[0], "out/photos.jpg")
    assert "--force" in command(*words, status=1).stderr
    assert (workdir / "out/photos.jpg").read_bytes() == PHOTOS[0].read_bytes()
    assert "1 made" in command(*words, "--force").stdout


def test_a_repeated_ratio_gives_a_variant(command, workdir):
    command("batch", ".", "-o", "out", "--size", 100, "--ratio", "1:1", "--ratio", "2:1", "--threads", 1)
    assert [Image.open(f"out/photos-{ratio}.jpg").size for ratio in ("1x1", "2x1")] == [(100, 100), (100, 50)]


@pytest.mark.parametrize("source", ["-", "/dev/stdin"])
def test_jobs_come_through_a_pipe(workdir, source):
    batch = start(source, "out", stdin=subprocess.PIPE)
    assert "1 made" in batch.communicate('{"images": "photos/cat.jpg", "output": "a.jpg"}\n', timeout=120)[0]
    assert Image.open("out/a.jpg").size == (500, 375)


def test_a_receipt_is_for_these_very_files(command, workdir):
    def run(*jobs):
        (workdir / "jobs.jsonl").write_text("\n".join(map(json.dumps, jobs)))
        return command("batch", "jobs.jsonl", "-o", ".", "--size", 100, "--threads", 1).stdout

    in_the_album = [{"images": "photos", "output": f"photos/{name}"} for name in ("a.jpg", "b.png")]
    assert "2 made" in run(*in_the_album) and "2 already done" in run(*in_the_album)
    shutil.copytree("photos", "twin")  # the same names, sizes and times
    assert "1 made" in run({"images": "twin", "output": "photos/a.jpg"})
    for photo in PHOTOS[:2]:
        shutil.copy(photo, "backdrop.jpg")
        assert "1 made" in run({"images": "photos/cat.jpg", "output": "c.jpg", "background": "backdrop.jpg"})


def test_a_link_lets_no_output_escape_or_collide(command, workdir):
    for folder in ("out/real", "elsewhere"):
        (workdir / folder).mkdir(parents=True)
    (workdir / "out/away").symlink_to("../elsewhere")
    (workdir / "out/alias").symlink_to("real")
    (workdir / "out/b.jpg").symlink_to("../elsewhere/b.jpg")
    outputs = ["real/a.jpg", "alias/a.jpg", "away/a.jpg", "b.jpg"]
    jobs = [json.dumps({"images": "photos/cat.jpg", "output": output}) for output in outputs]
    (workdir / "jobs.jsonl").write_text("\n".join(jobs))
    result = command("batch", "jobs.jsonl", "-o", "out", "--size", 100, "--threads", 1, status=1)
    assert "1 made, 0 already done, 3 failed" in result.stdout and not list((workdir / "elsewhere").iterdir())


def test_only_dasks_workers_need_the_package_and_their_error_is_shown(command, workdir):
    def dask(*words, has_package):
        hide = "" if has_package else "sys.modules['collage_engine'] = None; "
        code = f"import sys; {hide}from distributed.cli.dask_{words[0]} import main; main()"
        processes.append(subprocess.Popen([sys.executable, "-c", code, *words[1:], "--host", "127.0.0.1"]))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    words = ["batch", ".", "-o", "out", "--size", 100, "--scheduler", address]
    processes = []
    try:
        dask("scheduler", "--port", str(port), *local, has_package=False)
        dask("worker", address, "--no-nanny", *local, has_package=False)
        assert "ModuleNotFoundError" in command(*words, status=1).stderr
        processes[-1].kill()
        processes[-1].wait()
        dask("worker", address, "--no-nanny", *local, has_package=True)
        assert "1 made" in command(*words).stdout
    finally:
        for process in processes:
            process.kill()
            process.wait()
