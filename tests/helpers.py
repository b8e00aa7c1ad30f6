import colorsys
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "examples/photos"
PHOTOS = sorted(SAMPLES.glob("*.jpg"))
COMMAND = [sys.executable, "-m", "collage_engine"]
ASTRONAUT_FACE = (0.35, 0.14, 0.53, 0.34)


def sample(name, size=None):
    image = Image.open(SAMPLES / f"{name}.jpg")
    return ImageOps.fit(image, size) if size else image.copy()


def difference(a, b):
    assert np.shape(a) == np.shape(b)
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


def swatches(shapes):
    """A flat photo of its own colour for each (width, height). None is near white."""
    colours = [colorsys.hsv_to_rgb(k * 0.618 % 1, 1, 110 + 53 * k % 120) for k in range(len(shapes))]
    return [np.full((h, w, 3), colour, np.uint8) for (w, h), colour in zip(shapes, colours, strict=True)]


def areas_of(image, photos):
    """How many pixels show each swatch."""
    return np.array([(np.abs(image.astype(int) - photo[0, 0]).max(-1) <= 2).sum() for photo in photos])


def share_shown(collage, index, photo, box=(0, 0, 1, 1)):
    """The share of a box of the photo whose colours are found where its matrix says."""
    [matrix] = [placement.matrix for placement in collage.placements if placement.index == index]
    photo, scale = np.asarray(photo), np.linalg.norm(matrix[:, 0])
    u, v = np.meshgrid(*(np.linspace(box[k], box[k + 2], 42)[1:-1] * photo.shape[1 - k] for k in (0, 1)))
    x, y = np.floor(matrix @ [u.ravel(), v.ravel(), np.ones(u.size)]).astype(int)
    inside = (x >= 0) & (y >= 0) & (x < collage.image.shape[1]) & (y < collage.image.shape[0])
    expected = cv2.GaussianBlur(photo, (0, 0), max(1 / scale, 1))[v.astype(int), u.astype(int)].reshape(-1, 3)
    seen = cv2.GaussianBlur(collage.image, (0, 0), max(scale, 1))[y[inside], x[inside]]
    return (np.abs(seen.astype(int) - expected[inside]).max(-1) < 40).sum() / u.size


def write_video(path, frames, rate=10):
    frames = list(frames)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), rate, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    return path


def write_clip(path):
    """Two seconds of each sample photo between letterbox bars: black, a fade in, blurred, and sharp from 1 s on."""
    shots = [np.asarray(sample(photo.stem, (320, 144))) for photo in PHOTOS]

    def frame(shot, k):
        shot = cv2.blur(shot, (9, 9)) if 7 <= k < 10 else (shot * np.clip((k - 2) / 6, 0, 1)).astype(np.uint8)
        return np.pad(shot, ((48, 48), (0, 0), (0, 0)))

    return write_video(path, (frame(shot, k) for shot in shots for k in range(20)))


def run_python(code, *arguments, **options):
    result = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )
    assert result.returncode == 0, result.stderr
    return result
