"""What the shipped subject network marks, and what it leaves alone."""

import numpy as np
import pytest
from helpers import ASTRONAUT_FACE, ROOT, sample
from PIL import Image, ImageDraw, ImageFont

from collage_engine.runtime.backends.onnx_cpu import OnnxCpu
from collage_engine.runtime.manifest import Models
from collage_engine.runtime.shapes import DENSITIES, MAP_SIDE, MAPS, PHOTO_SIDE


@pytest.fixture(scope="module")
def maps_of():
    backend = OnnxCpu(Models())

    def run(picture):
        square = np.asarray(picture.convert("RGB").resize((PHOTO_SIDE, PHOTO_SIDE), Image.Resampling.BOX))
        return dict(zip(MAPS, backend.run("subject", photos=square[None])[0][0], strict=True))

    return run


def inside(cells, box):
    left, top, right, bottom = np.round(np.multiply(box, MAP_SIDE)).astype(int)
    return cells[top:bottom, left:right]


def test_a_portrait_has_a_face_a_head_and_a_person(maps_of):
    maps = maps_of(sample("astronaut", (400, 400)))
    for name in ("face", "head", "person"):
        assert inside(maps[name], ASTRONAUT_FACE).mean() > 0.6
        assert maps[name][-4:].max() < 0.2


def test_two_people_count_twice_in_the_densities_and_a_landscape_has_none(engine):
    one = sample("astronaut", (400, 400))
    two = Image.fromarray(np.hstack([np.asarray(one)] * 2))
    album = engine.load([one, two, sample("mountains", (600, 400))])
    counts = np.array([photo.analysis.densities.sum((1, 2)) for photo in album.photos])
    for name in ("face", "head", "person"):
        alone, together, none = counts[:, DENSITIES.index(name)]
        assert alone > 0.7 and 0.7 < together - alone < 1.3 and none < 0.25


def test_a_cat_has_a_head_and_is_no_person(maps_of):
    maps = maps_of(sample("cat", (450, 300)))
    assert maps["head"].max() > 0.6 and maps["person"].max() < 0.3


def test_a_drawn_figure_has_a_head(maps_of):
    with Image.open(ROOT / "tests/stored/drawn-figure.png") as figure:
        heads = maps_of(figure)["head"]
    assert inside(heads, (0.3, 0.06, 0.7, 0.25)).mean() > 0.7
    assert heads[MAP_SIDE // 2 :].max() < 0.2


def test_a_caption_is_text_and_the_scene_under_it_is_not(maps_of):
    scene = sample("mountains", (600, 400))
    assert all(maps_of(scene)[name].max() < 0.3 for name in ("face", "head", "text"))
    style = {"xy": (300, 350), "text": "Greetings from the Alps", "font": ImageFont.load_default(40), "anchor": "mm"}
    draw = ImageDraw.Draw(scene)
    draw.text(**style, fill="white")
    assert inside(maps_of(scene)["text"], np.divide(draw.textbbox(**style), scene.size * 2)).mean() > 0.6
