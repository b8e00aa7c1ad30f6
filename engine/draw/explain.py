"""Pictures of why a collage came out as it did."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from PIL import Image

from collage_engine.arrange.agent.windows import dense_windows
from collage_engine.arrange.solution import Solution
from collage_engine.draw.render import paint
from collage_engine.errors import OptionError
from collage_engine.layout import geometry
from collage_engine.layout.page import Page
from collage_engine.layout.record import WHITE, LayoutRecord
from collage_engine.load.colour import Rgb
from collage_engine.load.decode import Decoded
from collage_engine.load.profile import SIGNATURE, srgb_profile
from collage_engine.load.scale import first_guess
from collage_engine.load.sources import FileSource, Source
from collage_engine.runtime.backends.base import Backend, Buffer
from collage_engine.runtime.cores import Cores

EXPLAINED_SIDE = 1000
ANIMATED_SIDE = 720
ANIMATIONS = {".gif": "GIF", ".webp": "WEBP", ".png": "PNG"}
STEP_MILLISECONDS, END_MILLISECONDS = 400, 2000
WINDOWS_DRAWN = 3
TERMS_WRITTEN = 8
LINE_HEIGHT = 24
NUMBER_SIZE = 20
BACKGROUND_BRIGHTNESS = 0.35
FACE_TINT = (0, 127, 60)
LEGEND = "bright: subject, people, text   green: face   yellow: best windows   red: AutoCrop's view"


def small_copies(
    sources: Sequence[Source], held: Sequence[Decoded | None], background: Rgb, cores: Cores
) -> list[Source]:
    """The sources for a Story, which must not keep the caller's images alive. A file needs no copy."""
    in_memory = [k for k, source in enumerate(sources) if not isinstance(source, FileSource)]
    copies = cores.map(lambda k: sources[k].small_copy(held[k], background), in_memory)
    by_position = dict(zip(in_memory, copies, strict=True))
    return [by_position.get(k, source) for k, source in enumerate(sources)]


@dataclass(frozen=True)
class Story:
    """The states that a collage went through. It holds no pixels: the photos are decoded again when asked for."""

    solution: Solution
    sources: Sequence[Source]
    backend: Backend

    def explain(self) -> Image.Image:
        from PIL import ImageDraw

        layout = self.solution.layout_of(self.solution.poses)
        page = Page(layout.ratio, EXPLAINED_SIDE)
        picture = self._with_regions_lit(layout, page)

        # AutoCrop's view fills the collage, so the box shows how much of the canvas it kept.
        pen = ImageDraw.Draw(picture)
        whole = np.array([0, 0, *page.pixels], float)
        pen.rectangle(geometry.box_within(whole, self.solution.view).tolist(), outline="red", width=4)
        scores = self.solution.window_scores
        for rank, window in enumerate(np.argsort(-scores)[:WINDOWS_DRAWN]):
            left, top, right, bottom = geometry.box_within(whole, dense_windows()[window]).tolist()
            pen.rectangle((left, top, right, bottom), outline="yellow", width=2)
            _write(picture, f"window {scores[window]:.2f}", (right - 130, top + 6 + LINE_HEIGHT * rank), "yellow")

        largest = sorted(layout.terms.items(), key=lambda term: -abs(term[1]))[:TERMS_WRITTEN]
        for line, (name, value) in enumerate([("score", layout.score), *largest]):
            _write(picture, f"{name} {value:+.2f}", (10, 8 + LINE_HEIGHT * line))
        _write(picture, LEGEND, (10, picture.height - 32))

        zoom = picture.width / geometry.sizes(np.array(layout.view))[0]
        for card in layout.cards:
            x, y = zoom * (np.array(card.place.centre) - layout.view[:2])
            _number(picture, card.photo.index, (x, y))
        return picture

    def animate(self, suffix: str) -> bytes:
        format = animation_named(suffix)
        request = self.solution.request
        page = Page(request.page.ratio, min(ANIMATED_SIDE, request.page.size))
        photos = self._photos(page)
        frames = []
        for name, poses in self.solution.history:
            layout = self.solution.layout_of(poses)
            frames.append(self._paint(layout, page, photos))
            _write(frames[-1], f"{name}   score {layout.score:.2f}", (10, 8))
        durations = [STEP_MILLISECONDS] * (len(frames) - 1) + [END_MILLISECONDS]
        marks = {"icc_profile": srgb_profile(), "comment": SIGNATURE}
        file = io.BytesIO()
        duration = durations if len(frames) > 1 else END_MILLISECONDS
        frames[0].save(file, format, save_all=True, append_images=frames[1:], duration=duration, loop=0, **marks)
        return file.getvalue()

    def _with_regions_lit(self, layout: LayoutRecord, page: Page) -> Image.Image:
        """The maps are drawn as a collage of their own, in its red and green, and then light the real one."""
        maps = {name: region.coverage for name, region in self.solution.request.importance.regions.items()}
        lit = np.max([maps["subject"], maps["person"], maps["text"], maps["face"]], axis=0)
        tints = (255 * np.stack([lit, maps["face"], np.zeros_like(lit)], -1)).astype(np.uint8)
        on_black = replace(layout, background=(0, 0, 0), frame_colour=(0, 0, 0))
        marks = np.asarray(self._paint(on_black, page, [self.backend.upload(tint) for tint in tints])) / 255
        light, face = marks[..., :1], marks[..., 1:2]
        pixels = np.asarray(self._paint(layout, page, self._photos(page)))
        pixels = pixels * (BACKGROUND_BRIGHTNESS + (1 - BACKGROUND_BRIGHTNESS) * light)
        return Image.fromarray((pixels * (1 - face / 2) + face * FACE_TINT).astype(np.uint8))

    def _photos(self, page: Page) -> list[Buffer]:
        least_pixels = first_guess(page, len(self.sources))
        return [self.backend.upload(source.decode(least_pixels, WHITE).pixels) for source in self.sources]

    def _paint(self, layout: LayoutRecord, page: Page, photos: Sequence[Buffer]) -> Image.Image:
        return Image.fromarray(paint(layout, page, photos, self.backend)[0])


def animation_named(suffix: str) -> str:
    if suffix.lower() not in ANIMATIONS:
        raise OptionError(f"an animation's name must end in {', '.join(ANIMATIONS)}")
    return ANIMATIONS[suffix.lower()]


def _number(picture: Image.Image, index: int, at: tuple[float, float]) -> None:
    """The index by which options and edits name a photo."""
    from PIL import ImageDraw

    pen = ImageDraw.Draw(picture)
    pen.circle(at, NUMBER_SIZE, fill="white", outline="black", width=2)
    pen.text(at, str(index), "black", anchor="mm", font_size=NUMBER_SIZE)


def _write(picture: Image.Image, text: str, at: tuple[float, float], colour: str = "white") -> None:
    from PIL import ImageDraw

    ImageDraw.Draw(picture).text(at, text, colour, font_size=20, stroke_width=2, stroke_fill="black")
