"""The paper's equations and actions, the agent's environment, and AutoCrop."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import LEAST_GAIN

from collage_engine import Engine, ModelError, Options, _native
from collage_engine.analyse.crop_scores import score_boxes
from collage_engine.analyse.importance import weigh
from collage_engine.arrange.agent import actions, windows
from collage_engine.arrange.agent.actions import STAY, TABLE_ONE
from collage_engine.arrange.agent.environment import Environment
from collage_engine.arrange.agent.episode import play
from collage_engine.arrange.agent.policy import GreedyPolicy
from collage_engine.arrange.agent.scorer import Scorer
from collage_engine.arrange.objective import PAPER_OBJECTIVE, TERMS
from collage_engine.arrange.poses import crops_of, upright_poses
from collage_engine.arrange.request import make_request
from collage_engine.arrange.start import Start
from collage_engine.arrange.styles.overlay import Overlay
from collage_engine.layout.geometry import UNIT_BOX, areas
from collage_engine.runtime.manifest import SHIPPED_MODELS, Calibration, Models
from collage_engine.runtime.policy_shapes import CHOICES, MOVE_KINDS
from collage_engine.runtime.shapes import MAP_SIDE, MAPS

BATCH, COUNT = 6, 9
STEPS = Options().steps


def requests_for(album, **options):
    all_options = [Options(seed=seed, **options) for seed in range(BATCH)]
    return [make_request(album.photos, COUNT, own, own.page) for own in all_options]


def environment_for(album, requests, loose_poses=(), actions=None, objective=None):
    problems = [replace(request.problem, objective=objective or request.problem.objective) for request in requests]
    starts = list(map(Start, loose_poses)) or [request.style.start(request.problem, 1) for request in requests]
    miniatures = [request.miniatures for request in requests]
    scorer = Scorer(album.backend, Models().calibration)
    return Environment(problems, starts, miniatures, actions or requests[0].style.actions, scorer)


def random_policy(kinds_at_once):
    rng = np.random.default_rng(0)

    def policy(observation):
        shape = (BATCH, COUNT, len(MOVE_KINDS))
        return np.where(rng.random(shape) < kinds_at_once / len(MOVE_KINDS), rng.integers(CHOICES, size=shape), STAY)

    return policy


def costs_after(environment, policy):
    list(play(environment, policy, STEPS, environment.rate()))
    return environment.mean_costs()


def test_the_area_gate_and_centre_attention():
    assert [areas(windows.dense_windows(eta)).min() > eta for eta in (0.4, 0.6, 0.7)] == [True] * 3
    assert len(windows.dense_windows(0.4)) > len(windows.dense_windows()) == 22
    boxes = np.array([[0, 0, 1, 1], [0.1, 0.1, 0.9, 0.9], [0, 0, 0.8, 0.8]])
    np.testing.assert_allclose(windows.attention(boxes), np.array([1, 0.64, 0.64 * 0.8]) / 2.152, rtol=1e-6)


def test_proposals_and_the_aesthetic_score():
    scores = windows.calibrated(np.array([1 + 2 * np.log(3), 0.9]), Calibration(threshold=1, spread=2))
    assert windows.proposal_number(scores) == 1
    assert windows.aesthetic_score(scores, np.array([[0, 0, 0.8, 1], [0, 0, 1, 1]])) == pytest.approx(0.8 * 0.75)


def test_a_face_map_with_holes_is_one_face(album):
    maps = np.zeros((len(MAPS), MAP_SIDE, MAP_SIDE), np.float32)
    faces = maps[MAPS.index("face")]
    faces[5:15, 5:15] = 1
    faces[7, (7, 10)] = 0
    maps[MAPS.index("person"), 5:, 3:17] = 1
    assert weigh([replace(album.photos[0].analysis, maps=maps)]).people == 1


def test_the_objective_scores_a_crop_as_score_crops_does(album):
    problem = requests_for(album, style="tiles")[0].problem
    rng = np.random.default_rng(0)
    for photo, table in zip(album.photos, problem.targets["crop_scores"], strict=True):
        assert table.max() == 0 and table.flat[photo.analysis.crop_scores.argmax()] > -0.05
    corners = np.mgrid[:3, :3].reshape(2, -1).T / 4  # so that no card covers another
    for _ in range(20):
        poses = upright_poses(np.c_[corners, corners + rng.uniform(0.1, 0.24, (COUNT, 2))], problem.aspects)
        poses["photo_width"] *= rng.uniform(1.01, 3, COUNT)
        left, top, _, _ = crops_of(poses, problem.aspects).T
        poses["crop_x"] += left * rng.uniform(-1, 1, COUNT)
        poses["crop_y"] += top * rng.uniform(-1, 1, COUNT)
        pairs = zip(problem.targets["crop_scores"], crops_of(poses, problem.aspects), strict=True)
        below_best = [-score_boxes(table, crop[None])[0] for table, crop in pairs]
        costs = problem.price(poses)["costs"]["composition"] / problem.objective.composition
        np.testing.assert_allclose(costs, below_best, atol=0.01)


@pytest.mark.parametrize("style", ["overlay", "tiles", "blend", "prints"])
def test_a_collages_score_is_the_sum_of_its_named_terms(engine, album, style):
    collage = engine.generate(album, size=200, style=style)
    terms = collage.layout.terms
    assert {"importance", "area"} <= set(terms) <= {"aesthetic", *TERMS}
    assert ("aesthetic" in terms) == (style != "tiles")
    assert collage.score == pytest.approx(sum(terms.values()), abs=1e-4)


def test_table_one_has_the_papers_actions_and_no_others(album):
    amounts = dict(zip(MOVE_KINDS, TABLE_ONE.at_step(0, may_swap=True), strict=True))
    assert {kind for kind in MOVE_KINDS if amounts[kind].any()} == {"shift_x", "shift_y", "layer", "tilt", "swap"}
    np.testing.assert_allclose(np.unique(amounts["shift_x"]) * 900, [-15, -5, 0, 5], rtol=1e-6)
    np.testing.assert_allclose(np.unique(amounts["shift_y"]) * 540, [-15, -5, 0, 5], rtol=1e-6)
    np.testing.assert_allclose(np.degrees(np.unique(amounts["tilt"])), [-0.5, 0, 0.5], rtol=1e-6)
    assert (TABLE_ONE.at_step(STEPS - 1, may_swap=False) == TABLE_ONE.at_step(0, may_swap=False)).all()

    environment = environment_for(album, requests_for(album, style="prints", keep_order=True), actions=TABLE_ONE)
    before, costs = np.array(environment.poses()), environment.mean_costs()
    assert (costs_after(environment, random_policy(5)) < costs).all()
    after = np.array(environment.poses())
    changed = {name for name in _native.POSE.names if not np.allclose(after[name], before[name], atol=1e-6)}
    assert changed == {"x", "y", "angle", "layer"}


def test_photos_change_places_only_in_the_first_steps_and_never_when_their_order_is_kept(album):
    swap = MOVE_KINDS.index("swap")
    free, ordered = (environment_for(album, requests_for(album, keep_order=keep)[:1]) for keep in (False, True))
    assert [step for step in range(3 * STEPS) if free.amounts(step)[swap].any()] == list(range(actions.SWAP_STEPS))
    assert not any(ordered.amounts(step)[swap].any() for step in range(STEPS))


def test_a_move_that_loses_is_reported_and_taken_back(album):
    environment = environment_for(album, requests_for(album, style="prints"))
    first, start = environment.mean_costs(), environment.rate()
    assert not environment.act(0, np.full((BATCH, COUNT, len(MOVE_KINDS)), STAY)).any()
    gains = np.array([step.gains for step in play(environment, random_policy(2), STEPS, start)])
    assert (gains < 0).mean() > 0.3 and (gains > 0).any()
    np.testing.assert_allclose(first - environment.mean_costs(), gains.clip(0).sum(0).mean(-1), atol=0.02)


@pytest.mark.parametrize("style", ["overlay", "blend"])
def test_no_policy_can_leave_a_hole_in_a_page_that_must_be_full(album, style):
    environment = environment_for(album, requests_for(album, style=style), objective=PAPER_OBJECTIVE)
    for board in environment.boards:
        before = board.poses
        shrinking = np.zeros(COUNT, _native.MOVE)
        shrinking["scale"] = -0.3
        board.attempt(shrinking, -np.inf)
        assert (board.poses != before).all()
    for problem, poses in zip(environment.problems, environment.poses(), strict=True):
        assert problem.price(poses)["costs"]["blank"].max() == 0


@pytest.mark.parametrize("style", ["overlay", "prints", "blend"])
def test_the_shipped_policy_alone_beats_the_start_and_random_moves(album, style):
    requests = requests_for(album, style=style)
    environment = environment_for(album, requests)
    first = environment.mean_costs()
    gains = first - costs_after(environment, GreedyPolicy(album.backend, BATCH))
    assert np.median(gains / first) > LEAST_GAIN[style]
    for kinds_at_once in (1, 3):
        by_chance = first - costs_after(environment_for(album, requests), random_policy(kinds_at_once))
        assert gains.mean() > 1.2 * by_chance.mean()


def test_autocrop_trims_a_ragged_outline(album):
    requests = requests_for(album, gap=0)
    starts = environment_for(album, requests).poses()
    # Each collage is drawn back from the top and the left until blank shows there.
    width, height = requests[0].problem.look.canvas
    for request, poses in zip(requests, starts, strict=True):
        while request.problem.price(poses)["costs"]["blank"].mean() < 0.02 * request.problem.objective.blank:
            for name in ("x", "y", "width", "height", "photo_width"):
                poses[name] *= 0.995
            poses["x"] += 0.005 * width
            poses["y"] += 0.005 * height

    def blanks():
        pairs = zip(environment.problems, environment.poses(), strict=True)
        return np.array([problem.price(poses)["costs"]["blank"].mean() for problem, poses in pairs])

    environment = environment_for(album, requests, starts)
    ragged, whole = blanks(), environment.rate()
    scores = environment.scores(whole)
    assert (whole.views == UNIT_BOX).all() and (blanks() == ragged).all()
    trimmed = environment.rate(autocrop=True)
    assert (trimmed.views[:, :2] > 0).all() and (trimmed.views[:, :2] >= 1 - trimmed.views[:, 2:] - 1e-9).all()
    assert np.median(blanks() / ragged) < 0.4 and (environment.scores(trimmed) > scores).all()


def test_autocrop_leaves_prints_whole(album):
    environment = environment_for(album, requests_for(album, style="prints"))
    assert (environment.rate(autocrop=True).views == UNIT_BOX).all()


def test_the_papers_reward_is_the_proposal_number_less_the_blank(album):
    requests = requests_for(album, gap=0)
    covered = environment_for(album, requests, objective=PAPER_OBJECTIVE)
    rating = covered.rate()
    np.testing.assert_allclose(covered.scores(rating), rating.window_scores.sum(1), atol=1e-3)
    away = covered.poses()
    for poses in away:
        poses["x"] += 5
    empty = environment_for(album, requests, away, objective=PAPER_OBJECTIVE)
    np.testing.assert_allclose(empty.scores(rating), rating.window_scores.sum(1) - 1, atol=0.03)


@pytest.mark.parametrize(
    "owner, name, value",
    [
        (Overlay, "objective", replace(Overlay.objective, cut=Overlay.objective.cut + 1)),
        (Overlay, "actions", TABLE_ONE),
        (actions, "SCALES", 2 * actions.SCALES),
        (_native, "CARD_FEATURES", np.dtype(_native.CARD_FEATURES.descr[::-1])),
    ],
    ids=["a weight", "the actions", "the schedule", "the features"],
)
def test_a_policy_is_refused_once_its_environment_has_changed(monkeypatch, owner, name, value):
    Engine("cpu")
    monkeypatch.setattr(owner, name, value)
    with pytest.raises(ModelError, match="train it again"):
        Engine("cpu")


def test_a_policy_from_another_environment_is_refused(tmp_path):
    folder = shutil.copytree(SHIPPED_MODELS, tmp_path / "models")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["networks"]["policy"]["environment"] = "0" * 64
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ModelError, match="train it again"):
        Engine("cpu", folder)
