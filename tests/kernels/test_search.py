import numpy as np
import pytest
import twins

from collage_engine import _native

CANVAS = (1.0, 0.75)


def solve(wishes, canvas=CANVAS, seed=0, threads=1):
    sides, seams = _native.search_grid(wishes[None], canvas, [seed], launch=_native.Launch(threads))
    return _native.fit_seams(wishes[None], sides, seams)[0][0][sides[0]]


def test_crops_match_their_twin():
    rng = np.random.default_rng(0)
    profiles = np.array(
        [
            twins.make_profile(rng.random((24, 24)) ** 40, rng.uniform(0.5, 2), rng.uniform(-1, 8), 0.6)
            for _ in range(40)
        ]
    )
    frames = np.c_[rng.uniform(0.3, 3, 40), rng.uniform(0, 0.1, (40, 4))]
    crops = _native.fit_crops(profiles, frames)
    np.testing.assert_allclose(
        crops[:, 4], [twins.fit_crop(p, f[0], f[1:]) for p, f in zip(profiles, frames, strict=True)], atol=1e-3
    )
    np.testing.assert_allclose(
        (crops[:, 2] - crops[:, 0]) / (crops[:, 3] - crops[:, 1]) * profiles[:, 0], frames[:, 0], rtol=1e-6
    )


def test_a_crop_keeps_the_subject_out_from_under_a_neighbour():
    importance = np.zeros((24, 24))
    importance[8:14, 14:19] = 1
    left, _, right, _, _ = _native.fit_crops([twins.make_profile(importance, 2, 0, 1)], [[1, 0, 0, 0.4, 0]])[0]
    assert left <= 14 / 24 and left + 0.6 * (right - left) >= 19 / 24


def test_cell_costs_match_their_twin():
    rng = np.random.default_rng(0)
    wishes, cells = (
        twins.make_wishes(rng.uniform(0.3, 3, 9), CANVAS),
        np.c_[rng.uniform(0, 0.3, (9, 2)), rng.uniform(0.35, 0.7, (9, 2))],
    )
    wishes[0, 4] = 1.5
    expected = [[twins.cell_cost(wish, cell, CANVAS) for cell in cells] for wish in wishes]
    np.testing.assert_allclose(
        _native.tabulate_moves(wishes[None], cells[None], CANVAS)[0], expected, rtol=2e-3, atol=0.02
    )


@pytest.mark.parametrize("aspects", [(1.5, 1.5, 0.67), (1, 1, 1), (0.6, 2.5, 1.3)])
def test_the_search_is_as_good_as_trying_every_tree(aspects):
    wishes = twins.make_wishes(aspects, CANVAS)
    found = sum(twins.cell_cost(wish, cell, CANVAS) for wish, cell in zip(wishes, solve(wishes), strict=True))
    assert found <= twins.search_grid(wishes, (0, 0, *CANVAS), CANVAS) + 0.1


@pytest.mark.parametrize("count", [1, 2, 7, 15, 16, 41, 200])
@pytest.mark.parametrize("canvas", [CANVAS, (0.2, 1.0)])
def test_cells_partition_the_canvas_whatever_the_threads(count, canvas):
    wishes = twins.make_wishes(np.random.default_rng(count).uniform(0.5, 2, count), canvas)
    cells = solve(wishes, canvas, threads=3)
    shared = (
        (np.minimum(cells[:, None, 2:], cells[:, 2:]) - np.maximum(cells[:, None, :2], cells[:, :2])).clip(0).prod(-1)
    )
    assert np.diag(shared).min() > 0.3 * np.prod(canvas) / count
    assert np.trace(shared) == pytest.approx(np.prod(canvas), rel=1e-4)
    assert not np.triu(shared, 1).any()
    assert (cells == solve(wishes, canvas)).all()


def test_seams_that_almost_line_up_are_lined_up():
    sides = [[[0, 1, 4, 5], [0, 5, 4, 3], [4, 1, 2, 6], [4, 6, 2, 3]]]
    wishes = twins.make_wishes([1.37, 1.3, 1.3, 1.37], CANVAS)
    seams = _native.fit_seams(wishes[None], sides, [[0, 0, *CANVAS, 0.5, 0.365, 0.385]])[0][0]
    assert seams[5] == seams[6]
