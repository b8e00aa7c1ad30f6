"""Does the agent earn its place? Sets it beside its start, a rule with no network, and annealing at many budgets.

    python benchmarks/ablation.py SUBJECTS FACES [--compare MODELS no-attention]

truth.py describes the folders, whose photos training must not have seen. Losses come from their masks and boxes and
from the cards' geometry, with nothing rendered. Time and moves are those spent after the start, on one thread.
Exits 1 unless the policy alone beats annealing at 20 times its steps, with a 95% paired interval above zero.
"""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from unittest import mock

import methods
import numpy as np
from methods import Method, Trial
from truth import WHOLE, Truth, draw_sets, print_table, read_truths

from collage_engine import Engine, Options, _native
from collage_engine.arrange.agent.scorer import Scorer
from collage_engine.arrange.agent.windows import aesthetic_score, proposal_number
from collage_engine.arrange.arranger import Arranger
from collage_engine.arrange.poses import cards_of
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.request import make_request
from collage_engine.arrange.start import Start
from collage_engine.layout import geometry
from collage_engine.layout.record import MAX_PHOTOS
from collage_engine.runtime.backends import open_backend
from collage_engine.runtime.manifest import SHIPPED_MODELS, Calibration, Models

POLICY, SHIPPED = "policy alone", "what ships"
TIMES_THE_STEPS = (20, 100)  # annealing scores a state with each move, and the policy with each step
LONGER_BUDGETS = (1000, 3000, 10_000)  # moves a photo
ABLATIONS = ("no-attention", "paper-objective", "paper-actions")

SUBJECT_POINTS = 600
BOX_POINTS = (np.mgrid[:12, :12].reshape(2, -1).T + 0.5) / 12

LOSSES = ("subject lost %", "faces cut %", "heads cramped %", "people cut %", "text cut %")
COMPARED = ("score", *LOSSES, "mean tilt", "proposals")
COLUMNS = ("score", *LOSSES, "mean tilt", "subject size", "proposals", "eq. 10", "CPU ms", "moves priced")

Values = dict[str, list[float]]  # of one collage, by figure. A figure is the mean of its values over all collages.


@dataclass(frozen=True)
class Case:
    trial: Trial
    truths: Sequence[Truth]

    def run(self, method: Method) -> Values:
        boards, make_board = [], _native.Board

        def counted_board(*arguments: object) -> _native.Board:
            boards.append(make_board(*arguments))
            return boards[-1]

        with mock.patch.object(_native, "Board", counted_board):
            began = time.process_time()
            poses = method(self.trial)
            seconds = time.process_time() - began
        environment = self.trial.environment(Start(poses))
        rating = environment.rate()
        return losses(self.trial.request.problem, poses, self.truths) | {
            "score": list(environment.scores(rating)),
            "proposals": list(proposal_number(rating.window_scores)),
            "eq. 10": list(aesthetic_score(rating.window_scores, self.trial.scorer.windows)),
            "mean tilt": list(np.degrees(np.abs(poses["angle"]))),
            "CPU ms": [1000 * seconds],
            "moves priced": [sum(board.moves_priced for board in boards)],
        }


def losses(problem: Problem, poses: np.ndarray, truths: Sequence[Truth]) -> Values:
    values = defaultdict(list)
    cards = cards_of(poses, problem.aspects)
    sizes = poses["photo_width"] ** 2 / problem.aspects / (np.prod(problem.look.canvas) / len(poses))
    for card, truth in enumerate(truths):
        for name, boxes in truth.boxes.items():
            if len(boxes):
                points = boxes[:, None, :2] + BOX_POINTS * geometry.sizes(boxes)[:, None]
                values[name] += list(100.0 * (is_shown(problem, cards, card, points).mean(-1) < WHOLE))
        if truth.subject is not None:
            kept = is_shown(problem, cards, card, points_of(truth.subject)).mean()
            values["subject lost %"].append(100 * (1 - kept))
            values["subject size"].append(np.log(max(kept * sizes[card], 0.01)))
    return dict(values)


def points_of(mask: np.ndarray) -> np.ndarray:
    """[P, 2] in shares of the photo."""
    pixels = np.random.default_rng(0).choice(np.flatnonzero(mask), SUBJECT_POINTS)
    rows, columns = np.divmod(pixels, mask.shape[1])
    return (np.stack([columns, rows], -1) + 0.5) / mask.shape[::-1]


def is_shown(problem: Problem, cards: np.ndarray, card: int, points: np.ndarray) -> np.ndarray:
    """Of points [..., 2] of one photo, in shares. A blend's seam is taken to run along the middle of each overlap."""
    look, own = problem.look, cards[card]
    on_card = ((points - geometry.centres(own["crop"])) / geometry.sizes(own["crop"])) * own["size"]
    on_canvas = own["centre"] + _turned(on_card, own["angle"])
    shows = (np.abs(on_card) <= own["size"] / 2).all(-1) & ((on_canvas >= 0) & (on_canvas <= look.canvas)).all(-1)
    covers = np.delete(cards, card) if look.seam else cards[cards["layer"] > own["layer"]]
    reach = -look.overlap / 2 if look.seam else look.frame
    for cover in covers:
        shows &= (np.abs(_turned(on_canvas - cover["centre"], -cover["angle"])) > cover["size"] / 2 + reach).any(-1)
    return shows


def _turned(points: np.ndarray, angle: float) -> np.ndarray:
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def draw_cases(args: argparse.Namespace, engine: Engine, calibration: Calibration) -> Iterator[Case]:
    for folder in args.folders:
        truths = read_truths(folder)[:MAX_PHOTOS]
        album = engine.load([truth.path for truth in truths], size=256)
        scorer = Scorer(album.backend, calibration)
        for seed, (chosen, size) in enumerate(draw_sets(len(truths), args.sets, args.seed)):
            options = Options(size=size, style=args.style, gap=None if args.framed else 0, seed=seed)
            photos = [replace(album.photos[k], index=index) for index, k in enumerate(chosen)]
            request = make_request(photos, len(photos), options, options.page)
            trial = Trial(request, request.style.start(request.problem, 1), scorer)
            yield Case(trial, [truths[k] for k in chosen])


def annealed(cases: Sequence[Case], moves: Sequence[float]) -> list[Values]:
    """With each case's own number of moves, at the schedule whose mean score is best."""
    by_schedule = [
        [
            case.run(partial(methods.annealing, moves=round(own), schedule=schedule))
            for case, own in zip(cases, moves, strict=True)
        ]
        for schedule in range(len(methods.SCHEDULES))
    ]
    return max(by_schedule, key=lambda results: mean(results, "score"))


def compare_annealing(
    cases: Sequence[Case], policy: Sequence[Values], longer: Sequence[int]
) -> dict[str, list[Values]]:
    rows = {}
    for times in TIMES_THE_STEPS:
        rows[annealing_name(times)] = annealed(cases, [times * case.trial.request.steps for case in cases])
    moves = np.array([values["moves priced"][0] for values in policy])
    as_many = rows["annealing, as many moves priced"] = annealed(cases, moves)
    rows["annealing, as much time"] = annealed(cases, moves * mean(policy, "CPU ms") / mean(as_many, "CPU ms"))
    for budget in longer:
        rows[f"annealing, {budget} moves a photo"] = annealed(cases, [budget * len(case.truths) for case in cases])
    return rows


def annealing_name(times: int) -> str:
    return f"annealing, {times}x the policy's steps"


def other_policy(folder: str, *ablations: str) -> Method:
    if unknown := set(ablations) - set(ABLATIONS):
        sys.exit(f"--compare takes a folder and any of {', '.join(ABLATIONS)}, not {unknown.pop()}")
    models = Models(Path(folder))
    scorer = Scorer(open_backend(models, "cpu", None), models.calibration, attend="no-attention" not in ablations)
    return partial(
        methods.other_policy,
        scorer=scorer,
        papers_objective="paper-objective" in ablations,
        papers_actions="paper-actions" in ablations,
    )


def mean(results: Sequence[Values], figure: str) -> float:
    result = np.mean([value for values in results for value in values.get(figure, ())])
    return float(np.exp(result) if figure == "subject size" else result)


def difference(results: Sequence[Values], others: Sequence[Values], figure: str) -> tuple[float, float]:
    """The first's figure less the other's, and half its 95% interval. The collages are the independent samples."""
    counts = np.array([len(values.get(figure, ())) for values in results])
    sums = np.array([sum(a.get(figure, ())) - sum(b.get(figure, ())) for a, b in zip(results, others, strict=True)])
    estimate = sums.sum() / counts.sum()
    return estimate, 1.96 * np.sqrt(np.square(sums - estimate * counts).sum()) / counts.sum()


def report(rows: dict[str, list[Values]]) -> None:
    figures = [figure for figure in COLUMNS if any(figure in values for values in rows[POLICY])]
    means = {
        name: {figure: f"{mean(results, figure):.{0 if figure == 'moves priced' else 2}f}" for figure in figures}
        for name, results in rows.items()
    }
    print_table("method", means, figures)
    compared = [figure for figure in COMPARED if figure in figures]
    for base in (POLICY, SHIPPED):
        leads = {
            name: {figure: "{:+.2f} ± {:.2f}".format(*difference(rows[base], results, figure)) for figure in compared}
            for name, results in rows.items()
            if name != base and (base == SHIPPED or not name.startswith(SHIPPED))
        }
        print_table(f"{base}, less", leads, compared)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--sets", type=int, default=70, help="collages from each folder")
    parser.add_argument("--style", choices=("overlay", "prints", "blend"), default="overlay")
    parser.add_argument("--framed", action="store_true", help="keep the style's own frames")
    parser.add_argument("--models", type=Path, default=SHIPPED_MODELS)
    parser.add_argument(
        "--compare",
        nargs="+",
        action="append",
        default=[],
        metavar=("MODELS", "ABLATION"),
        help=f"a folder with another policy, and how it was trained: any of {', '.join(ABLATIONS)}",
    )
    parser.add_argument("--longer", nargs="*", type=int, default=LONGER_BUDGETS, help="annealing's moves a photo")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    others = {f"policy of {' '.join(words)}": other_policy(*words) for words in args.compare}
    models = Models(args.models)
    cases = list(draw_cases(args, Engine("cpu", args.models, threads=1), models.calibration))
    shipped = partial(methods.shipped, arranger=Arranger(cases[0].trial.scorer.backend, models))

    def run(named: dict[str, Method]) -> dict[str, list[Values]]:
        for method in named.values():
            cases[0].run(method)  # so that loading a network is not timed
        return {name: [case.run(method) for case in cases] for name, method in named.items()}

    rows = run({"start": methods.start, POLICY: methods.policy} | others)
    rows |= run({"greedy, the best probe": partial(methods.greedy_rule, only_the_best=True)})
    rows |= run({"greedy, every probe that gains": partial(methods.greedy_rule, only_the_best=False)})
    rows |= compare_annealing(cases, rows[POLICY], args.longer)
    rows |= run({SHIPPED: shipped})
    rows |= run({f"{SHIPPED}, without AutoCrop": partial(shipped, with_autocrop=False)})
    rows |= run({f"{SHIPPED}, without the aesthetic term": partial(shipped, with_aesthetic=False)})
    report(rows)

    rival = annealing_name(TIMES_THE_STEPS[0])
    lead, margin = difference(rows[POLICY], rows[rival], "score")
    sys.exit(0 if lead > margin else f"the policy is not ahead of {rival}")


if __name__ == "__main__":
    main()
