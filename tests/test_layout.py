import json
from pathlib import Path

import msgspec
import numpy as np
import pytest
from helpers import PHOTOS, ROOT, difference, sample, share_shown
from PIL import Image

from collage_engine import Engine, Layout, LayoutError, OptionError, render

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def collage(engine):
    return engine.generate(PHOTOS, "3:2", size=600)


@pytest.mark.parametrize(
    "options",
    [{}, {"style": "tiles", "corner": 9, "background": "navy"}, {"style": "blend"}, {"crop": False}, {"count": 5}],
)
def test_a_saved_layout_gives_the_same_collage_at_any_size(engine, tmp_path, options):
    collage = engine.generate(PHOTOS, "3:2", size=600, **options)
    collage.layout.save(path := tmp_path / "layout.json")
    again = engine.render(path, PHOTOS)
    assert (again.image == collage.image).all() and again.score == collage.score
    large = engine.render(path, PHOTOS, size=1800)
    assert difference(large.to_pil().resize((600, 400), Image.LANCZOS), collage.image) < 4
    np.testing.assert_allclose(large.placements[2].matrix, 3 * collage.placements[2].matrix, atol=1e-6)


def test_rendering_runs_no_network(collage):
    engine = Engine("cpu")
    engine.render(collage.layout, PHOTOS)
    assert not engine._backend._sessions.loaded


def test_a_layout_of_previews_renders_from_the_originals(engine):
    previews = [Image.open(path).reduce(3) for path in PHOTOS]
    preview = engine.generate(previews, "A4", size=400)
    poster = render(preview.layout, PHOTOS, dpi=60)
    assert poster.image.shape == (702, 496, 3) and poster.dpi == 60
    assert difference(poster.to_pil().resize(preview.to_pil().size), preview.image) < 7


def test_swap_and_replace_keep_the_rest(collage):
    swapped = collage.layout.swap(0, 5)
    assert swapped.cards[0].place == collage.layout.cards[5].place and swapped.cards[1:5] == collage.layout.cards[1:5]
    assert share_shown(render(swapped, PHOTOS), 0, sample("astronaut")) > 0.3
    new = sample("cat").transpose(Image.Transpose.ROTATE_90)
    replaced = Layout.from_json(collage.layout.replace(8, new).to_json())
    assert replaced.cards[:8] == collage.layout.cards[:8]
    assert share_shown(render(replaced, [*PHOTOS[:8], new]), 8, new) > 0.25
    with pytest.raises(OptionError, match="no photo 9"):
        collage.layout.swap(0, 9)


def test_wrong_images_are_refused(collage):
    with pytest.raises(LayoutError, match="9 photos, but 8"):
        render(collage.layout, PHOTOS[1:])
    with pytest.raises(LayoutError, match=r"index 0 \(astronaut\.jpg\)"):
        render(collage.layout, [sample("cat", (512, 512)), *PHOTOS[1:]])


def test_the_same_photos_in_other_tones_are_accepted(collage):
    darker = [Image.open(path).point(lambda level: 0.8 * level) for path in PHOTOS]
    assert render(collage.layout, darker).image.mean() < 0.9 * collage.image.mean()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again_loads(collage, tmp_path, encoding):
    (path := tmp_path / "layout.json").write_text(collage.layout.to_json(), encoding, newline="\r\n")
    assert Layout.load(path) == collage.layout


@pytest.mark.parametrize(
    "damage, words",
    [
        (lambda d: d.update(format_version=3), "newer format"),
        (lambda d: d.pop("format"), "does not say"),
        (lambda d: d.pop("view"), "view"),
        (lambda d: d.update(view=[0, 0, 0, 0]), "view is empty"),
        (lambda d: d.update(gap=float("nan")), "gap"),
        (lambda d: d.update(cards=[]), "cards"),
        (lambda d: d["cards"][1]["photo"].update(index=9), "not among"),
        (lambda d: d["cards"][1].update(crop=[0, 0, 0.1, 1]), "stretched"),
    ],
)
def test_a_damaged_layout_is_explained(collage, damage, words):
    damage(content := json.loads(collage.layout.to_json()))
    with pytest.raises(LayoutError, match=words):
        Layout.from_json(json.dumps(content))


def test_a_cut_off_or_missing_file(collage):
    with pytest.raises(LayoutError, match="damaged"):
        Layout.from_json(collage.layout.to_json()[:500])
    with pytest.raises(LayoutError, match="No such file"):
        render("nowhere.json", PHOTOS)


@pytest.mark.parametrize(
    "kind", ["", "-tiles", "-blend", "-uncropped", "-transparent", "-transparent-overlay", "-video"]
)
def test_a_version_1_file_still_draws_its_collage(kind, request):
    images = request.getfixturevalue("clip") if kind == "-video" else PHOTOS[:4]
    layout = Layout.load(STORED / f"layout-v1{kind}.json")
    assert difference(render(layout, images).to_pil(), Image.open(STORED / f"layout-v1{kind}.png")) < 1.5
    assert Layout.from_json(layout.to_json()) == layout


@pytest.mark.parametrize("damage", [{"cards": 3}, {"cards": [{}]}, {"view": [0]}, {"gap": "x"}, {"format_version": 0}])
def test_a_damaged_version_1_file_is_explained(damage):
    content = json.loads((STORED / "layout-v1.json").read_text())
    with pytest.raises(LayoutError, match="damaged"):
        Layout.from_json(json.dumps(content | damage))


def test_every_field_is_documented():
    text = (ROOT / "docs/layouts.md").read_text()
    fields = {name for struct in msgspec.json.schema(Layout)["$defs"].values() for name in struct["properties"]}
    assert not [name for name in fields if f"`{name}`" not in text]
