"""A2C on a small problem with a known answer, through the real environment and the trainer's own loss."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from collage_engine import Options
from collage_engine.arrange.agent.actions import Actions
from collage_engine.arrange.agent.environment import Environment, Rating
from collage_engine.arrange.agent.episode import play
from collage_engine.arrange.agent.scorer import Scorer
from collage_engine.arrange.objective import TERMS, Objective
from collage_engine.arrange.request import make_request
from collage_engine.arrange.start import Start
from collage_engine.runtime.manifest import Models
from collage_engine.runtime.policy_shapes import MOVE_KINDS
from collage_engine.runtime.shapes import AESTHETIC_FEATURES
from collage_engine.train import a2c
from collage_engine.train.networks.policy import PolicyNetwork
from collage_engine.train.policy_settings import PolicySettings

BATCH, COUNT = 8, 3
SETTINGS = PolicySettings(steps=3, autocrop=False)
NOTHING_COSTS = Objective(**dict.fromkeys(TERMS, 0.0) | {"aesthetic": 0.0})


class TiltsOnly(Environment):
    """Cards can only turn. The aesthetic network is left out, for speed: a collage has as many proposals as given."""

    def __init__(self, request, start, objective, rng, proposals=lambda poses: 0.0):
        problem = replace(request.problem, objective=objective)
        starts = [start.copy() for _ in range(BATCH)]
        for poses in starts:
            poses["angle"] = problem.targets["tilt"] + np.radians(rng.uniform(-4, 4, COUNT))
        super().__init__(
            [problem] * BATCH, list(map(Start, starts)), [], Actions.with_steps(tilt=np.radians(0.6)), None
        )
        self.proposals = proposals

    def rate(self, autocrop=False):
        scores = np.array([[self.proposals(poses)] for poses in self.poses()])
        return Rating(scores, np.zeros((BATCH, AESTHETIC_FEATURES), np.float32), np.zeros((BATCH, 4)))


@pytest.fixture(scope="module")
def layout(album):
    options = Options()
    request = make_request(album.photos[:COUNT], COUNT, options, options.page)
    return request, request.style.start(request.problem, 1).poses


@pytest.mark.parametrize("use_signs, most_left", [(False, 0.4), (True, 0.75)])  # a sign is the same for a small gain
def test_a2c_learns_to_turn_each_card_toward_its_tilt(layout, use_signs, most_left):
    def environment(seed):
        return TiltsOnly(*layout, replace(NOTHING_COSTS, tilt=20), np.random.default_rng(seed))

    def share_of_cost_left():
        trial = environment(seed=0)
        before = trial.mean_costs().mean()
        list(play(trial, a2c.Actor(network, BATCH, greedy=True), SETTINGS.steps, trial.rate()))
        return trial.mean_costs().mean() / before

    torch.manual_seed(0)
    network = PolicyNetwork()
    # A new network already leans toward the moves that it has seen gain. This one must learn that from its rewards.
    torch.nn.init.zeros_(network.from_gains)
    assert share_of_cost_left() > 0.9
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    for seed in range(1, 120):
        loss, figures = a2c.episode_loss(network, environment(seed), SETTINGS, use_signs)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert share_of_cost_left() < most_left and figures["explained_variance"] > 0.2


def test_the_aesthetic_networks_verdict_reaches_the_reward(layout):
    def reward(proposals):
        objective = replace(NOTHING_COSTS, tilt=20, aesthetic=1.0)
        environment = TiltsOnly(*layout, objective, np.random.default_rng(0), lambda poses: next(ratings))
        ratings = iter([0] * BATCH + [proposals] * BATCH)
        torch.manual_seed(0)
        return a2c.episode_loss(PolicyNetwork(), environment, SETTINGS)[1]["reward"]

    assert reward(-1) < reward(0) < reward(1)


def test_an_episode_trains_every_part_of_the_network_but_not_the_moves_that_are_not_on_offer(album):
    options = Options(style="blend")
    request = make_request(album.photos, len(album), options, options.page)
    batch = a2c.Batch([request] * 2, [request.style.start(request.problem, 1)] * 2)
    environment = a2c.environment_for(batch, Scorer(album.backend, Models().calibration), PolicySettings())
    torch.manual_seed(0)
    network = PolicyNetwork()
    a2c.episode_loss(network, environment, PolicySettings(steps=3))[0].backward()
    for name, parameter in network.named_parameters():
        assert parameter.grad.isfinite().all() and parameter.grad.any(), name
    is_on_offer = [bool(request.style.actions.steps(may_swap=True)[kind]) for kind in MOVE_KINDS]
    assert network.stay.grad.any(-1).tolist() == is_on_offer and not all(is_on_offer)
