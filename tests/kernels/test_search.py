"""The search for a grid, and for each photo's crop."""

import itertools

import numpy as np
import pytest
from scenes import CANVAS, MAP_SIDE, busy_scene, crops_of, plain_scene, poses_in

from collage_engine import _native

GRID_TERMS = {"parallel": 0, "blank": 0, "blank_edge": 0}  # these say nothing about tiles
CHAINS = 4


def search(scene, seed=0, threads=1):
    with _native.Crew(threads) as crew:
        return _native.GridSearch(scene.problem(), crew=crew).search(seed, CHAINS, crew=crew)


def crop_for(scene, aspect, hidden=(0, 0, 0, 0)):
    aspects = scene.targets["aspect"]
    poses, _ = scene.problem().fit_crops(poses_in([(0, 0, 0.2 * aspect, 0.2)], aspects), [hidden])
    return crops_of(poses, aspects)[0]


def slicings(count, box):
    """Every way to cut a box into that many cells with straight cuts, at every twelfth of a side."""
    if count == 1:
        yield [box]
        return
    for first, axis, cut in itertools.product(range(1, count), (0, 1), np.arange(3, 10) / 12):
        before, after = list(box), list(box)
        before[axis + 2] = after[axis] = box[axis] + cut * (box[axis + 2] - box[axis])
        for some, others in itertools.product(slicings(first, before), slicings(count - first, after)):
            yield some + others


@pytest.mark.parametrize("count, gap", [(1, 0), (3, 0.02), (8, 0), (8, 0.01), (40, 0.004)])
def test_the_searchs_price_of_a_grid_is_the_objectives_price_of_its_tiles(count, gap):
    scene = busy_scene(np.random.default_rng(count), count, gap=gap)
    scene.weights |= GRID_TERMS
    grids = _native.GridSearch(scene.problem())
    best = search(scene)
    for cells in (best, best[::-1]):
        tiles = poses_in(cells + gap / 2 * np.array([1, 1, -1, -1]), scene.targets["aspect"])
        tiles, _ = scene.problem().fit_crops(tiles, np.zeros((count, 4)))
        assert grids.price(cells) == pytest.approx(scene.price(tiles)["total"].sum(), rel=1e-3)


def test_the_quick_estimate_is_near_the_price():
    scene = busy_scene(np.random.default_rng(0), 8)
    scene.weights |= {"alike": 0, "near_miss": 0, "balance": 0} | GRID_TERMS
    grids, cells = _native.GridSearch(scene.problem()), search(scene)
    assert np.trace(grids.estimate(cells)) == pytest.approx(grids.price(cells), rel=0.1)


@pytest.mark.parametrize("aspect", [0.5, 1, 3])
def test_a_crop_is_about_as_cheap_as_the_best_of_all_zooms_and_places(aspect):
    rng = np.random.default_rng(0)
    rows, columns = np.mgrid[:MAP_SIDE, :MAP_SIDE]
    for _ in range(6):
        scene = plain_scene([rng.uniform(0.6, 1.7)])
        scene.weights = {"importance": 1, "subject_size": 1}
        scene.targets["zoom_reward"] = rng.random()
        row, column = rng.uniform(3, 20, 2)
        scene.maps[0] = np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / rng.uniform(6, 30))
        card = poses_in([(0, 0, 0.2 * aspect, 0.2)], scene.targets["aspect"])
        fitted, [cost] = scene.problem().fit_crops(card, np.zeros((1, 4)))
        assert cost == pytest.approx(scene.price(fitted)["total"][0], abs=0.01)

        zooms, xs, ys = np.mgrid[0.6:1:9j, -1:1:15j, -1:1:15j].reshape(3, -1)
        rivals = np.repeat(card, len(zooms))
        rivals["photo_width"] /= zooms
        left, top, _, _ = crops_of(rivals, scene.targets["aspect"]).T
        rivals["crop_x"] += xs * left
        rivals["crop_y"] += ys * top
        assert cost < scene.problem().price(rivals[:, None])["total"].min() + 0.004 * scene.maps.sum()


def test_a_crop_keeps_the_subject_out_from_under_a_neighbour():
    scene = plain_scene([2])
    scene.maps[0, 8:14, 14:19] = 1
    left, _, right, _ = crop_for(scene, 1, hidden=(0, 0, 0.4, 0))
    assert left <= 14 / 24 and left + 0.6 * (right - left) >= 19 / 24


def test_a_crop_reaches_outside_its_photo_only_for_kept_boxes_and_only_if_it_may():
    scene = plain_scene([2])
    scene.targets["may_extend"] = 1
    scene.keep(0, (0.05, 0.3, 0.2, 0.6))
    crop = crop_for(scene, 1)
    assert -1e-6 <= crop[0] <= 0.05 and crop.min() >= -1e-6 and crop.max() <= 1 + 1e-6
    scene.keep(0, (0.7, 0.3, 0.85, 0.6))
    left, top, right, bottom = crop_for(scene, 1)
    assert left <= 0.0501 and right >= 0.8499 and top < 0 and bottom > 1
    scene.targets["may_extend"] = 0
    np.testing.assert_allclose(crop_for(scene, 1)[[1, 3]], [0, 1], atol=1e-6)


@pytest.mark.parametrize("aspects", [(1.5, 1.5, 0.67), (1, 1, 1), (0.6, 2.5, 1.3), (0.7, 1.4)])
def test_the_search_is_as_good_as_trying_every_tree(aspects):
    scene = plain_scene(aspects)
    scene.weights |= {"importance": 8}
    grids = _native.GridSearch(scene.problem())
    every_grid = slicings(len(aspects), (0, 0, *CANVAS))
    best = min(grids.price(order) for cells in every_grid for order in itertools.permutations(cells))
    assert grids.price(search(scene)) <= best + 0.1


@pytest.mark.parametrize("count", [1, 2, 7, 15, 16, 17, 41, 500])
@pytest.mark.parametrize("canvas", [CANVAS, (0.2, 1.0), (1.0, 0.02)])
def test_cells_partition_the_canvas_whatever_the_threads(count, canvas):
    scene = plain_scene(np.random.default_rng(count).uniform(0.5, 2, count), canvas)
    cells = search(scene, threads=3)
    sides = np.minimum(cells[:, None, 2:], cells[:, 2:]) - np.maximum(cells[:, None, :2], cells[:, :2])
    shared = sides.clip(0).prod(-1)
    assert np.diag(shared).min() > 0.3 * np.prod(canvas) / count
    assert np.trace(shared) == pytest.approx(np.prod(canvas), rel=1e-4)
    assert not np.triu(shared, 1).any()
    assert (cells == search(scene)).all()


def test_seams_that_almost_line_up_are_lined_up():
    scene = plain_scene([1.37, 1.3, 1.3, 1.37])
    sides = [[0, 1, 4, 5], [0, 5, 4, 3], [4, 1, 2, 6], [4, 6, 2, 3]]
    seams = [0, 0, *CANVAS, 0.5, 0.365, 0.385]
    cells = _native.GridSearch(scene.problem()).fit_seams(sides, seams)
    assert cells[0, 3] == cells[2, 3]
    scene.weights["near_miss"] = 0
    cells = _native.GridSearch(scene.problem()).fit_seams(sides, seams)
    assert cells[0, 3] != cells[2, 3]


def test_blobs_are_the_separate_patches_of_a_map():
    patches = np.zeros((MAP_SIDE, MAP_SIDE), np.float32)
    patches[:3, :6] = 1
    patches[12:, 18:] = 0.8
    patches[10, 10] = 0.1
    blobs = _native.find_blobs(patches, 0.2)
    np.testing.assert_allclose(blobs["box"].tolist(), [(0, 0, 0.25, 0.125), (0.75, 0.5, 1, 1)], atol=0.5 / MAP_SIDE)
    np.testing.assert_allclose([blobs["peak"], blobs["mass"]], [(1, 0.8), (18, 57.6)], rtol=1e-5)
    assert len(_native.find_blobs(patches, 1)) == 0
