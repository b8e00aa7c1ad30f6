"""Pictures of why a collage came out as it did."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from PIL import Image

from collage_engine.arrange.agent.windows import dense_windows
from collage_engine.arrange.arranger import Solution
from collage_engine.draw.render import paint
from collage_engine.errors import OptionError
from collage_engine.layout import geometry as card
from collage_engine.layout.page import Page
from collage_engine.layout.record import LayoutRecord
from collage_engine.load.profile import SIGNATURE, srgb_profile
from collage_engine.load.scale import first_guess
from collage_engine.load.sources import Source
from collage_engine.runtime.backends.base import Backend, Buffer

SIDE = 1000
WINDOWS_DRAWN = 3
ANIMATIONS = {".gif": "GIF", ".webp": "WEBP", ".png": "PNG"}


@dataclass(frozen=True)
class Story:
    """The states that the agent visited. It holds no pixels: the photos are decoded again when asked for."""

    solution: Solution
    sources: Sequence[Source]
    backend: Backend

    @property
    def best(self) -> int:
        return self.solution.problem.best_step(self.solution.visited, self.solution.row)

    def explain(self) -> Image.Image:
        from PIL import ImageDraw

        scored, importance, canvas = (
            self.solution.visited[self.best],
            self.solution.problem.brief.importance,
            self.solution.problem.look.canvas,
        )
        layout = replace(self.solution.problem.layout(scored, self.solution.row), view=(0, 0, *canvas))
        page = Page(canvas[0] / canvas[1], SIDE)
        maps = np.stack([importance.subjects, importance.faces, np.zeros_like(importance.faces)], -1)
        tints = [self.backend.upload(tint) for tint in (255 * maps).astype(np.uint8)]
        marks = np.asarray(self._paint(replace(layout, background=(0, 0, 0)), page, tints)) / 255
        subject, face = marks[..., :1], marks[..., 1:2]
        pixels = np.asarray(self._paint(layout, page, self._photos(page))) * (0.35 + 0.65 * np.maximum(subject, face))
        picture = Image.fromarray((pixels * (1 - 0.5 * face) + face * (0, 127, 60)).astype(np.uint8))

        pen, view = ImageDraw.Draw(picture), scored.view[self.solution.row] * SIDE
        pen.rectangle(view.tolist(), outline="red", width=4)
        scores = scored.window_scores[self.solution.row]
        for rank, k in enumerate(np.argsort(-scores)[:WINDOWS_DRAWN]):
            box = card.for_sides(view[:2]) + card.for_sides(card.sizes(view)) * dense_windows()[k]
            pen.rectangle(box.tolist(), outline="yellow", width=2)
            _write(picture, f"window {scores[k]:.2f}", (box[0] + 8, box[1] + 6 + 24 * rank), "yellow")
        _write(
            picture,
            "bright: subject   green: face   yellow: best windows   red: AutoCrop's view",
            (10, picture.height - 32),
        )
        return picture

    def animate(self, suffix: str) -> bytes:
        format = animation_named(suffix)
        page = Page(self.solution.problem.options.page.ratio, min(720, self.solution.problem.options.page.size))
        photos, frames = self._photos(page), []
        # In a batch, a collage that is done repeats itself until the others are.
        scores = [scored.score[self.solution.row] for scored in self.solution.visited]
        labels = [f"step {k}" if k else "start" for k in range(len(scores))]
        steps = [(labels[k], k) for k, score in enumerate(scores) if score not in scores[:k]]
        for label, k in [*steps, (f"best: {labels[self.best]}", self.best)]:
            layout = self.solution.problem.layout(self.solution.visited[k], self.solution.row)
            frames.append(self._paint(layout, page, photos))
            _write(frames[-1], f"{label}   score {layout.score:.2f}", (10, 8))
        file, durations = io.BytesIO(), [500] * len(steps) + [2000]
        marks = {"icc_profile": srgb_profile(), "comment": SIGNATURE}
        frames[0].save(file, format, save_all=True, append_images=frames[1:], duration=durations, loop=0, **marks)
        return file.getvalue()

    def _photos(self, page: Page) -> list[Buffer]:
        least_pixels, background = first_guess(page, len(self.sources)), self.solution.problem.options.photo_background
        return [self.backend.upload(source.decode(least_pixels, background).pixels) for source in self.sources]

    def _paint(self, layout: LayoutRecord, page: Page, photos: Sequence[Buffer]) -> Image.Image:
        return Image.fromarray(paint(layout, page, photos, self.backend)[0])


def animation_named(suffix: str) -> str:
    if suffix.lower() not in ANIMATIONS:
        raise OptionError(f"an animation's name must end in {', '.join(ANIMATIONS)}")
    return ANIMATIONS[suffix.lower()]


def _write(picture: Image.Image, text: str, at: tuple[float, float], colour: str = "white") -> None:
    from PIL import ImageDraw

    ImageDraw.Draw(picture).text(at, text, colour, font_size=20, stroke_width=2, stroke_fill="black")
