"""Trains the policy by advantage actor-critic (eq. 6 to 9), with the other networks frozen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from collage_engine.arrange.agent.arrangement import PADDING
from collage_engine.arrange.agent.environment import Environment, Scored, draw_small
from collage_engine.arrange.agent.episode import play
from collage_engine.arrange.agent.objective import OBJECTIVES
from collage_engine.arrange.agent.observation import Observation
from collage_engine.arrange.agent.scorer import Scorer
from collage_engine.arrange.start.search import find_start
from collage_engine.runtime.backends.base import Backend
from collage_engine.train.data.folders import TrainingPhoto, see_folders
from collage_engine.train.data.sets import draw_sets
from collage_engine.train.frozen import load_trained
from collage_engine.train.networks.policy import PolicyNetwork
from collage_engine.train.policy_settings import PolicySettings
from collage_engine.train.run import Run
from collage_engine.train.teacher import warm_start

FROZEN = ("subject", "quality", "aesthetic")
MASKED = -1e9
DEAD_ZONE = 0.01  # a smaller change of the score has no sign
LARGEST_REWARD = 5.0
SWAP_WEIGHT = 0.1  # of the swaps' loss beside the details', whose rewards are smaller


@dataclass(frozen=True)
class Decision:
    swap_log_probability: torch.Tensor  # [B]
    detail_log_probability: torch.Tensor  # [B, N]
    swap_entropy: torch.Tensor
    detail_entropy: torch.Tensor
    value: torch.Tensor  # [B]
    photo_value: torch.Tensor  # [B, N]


class Actor:
    """Plays one episode, and remembers its decisions for the update."""

    def __init__(self, network: PolicyNetwork, batch: int, greedy: bool = False) -> None:
        self._network, self._greedy, self._device = network, greedy, network.stop.weight.device
        self._memory, self._padding = network.blank_memory(batch), torch.tensor(PADDING, device=self._device)
        self.decisions: list[Decision] = []

    def __call__(self, observation: Observation, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs = self._network.inputs(observation)
        swaps, details, self._memory, value, photo_value = self._network.act_and_value(**inputs, memory=self._memory)
        forbidden = torch.from_numpy(np.pad(~allowed, ((0, 0), (0, 1)))).to(self._device)
        swap_likes, swap_log_probability, swap_entropy = self._choose(swaps.masked_fill(forbidden, MASKED))
        likes, log_probabilities, entropies = self._choose(details.masked_fill(self._padding, MASKED))
        self.decisions.append(
            Decision(
                swap_log_probability, log_probabilities.sum(-1), swap_entropy, entropies.sum(-1), value, photo_value
            )
        )
        return swap_likes.argmax(-1).cpu().numpy(), likes.cpu().numpy()

    def _choose(self, logits: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        logs = logits.log_softmax(-1)
        gumbel = 0 if self._greedy else -torch.empty_like(logs).exponential_().log()
        likes = logs.detach() + gumbel  # their largest is a sample
        return likes, logs.gather(-1, likes.argmax(-1, keepdim=True))[..., 0], -(logs.exp() * logs).sum(-1)


def a2c_loss(
    rewards: torch.Tensor,
    values: torch.Tensor,
    log_probabilities: torch.Tensor,
    entropies: torch.Tensor,
    alive: torch.Tensor,
    discount: float,
    entropy_weight: float,
) -> tuple[torch.Tensor, float]:
    """Eq. 8 and 9 over [steps, ...], and the critic's explained variance."""
    next_values = torch.cat([(values * alive)[1:], torch.zeros_like(values[:1])]).detach()
    returns = rewards + discount * next_values
    advantages = returns - values
    actor = (-log_probabilities * advantages.detach() - entropy_weight * entropies) * alive
    loss = (actor.sum() + 0.5 * (advantages.square() * alive).sum()) / alive.sum().clamp(min=1)
    counted = alive > 0
    unexplained = advantages.detach()[counted].var(correction=0) / (returns[counted].var(correction=0) + 1e-3)
    return loss, 1 - unexplained.item()


def train(folders: Sequence[Path], out: Path, settings: PolicySettings, backend: Backend) -> None:
    frozen = {name: load_trained(out, name) for name in FROZEN}
    scorer = Scorer(backend, frozen["aesthetic"].calibration, settings.eta, settings.attention)
    photos, held_out = see_folders(folders, backend)

    def new_episode(
        pool: Sequence[TrainingPhoto], rng: np.random.Generator, batch: int = settings.batch_size, tiles: float = 0.15
    ) -> tuple[Environment, Scored]:
        briefs, look = draw_sets(pool, batch, rng, "tiles" if rng.random() < tiles else "overlay")
        environment = Environment(briefs, look, scorer, OBJECTIVES[settings.objective], settings.autocrop)
        return environment, environment.score(find_start(briefs, look))

    rng = np.random.default_rng(settings.seed)
    trials = (
        [new_episode(held_out, rng, 8, tiles=0) for _ in range(min(12, 1 + settings.sets // 40))]
        if len(held_out) > 2
        else []
    )
    torch.manual_seed(settings.seed)
    network = PolicyNetwork()
    trained_against = {name: trained.digest for name, trained in frozen.items()}
    if settings.lessons:
        warm_start(network, partial(new_episode, photos), settings, trained_against, out)
    run = Run("policy", network, settings, out)
    for rng in run.epochs():
        for _ in run.batches(settings.sets):
            _learn(run, network, *new_episode(photos, rng), settings)
        run.record(**_evaluate(run, network, trials, settings.steps))
    held_out_figures = _evaluate(run, network, trials, settings.steps)
    run.finish(held_out=held_out_figures, trained_against=trained_against)


def _learn(run: Run, network: PolicyNetwork, environment: Environment, start: Scored, settings: PolicySettings) -> None:
    actor = Actor(network, len(start.score))
    steps = list(play(environment, start, actor, settings.steps, explore=True))
    decisions = actor.decisions
    # A last decision that ended every episode led nowhere, but it too must learn from that.
    states = [start, *(scored for _, _, scored in steps)]
    states += states[-1:] * (len(decisions) - len(steps))
    nobody = [np.zeros(len(start.score), bool)] * (len(decisions) - len(steps))
    swapped, played = np.array([a.swaps for a, _, _ in steps] + nobody), np.array([p for _, p, _ in steps] + nobody)

    def tensor(values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=run.device)

    def stacked(name: str) -> torch.Tensor:
        return torch.stack([getattr(decision, name) for decision in decisions])

    def shaped(gains: np.ndarray) -> np.ndarray:
        if run.epoch < settings.sign_epochs:
            return np.sign(gains) * (np.abs(gains) > DEAD_ZONE)
        return np.clip(gains, -LARGEST_REWARD, LARGEST_REWARD)

    def and_one_more(flags: np.ndarray) -> np.ndarray:
        return np.vstack([np.ones_like(flags[:1]), flags[:-1]])

    gains = np.diff([state.score for state in states], axis=0)  # eq. 6
    rewards = (shaped(gains) - settings.step_cost * np.arange(1, len(gains) + 1)[:, None]) * played  # eq. 7
    alive, adjusting = (
        tensor(and_one_more(played)),
        tensor((and_one_more(played) & ~swapped) * environment.look.overlaps),
    )
    weights = settings.discount, settings.entropy_weight
    log_probability, entropy = stacked("swap_log_probability"), stacked("swap_entropy")
    details = stacked("detail_log_probability"), stacked("detail_entropy")
    if settings.photo_credit:
        choosing = tensor(and_one_more(swapped))
        loss, explained = a2c_loss(
            tensor(rewards * swapped), stacked("value"), log_probability, entropy, choosing, *weights
        )
        loss = SWAP_WEIGHT * loss
        if adjusting.any():
            own = tensor(shaped(_photo_gains(states, environment)))
            acted = adjusting[..., None].expand_as(own)
            detail_loss, explained = a2c_loss(own, stacked("photo_value"), *details, acted, *weights)
            loss = loss + detail_loss
    else:
        log_probability, entropy = (
            log_probability + adjusting * details[0].sum(-1),
            entropy + adjusting * details[1].sum(-1),
        )
        loss, explained = a2c_loss(tensor(rewards), stacked("value"), log_probability, entropy, alive, *weights)
    run.descend(loss)
    run.record(
        gain=gains.sum(0).mean(),
        swaps=swapped.sum(0).mean(),
        entropy=details[1].mean().item(),
        explained_variance=explained,
    )


def _photo_gains(states: Sequence[Scored], environment: Environment) -> np.ndarray:
    """[steps, B, N]: the score's change, less that of the photos which a photo does not touch.

    Those add only noise to its gradient, and with all photos acting at once the noise would drown it.
    """
    weights, count = environment.objective, environment.pinned.shape[1]
    own = -np.diff([state.photo_costs for state in states], axis=0) * weights.content / count
    shared = np.diff([state.score for state in states], axis=0) - own.sum(-1)
    touches = np.array([state.state.grid.contact.any(2) for state in states[1:]])
    # Scaled so that a photo's reward does not shrink with the count.
    return (own + (touches @ own[..., None])[..., 0] + shared[..., None]) * (count / 4)


@torch.no_grad()
def _evaluate(
    run: Run, network: PolicyNetwork, trials: Sequence[tuple[Environment, Scored]], steps: int
) -> dict[str, float]:
    """Greedy play on overlays of held-out photos, keeping the best state as the engine does."""
    gains = []
    for environment, start in trials:
        states = [
            start,
            *(scored for _, _, scored in play(environment, start, Actor(network, len(start.score), True), steps)),
        ]
        gains += list(np.max([state.score for state in states], axis=0) - start.score)
    if not gains:
        return {}
    backend = environment.scorer.backend
    miniatures = [photo.miniature for brief in environment.briefs for photo in brief.photos]
    for name, state in (("start", start), ("end", states[-1])):
        run.show(name, backend.download(draw_small(miniatures, state.dressed.cards, environment.look, backend)[0])[:8])
    return {"held_out_gain": float(np.mean(gains)), "held_out_improved": float(np.mean(np.array(gains) > 0))}
