"""Does the agent earn its place? Sets it beside its start, and beside searches with the same number of scored states.

Exits 1 unless the policy is ahead of all three, with a 95% paired interval above zero. --full adds the
paper's Tables II and III.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import peers
from PIL import Image

from collage_engine import Engine, Options
from collage_engine.analyse.album import Photo
from collage_engine.analyse.analysis import squeeze
from collage_engine.arrange.agent.arrangement import HEADS, IS_STAY, STAY
from collage_engine.arrange.agent.environment import Action, Environment, Scored
from collage_engine.arrange.agent.episode import play
from collage_engine.arrange.agent.objective import OBJECTIVES
from collage_engine.arrange.agent.observation import Observation, offer_swaps
from collage_engine.arrange.agent.policy import GreedyPolicy
from collage_engine.arrange.agent.scorer import Scorer
from collage_engine.arrange.agent.windows import aesthetic_score, proposal_number
from collage_engine.arrange.look import look_of
from collage_engine.arrange.start.search import find_start
from collage_engine.arrange.start.wishes import make_brief
from collage_engine.layout.geometry import UNIT_BOX
from collage_engine.layout.record import MAX_PHOTOS
from collage_engine.load.gather import list_photos
from collage_engine.runtime.manifest import SHIPPED_MODELS, Models
from collage_engine.runtime.shapes import CANVAS_SIDE

STEPS = 12
RATIOS = ("4:3", "1:1", "16:9", "3:4")
GROUPS = {"6": (6, 6), "8": (8, 8), "up to 15": (3, 15)}
SWAP_CHANCE = 0.2

Method = Callable[[Environment, Scored], Iterator[Scored]]


def policy(environment: Environment, start: Scored) -> Iterator[Scored]:
    return (scored for _, _, scored in play(environment, start, GreedyPolicy(environment.scorer.backend, 1), STEPS))


def swaps_only(environment: Environment, start: Scored) -> Iterator[Scored]:
    agent = GreedyPolicy(environment.scorer.backend, 1)

    def without_details(observation: Observation, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pick, likes = agent(observation, allowed)
        return pick, np.where(IS_STAY, likes, -np.inf)

    return (scored for _, _, scored in play(environment, start, without_details, STEPS))


def search(
    environment: Environment, start: Scored, climb: bool, budget: int = STEPS, moves: int = 2
) -> Iterator[Scored]:
    """Each try is a swap on offer or a few details, applied to the start or, when climbing, to the best so far."""
    rng, best, count = np.random.default_rng(environment.briefs[0].seed), start, environment.pinned.shape[1]
    for _ in range(budget):
        offer, choices = offer_swaps(environment, best.state.grid), np.tile(STAY, (1, count, 1))
        for photo, head in rng.integers((count, len(HEADS)), size=(moves, 2)):
            choices[0, photo, head] = (STAY[head] + rng.integers(1, HEADS[head])) % HEADS[head]
        pair = offer.pairs[:, rng.choice(np.flatnonzero(offer.allowed[0]))]
        yield (
            tried := environment.score(environment.act(best.state, Action(rng.random(1) < SWAP_CHANCE, pair, choices)))
        )
        if climb and tried.score[0] > best.score[0]:
            best = tried


METHODS: dict[str, Method] = {
    "start": lambda *_: iter(()),
    "random search": partial(search, climb=False),
    "hill climbing": partial(search, climb=True),
    "policy": policy,
}
MORE_METHODS: dict[str, Method] = {
    "policy, swaps only": swaps_only,
    "random search, 4x the budget": partial(search, climb=False, budget=4 * STEPS),
    "hill climbing, 4x the budget": partial(search, climb=True, budget=4 * STEPS),
}


class Trial:
    """One set of photos. Whatever a method plays in, the default environment judges its result."""

    def __init__(self, entries: Sequence[Photo], ratio: str, seed: int, scorer: Scorer) -> None:
        self.photos, self.options, self.scorer = entries, Options(ratio, size=1200), scorer
        self.look = look_of(self.options, len(entries))
        self.briefs = [make_brief([entry.analysis for entry in entries], self.look, 1200, seed)]
        self.judge, self.start = Environment(self.briefs, self.look, scorer), find_start(self.briefs, self.look)

    def run(
        self, method: Method, environment: Environment | None = None, judge: Environment | None = None
    ) -> tuple[float, ...]:
        environment = environment or self.judge
        start = environment.score(self.start)
        best = max([start, *method(environment, start)], key=lambda scored: scored.score[0])
        judged = (judge or self.judge).score(best.state)
        return judged.score[0], *self._figures(judged.window_scores[0])

    def ablations(self) -> Iterator[tuple[str, tuple[float, ...]]]:
        backend, calibration, briefs, look = self.scorer.backend, self.scorer.calibration, self.briefs, self.look
        yield (
            "without attention",
            self.run(policy, Environment(briefs, look, Scorer(backend, calibration, attend=False))),
        )
        uncropped = Environment(briefs, look, self.scorer, autocrop=False)
        yield "without AutoCrop", self.run(policy, uncropped, uncropped)
        for eta in (0.4, 0.5, 0.7):
            yield f"eta {eta}", self.run(policy, Environment(briefs, look, Scorer(backend, calibration, eta)))
        yield "the paper's reward", self.run(policy, Environment(briefs, look, self.scorer, OBJECTIVES["paper"]))
        if peers.HAS_PHOTOCOLLAGE:
            with tempfile.TemporaryDirectory() as folder:
                paths, out = [Path(entry.source.name) for entry in self.photos], Path(folder, "page.bmp")
                peers.photocollage(paths, self.options.page.pixels, out, seed=briefs[0].seed)
                canvas = squeeze(np.asarray(Image.open(out)), CANVAS_SIDE, backend)
            yield "PhotoCollage", (np.nan, *self._figures(self.scorer(canvas, UNIT_BOX[None, None])[0][0, 0]))

    def _figures(self, window_scores: np.ndarray) -> tuple[float, float]:
        return float(proposal_number(window_scores)), float(aesthetic_score(window_scores, self.scorer.windows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of at least 15 photos that training never saw")
    parser.add_argument("--sets", type=int, default=100, help="for each of the three counts")
    parser.add_argument("--full", action="store_true")
    parser.add_argument(
        "--models", type=Path, default=SHIPPED_MODELS, help="such as a policy trained with one part left out"
    )
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    album = Engine("cpu", args.models).load(list_photos(args.photos)[:MAX_PHOTOS], size=256, on_error="skip")
    scorer, rng, results = (
        Scorer(album.backend, Models(args.models).calibration),
        np.random.default_rng(args.seed),
        defaultdict(list),
    )
    for fewest, most in GROUPS.values():
        for k in range(args.sets):
            chosen = rng.choice(len(album), min(rng.integers(fewest, most + 1), len(album)), replace=False)
            trial = Trial([album.photos[i] for i in chosen], RATIOS[k % len(RATIOS)], int(rng.integers(2**31)), scorer)
            for name, method in (METHODS | MORE_METHODS if args.full else METHODS).items():
                results[name].append(trial.run(method))
            for name, figures in trial.ablations() if args.full else ():
                results[name].append(figures)

    tables, behind = {name: np.array(rows) for name, rows in results.items()}, []
    counts = " / ".join(GROUPS)
    print(f"| method | gain | sets improved | policy's lead, 95% | proposals at {counts} | eq. 10 at {counts} |")
    print(f"|{'---|' * 6}")
    for name, table in tables.items():
        gains, leads = table[:, 0] - tables["start"][:, 0], tables["policy"][:, 0] - table[:, 0]
        margin = 1.96 * leads.std(ddof=1) / np.sqrt(len(leads))
        objective = f"{gains.mean():+.2f} | {(gains > 1e-6).mean():.0%} | {leads.mean():+.2f} ± {margin:.2f}"
        by_count = [
            " / ".join(f"{mean:.1f}" for mean in column.reshape(len(GROUPS), -1).mean(1)) for column in table.T[1:]
        ]
        print(f"| {name} | {' | | ' if np.isnan(margin) else objective} | {' | '.join(by_count)} |")
        if name in METHODS and name != "policy" and leads.mean() <= margin:
            behind.append(name)
    sys.exit(f"the policy is not ahead of: {', '.join(behind)}" if behind else 0)


if __name__ == "__main__":
    main()
