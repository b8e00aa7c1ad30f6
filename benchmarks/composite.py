"""A layout drawn with Pillow and with OpenCV: the same tilted, anti-aliased composite as our rasterizer's."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from PIL import Image

from collage_engine import Collage


def _cards(
    collage: Collage, photos: Sequence[np.ndarray]
) -> Iterator[tuple[np.ndarray, tuple[int, int], np.ndarray, np.ndarray]]:
    """From the bottom up: each crop, its size on the page, its bounds there, and its matrix into those bounds."""
    for k in np.argsort([card.place.layer for card in collage.layout.cards]):
        photo = photos[k]
        matrix = collage.placements[k].matrix
        crop = np.clip(collage.layout.cards[k].crop, 0, 1)  # the peers are spared the fill around a photo
        left, top, right, bottom = np.round(crop * np.tile(photo.shape[1::-1], 2)).astype(int)
        scale = np.linalg.norm(matrix[:, 0])
        size = round((right - left) * scale), round((bottom - top) * scale)

        corners = matrix @ [[left, right, left, right], [top, top, bottom, bottom], [1] * 4]
        start = np.floor(corners.min(1)).clip(0)
        end = np.minimum(np.ceil(corners.max(1)), collage.image.shape[1::-1])
        bounds = np.r_[start, end].astype(int)
        yield photo[top:bottom, left:right], size, bounds, np.c_[matrix[:, :2] / scale, corners[:, 0] - start]


def with_opencv(collage: Collage, photos: Sequence[np.ndarray]) -> np.ndarray:
    canvas = np.full_like(collage.image, 255)
    for crop, size, (left, top, right, bottom), matrix in _cards(collage, photos):
        scaled = cv2.resize(crop, size, interpolation=cv2.INTER_AREA if size[0] < crop.shape[1] else cv2.INTER_CUBIC)
        # Drawn in place over what is there, which also blends the edge.
        region = canvas[top:bottom, left:right]
        cv2.warpAffine(scaled, matrix, region.shape[1::-1], region, cv2.INTER_CUBIC, cv2.BORDER_TRANSPARENT)
    return canvas


def with_pillow(collage: Collage, photos: Sequence[np.ndarray]) -> Image.Image:
    canvas = Image.new("RGB", collage.image.shape[1::-1], "white")
    for crop, size, (left, top, right, bottom), matrix in _cards(collage, photos):
        scaled = Image.fromarray(crop).resize(size, Image.Resampling.LANCZOS).convert("RGBA")
        inverse = cv2.invertAffineTransform(matrix).ravel().tolist()
        tilted = scaled.transform(
            (right - left, bottom - top), Image.Transform.AFFINE, inverse, Image.Resampling.BICUBIC
        )
        canvas.paste(tilted, (left, top), tilted)
    return canvas
