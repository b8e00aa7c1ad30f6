"""A collage service, with the limits that one open to the public needs.

    pip install fastapi python-multipart uvicorn
    uvicorn service:app --app-dir examples --limit-concurrency 32

The engine takes a string as a path among the images, and as `background`, `shape` or `font`. So photos and backdrops
come only as uploads, and a client's text is checked to be a colour or a shape's name before the engine sees it.
"""

from typing import Annotated, Any, Literal

import pillow_heif
from fastapi import FastAPI, Form, HTTPException, Response, UploadFile
from PIL import Image, ImageColor
from pydantic import BaseModel, ConfigDict, Field
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

import collage_engine
from collage_engine.options import Style

MOST_PHOTOS = 40
MOST_BYTES = 200_000_000  # of a request
LARGEST_SIZE = 4000  # the collage's long side
# A small file can hold a huge picture, and memory goes by the pixels. Cameras' formats decode in less of it.
MOST_PIXELS = {"JPEG": 52e6, "MPO": 52e6, "HEIF": 52e6, "PNG": 17e6, "WEBP": 17e6, "AVIF": 17e6}
MOST_PIXELS_TOGETHER = 600e6

pillow_heif.register_heif_opener()  # so that Pillow can read an iPhone photo's size
engine = collage_engine.Engine()  # its `threads` bound how many photos are decoded at once
engine.warm_up()
app = FastAPI()
app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MOST_BYTES)  # refuses before the upload is stored


class Order(BaseModel):
    """The form's fields. One that is left out has the engine's default, and an unknown one is refused."""

    model_config = ConfigDict(extra="forbid")

    photos: list[UploadFile] = Field(max_length=MOST_PHOTOS)
    backdrop: UploadFile | None = None
    format: Literal["jpeg", "png", "webp"] = "jpeg"

    ratio: str | None = Field(None, max_length=40)
    size: int | None = None
    style: Style | None = None
    gap: float | None = None
    margin: float | None = None
    background: str | None = Field(None, max_length=40)
    frame: str | None = Field(None, max_length=40)
    shape: str | None = Field(None, pattern=r"^(heart|circle|text:[A-Za-z0-9]{1,8})$")
    grid: str | None = Field(None, max_length=200)
    title: str | None = None
    subtitle: str | None = None
    captions: list[str] | None = None
    hero: int | None = None
    count: int | None = None
    keep_order: bool | None = None
    crop: bool | Literal["always"] | None = None
    seed: int | None = None


@app.get("/health")
async def health() -> dict[str, str]:  # async, so that it answers while every worker thread is busy
    return {"status": "ok", "version": collage_engine.__version__, "backend": engine.backend}


@app.post("/collage")
def collage(order: Annotated[Order, Form()]) -> Response:  # not async, so FastAPI runs it in a worker thread
    check_pixels([*order.photos, *filter(None, [order.backdrop])])
    options: dict[str, Any] = order.model_dump(exclude={"photos", "backdrop", "format"}, exclude_none=True)
    if order.backdrop:
        options["background"] = order.backdrop.file.read()
    elif order.background not in (None, "blur", "transparent"):
        options["background"] = colour_of(order.background or "")
    try:
        if collage_engine.Options(**options).page.size > LARGEST_SIZE:  # a paper's name sets the size too
            raise HTTPException(422, f"the collage's long side may be at most {LARGEST_SIZE} pixels")
        result = engine.generate([photo.file for photo in order.photos], **options)
        return Response(result.to_bytes(order.format), media_type=f"image/{order.format}")
    except collage_engine.CollageError as error:
        raise HTTPException(422, str(error)) from error


def colour_of(text: str) -> Any:
    """As three numbers, which the engine cannot take for a file's name."""
    try:
        return ImageColor.getcolor(text, "RGB")
    except ValueError:
        raise HTTPException(422, "background must be a colour, 'blur' or 'transparent'") from None


def check_pixels(uploads: list[UploadFile]) -> None:
    """Reads only the files' headers."""
    together = 0
    for upload in uploads:
        try:
            image = Image.open(upload.file, formats=[name for name in MOST_PIXELS if name != "MPO"])
        except Image.DecompressionBombError:
            raise HTTPException(413, f"{upload.filename} has too many pixels") from None
        except (OSError, ValueError):
            raise HTTPException(422, f"{upload.filename} is not a JPEG, HEIC, PNG, WebP or AVIF") from None
        pixels = image.width * image.height
        together += pixels
        if pixels > MOST_PIXELS[image.format or ""] or together > MOST_PIXELS_TOGETHER:
            raise HTTPException(413, f"{upload.filename} has too many pixels, alone or with the other photos")
        upload.file.seek(0)
