"""What people use now. PhotoCollage is GPL and is only run: pip install --no-deps photocollage==1.5.0"""

import importlib.util
import math
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL import Image, ImageOps

HAS_PHOTOCOLLAGE = importlib.util.find_spec("photocollage") is not None
HAS_LIBVIPS = importlib.util.find_spec("pyvips") is not None
THREADS = 2


class Cell(NamedTuple):
    left: int
    top: int
    width: int
    height: int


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
    canvas = Image.new("RGB", size)

    def paste(path: Path, cell: Cell) -> None:
        with Image.open(path) as photo:
            photo.draft("RGB", (cell.width, cell.height))
            tile = ImageOps.fit(ImageOps.exif_transpose(photo), (cell.width, cell.height))
        canvas.paste(tile, (cell.left, cell.top))

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(paste, paths, _cells(len(paths), size)))
    canvas.save(out)


def libvips_grid(paths: Sequence[Path], size: tuple[int, int], out: Path) -> None:
    """libvips's thumbnails, cropped to where it expects attention, in rows: pip install 'pyvips[binary]'"""
    import pyvips

    pyvips.cache_set_max(0)  # or later rounds would decode nothing

    def thumbnail(path: Path, cell: Cell) -> pyvips.Image:
        return pyvips.Image.thumbnail(str(path), cell.width, height=cell.height, crop="attention").copy_memory()

    cells = _cells(len(paths), size)
    canvas = pyvips.Image.black(*size, bands=3)
    with ThreadPoolExecutor(THREADS) as pool:
        for tile, cell in zip(pool.map(thumbnail, paths, cells), cells, strict=True):
            canvas = canvas.insert(tile, cell.left, cell.top)
    canvas.write_to_file(str(out))


def decode_heics(paths: Sequence[Path]) -> None:
    import pillow_heif

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda path: len(pillow_heif.open_heif(path).data), paths))


def decode_at_an_eighth(paths: Sequence[Path]) -> None:
    """The least that libjpeg can do to see each photo."""

    def decode(path: Path) -> None:
        simplejpeg.decode_jpeg(path.read_bytes(), min_width=1, min_height=1)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(decode, paths))


def _cells(count: int, size: tuple[int, int]) -> list[Cell]:
    """Rows of equal cells, a little wider than tall."""
    width, height = size
    rows = np.array_split(np.arange(count), max(1, round(math.sqrt(count * 1.2 * height / width))))
    cells = []
    for k, row in enumerate(rows):
        cell_width = math.ceil(width / len(row))
        cell_height = math.ceil(height / len(rows))
        cells += [Cell(column * cell_width, k * cell_height, cell_width, cell_height) for column in range(len(row))]
    return cells
