"""Draws the manual's pictures from the sample photos: python examples/pictures.py"""

from pathlib import Path

from PIL import Image

from collage_engine import Engine
from collage_engine.options import Style

PHOTOS = Path(__file__).parent / "photos"
OUT = Path(__file__).parents[1] / "docs/images"
STYLES: tuple[Style, ...] = ("overlay", "prints", "tiles", "blend")
RATIOS = {"1:1": 360, "16:9": 640, "4:3": 480, "3:4": 360}  # with the size that makes each 360 pixels high
SPACING = 12


def side_by_side(pictures: list[Image.Image]) -> Image.Image:
    width = sum(picture.width + SPACING for picture in pictures) - SPACING
    row = Image.new("RGB", (width, pictures[0].height), "white")
    left = 0
    for picture in pictures:
        row.paste(picture, (left, 0))
        left += picture.width + SPACING
    return row


def main() -> None:
    engine = Engine()
    album = engine.load(PHOTOS)
    for style in STYLES:
        engine.generate(album, size=800, style=style).save(OUT / f"{style}.jpg", quality=82)
    ratios = [engine.generate(album, ratio, size=size).to_pil() for ratio, size in RATIOS.items()]
    side_by_side(ratios).save(OUT / "ratios.jpg", quality=82)
    engine.generate(album, size=480).animate(OUT / "agent.webp")


if __name__ == "__main__":
    main()
