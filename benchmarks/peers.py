"""What people use now. PhotoCollage is GPL and is only run: pip install --no-deps photocollage==1.5.0"""

import importlib.util
import math
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

HAS_PHOTOCOLLAGE = importlib.util.find_spec("photocollage") is not None


def photocollage(
    paths: Sequence[Path], size: tuple[int, int], out: Path, smooth: bool = True, seed: int = 0
) -> list[np.ndarray]:
    """Writes its page, and returns each photo's matrix."""
    from photocollage import collage, render

    vars(Image)["ANTIALIAS"] = Image.Resampling.LANCZOS  # its best quality names a constant that Pillow dropped
    render.cache.clear()
    random.seed(seed)
    photos, tallness = render.build_photolist(list(map(str, paths))), size[1] / size[0]
    page = collage.Page(1.0, tallness, max(1, round(math.sqrt(2 * sum(p.h / p.w for p in photos) / tallness))))
    for photo in random.sample(photos, len(photos)):
        page.add_cell(photo)
    page.adjust()
    page.scale(size[0] / page.w)
    failures: list[Exception] = []
    quality = render.QUALITY_BEST if smooth else render.QUALITY_FAST
    render.RenderingTask(page, border_width=0, quality=quality, output_file=str(out), on_fail=failures.append).run()
    if failures:
        raise failures[0]
    places = {id(c.photo): c.content_coords() for column in page.cols for c in column.cells if not c.is_extension()}
    return [np.array([[w / p.w, 0, x], [0, h / p.h, y]]) for p in photos for x, y, w, h in [places[id(p)]]]


def pillow_grid(paths: Sequence[Path], size: tuple[int, int], out: Path) -> None:
    """The quickest thing to write by hand: reduced decodes on two threads, and centre crops in rows."""
    rows = np.array_split(np.arange(len(paths)), max(1, round(math.sqrt(len(paths) * 1.2 * size[1] / size[0]))))
    canvas = Image.new("RGB", size)

    def paste(place: tuple[int, int]) -> None:
        row, column = place
        cell = -(-size[0] // len(rows[row])), -(-size[1] // len(rows))
        with Image.open(paths[rows[row][column]]) as photo:
            photo.draft("RGB", cell)
            canvas.paste(ImageOps.fit(ImageOps.exif_transpose(photo), cell), (column * cell[0], row * cell[1]))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(paste, [(row, column) for row in range(len(rows)) for column in range(len(rows[row]))]))
    canvas.save(out)
