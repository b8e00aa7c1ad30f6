"""Gives one photo another area, or none. Of the ways to do it, the objective chooses, with a cost for each move."""

import math

import numpy as np

from collage_engine import _native
from collage_engine.arrange.edits import crops
from collage_engine.arrange.edits.descent import CROP_MOVES, PLACE_MOVES, STIFFNESS, descend
from collage_engine.arrange.edits.room import LEAST_LEFT, ways_to_resize, wish_for_change
from collage_engine.arrange.products import framed_products
from collage_engine.arrange.reopen import PLACE_FIELDS, SAME_POSE, Reopened, boxes_of, differ, touching
from collage_engine.errors import OptionError
from collage_engine.layout import geometry
from collage_engine.layout.record import Card

MET_WITHIN = 1.15  # of the area that was asked for
LEAST_VISIBLE = 0.1  # of what another photo showed before
SQUASHED_BELOW = 0.45  # of the same; a way that leaves a photo less is the last resort
LOST_AREA = 70.0  # the cost of showing less of the photos than before, which looks like a hole; for an average card
LARGEST_HOLE = 0.4  # of a removed photo's area; a way that leaves more blank is the last resort
RAGGEDNESS = 2.0  # new blank between whole photos counts this many times more
MOVED_CARD = 2.0  # the cost of moving a card at all
NEIGHBOURHOOD = 0.25  # cards this near to the edited one may move, in sides of an average card


def resized(layout: Reopened, card: int, factor: float) -> tuple[Card, ...]:
    """The cards after one's visible area is multiplied by `factor`. A factor of 0 removes it."""
    look = layout.problem.look
    before = layout.problem.price(layout.poses)
    areas = before["visible_area"].astype(float)
    side = math.sqrt(math.prod(look.canvas) / len(areas))
    # What the objective disliked before the edit is no reason to move anything now.
    old_costs = before["total"] - before["costs"]["area"] - before["costs"]["area_bounds"]

    kept = np.arange(len(areas)) if factor else np.delete(np.arange(len(areas)), card)
    rest = layout.only(kept)
    is_resized = kept == card
    is_near = touching(layout.poses, np.array([card]), NEIGHBOURHOOD * side)[kept]
    wanted = areas[kept] * np.where(is_resized, factor, 1)
    others = np.delete(areas, card).sum() or math.inf
    wish_for_change(rest.problem, wanted, is_resized, max(1 - (factor - 1) * areas[card] / others, LEAST_LEFT))

    outcomes = []
    for boxes in ways_to_resize(layout.problem, boxes_of(layout.poses), card, factor):
        if (geometry.sizes(boxes[kept]) < SAME_POSE).any():
            continue
        poses = _finished(rest, boxes[kept], is_resized, is_near)
        prices = rest.problem.price(poses)
        shares = prices["visible_area"] / wanted
        is_met = np.where(is_resized, np.abs(np.log(shares)) < math.log(MET_WITHIN), shares > LEAST_VISIBLE)
        if is_met.all() or not factor:
            harm = np.maximum(prices["total"] - old_costs[kept], 0).sum()
            lost = max(areas.sum() - prices["visible_area"].sum(), 0)
            # Whole photos cannot grow into any room, so what they lose to the margin is no hole.
            hole = lost if look.may_crop else max(_room_between(poses) - _room_between(layout.poses), 0)
            lost += 0 if look.may_crop else RAGGEDNESS * hole
            leaves_a_hole = not factor and look.mask is None and hole > LARGEST_HOLE * areas[card]
            cost = harm + LOST_AREA * lost / side**2 + _disturbance(poses, rest.poses, side)
            squashes = bool((shares[~is_resized] < SQUASHED_BELOW).any())
            outcomes.append(((leaves_a_hole, squashes, cost), poses))
    if not outcomes:
        name = layout.cards[card].photo.name
        share = areas[card] / math.prod(look.canvas)
        raise OptionError(f"the layout has no room to give {name} {factor:g} times its area, which is now {share:.0%}")

    _, poses = min(outcomes, key=lambda outcome: outcome[0])
    for recropped in np.flatnonzero(rest.is_recropped & look.may_crop):
        poses = crops.showing_its_box(rest.problem, poses, int(recropped))
    return rest.cards_at(poses)


def _finished(layout: Reopened, boxes: np.ndarray, is_resized: np.ndarray, is_near: np.ndarray) -> np.ndarray:
    """Poses in about these boxes, with their crops, and with no hole or cut face that small moves can mend."""
    problem, actions = layout.problem, layout.style.actions
    look = problem.look
    has_moved = (np.abs(boxes - boxes_of(layout.poses)) > SAME_POSE).any(-1)
    if not look.may_crop:
        sizes = geometry.contained(geometry.sizes(boxes), problem.aspects)
        boxes = geometry.boxes_around(geometry.centres(boxes), sizes)
    poses = np.where(has_moved, crops.carried_over(layout.poses, boxes, problem.aspects), layout.poses)
    if actions is None:
        return np.where(has_moved, framed_products(problem, crops.refitted(problem, poses, has_moved)), poses)

    if len(poses) == 1 and not look.on_backdrop:
        # A photo that is left alone has nothing to lean against, and fills the page.
        page = geometry.grown(np.array([[0, 0, *look.canvas]]), look.bleed + look.overlap)
        poses = crops.carried_over(poses, page, problem.aspects)
        poses["angle"] = 0
    if has_moved.sum() == 1 and not look.seam:
        # A card that grows while all others stay must lie on top of them.
        has_grown = is_resized & (geometry.areas(boxes) > geometry.areas(boxes_of(layout.poses)))
        poses["layer"][has_grown] = poses["layer"].max() + 1
    board = _native.Board(problem.native, crops.refitted(problem, poses, has_moved))
    allowed = actions.steps(may_swap=False)
    descend(board, is_near | has_moved, [kind for kind in PLACE_MOVES + CROP_MOVES if allowed[kind]])
    if not look.on_backdrop:
        board.close_holes()
    if not look.may_crop:
        return board.poses
    return crops.uncovered(board, touching(board.poses, differ(board.poses, layout.poses, PLACE_FIELDS)))


def _room_between(poses: np.ndarray) -> float:
    boxes = boxes_of(poses)
    return float((boxes[:, 2:].max(0) - boxes[:, :2].min(0)).prod() - geometry.areas(boxes).sum())


def _disturbance(poses: np.ndarray, before: np.ndarray, side: float) -> float:
    travel = np.abs(boxes_of(poses) - boxes_of(before)).sum(-1) / side
    return float(STIFFNESS * travel.sum() + MOVED_CARD * (travel > SAME_POSE).sum())
