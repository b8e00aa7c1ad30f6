"""Trains the policy by advantage actor-critic (eq. 6 to 9), with the other networks frozen.

Every card is an actor, and all share the network. The environment moves the cards one after the other, so it knows
what each card's move gained: that is the card's reward. Its future is that of its neighbours too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from collage_engine.arrange.agent.actions import SINGLE_STEP, TABLE_ONE
from collage_engine.arrange.agent.environment import Environment, Observation
from collage_engine.arrange.agent.episode import play
from collage_engine.arrange.agent.scorer import Scorer
from collage_engine.arrange.arranger import trained_environment
from collage_engine.arrange.objective import PAPER_OBJECTIVE
from collage_engine.arrange.request import Request
from collage_engine.arrange.start import Start
from collage_engine.options import Style
from collage_engine.runtime.backends.base import Backend
from collage_engine.train.data.folders import TrainingPhoto, see_folders
from collage_engine.train.data.sets import draw_count, draw_request, draw_set
from collage_engine.train.frozen import load_trained
from collage_engine.train.networks.policy import PolicyNetwork
from collage_engine.train.policy_settings import PolicySettings
from collage_engine.train.run import Run

FROZEN = ("subject", "quality", "aesthetic")
STYLE_SHARES: dict[Style, float] = {"overlay": 0.6, "prints": 0.27, "blend": 0.13}
HELD_OUT_BATCHES = 8
SMALL_GAIN = 1.0  # rewards are linear up to about this, and logarithmic past it: gains range up to thousands
TAKEN_BACK = 0.05  # a move that loses is taken back, and costs only this share of what it would have


@dataclass(frozen=True)
class Batch:
    """Requests of one count and style, with their starts."""

    requests: list[Request]
    starts: list[Start]


class Actor:
    """Plays one episode, and remembers its decisions for the update."""

    def __init__(self, network: PolicyNetwork, batch: int, greedy: bool = False) -> None:
        self._network = network
        self._greedy = greedy
        self._memory = network.blank_memory(batch)
        self.log_probabilities: list[torch.Tensor] = []  # [B, N, kinds] for each step, of the choices made
        self.entropies: list[torch.Tensor] = []
        self.values: list[torch.Tensor] = []  # [B, N]

    def __call__(self, observation: Observation) -> np.ndarray:
        inputs = {name: torch.from_numpy(array).to(self._memory.device) for name, array in vars(observation).items()}
        logits, self._memory, values = self._network.decide(**inputs, memory=self._memory)
        # With the choices on the first axis, PyTorch's kernels run along the long axes, several times as fast.
        logs = logits.movedim(-1, 0).contiguous().log_softmax(0)
        probabilities = logs.exp()
        if self._greedy:
            choices = logs.argmax(0)
        else:
            choices = (probabilities.detach().cumsum(0)[:-1] < torch.rand_like(logs[0])).sum(0)
        self.log_probabilities.append(logs.gather(0, choices[None])[0])
        self.entropies.append(-(probabilities * logs).sum(0))
        self.values.append(values)
        return choices.cpu().numpy()


def train(folders: Sequence[Path], out: Path, settings: PolicySettings, backend: Backend) -> None:
    frozen = {name: load_trained(out, name) for name in FROZEN}
    scorer = Scorer(backend, frozen["aesthetic"].calibration, settings.eta, settings.attention)
    photos, held_out = see_folders(folders, backend)
    rng = np.random.default_rng(settings.seed)
    batches = draw_batches(photos, max(settings.starts // settings.batch_size, 1), settings.batch_size, rng)
    trials = draw_batches(held_out, min(HELD_OUT_BATCHES, len(batches)), 8, rng) if len(held_out) > 2 else []

    torch.manual_seed(settings.seed)
    network = PolicyNetwork()
    run = Run("policy", network, settings, out)
    for rng in run.epochs():
        for _ in run.batches(settings.sets):
            environment = environment_for(batches[rng.integers(len(batches))], scorer, settings)
            loss, figures = episode_loss(network, environment, settings, use_signs=run.epoch < settings.sign_epochs)
            run.descend(loss)
            run.record(**figures)
        run.record(**evaluate(network, trials, scorer, settings))
    run.finish(
        held_out=evaluate(network, trials, scorer, settings),
        trained_against={name: trained.digest for name, trained in frozen.items()},
        environment=trained_environment(),
    )


def draw_batches(photos: Sequence[TrainingPhoto], count: int, size: int, rng: np.random.Generator) -> list[Batch]:
    batches = []
    for _ in tqdm(range(count), "laying out starts", leave=False, disable=None):
        style = list(STYLE_SHARES)[rng.choice(len(STYLE_SHARES), p=list(STYLE_SHARES.values()))]
        photo_count = draw_count(photos, rng)
        requests = [draw_request(draw_set(photos, photo_count, rng), style, rng) for _ in range(size)]
        batches.append(Batch(requests, [request.style.start(request.problem, 1) for request in requests]))
    return batches


def environment_for(batch: Batch, scorer: Scorer, settings: PolicySettings) -> Environment:
    problems = [request.problem for request in batch.requests]
    if settings.objective == "paper":
        problems = [replace(problem, objective=PAPER_OBJECTIVE) for problem in problems]
    actions = TABLE_ONE if settings.actions == "paper" else batch.requests[0].style.actions
    assert actions is not None
    return Environment(problems, batch.starts, [request.miniatures for request in batch.requests], actions, scorer)


def episode_loss(
    network: PolicyNetwork, environment: Environment, settings: PolicySettings, use_signs: bool = False
) -> tuple[torch.Tensor, dict[str, float]]:
    """Plays one episode, and returns eq. 8 and 9 for it, with some figures to log."""
    actor = Actor(network, len(environment.problems))
    first = environment.rate()
    first_scores = environment.scores(first)
    steps = list(play(environment, actor, settings.steps, first))
    last = environment.rate(settings.autocrop)

    # Eq. 6. The aesthetic network rates the first and the last state, and each move gets an equal part of the change.
    gains = np.array([step.gains for step in steps])  # [steps, B, N]
    rewards = np.sign(gains) if use_signs else np.arcsinh(gains / SMALL_GAIN)
    rewards = np.where(gains < 0, TAKEN_BACK * rewards, rewards)
    aesthetic_gains = environment.problems[0].objective.aesthetic * (last.proposals - first.proposals)
    rewards += aesthetic_gains[:, None] / (SMALL_GAIN * len(steps))

    def tensor(array: np.ndarray) -> torch.Tensor:
        return torch.tensor(array, dtype=torch.float32, device=network.stay.device)

    values = torch.stack(actor.values)
    covering = np.array([step.observation.covering for step in steps])
    returns = tensor(rewards) + settings.discount * _next_values(values.detach(), tensor(covering))
    advantages = returns - values

    # A kind of move that is not on offer has no effect, and its choice would only add noise.
    on_offer = tensor(np.array([environment.amounts(k)[:, SINGLE_STEP] != 0 for k in range(len(steps))]))[:, None, None]
    log_probabilities = (torch.stack(actor.log_probabilities) * on_offer).sum(-1)
    entropies = (torch.stack(actor.entropies) * on_offer).sum(-1)
    actor_loss = -log_probabilities * advantages.detach() - settings.entropy_weight * entropies
    loss = (actor_loss + 0.5 * advantages.square()).mean()
    return loss, {
        "reward": float(rewards.mean()),
        "moves_kept": float((gains > 0).mean()),
        "median_gain": float(np.median(environment.scores(last) - first_scores)),
        "entropy": entropies.mean().item(),
        "explained_variance": 1 - (advantages.detach().var() / (returns.var() + 1e-6)).item(),
    }


def _next_values(values: torch.Tensor, covering: torch.Tensor) -> torch.Tensor:
    """[steps, B, N]: half a card's own value at the next step, and half its neighbours'. Nothing follows the last."""
    touches = (covering + covering.transpose(-1, -2) > 0).float()
    of_neighbours = (touches @ values[..., None])[..., 0] / touches.sum(-1).clamp(min=1)
    shared = (values + of_neighbours) / 2
    return torch.cat([shared[1:], torch.zeros_like(shared[:1])])


@torch.no_grad()
def evaluate(
    network: PolicyNetwork, trials: Sequence[Batch], scorer: Scorer, settings: PolicySettings
) -> dict[str, float]:
    """Greedy play on held-out photos: the mean cost of a photo before and after."""
    before, after = [], []
    for batch in trials:
        environment = environment_for(batch, scorer, settings)
        before += list(environment.mean_costs())
        for _ in play(environment, Actor(network, len(batch.starts), greedy=True), settings.steps, environment.rate()):
            pass
        after += list(environment.mean_costs())
    return {"held_out_start": float(np.median(before)), "held_out_cost": float(np.median(after))} if trials else {}
