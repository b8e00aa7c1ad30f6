"""A saved layout as a problem again, so that an edit is priced by the objective that made it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from collage_engine import _native
from collage_engine.arrange.look import Look, Ruler
from collage_engine.arrange.poses import crops_of
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.settings import ALWAYS_CROP, HAS_SHAPE, RECROPPED
from collage_engine.arrange.styles import blend, overlay, prints, style_of
from collage_engine.arrange.styles.base import Style
from collage_engine.arrange.targets import FOCUS_WEIGHT, keep_boxes, make_targets
from collage_engine.layout import geometry
from collage_engine.layout.page import Page
from collage_engine.layout.record import Card, LayoutRecord, Place, rounded

TIGHTEST_CROP = 0.02  # the side of a crop over that of the largest one
SAME_POSE = 1e-6
PLACE_FIELDS = ("x", "y", "width", "height", "angle", "layer")
CROP_FIELDS = ("photo_width", "crop_x", "crop_y")


@dataclass(frozen=True, eq=False)
class Reopened:
    cards: Sequence[Card]
    style: Style
    problem: Problem
    poses: np.ndarray
    is_recropped: np.ndarray  # [N]

    def only(self, kept: np.ndarray) -> "Reopened":
        """The cards at these positions, on the same canvas."""
        cards = [self.cards[k] for k in kept]
        return Reopened(cards, self.style, part_of(self.problem, kept), self.poses[kept], self.is_recropped[kept])

    def cards_at(self, poses: np.ndarray) -> tuple[Card, ...]:
        """Whatever these poses leave alone keeps its stored numbers."""
        look = self.problem.look
        has_moved = differ(poses, self.poses, PLACE_FIELDS)
        has_changed = has_moved | differ(poses, self.poses, CROP_FIELDS)
        shows_otherwise = has_changed | touching(poses, has_moved) | touching(self.poses, has_moved)
        crops = crops_of(poses, self.problem.aspects)
        cards = list(self.cards)
        for k in np.flatnonzero(shows_otherwise):
            place = _place_of(poses[k], look) if has_moved[k] else cards[k].place
            crop = rounded(crops[k]) if has_changed[k] and look.may_crop else cards[k].crop
            cards[k] = Card(cards[k].photo, place, crop)
        return tuple(cards)


def reopen(layout: LayoutRecord) -> Reopened:
    """The photos have no wished areas yet: each edit sets its own."""
    style = style_of(layout)
    look = _look_of(layout, style)
    poses = _poses_of(layout, look)
    photos = [card.photo for card in layout.cards]
    is_recropped = np.array([RECROPPED.format(photo.index) in layout.settings for photo in photos])

    # Where the caller chose the crop, nothing but that box matters.
    seen = [structs.replace(photo, faces=()) if own else photo for photo, own in zip(photos, is_recropped, strict=True)]
    targets = make_targets(seen, 0.0, ALWAYS_CROP not in layout.settings, np.random.default_rng(0))
    maps = np.array([photo.importance_map() for photo in photos])
    maps[is_recropped] = 0
    targets["crop_scores"][is_recropped] = 0
    targets["may_extend"][is_recropped] = True
    targets["least_zoom"][is_recropped] = TIGHTEST_CROP
    # A product's crop follows from its card, and is nothing to trade against.
    is_product = np.array([photo.product is not None for photo in photos])
    maps[is_product] = 0
    targets["kept"]["weight"][is_product] = 0
    targets["tilt"] = np.abs(poses["angle"])
    if not look.may_crop:
        _keep_whole(targets, poses)
    objective = style.objective if look.may_crop else style.objective.for_whole_photos()
    return Reopened(layout.cards, style, Problem(photos, targets, maps, look, objective), poses, is_recropped)


def with_seams(layout: LayoutRecord) -> LayoutRecord:
    """A blend of version 1 fades each side by its own feather, which fits only the neighbours that it has now."""
    feather = _widest_feather(layout)
    if not feather:
        return layout
    cards = [structs.replace(card, place=structs.replace(card.place, feather=(0, 0, 0, 0))) for card in layout.cards]
    return structs.replace(layout, seam=feather / blend.OVERLAP_OF_SEAM, cards=tuple(cards))


def part_of(problem: Problem, kept: np.ndarray) -> Problem:
    photos = [problem.photos[k] for k in kept]
    return replace(problem, photos=photos, targets=problem.targets[kept], maps=problem.maps[kept])


def differ(poses: np.ndarray, others: np.ndarray, fields: Sequence[str]) -> np.ndarray:
    return np.array([np.abs(poses[name] - others[name]) for name in fields]).max(0) > SAME_POSE


def boxes_of(poses: np.ndarray) -> np.ndarray:
    """Each card's box, were it not tilted."""
    centres = np.stack([poses["x"], poses["y"]], -1)
    return geometry.boxes_around(centres, np.stack([poses["width"], poses["height"]], -1))


def touching(poses: np.ndarray, chosen: np.ndarray, reach: float = -SAME_POSE) -> np.ndarray:
    """[N]: whether each card may overlap one of the chosen cards, or come within `reach` of it."""
    boxes = boxes_of(poses)
    wedges = geometry.sizes(boxes)[:, ::-1] * np.abs(np.sin(poses["angle"]))[:, None] / 2
    bounds = geometry.grown(boxes, geometry.for_sides(wedges))
    shared = geometry.sizes(geometry.intersection(bounds[:, None], bounds[chosen]))
    return shared.min(-1).max(-1, initial=-np.inf) > -reach


def _look_of(layout: LayoutRecord, style: Style) -> Look:
    cards = layout.card_array()
    bleed = 0.0 if layout.margin else layout.bleed_width
    box = geometry.grown(layout.photo_view, -bleed)
    gap = layout.gap * layout.long_side if style.name == "tiles" else 0.0
    if layout.on_backdrop:
        # Prints keep the usual margin, or the narrower one that they have.
        box = geometry.grown(box, -prints.MARGIN * geometry.sizes(box).min())
        corners = geometry.corners(_with_frames(cards, layout))
        box = np.r_[np.minimum(box[:2], corners.min((0, 1))), np.maximum(box[2:], corners.max((0, 1)))]

    width, height = geometry.sizes(box).tolist()
    card_side = max(width, height) * Ruler(Page(width / height, 1), len(cards)).card_side
    overlap = 0.0
    if layout.seam:
        overlap = max(blend.OVERLAP_OF_SEAM * layout.seam, blend.LEAST_OVERLAP * card_side)
    elif style.name == "overlay":
        overlap = overlay.OVERLAP * card_side
    return Look(
        (width, height),
        (float(box[0]), float(box[1])),
        gap=gap,
        frame=layout.frame,
        caption_band=layout.caption_band,
        seam=layout.seam or _widest_feather(layout),
        tilt=float(np.abs(cards["angle"]).mean()),
        overlap=overlap,
        bleed=0.0 if gap or layout.on_backdrop else bleed,
        on_backdrop=layout.on_backdrop,
        may_crop=layout.cropped,
        mask=_footprint(_with_frames(cards, layout), box) if HAS_SHAPE in layout.settings else None,
    )


def _with_frames(cards: np.ndarray, layout: LayoutRecord) -> np.ndarray:
    framed = cards.copy()
    framed["centre"] = geometry.to_canvas(cards, np.array([[0, layout.caption_band / 2]]))[:, 0]
    framed["size"] += 2 * layout.frame + np.array([0, layout.caption_band])
    return framed


def _footprint(cards: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A layout does not store its shape's mask. The shape that people see is what the prints cover."""
    shares = (np.arange(_native.MASK_SIDE) + 0.5) / _native.MASK_SIDE
    points = box[:2] + np.stack(np.meshgrid(shares, shares), -1).reshape(-1, 2) * geometry.sizes(box)
    mask = np.zeros(len(points), bool)
    for card in cards[:, None]:
        mask |= (np.abs(geometry.from_canvas(card, points)[0]) <= card["size"] / 2).all(-1)
    return mask.reshape(_native.MASK_SIDE, -1).astype(np.float32)


def _widest_feather(layout: LayoutRecord) -> float:
    return max(max(card.place.feather) for card in layout.cards)


def _poses_of(layout: LayoutRecord, look: Look) -> np.ndarray:
    cards = layout.card_array()
    crops = cards["crop"] if look.may_crop else geometry.UNIT_BOX[None]
    poses = np.zeros(len(cards), _native.POSE)
    poses["x"], poses["y"] = (cards["centre"] - look.origin).T
    poses["width"], poses["height"] = cards["size"].T
    poses["angle"] = cards["angle"]
    poses["layer"] = cards["layer"]
    poses["photo_width"] = poses["width"] / geometry.sizes(crops)[:, 0]
    poses["crop_x"], poses["crop_y"] = geometry.centres(crops).T
    return poses


def _keep_whole(targets: np.ndarray, poses: np.ndarray) -> None:
    """What each card shows now counts as its whole photo."""
    targets["aspect"] = poses["width"] / poses["height"]
    targets["wish"]["log_aspect"] = np.log(targets["aspect"])
    targets["least_zoom"] = 1
    targets["may_extend"] = False
    targets["kept"]["weight"] = 0
    for k in range(len(targets)):
        keep_boxes(targets, k, [geometry.UNIT_BOX.tolist()], FOCUS_WEIGHT)


def _place_of(pose: np.ndarray, look: Look) -> Place:
    centre = np.array([pose["x"], pose["y"]]) + look.origin
    size = np.array([pose["width"], pose["height"]])
    [angle] = rounded(np.degrees([pose["angle"]]))
    return Place(rounded(centre), rounded(size), angle, int(pose["layer"]))
