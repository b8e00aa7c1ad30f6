"""New crops for cards that stay where they are. Each allows for whatever covers its card."""

import numpy as np

from collage_engine import _native
from collage_engine.arrange.edits.descent import CROP_MOVES, descend
from collage_engine.arrange.poses import crops_of, upright_poses
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.products import framed_products
from collage_engine.arrange.reopen import CROP_FIELDS, TIGHTEST_CROP, Reopened, boxes_of, part_of, touching
from collage_engine.errors import OptionError
from collage_engine.layout import geometry
from collage_engine.layout.record import Card, rounded

WORTH_A_NEW_CROP = 0.5  # what it must gain over the crop that the photo had

# The search for the tightest crop that shows a box.
GROWTH = 1.03
MOST_GROWTH = 6.0
POSITIONS = 9  # along each axis
TOLERATED_BLUR = 1.15  # a crop that stays inside the photo may be this much wider than one that does not


def carried_over(poses: np.ndarray, boxes: np.ndarray, aspects: np.ndarray) -> np.ndarray:
    """The cards in other boxes, each with a crop as tight as its old one and around the same point."""
    moved = upright_poses(boxes, aspects)
    for name in ("angle", "layer", "crop_x", "crop_y"):
        moved[name] = poses[name]
    moved["photo_width"] /= np.minimum(_crop_sizes(poses, aspects), 1)
    return moved


def refitted(problem: Problem, poses: np.ndarray, is_changed: np.ndarray) -> np.ndarray:
    """Each changed card gets the best crop for its shape, unless the one that it has is about as good."""
    poses = _native.Board(problem.native, poses).poses  # which brings each crop back onto its photo
    if not problem.look.may_crop:
        return poses
    fresh, _ = problem.native.fit_crops(poses, np.zeros((len(poses), 4)))
    gains = problem.price(poses)["total"] - problem.price(fresh)["total"]
    return np.where(is_changed & (gains > WORTH_A_NEW_CROP), fresh, poses)


def recropped_cards(layout: Reopened, is_changed: np.ndarray) -> tuple[Card, ...]:
    """All the cards, of which the changed ones [N] are cropped afresh. Their stored crops may have any shape."""
    problem = layout.problem
    fresh, _ = problem.native.fit_crops(layout.poses, np.zeros((len(is_changed), 4)))
    board = _native.Board(problem.native, np.where(is_changed, fresh, layout.poses))
    is_searched = is_changed & ~layout.is_recropped
    descend(board, is_searched, CROP_MOVES)
    searched = uncovered(board, is_searched)
    poses = layout.poses.copy()
    for name in CROP_FIELDS:
        poses[name][is_changed] = searched[name][is_changed]
    for card in np.flatnonzero(is_changed & layout.is_recropped):
        poses = showing_its_box(problem, poses, int(card))

    cards = list(layout.cards)
    crops = crops_of(framed_products(problem, poses), problem.aspects)
    for card in np.flatnonzero(is_changed):
        cards[card] = Card(cards[card].photo, cards[card].place, rounded(crops[card]))
    return tuple(cards)


def uncovered(board: _native.Board, is_changed: np.ndarray) -> np.ndarray:
    """The board's poses, after each changed card that hides a face or a focus box has widened its crop."""
    for card in np.flatnonzero(is_changed):
        board.uncover_kept_boxes(int(card))
    return board.poses


def showing_its_box(problem: Problem, poses: np.ndarray, card: int) -> np.ndarray:
    """The poses, with the tightest crop of one card in which the box that the caller chose lies clear of all cover."""
    look = problem.look
    near = np.flatnonzero(touching(poses, np.array([card]), 4 * look.frame + look.caption_band))
    own = int(np.searchsorted(near, card))
    nearby = part_of(problem, near)
    photo = problem.photos[card]
    box = np.array(photo.focus[0])
    shape = geometry.sizes(boxes_of(poses))[card] / (photo.aspect, 1)
    largest = geometry.contained(np.ones(2), np.array(shape[0] / shape[1]))
    tightest = largest * max((geometry.sizes(box) / largest).max(), TIGHTEST_CROP)

    # The caption's band has a cost of the same kind, which no crop changes.
    uncut_cost = _cut_cost_without_box(nearby, poses[near], own)
    best = None
    growth, most_growth = 1.0, MOST_GROWTH
    while growth <= most_growth:
        crops = _crops_around(box, growth * tightest)
        trials = np.tile(poses[near], (len(crops), 1))
        trials["photo_width"][:, own] = poses["width"][card] / geometry.sizes(crops)[:, 0]
        trials["crop_x"][:, own], trials["crop_y"][:, own] = geometry.centres(crops).T
        shows = nearby.native.price(trials)["costs"]["cut"][:, own] <= uncut_cost * (1 + 1e-6)
        if shows.any():
            blurred = _blurred_shares(crops).round(4)
            choice = np.where(shows, blurred, np.inf).argmin()
            if not blurred[choice]:
                best = trials[choice, own]
                break
            if best is None:
                best = trials[choice, own]
                most_growth = TOLERATED_BLUR * growth
        growth *= GROWTH
    if best is None:
        raise OptionError(f"too much of {photo.name} is covered for that box to show: enlarge the photo first")
    result = poses.copy()
    result[card] = best
    return result


def _cut_cost_without_box(problem: Problem, poses: np.ndarray, card: int) -> float:
    bare = part_of(problem, np.arange(len(poses)))
    bare.targets["kept"]["weight"] = 0
    return float(bare.price(poses)["costs"]["cut"][card])


def _crops_around(box: np.ndarray, size: np.ndarray) -> np.ndarray:
    """[K, 4]: crops of one size that hold the box. Those that have it nearest their middle come first."""
    slack = np.maximum(size - geometry.sizes(box), 0) / 2
    steps = np.linspace(-1, 1, POSITIONS)
    centres = geometry.centres(box) + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2) * slack
    # Each is also tried where it is pushed onto the photo, or holds all of it.
    room = np.abs(1 - size) / 2
    centres = np.concatenate([centres, centres.clip(0.5 - room, 0.5 + room)])
    order = np.square(centres - geometry.centres(box)).sum(-1).argsort(kind="stable")
    return geometry.boxes_around(centres[order], size)


def _blurred_shares(crops: np.ndarray) -> np.ndarray:
    return 1 - geometry.areas(crops.clip(0, 1)) / geometry.areas(crops)


def _crop_sizes(poses: np.ndarray, aspects: np.ndarray) -> np.ndarray:
    """1 is the largest crop that the photo holds."""
    return np.maximum(poses["width"], poses["height"] * aspects) / poses["photo_width"]
