"""The public calls on a GPU backend, against the CPU."""

from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import numpy as np
import pytest
from helpers import PHOTOS, difference, sample, swatches

from collage_engine import Engine, PhotoError
from collage_engine.layout.record import MAX_PHOTOS
from collage_engine.options import Style
from collage_engine.runtime.graphs import MAX_BATCH

SIZE = 320


@pytest.fixture(scope="module")
def small_photos():
    return [np.asarray(sample(path.stem, (160, 120) if k % 2 else (120, 160))) for k, path in enumerate(PHOTOS)]


@pytest.fixture
def assert_like_cpu(engine, gpu_engine, has_cpu_arithmetic):
    """A real GPU rounds otherwise than the CPU, as does PyTorch, and so may choose another layout."""

    def check(collage, images, on_cpu):
        assert collage.backend == gpu_engine.backend
        if has_cpu_arithmetic:
            np.testing.assert_array_equal(collage.image, on_cpu.image)
        else:
            assert len(collage.placements) == len(on_cpu.placements)
            assert difference(collage.image, engine.render(collage.layout, images).image) < 0.1

    return check


@pytest.fixture
def compare(engine, gpu_engine, assert_like_cpu):
    def make_on_both(images, **options):
        options = {"size": SIZE, **options}
        collage = gpu_engine.generate(images, **options)
        assert_like_cpu(collage, images, engine.generate(images, **options))
        return collage

    return make_on_both


@pytest.mark.parametrize("style", get_args(Style))
def test_each_style(compare, style):
    collage = compare(PHOTOS, style=style, size=800)
    assert min(collage.explain().size) > 0


@pytest.mark.parametrize("count", [1, 2, 33, MAX_PHOTOS])
def test_any_number_of_photos(compare, count):
    photos = swatches([(48 + k % 5 * 8, 64) for k in range(count)])
    assert len(compare(photos, size=800, steps=2).placements) == count


@pytest.mark.parametrize(
    "options",
    [
        {"count": 4},
        {"crop": False},
        {"background": "transparent"},
        {"hero": 2, "focus": {0: [0.2, 0.2, 0.6, 0.6]}},
        {"style": "prints", "background": "blur", "shape": "heart"},
        {"style": "prints", "background": PHOTOS[0], "title": "Summer", "captions": list("abcdefghi")},
    ],
    ids=lambda options: "-".join(options),
)
def test_options(compare, small_photos, options):
    compare(small_photos, **options)


def test_a_photo_with_transparency(compare, small_photos):
    alpha = np.zeros((*small_photos[0].shape[:2], 1), np.uint8)
    alpha[20:-20, 20:-20] = 255
    compare([np.concatenate([small_photos[0], alpha], -1), *small_photos[1:3]], background="transparent")


def test_video(compare, clip):
    assert len(compare(clip, count=3).placements) == 3


def test_generate_many(engine, gpu_engine, small_photos, assert_like_cpu):
    albums = [small_photos[:4], ["missing.jpg"], small_photos[2:6], small_photos[:3]]
    on_gpu, on_cpu = (list(e.generate_many(albums, size=SIZE, return_errors=True)) for e in (gpu_engine, engine))
    assert isinstance(on_gpu[1], PhotoError)
    for k in (0, 2, 3):
        assert_like_cpu(on_gpu[k], albums[k], on_cpu[k])


def test_the_largest_batch_fits_the_engines(gpu_engine, small_photos):
    one_thread = Engine(backend=gpu_engine.backend, threads=1)  # or the threads would share the batch
    album = one_thread.load(small_photos[:3], size=64)
    collages = list(one_thread.generate_many([album] * MAX_BATCH, size=64, steps=2, batch_size=MAX_BATCH))
    assert [len(collage.placements) for collage in collages] == [3] * MAX_BATCH


def test_render(engine, gpu_engine, small_photos):
    layout = engine.generate(small_photos, size=SIZE).layout.swap(0, 1)
    on_gpu, on_cpu = (e.render(layout, small_photos, size=500).image.astype(int) for e in (gpu_engine, engine))
    assert np.abs(on_gpu - on_cpu).max() <= 1


def test_scores_of_crops(engine, gpu_engine, small_photos):
    """More boxes than one call of a network takes."""
    boxes = [[left, 0, 1, 1] for left in np.linspace(0, 0.5, 1000)]
    on_gpu, on_cpu = (e.score_crops(small_photos[0], boxes) for e in (gpu_engine, engine))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.05 * np.abs(on_cpu).max())


def test_threads_share_an_engine(engine, gpu_engine, small_photos, assert_like_cpu):
    albums = [small_photos[k : k + 3] for k in range(6)]
    with ThreadPoolExecutor(len(albums)) as pool:
        collages = list(pool.map(lambda album: gpu_engine.generate(album, size=SIZE), albums))
    for album, collage in zip(albums, collages, strict=True):
        assert_like_cpu(collage, album, engine.generate(album, size=SIZE))
