"""Bad arguments to the layout kernels raise, and wild but legal ones give finite results."""

import numpy as np
import pytest
from scenes import busy_scene, plain_scene, poses_in, record, scattered

from collage_engine import _native

STEPS = record(_native.MOVE, **dict.fromkeys(_native.MOVE.names, 0.1))
HALVES = [(0, 0, 0.5, 0.75), (0.5, 0, 1, 0.75)]
NOTHING_HIDDEN = np.zeros((2, 4))


def spoil(array, path, value):
    for name in path.split("."):
        array = array[name]
    array[...] = value


@pytest.mark.parametrize(
    "path, value",
    [
        ("aspect", 0),
        ("aspect", np.nan),
        ("tilt", np.nan),
        ("zoom_reward", np.inf),
        ("least_zoom", 0),
        ("least_zoom", np.nan),
        ("colour", np.inf),
        ("crop_scores", np.nan),
        ("wish.log_area", -np.inf),
        ("wish.log_area", 100),
        ("wish.firmness", np.nan),
        ("kept.weight", 1),  # of boxes with no area
        ("kept.left", np.nan),
    ],
)
def test_a_bad_target_is_refused(path, value):
    scene = plain_scene([1, 1])
    spoil(scene.targets, path, value)
    with pytest.raises(ValueError):
        scene.problem()


@pytest.mark.parametrize(
    "name, value",
    [
        ("targets", np.zeros(0, _native.TARGET)),
        ("targets", plain_scene(np.ones(513)).targets),
        ("maps", np.zeros((1, 24, 24))),
        ("maps", np.zeros((2, 24, 23))),
        ("maps", np.full((2, 24, 24), np.nan)),
        ("mask", np.zeros((127, 128))),
        ("rules", record(_native.RULES, width=1)),
        ("rules", record(_native.RULES, width=1, height=1, gap=np.nan)),
        ("rules", np.repeat(plain_scene([1]).rules, 2)),
        ("weights", {"blank": np.inf}),
    ],
)
def test_a_bad_problem_is_refused(name, value):
    scene = plain_scene([1, 1])
    setattr(scene, name, value)
    with pytest.raises(ValueError):
        scene.problem()


@pytest.mark.parametrize(
    "field, value", [("x", np.nan), ("y", 1e12), ("width", 0), ("height", -1), ("angle", 1), ("photo_width", 0)]
)
def test_a_bad_pose_is_refused(field, value):
    problem, poses = plain_scene([1, 1]).problem(), poses_in(HALVES, 1)
    poses[field][1] = value
    for call in (
        lambda: problem.price(poses[None]),
        lambda: problem.fit_crops(poses, NOTHING_HIDDEN),
        lambda: _native.Board(problem, poses),
    ):
        with pytest.raises(ValueError):
            call()


def test_other_bad_arguments_are_refused_and_change_nothing():
    problem, poses = plain_scene([1, 1]).problem(), poses_in(HALVES, 1)
    board, grids = _native.Board(problem, poses), _native.GridSearch(problem)
    not_a_move = record(_native.MOVE, zoom=np.nan)
    for call in (
        lambda: problem.price(poses),
        lambda: problem.price(poses[None, :1]),
        lambda: problem.price(poses[None][:0]),
        lambda: problem.price(poses[None], maps=np.zeros((1, 24, 24), np.float32)),
        lambda: problem.fit_crops(poses, NOTHING_HIDDEN + 0.5),
        lambda: problem.fit_crops(poses, NOTHING_HIDDEN[:1]),
        lambda: _native.Board(problem, poses[:1]),
        lambda: board.attempt(np.repeat(STEPS, 3)),
        lambda: board.attempt(np.array([STEPS, not_a_move])),
        lambda: board.observe(not_a_move),
        lambda: board.anneal(STEPS, -1, (1, 1), (1, 1), 0),
        lambda: board.anneal(STEPS, 10, (1, 0), (1, 1), 0),
        lambda: board.anneal(not_a_move, 10, (1, 1), (1, 1), 0),
        lambda: board.uncover_kept_boxes(2),
        lambda: board.uncover_kept_boxes(-1),
        lambda: _native.GridSearch(problem, 0.5),
        lambda: grids.search(0, 0),
        lambda: grids.price(HALVES[:1]),
        lambda: grids.estimate([(0, 0, np.nan, 1)]),
        lambda: grids.fit_seams([[0, 1, 5, 3], [4, 1, 2, 3]], [0, 0, 1, 1, 0.5]),
        lambda: _native.find_blobs(np.zeros((24, 23)), 0.5),
        lambda: _native.find_blobs(np.zeros((24, 24)), np.nan),
    ):
        with pytest.raises(ValueError):
            call()
    for call in (lambda: _native.Board(None, poses), lambda: _native.GridSearch(None), lambda: problem.price("poses")):
        with pytest.raises(TypeError):
            call()
    assert (board.poses == poses).all()


def test_a_board_and_a_search_keep_their_problem_alive():
    board = _native.Board(plain_scene([1, 1]).problem(), poses_in(HALVES, 1))
    grids = _native.GridSearch(plain_scene([1, 1]).problem())
    cost = board.cost
    board.observe(STEPS)
    assert board.cost == pytest.approx(cost) and np.isfinite(grids.price(HALVES))


def test_cards_in_one_place_and_cards_far_away_leave_the_right_blank():
    scene = plain_scene(np.ones(12), (1, 1))
    scene.weights = {"blank": 1}
    for box, blank in (((0.25, 0.25, 0.75, 0.75), 0.75), ((0, 0, 1, 1), 0), ((5, 5, 6, 6), 1)):
        assert scene.price(poses_in([box] * 12, 1))["total"].mean() == pytest.approx(blank, abs=1e-3)


def test_wild_but_legal_problems_give_finite_results():
    rng = np.random.default_rng(0)
    for _ in range(150):
        count = int(rng.integers(1, 7))
        canvas = rng.permutation([1, 10 ** rng.uniform(-3, 0)])
        lengths = 0.2 * canvas.min() / count * rng.random(4) * rng.integers(2, size=4)
        rules = dict(zip(("gap", "frame", "caption_band", "overlap"), lengths, strict=True))
        switches = dict(zip(("stay_inside", "blends"), rng.integers(2, size=2), strict=True))
        scene = busy_scene(rng, count, canvas, tilt=rng.choice([0, 0.5]), **rules, **switches)
        scene.targets["aspect"] = 10 ** rng.uniform(-4, 4, count)
        scene.targets["wish"]["log_aspect"] = np.log(scene.targets["aspect"])
        poses = scattered(rng, scene)
        poses[rng.choice(["x", "width", "height", "photo_width", "crop_y"])][0] *= 10 ** rng.uniform(-3, 3)

        problem = scene.problem()
        fitted, costs = problem.fit_crops(poses, rng.uniform(0, 0.45, (count, 4)))
        board = _native.Board(problem, poses)
        features, _ = board.observe(STEPS)
        board.anneal(STEPS, 60, (10, 1), (3, 1), 0)
        board.close_holes()
        board.uncover_kept_boxes(0)
        for numbers in (
            scene.price(poses)["total"],
            fitted.view(float),
            costs,
            features.view(np.float32),
            board.poses.view(float),
            board.cost,
            _native.GridSearch(problem).search(0, 1),
        ):
            assert np.isfinite(numbers).all()
