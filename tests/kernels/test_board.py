"""The Board keeps the price of free cards up to date while they move."""

import time

import numpy as np
import pytest
from scenes import CANVAS, blank_share, busy_scene, crops_of, plain_scene, poses_in, record, scattered

from collage_engine import _native

KINDS = _native.MOVE.names
STEPS = record(_native.MOVE, **dict.fromkeys(KINDS, 0.05) | {"mirror": 1, "layer": 0.5, "swap": 1})
RULES = {
    "framed": {"tilt": 0.1, "frame": 0.008, "overlap": 0.006, "bleed": 0.01},
    "on a backdrop": {"tilt": 0.1, "frame": 0.01, "caption_band": 0.03, "stay_inside": 1},
    "blended": {"blends": 1, "overlap": 0.05},
    "whole photos": {"tilt": 0.1, "gap": 0.01, "stay_inside": 1, "may_crop": 0},
}


def start(rng, count, canvas=CANVAS, **rules):
    scene = busy_scene(rng, count, canvas, **rules)
    if rules.get("stay_inside"):
        scene.mask = rng.random((_native.MASK_SIDE, _native.MASK_SIDE), np.float32)
    return scene, _native.Board(scene.problem(), scattered(rng, scene))


def random_moves(rng, count, kinds):
    moves = np.zeros(count, _native.MOVE)
    for kind in kinds:
        moves[kind] = STEPS[kind] * rng.normal(size=count)
    return moves


def move_of_one(count, card, **amounts):
    moves = np.zeros(count, _native.MOVE)
    moves[card] = record(_native.MOVE, **amounts)
    return moves


def fresh_cost(scene, board):
    return pytest.approx(scene.price(board.poses)["total"].sum(), rel=2e-4)


def anneal(board, moves, seed=0, temperatures=(0.3, 0.01), steps=STEPS):
    board.anneal(steps, moves, temperatures, (2, 0.5), seed)


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("least_gain", [0, -1, -np.inf])
def test_the_kept_cost_is_a_fresh_price_after_moves_of_every_kind(rules, least_gain):
    rng = np.random.default_rng(0)
    scene, board = start(rng, 9, **RULES[rules])
    first_cost = board.cost
    for kinds in [[kind] for kind in KINDS] * 4 + [rng.choice(KINDS, 4) for _ in range(40)]:
        board.attempt(random_moves(rng, 9, kinds), least_gain)
        assert board.cost == fresh_cost(scene, board), kinds
    assert board.cost != pytest.approx(first_cost, rel=0.05)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if not kind.startswith("slant")])  # loose cards have none
def test_a_move_reports_its_true_gain_and_is_made_only_if_it_gains(kind):
    rng = np.random.default_rng(1)
    scene, board = start(rng, 6, **RULES["framed"])
    gains = []
    for card in range(6):
        for amount in (STEPS[kind], -STEPS[kind]):
            before, cost_before = board.poses, board.cost
            move = move_of_one(6, card, **{kind: amount})
            forced = _native.Board(scene.problem(), before)
            forced.attempt(move, -np.inf)
            gains.append(board.attempt(move)[card])
            assert gains[-1] == pytest.approx(cost_before - scene.price(forced.poses)["total"].sum(), abs=0.02)
            assert (board.poses == before).all() == (gains[-1] <= 0)
    assert min(gains) < 0 < max(gains)


@pytest.mark.parametrize("rules", RULES)
def test_no_move_takes_a_crop_off_its_photo_or_a_print_off_the_canvas(rules):
    rng = np.random.default_rng(2)
    scene, board = start(rng, 7, **RULES[rules])
    may_extend = scene.targets["may_extend"] == 1
    for _ in range(150):
        board.attempt(random_moves(rng, 7, rng.choice(KINDS, 5)), -np.inf)
        poses = board.poses
        crops = crops_of(poses, scene.targets["aspect"])
        assert crops[~may_extend].min() > -1e-6 and crops[~may_extend].max() < 1 + 1e-6
        assert (crops[:, 2:] - crops[:, :2]).max(-1).min() > 0.6 - 1e-6  # the least zoom
        if scene.rules["stay_inside"]:
            cos, sin = np.cos(poses["angle"]), np.abs(np.sin(poses["angle"]))
            width, height = (poses[side] + 2 * scene.rules["frame"] for side in ("width", "height"))
            reaches = np.c_[cos * width + sin * height, cos * height + sin * width] / 2
            assert (np.abs(np.c_[poses["x"], poses["y"]] / CANVAS - 0.5) + reaches / CANVAS).max() < 0.5 + 1e-5


def test_a_neighbour_fills_in_behind_a_card_that_gains_by_moving():
    scene = plain_scene([1, 1], (1, 0.5))
    scene.weights = {"area": 50, "blank": 1000}
    scene.wish_for([0.3, 0.2])
    board = _native.Board(scene.problem(), poses_in([(-0.1, -0.1, 0.51, 0.6), (0.5, -0.1, 1.1, 0.6)], 1))
    assert board.attempt(move_of_one(2, 1, left=-0.1))[1] > 0
    assert board.poses["width"][0] > 0.65 and blank_share(scene, board.poses) == 0
    assert board.cost == fresh_cost(scene, board)


def test_observing_moves_nothing_and_tells_what_each_move_would_gain():
    scene, board = start(np.random.default_rng(3), 6, **RULES["framed"])
    before = board.poses
    features, _ = board.observe(STEPS)
    assert (board.poses == before).all() and board.cost == fresh_cost(scene, board)
    assert np.abs(features.view(np.float32)).max() < 5

    gains, seen = [], []
    for kind in KINDS:
        for direction, feature in ((1, "gain_forward"), (-1, "gain_backward")):
            gains += list(board.attempt(np.repeat(record(_native.MOVE, **{kind: direction * STEPS[kind]}), 6), np.inf))
            seen += list(features[feature][kind])
    in_order = np.array(seen)[np.argsort(gains)]
    assert np.diff(in_order).min() > -1e-3 and in_order[0] < 0 < in_order[-1]


def test_a_card_sees_who_covers_it_at_which_side_and_where_the_blank_is():
    scene = plain_scene([1, 1], (1, 0.5))
    poses = poses_in([(0.1, -0.05, 0.7, 0.55), (0.55, -0.1, 1.25, 0.6)], 1)
    features, covering = _native.Board(scene.problem(), poses).observe(STEPS)
    np.testing.assert_allclose(covering, [[0, 0.25], [0, 0]], atol=1e-5)
    assert (features["covered"] > 0).tolist() == [[False, False, True, False], [False] * 4]
    assert (features["blank"] > 0).tolist() == [[True, False, False, False], [False] * 4]
    assert features["hidden_importance"][0].argmax() == 2


@pytest.mark.parametrize("count", [2, 8, 40])
def test_a_crew_observes_the_same_awake_asleep_or_dismissed(count):
    _, board = start(np.random.default_rng(count), count, **RULES["framed"])
    alone = board.observe(STEPS)[0].tobytes()
    with _native.Crew(4) as crew:
        for pause in [0, 0, 0.0004, 0.003] * 10:
            assert board.observe(STEPS, crew=crew)[0].tobytes() == alone
            time.sleep(pause)
    assert board.observe(STEPS, crew=crew)[0].tobytes() == alone


@pytest.mark.parametrize("rules", RULES)
def test_annealing_lowers_the_cost_and_follows_its_seed(rules):
    scene, board = start(np.random.default_rng(4), 8, **RULES[rules])
    boards = [_native.Board(scene.problem(), board.poses) for _ in range(3)]
    for own, seed in zip(boards, (5, 5, 6), strict=True):
        anneal(own, 2000, seed)
        assert own.cost == fresh_cost(scene, own) and own.cost < 0.6 * board.cost
    assert (boards[0].poses == boards[1].poses).all() and (boards[0].poses != boards[2].poses).any()


def test_annealing_uses_only_the_moves_on_offer_and_never_ends_worse():
    _, board = start(np.random.default_rng(5), 8, **RULES["on a backdrop"])  # where no neighbour fills in
    before = board.poses
    anneal(board, 500, steps=record(_native.MOVE, pan_x=0.05))
    assert [name for name in _native.POSE.names if not np.allclose(board.poses[name], before[name])] == ["crop_x"]
    settled = board.cost
    anneal(board, 500, temperatures=(1e4, 1e4))
    assert board.cost <= settled


@pytest.mark.parametrize("count, canvas", [(1, CANVAS), (2, CANVAS), (9, CANVAS), (30, CANVAS), (6, (1, 0.1))])
def test_closing_holes_leaves_no_blank(count, canvas):
    for seed in range(4):
        scene, board = start(np.random.default_rng(seed), count, canvas, **RULES["framed"])
        assert blank_share(scene, board.poses, 200) > 0.02
        board.close_holes()
        assert blank_share(scene, board.poses, 200) == 0 and board.cost == fresh_cost(scene, board)


@pytest.mark.parametrize("may_extend", [False, True])
def test_a_covered_box_is_brought_out_by_the_crop_alone(may_extend):
    scene = plain_scene([1, 1], (1, 0.5))
    scene.keep(0, (0.7, 0.4, 0.9, 0.6))
    scene.targets["may_extend"] = may_extend
    poses = poses_in([(0, 0, 0.5, 0.5), (0.4, 0, 1, 0.5)], 1)
    board = _native.Board(scene.problem(), poses)
    assert board.cut_depths()[0, 0] == pytest.approx(0.5, abs=1e-4)
    board.uncover_kept_boxes(0)
    assert (board.cut_depths().max() < 0.005) == may_extend  # only a photo that is smaller than its card can move left
    for name in ("x", "y", "width", "height"):
        assert (board.poses[name] == poses[name]).all()


@pytest.mark.parametrize("count, canvas", [(1, CANVAS), (500, CANVAS), (60, (1, 0.01)), (5, (0.001, 1))])
def test_one_card_or_five_hundred_on_any_canvas(count, canvas):
    rng = np.random.default_rng(count)
    scene, board = start(rng, count, canvas, tilt=0.1)
    first_cost = board.cost
    features, covering = board.observe(record(_native.MOVE, shift_x=0.05))
    assert np.isfinite(features.view(np.float32)).all() and 0 <= covering.min() <= covering.max() <= 1
    anneal(board, 1000)
    assert board.cost == fresh_cost(scene, board) and board.cost < first_cost
