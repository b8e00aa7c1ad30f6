import io
import json
import subprocess
import warnings

import pytest
from helpers import COMMAND, PHOTOS
from PIL import Image

from collage_engine import Collage
from collage_engine.cli.terminal import in_flags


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


def test_a_forgotten_output_name_does_not_cost_a_photo(command, workdir):
    photos = sorted((workdir / "photos").glob("*.jpg"))
    before = photos[0].read_bytes()
    command("make", *photos[1:3], "--size", 100, "--layout", "a.json")
    for flag in ("-o", "--layout", "--explain"):
        assert "--force" in command("make", flag, *photos, status=1).stderr
    for flag in ("-o", "--layout"):
        assert "--force" in command("render", "a.json", flag, *photos[:3], status=1).stderr
    assert "--force" in command("make", "photos", "-o", "b.jpg", "--layout", "collage.jpg", status=1).stderr
    assert photos[0].read_bytes() == before
    command("make", "--size", 100, "--force", "-o", *photos[:3])
    assert Image.open(photos[0]).size == (100, 75)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "pdf"])
def test_only_an_earlier_output_is_replaced(command, workdir, suffix):
    words = ["make", *PHOTOS[:2], "--size", 100, "-o", f"out.{suffix}", "--layout", "out.json", "--animate", "out.gif"]
    command(*words)
    command(*words)
    Image.open(PHOTOS[0]).save(f"out.{suffix}")
    assert f"out.{suffix} exists" in command(*words, status=1).stderr


def test_a_backdrop_is_an_input_too(command, workdir):
    command("make", PHOTOS[0], "--size", 100)
    assert "one of the inputs" in command("make", PHOTOS[0], "--background", "collage.jpg", status=1).stderr


def test_an_earlier_collage_that_is_left_out_is_named(command, workdir):
    command("make", PHOTOS[0], "--size", 100, "-o", "c.jpg")
    result = command("make", "c.jpg", PHOTOS[1], "--size", 100, "-o", "c.jpg")
    assert "c.jpg is left out" in result.stderr and "1 photo," in result.stdout


def test_a_webp_past_its_limit_is_refused_before_any_photo_is_read(command, workdir):
    assert "16383" in command("make", "gone.jpg", "--size", 17000, "-o", "a.webp", status=1).stderr
    command("make", PHOTOS[0], "--size", 100, "--layout", "a.json")
    assert "16383" in command("render", "a.json", "gone.jpg", "--size", 17000, "-o", "a.webp", status=1).stderr


def test_every_variant_is_checked_before_the_first_is_written(command, workdir):
    command("make", "photos", "--style", "tiles", "--style", "blend", "--gap", 4, status=1)
    assert not list(workdir.glob("*.jpg"))


def test_a_second_value_for_a_flag_is_refused(command):
    assert "--hero takes one value" in command("make", "photos", "--hero", 1, "--hero", 2, status=2).stderr


def test_standard_output_holds_only_the_picture(command, workdir):
    result = command("make", *PHOTOS[:2], "--size", "120x63", "-o", "-", "--format", "png", "-v")
    assert Image.open(io.BytesIO(result.stdout_bytes)).size == (120, 63) and result.stdout_bytes[-8:-4] == b"IEND"
    assert "milliseconds" in result.stderr and [path.name for path in workdir.iterdir()] == ["photos"]
    assert "milliseconds" not in command("make", PHOTOS[0], "--size", 100).stderr


@pytest.mark.parametrize(
    "message, expected",
    [
        ("size must be a number", "--size must be a number"),
        ("try crop=False", "try --no-crop"),
        ('give crop="always", or on_error="skip".', "give --always-crop, or --skip-bad."),
        ("give that file as font=", "give that file as --font"),
        ("a larger grid, or count=6 to use", "a larger grid, or --count 6 to use"),
        ("hero and focus name 3 photos", "--hero and --focus name 3 photos"),
        ("its subfolders do: use recursive", "its subfolders do: use --recursive"),
        ("it breaks keep_order", "it breaks --keep-order"),
        ("title.jpg is too small for this size", "title.jpg is too small for this size"),
        ("cannot read a/gap=3.jpg or keep_order.png", "cannot read a/gap=3.jpg or keep_order.png"),
    ],
)
def test_errors_name_flags(message, expected):
    assert in_flags(message) == expected


def test_photos_only_in_subfolders_point_to_the_flag(command, workdir):
    assert "--recursive" in command("make", ".", status=1).stderr


def test_the_command_hides_no_runtime_warning(command, workdir, monkeypatch):
    monkeypatch.setattr(Collage, "save", lambda *_, **__: warnings.warn("overflow", RuntimeWarning, stacklevel=1))
    with pytest.warns(RuntimeWarning, match="overflow"):
        command("make", PHOTOS[0], "--size", 100)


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
