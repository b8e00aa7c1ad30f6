import json
import subprocess

import pytest
from helpers import COMMAND, PHOTOS
from PIL import Image


def test_make_gives_the_apis_file(command, workdir, engine):
    command(
        "make",
        "photos",
        "--ratio",
        "16x9",
        "--size",
        640,
        "--hero",
        2,
        "--background",
        "black",
        "--device",
        "cpu",
        "-o",
        "out.jpg",
    )
    assert (workdir / "out.jpg").read_bytes() == engine.generate(
        PHOTOS, "16:9", size=640, hero=2, background="black"
    ).to_bytes()


def test_variants_and_json(command, workdir):
    results = json.loads(
        command("make", "photos", "--size", 300, "--ratio", "1:1", "--ratio", "story", "--variants", 2, "--json").stdout
    )
    names = ["collage-1x1-0.jpg", "collage-1x1-1.jpg", "collage-story-0.jpg", "collage-story-1.jpg"]
    assert [result["output"] for result in results] == names
    assert [Image.open(name).size for name in names] == [(300, 300)] * 2 + [(169, 300)] * 2
    assert len(results[0]["placements"]) == 9


@pytest.mark.parametrize(
    "arguments, words", [(["gone.jpg"], "gone.jpg"), ([], "no photos"), ([PHOTOS[0], "--ratio", "0"], "ratio")]
)
def test_an_error_is_one_line(tmp_path, arguments, words):
    result = subprocess.run([*COMMAND, "make", *arguments], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 1 and result.stderr.count("\n") == 1 and words in result.stderr
    assert not list(tmp_path.iterdir())


def test_skip_bad_lists_what_it_left_out(command, workdir):
    (workdir / "photos/empty.jpg").touch()
    result = command("make", "photos", "--size", 200, "--skip-bad")
    assert "empty.jpg" in result.stderr and "9 photos" in result.stdout


def test_an_input_is_never_overwritten(command, workdir):
    before = (workdir / "photos/cat.jpg").read_bytes()
    (workdir / "link.jpg").symlink_to("photos/cat.jpg")
    for arguments in (["-o", "photos/cat.jpg"], ["-o", "link.jpg"], ["--layout", "photos/../photos/cat.jpg"]):
        assert "one of the inputs" in command("make", "photos", *arguments, status=1).stderr
    assert (workdir / "photos/cat.jpg").read_bytes() == before


def test_a_second_run_leaves_out_the_first_ones_files(command, workdir):
    extras = ["--explain", "photos/why.png", "--animate", "photos/steps.gif", "--layout", "photos/layout.json"]
    command("make", "photos", "--size", 200, "-o", "photos/first.jpg", *extras)
    assert "9 photos" in command("make", "photos", "--size", 200, "-o", "photos/second.webp").stdout
    assert (
        "9 photos"
        in command("make", *(workdir / "photos").glob("*.jpg"), "--size", 200, "-o", "photos/first.jpg").stdout
    )


def test_render_with_edits(command, workdir):
    command("make", *PHOTOS[:4], "--size", 200, "--layout", "a.json")
    result = command(
        "render",
        "a.json",
        *PHOTOS[:4],
        "--size",
        400,
        "--swap",
        0,
        1,
        "--replace",
        3,
        PHOTOS[8],
        "--layout",
        "b.json",
        "--json",
    )
    assert json.loads(result.stdout)["placements"][3]["name"] == str(PHOTOS[8]) and Image.open("collage.jpg").size == (
        400,
        300,
    )
    before, after = (json.loads((workdir / name).read_text())["cards"] for name in ("a.json", "b.json"))
    assert after[0]["place"] == before[1]["place"]


def test_doctor_version_and_help(command):
    assert json.loads(command("doctor", "--json").stdout)["onnxruntime"]["ok"]
    assert "0.1.0" in command("--version").stdout
    assert "--discount" in command("train", "policy", "--help").stdout
