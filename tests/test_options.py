import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import PHOTOS, areas_of, swatches

import collage_engine
from collage_engine import Engine, OptionError, Options


@pytest.mark.parametrize(
    "options, words",
    [
        ({"size": 10**400}, "size must be"),
        ({"size": 10**5000}, "size must be"),
        ({"gap": 10**400}, "gap must be"),
        ({"ratio": 10**5000}, "ratio"),
        ({"size": (1200, 0)}, "each side of size"),
        ({"size": (1200, 628), "ratio": "4:3"}, "does not have the ratio"),
        ({"title": "x" * 10**6}, "title is too long"),
        ({"title": 30}, "title must be text"),
        ({"captions": "names"}, "name, date, time"),
        ({"captions": ["x" * 10**6]}, "caption is too long"),
        ({"grid": "AB;BA"}, "A does not form a rectangle"),
        ({"grid": "AAB;AC"}, "differ in length"),
        ({"grid": "0x3"}, "0 cells"),
        ({"grid": "999999x999999"}, "cells"),
        ({"grid": "3:2"}, "cannot read the grid"),
        ({"grid": "3x"}, "cannot read the grid"),
        ({"tilt": 31}, "tilt"),
        ({"frame": "transparent"}, "frame must be a colour"),
        ({"background": "no/such/file.jpg"}, "an image that exists"),
        ({"font": "no/such/font.ttf"}, "font"),
        ({"crop": "never"}, "'always'"),
        ({"weights": {1, 9}}, "weights must be a list"),
        ({"hero": -1}, "hero"),
        ({"sort": "size"}, "sort"),
        ({"start": 5, "end": 5}, "end must come after"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_option_gets_a_short_message(options, words):
    with pytest.raises(OptionError, match=words) as caught:
        Options(**options)
    assert len(str(caught.value)) < 300


@pytest.mark.parametrize("size", [(1200, 628), (628, 1200), (1, 999), (4001, 4000)])
def test_a_size_of_two_sides_is_exact(size):
    assert Options(size=size).page.pixels == size


def test_papers_run_from_a0_to_a6():
    assert Options("A0", dpi=25.4).page.pixels == (841, 1189)
    assert Options("A6 landscape", dpi=25.4).page.pixels == (148, 105)


def test_a_grid_gives_cells_in_reading_order_and_implies_tiles():
    options = Options(grid="AAB;AAC;.DD")
    assert options.style == "tiles" and options.grid_shape == (3, 3)
    assert (3 * options.grid_cells).round().tolist() == [[0, 0, 2, 2], [2, 0, 3, 1], [2, 1, 3, 2], [1, 2, 3, 3]]
    assert Options(grid="3x2").grid_cells[4].tolist() == pytest.approx([1 / 3, 0.5, 2 / 3, 1])


def test_each_kind_of_background_is_told_apart():
    kinds = {
        "default": [None],
        "colour": ["Navy", "#102030", (1, 2, 3), np.array([1, 2, 3])],
        "transparent": ["transparent"],
        "blur": ["blur"],
        "image": [PHOTOS[0], str(PHOTOS[0]), PHOTOS[0].read_bytes(), np.zeros((3, 3, 3), np.uint8)],
    }
    for kind, backgrounds in kinds.items():
        assert {Options(background=background).background_kind for background in backgrounds} == {kind}


def test_a_mapping_of_weights_is_not_read_as_its_keys(engine):
    photos = swatches([(300, 200)] * 3)
    areas = areas_of(engine.generate(photos, size=300, style="tiles", gap=0, weights={1: 4, 2: 1}).image, photos)
    assert areas / areas.sum() == pytest.approx([1 / 6, 4 / 6, 1 / 6], rel=0.3)


def test_a_file_name_serves_as_an_index(engine, album):
    box = (0.3, 0.1, 0.6, 0.4)
    by_index = engine.generate(album, size=200, hero=2, weights=[1, 1, 3, *[1] * 6], focus={0: box})
    by_name = engine.generate(album, size=200, hero="cat.jpg", weights={PHOTOS[2]: 3}, focus={"astronaut.jpg": box})
    assert by_name.layout == by_index.layout


def test_names_and_lists_must_fit_the_photos(engine, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        shutil.copy(PHOTOS[2], tmp_path / folder)
    album = engine.load([tmp_path / "a/cat.jpg", tmp_path / "b/cat.jpg", PHOTOS[0]], size=200)
    assert engine.generate(album, size=200, hero="b/cat.jpg").layout == engine.generate(album, size=200, hero=1).layout
    for options, words in [
        ({"hero": "cat.jpg"}, "fits both"),
        ({"hero": "at.jpg"}, "none of the photos"),
        ({"weights": {0: 2, "a/cat.jpg": 3}}, "twice"),
        ({"captions": ["one", "two"]}, "2 captions for 3 photos"),
        ({"grid": "2x1"}, "2 cells for 3 photos"),
    ]:
        with pytest.raises(OptionError, match=words):
            engine.generate(album, size=200, **options)


def test_a_videos_frames_go_by_their_position(engine, clip):
    collage = engine.generate(clip, size=300, count=4, style="tiles", hero=2)
    in_time = sorted(collage.placements, key=lambda placement: placement.time)
    assert [placement.index for placement in in_time] == [0, 1, 2, 3]
    assert np.argmax([np.ptp(placement.polygon, axis=0).prod() for placement in in_time]) == 2


@pytest.mark.parametrize("function", [collage_engine.generate, collage_engine.book, Engine.load, Engine.generate_many])
def test_signatures_list_the_options(function):
    parameters = inspect.signature(function).parameters
    assert parameters["ratio"].default == "4:3" and parameters["gap"].kind == inspect.Parameter.KEYWORD_ONLY


def test_a_type_checker_refuses_wrong_options(tmp_path):
    pytest.importorskip("mypy")
    good = [
        'c.generate("photos", "16:9", style="tiles", size=(1200, 675), hero="a.jpg").save("a.jpg")',
        'c.Engine().generate(images="photos", weights={"a.jpg": 2}, captions=["one"]).layout',
        'c.Engine().generate_many(["photos"], batch_size=2, gap=0)',
        'c.book("photos", "A4", 4, title="A").pages[0].image',
        'c.render("a.json", "photos", gap=3, title="A")',
    ]
    bad = [
        'c.generate("photos", stlye="tiles")',
        'c.generate("photos", style="tile")',
        'c.Engine().load("photos", size="big")',
        'c.Engine().generate_many(["photos"], per_page=2)',
        'c.book("photos", per_page="six")',
        'c.render("a.json", "photos", seed=1)',
    ]
    (tmp_path / "use.py").write_text("\n".join(["import collage_engine as c", *good, *bad]))
    (tmp_path / "path").mkdir()
    (tmp_path / "path/collage_engine").symlink_to(Path(collage_engine.__file__).parent)
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "--follow-imports=silent", "use.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": "path"},
        capture_output=True,
        text=True,
    )
    refused = {int(line.split(":")[1]) for line in result.stdout.splitlines() if ": error:" in line}
    assert refused == set(range(2 + len(good), 2 + len(good) + len(bad))), result.stdout
