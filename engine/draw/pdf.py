"""A PDF of one JPEG a page, written a page at a time. Pillow's would hold every page, and leave out the profile."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from collage_engine.load.profile import SIGNATURE

POINTS_PER_INCH = 72
SCREEN_DPI = 96  # a page needs some size, even if the collage is not for print

_HEADER = b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"  # version 4 profiles need at least 1.5; the comment marks the file as binary
_PROFILE, _CATALOGUE, _PAGE_TREE, _FIRST_FREE = 1, 2, 3, 4  # object numbers
_OUR_PROFILE = re.compile(rb"stream\r?\n.{36}acsp.{40}" + SIGNATURE, re.DOTALL)


@dataclass(frozen=True)
class PdfPage:
    jpeg: bytes
    size: tuple[int, int]  # in pixels
    dpi: float | None
    bleed: float  # in pixels, at each edge


def write_pdf(pages: Iterable[PdfPage], profile: bytes) -> Iterator[bytes]:
    """Yields the file in pieces, and asks for each page only when the last one is written."""
    yield _HEADER
    written = len(_HEADER)
    offsets = {}
    for number, entries, stream in _objects(pages, profile):
        offsets[number] = written
        if stream is None:
            pieces = [f"{number} 0 obj\n<< {entries} >>\nendobj\n".encode()]
        else:
            head = f"{number} 0 obj\n<< {entries} /Length {len(stream)} >>\nstream\n"
            pieces = [head.encode(), stream, b"\nendstream\nendobj\n"]
        yield from pieces
        written += sum(map(len, pieces))

    table = "".join(f"{offsets[number]:010} 00000 n \n" for number in sorted(offsets))
    size = len(offsets) + 1
    yield f"xref\n0 {size}\n0000000000 65535 f \n{table}".encode()
    yield f"trailer\n<< /Size {size} /Root {_CATALOGUE} 0 R >>\nstartxref\n{written}\n%%EOF\n".encode()


def is_our_pdf(start: bytes) -> bool:
    """Whether a file that starts so was written by this engine: its first stream is then the engine's profile."""
    return start.startswith(b"%PDF") and bool(_OUR_PROFILE.match(start, max(start.find(b"stream"), 0)))


def _objects(pages: Iterable[PdfPage], profile: bytes) -> Iterator[tuple[int, str, bytes | None]]:
    """Each object's number, the entries of its dictionary, and its stream."""
    yield _PROFILE, "/N 3", profile
    yield _CATALOGUE, f"/Type /Catalog /Pages {_PAGE_TREE} 0 R", None
    page_numbers: list[int] = []
    for page in pages:
        first = _FIRST_FREE + 3 * len(page_numbers)
        picture_number, drawing_number, page_number = range(first, first + 3)
        page_numbers.append(page_number)
        points_a_pixel = POINTS_PER_INCH / (page.dpi or SCREEN_DPI)
        width, height = (side * points_a_pixel for side in page.size)

        picture = (
            f"/Type /XObject /Subtype /Image /Filter /DCTDecode /Width {page.size[0]} /Height {page.size[1]} "
            f"/BitsPerComponent 8 /ColorSpace [ /ICCBased {_PROFILE} 0 R ]"
        )
        yield picture_number, picture, page.jpeg
        yield drawing_number, "", f"q {width:.3f} 0 0 {height:.3f} 0 0 cm /collage Do Q".encode()
        entries = (
            f"/Type /Page /Parent {_PAGE_TREE} 0 R /Contents {drawing_number} 0 R "
            f"/Resources << /XObject << /collage {picture_number} 0 R >> >> "
            + _boxes(width, height, page.bleed * points_a_pixel)
        )
        yield page_number, entries, None
    kids = " ".join(f"{number} 0 R" for number in page_numbers)
    yield _PAGE_TREE, f"/Type /Pages /Count {len(page_numbers)} /Kids [ {kids} ]", None


def _boxes(width: float, height: float, bleed: float) -> str:
    """The whole sheet and, if it has a bleed, what is left of it once the printer has trimmed it."""
    sheet = f"[ 0 0 {width:.3f} {height:.3f} ]"
    if not bleed:
        return f"/MediaBox {sheet}"
    trimmed = f"[ {bleed:.3f} {bleed:.3f} {width - bleed:.3f} {height - bleed:.3f} ]"
    return f"/MediaBox {sheet} /BleedBox {sheet} /TrimBox {trimmed}"
