"""Opens a font, and tells which characters it lacks."""

import functools
import unicodedata
from pathlib import Path

from PIL import ImageFont

from collage_engine.errors import OptionError
from collage_engine.runtime.files import PathLike

BUNDLED_FONT = Path(__file__).parent / "fonts" / "Inter-SemiBold.otf"

MEASURING_SIZE = 256  # text is measured at one size, so that lines break alike at every resolution
PROBING_SIZE = 24
NOT_A_CHARACTER = "\uffff"  # no font has it, so it gives the font's box for missing glyphs
# Joiners, direction marks and variation selectors steer the shaping, and need no glyph.
VARIATION_SELECTORS = range(0xFE00, 0xFE10)


class Font:
    """The user's font file, or the bundled one."""

    def __init__(self, path: PathLike | None = None) -> None:
        self._path = Path(path or BUNDLED_FONT)
        try:
            self._measuring = self.at(MEASURING_SIZE)
            self._probing = self.at(PROBING_SIZE)
        except (OSError, ValueError) as error:
            raise OptionError(f"cannot read the font {self._path.name}: {error}") from error
        self._length = functools.cache(self._measuring.getlength)
        self._glyph = functools.cache(self._probe)

    def checked(self, text: str, what: str) -> str:
        """The text as it is to be set. Raises an OptionError for a character that the font lacks."""
        text = unicodedata.normalize("NFC", text)
        text = "\n".join(" ".join(line.split()) for line in text.strip().splitlines())
        for character in dict.fromkeys(text):
            is_invisible = unicodedata.category(character) == "Cf" or ord(character) in VARIATION_SELECTORS
            if character.isspace() or self._has(character):
                continue
            if not is_invisible:
                name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
                raise OptionError(
                    f"{what} has {character!r} ({name}), which the font {self._path.name} lacks: "
                    "give a font file that has it as font="
                )
            text = text.replace(character, "")
        return text

    def at(self, size: float) -> ImageFont.FreeTypeFont:
        return ImageFont.FreeTypeFont(self._path, size)

    def width(self, text: str) -> float:
        """Of one line, in font sizes."""
        return self._length(text) / MEASURING_SIZE

    def _probe(self, character: str) -> tuple[float, bytes]:
        return self._probing.getlength(character), bytes(self._probing.getmask(character))

    def _has(self, character: str) -> bool:
        if unicodedata.category(character) in ("Cc", "Cs"):  # control codes, and the bytes of a broken file name
            return False
        return self._glyph(character) != self._glyph(NOT_A_CHARACTER)
