"""In a grid, every product lies whole in the middle of its cell, and takes the same share of it."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from collage_engine.analyse.album import Photo
from collage_engine.analyse.products import Download, find_product
from collage_engine.arrange.problem import Problem
from collage_engine.layout import geometry
from collage_engine.layout.photo import StoredPhoto
from collage_engine.layout.record import rounded

SHARE_OF_CELL = 0.84  # of its width or its height, whichever the product reaches first


def with_products(stored: Sequence[StoredPhoto], photos: Sequence[Photo], download: Download) -> list[StoredPhoto]:
    """A product's box also holds the photo's focus boxes."""
    result = []
    for record, photo in zip(stored, photos, strict=True):
        product = find_product(photo, bool(record.faces), download)
        if product is not None:
            boxes = np.array([product, *record.focus])
            record = replace(record, product=rounded(np.r_[boxes[:, :2].min(0), boxes[:, 2:].max(0)], 4))
        result.append(record)
    return result


def framed_products(problem: Problem, poses: np.ndarray) -> np.ndarray:
    """The poses of upright cards, with each product's crop. It may reach outside the photo, whose border is plain."""
    poses = poses.copy()
    canvas = np.array([0, 0, *problem.look.canvas])
    for pose, photo in zip(poses, problem.photos, strict=True):
        if photo.product:
            product = np.array(photo.product)
            centre = np.array([pose["x"], pose["y"]])
            card = geometry.boxes_around(centre, np.array([pose["width"], pose["height"]]))
            shown = geometry.intersection(card, canvas)  # the rest lies in the bleed
            shape = np.array([1, 1 / photo.aspect])
            pose["photo_width"] = SHARE_OF_CELL * (geometry.sizes(shown) / (geometry.sizes(product) * shape)).min()
            offset = (centre - geometry.centres(shown)) / (pose["photo_width"] * shape)
            pose["crop_x"], pose["crop_y"] = geometry.centres(product) + offset
    return poses
