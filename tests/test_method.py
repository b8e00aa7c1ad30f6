"""The paper's equations and actions."""

import numpy as np
import pytest

from collage_engine import Options
from collage_engine.analyse.importance import weigh
from collage_engine.arrange.agent import windows
from collage_engine.arrange.agent.arrangement import STAY, adjusted, swapped
from collage_engine.arrange.agent.environment import Environment, draw_small
from collage_engine.arrange.agent.episode import play
from collage_engine.arrange.agent.objective import OBJECTIVES
from collage_engine.arrange.agent.scorer import Scorer
from collage_engine.arrange.look import look_of
from collage_engine.arrange.start.search import find_start
from collage_engine.arrange.start.wishes import make_brief
from collage_engine.layout.geometry import areas
from collage_engine.runtime.manifest import Calibration, Models


@pytest.fixture
def environment(album):
    look = look_of(Options(gap=0), len(album))
    briefs = [make_brief([entry.analysis for entry in album.photos], look, 1600, seed) for seed in range(6)]
    return Environment(briefs, look, Scorer(album.backend, Models().calibration))


@pytest.fixture
def start(environment):
    return find_start(environment.briefs, environment.look)


def test_the_area_gate_and_centre_attention():
    assert [areas(windows.dense_windows(eta)).min() > eta for eta in (0.4, 0.6, 0.7)] == [True] * 3
    assert len(windows.dense_windows(0.4)) > len(windows.dense_windows()) == 22
    boxes = np.array([[0, 0, 1, 1], [0.1, 0.1, 0.9, 0.9], [0, 0, 0.8, 0.8]])
    np.testing.assert_allclose(windows.attention(boxes), np.array([1, 0.64, 0.64 * 0.8]) / 2.152, rtol=1e-6)


def test_proposals_and_the_aesthetic_score():
    scores = windows.calibrated(np.array([1 + 2 * np.log(3), 0.9]), Calibration(threshold=1, spread=2))
    assert windows.proposal_number(scores) == 1
    assert windows.aesthetic_score(scores, np.array([[0, 0, 0.8, 1], [0, 0, 1, 1]])) == pytest.approx(0.8 * 0.75)


def test_a_face_map_with_holes_is_one_face():
    maps = np.zeros((1, 4, 24, 24), np.float32)
    maps[0, 1, 5:15, 5:15] = 1
    maps[0, 1, 7, (7, 10)] = 0
    assert weigh(maps, np.ones(1), np.ones(1)).people == 1


def test_each_detail_action(environment, start):
    choices = np.tile(STAY, (6, 9, 1))
    choices[:, 2], choices[:, 3] = (0, 3, 0, 2), (2, 1, 1, 1)
    state = adjusted(start, choices, environment.pinned)
    np.testing.assert_allclose(state.shifts[0, 2:4], [[-15 / 900, 5 / 540], [0, -5 / 540]])
    assert (state.layers[:, 2:4] == (8, 0)).all() and (
        (state.tilts - start.tilts)[0] == 0.5 * (np.arange(9) == 2)
    ).all()


def test_a_swap_exchanges_places_only_where_asked(environment, start):
    state = swapped(start, environment.wishes, np.tile([1, 5], (6, 1)), np.arange(6) == 2)
    assert (state.grid.sides[2, [1, 5]] == start.grid.sides[2, [5, 1]]).all()
    assert (np.delete(state.grid.cells, 2, 0) == np.delete(start.grid.cells, 2, 0)).all()


def test_no_action_opens_a_hole_or_undoes_the_last_swap(environment, start):
    rng, miniatures = (
        np.random.default_rng(0),
        [photo.miniature for brief in environment.briefs for photo in brief.photos],
    )

    def reckless(observation, allowed):
        return np.c_[allowed, np.full(6, 0.1) + (rng.random(6) < 0.2)].argmax(1), rng.random((6, 9, 4, 4))

    steps = list(play(environment, environment.score(start), reckless, 25, explore=True))
    assert len(steps) == 25 and steps[1][0].swaps.any() and not steps[-1][0].swaps.all()
    assert not (steps[1][0].pairs == steps[0][0].pairs).all(1)[steps[1][0].swaps].any()
    for _, _, scored in steps:
        assert (
            draw_small(miniatures, scored.dressed.cards, environment.look, environment.scorer.backend)[1] >= 0
        ).all()


def test_a_step_that_loses_is_taken_back_and_the_episode_ends(environment, start):
    rng, first = np.random.default_rng(0), environment.score(start)

    def careless(observation, allowed):
        return np.full(6, allowed.shape[1]), rng.random((6, 9, 4, 4))

    (_, _, lost), (action, playing, second), *rest = play(environment, first, careless, 25)
    back = lost.score < first.score
    assert back.sum() > 3 and playing[back].all() and len(rest) < 10
    assert ((action.choices != STAY).sum((1, 2)) == 1)[back].all()
    assert (second.state.tilts == adjusted(start, action.choices, environment.pinned).tilts)[back].all()


def test_autocrop_helps_and_the_papers_reward_is_the_proposal_number(environment, start):
    briefs, look, scorer = environment.briefs, environment.look, environment.scorer
    cropped, whole = environment.score(start), Environment(briefs, look, scorer, autocrop=False).score(start)
    assert (whole.view == (0, 0, 1, 0.75)).all() and cropped.score.sum() >= whole.score.sum() - 1e-3
    plain = Environment(briefs, look, scorer, OBJECTIVES["paper"]).score(start)
    np.testing.assert_allclose(plain.score, plain.window_scores.sum(1), atol=1e-4)
