"""A collage service. It takes uploads only: a path or a URL would let callers read the server's files or network.

pip install fastapi python-multipart uvicorn
uvicorn service:app --app-dir examples
"""

from typing import Annotated

from fastapi import FastAPI, Form, HTTPException, Response, UploadFile

import collage_engine

MOST_PHOTOS, MOST_BYTES, LARGEST_SIZE = 40, 200_000_000, 4000

engine = collage_engine.Engine()
engine.warm_up()
app = FastAPI()


@app.post("/collage")
def collage(  # not async, so FastAPI runs it in a worker thread
    photos: list[UploadFile],
    ratio: Annotated[str, Form()] = "4:3",
    size: Annotated[int, Form(ge=1, le=LARGEST_SIZE)] = 1600,
    style: Annotated[str, Form()] = "overlay",
    seed: Annotated[int, Form()] = 0,
) -> Response:
    if len(photos) > MOST_PHOTOS or sum(photo.size or 0 for photo in photos) > MOST_BYTES:
        raise HTTPException(413, f"send at most {MOST_PHOTOS} photos and {MOST_BYTES // 10**6} MB")
    try:
        result = engine.generate([photo.file for photo in photos], ratio, size=size, style=style, seed=seed)
    except collage_engine.CollageError as error:
        raise HTTPException(422, str(error)) from error
    return Response(result.to_bytes("jpeg"), media_type="image/jpeg")
