"""Cards that hold on to the junctions of a grid move freely, and never open a hole."""

import numpy as np
import pytest
from scenes import CANVAS, blank_share, busy_scene, crops_of, plain_scene, poses_in, record

from collage_engine import _native

KINDS = _native.MOVE.names
STEPS = record(_native.MOVE, **dict.fromkeys(KINDS, 0.08) | {"mirror": 1, "layer": 0.5, "swap": 1})
RULES = {
    "frameless": {"tilt": 0.1, "overlap": 0.002},
    "framed": {"tilt": 0.1, "frame": 0.008, "overlap": 0.002, "bleed": 0.01},
    "blended": {"tilt": 0.1, "blends": 1, "overlap": 0.05},
}
HALVES = np.array([(0, 0, 0.5, 0.5), (0.5, 0, 1, 0.5)])


def held_board(rng, count, canvas=CANVAS, **rules):
    scene = busy_scene(rng, count, canvas, **rules)
    cells = _native.GridSearch(scene.problem()).search(0, 1)
    poses = poses_in(cells, scene.targets["aspect"], rng.uniform(-8, 8, count))
    return scene, _native.Board(scene.problem(), poses, cells)


def random_moves(rng, count):
    moves = np.zeros(count, _native.MOVE)
    for kind in rng.choice(KINDS, 3):
        moves[kind] = STEPS[kind] * rng.normal(size=count)
    return moves


def halves_after(scene=None, **amounts):
    """The poses of two squares side by side, after the left one's move."""
    scene = scene or plain_scene([1, 1], (1, 0.5))
    board = _native.Board(scene.problem(), poses_in(HALVES, 1), HALVES)
    moves = np.zeros(2, _native.MOVE)
    moves[0] = record(_native.MOVE, **amounts)
    board.attempt(moves, -np.inf)
    return board.poses


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("count, canvas", [(1, CANVAS), (2, CANVAS), (9, CANVAS), (40, CANVAS), (6, (1, 0.1))])
def test_no_move_opens_a_hole_or_takes_a_crop_off_its_photo(rules, count, canvas):
    rng = np.random.default_rng(count)
    scene, board = held_board(rng, count, canvas, **RULES[rules])
    scene.targets["may_extend"] = 0
    first = board.poses
    for _ in range(30):
        board.attempt(random_moves(rng, count), -np.inf)
        poses = board.poses
        assert scene.price(poses)["costs"]["blank_edge"].max() == 0
    assert blank_share(scene, poses, 200) == 0 and (poses != first).all()
    crops = crops_of(poses, scene.targets["aspect"])[1::2]  # the others may be extended
    assert ((crops > -1e-6) & (crops < 1 + 1e-6)).all()


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("least_gain", [0, -1, -np.inf])
def test_the_kept_cost_is_a_fresh_price(rules, least_gain):
    rng = np.random.default_rng(0)
    scene, board = held_board(rng, 9, **RULES[rules])
    first = board.poses
    for _ in range(80):
        board.attempt(random_moves(rng, 9), least_gain)
        assert board.cost == pytest.approx(scene.price(board.poses)["total"].sum(), rel=5e-4)
    assert (board.poses != first).all()


def test_a_move_that_is_taken_back_leaves_no_trace():
    _, probed = held_board(np.random.default_rng(1), 9, **RULES["framed"])
    _, untouched = held_board(np.random.default_rng(1), 9, **RULES["framed"])
    rng = np.random.default_rng(2)
    for _ in range(40):
        probed.attempt(random_moves(rng, 9), np.inf)
        moves = random_moves(rng, 9)
        for board in (probed, untouched):
            board.attempt(moves, -np.inf)
    assert (probed.poses == untouched.poses).all()


@pytest.mark.parametrize("amount", [0.2, -0.2])
def test_a_neighbour_gives_way_to_a_side_and_follows_it(amount):
    widths = halves_after(right=amount)["width"]
    np.testing.assert_allclose(widths, [0.5 + amount / 2, 0.5 - amount / 2], atol=1e-3)


def test_a_side_at_the_canvas_edge_stays():
    assert (halves_after(left=-0.2) == halves_after()).all()


def test_a_lean_covers_the_same_cell_and_a_tilt_takes_the_seam_along():
    leaned, tilted = halves_after(lean=0.1), halves_after(tilt=0.1)
    assert leaned["angle"][0] == tilted["angle"][0] == pytest.approx(0.1)
    assert leaned[1] == halves_after()[1]
    assert tilted["width"][1] == pytest.approx(0.5 + 0.25 * 0.1, abs=1e-3)


def test_a_crop_that_must_give_up_some_of_its_photo_spares_the_side_that_matters():
    scene = plain_scene([1, 1], (1, 0.5))
    scene.maps[0, 0] = 5  # along the top
    _, top, _, bottom = crops_of(halves_after(scene, right=0.2), 1)[0]
    assert top == pytest.approx(0, abs=1e-3) and bottom == pytest.approx(0.5 / 0.6, abs=1e-3)


def test_a_frame_stands_in_for_overlap():
    scene = plain_scene([1, 1], (1, 0.5), frame=0.02, overlap=0.004)
    left, right = halves_after(scene)
    between = (right["x"] - right["width"] / 2) - (left["x"] + left["width"] / 2)
    assert between == pytest.approx(0.02 - 0.004, abs=3e-4)
    assert left["x"] - left["width"] / 2 <= 0  # no frame shows at the canvas's edge


def test_annealing_gets_further_with_junctions_than_with_loose_cards():
    costs = []
    for seed in range(6):
        scene, held = held_board(np.random.default_rng(seed), 8, **RULES["frameless"])
        scene.weights = scene.weights | {"blank": 1e5, "blank_edge": 1e3}
        loose = _native.Board(scene.problem(), held.poses)
        for board in (held, loose):
            board.anneal(STEPS, 1500, (0.3, 0.01), (1, 0.3), seed)
        costs.append((held.cost, loose.cost))
    held_cost, loose_cost = np.mean(costs, 0)
    assert held_cost < 0.95 * loose_cost
