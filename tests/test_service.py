"""examples/service.py, behind a real server."""

import io
import socket
import subprocess
import sys

import httpx
import pytest
from helpers import PHOTOS, ROOT
from PIL import Image

UPLOADS = [("photos", path.read_bytes()) for path in PHOTOS[:3]]


@pytest.fixture(scope="module")
def client():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = ["service:app", "--app-dir", ROOT / "examples", "--fd", str(listener.fileno())]
        server = subprocess.Popen([sys.executable, "-m", "uvicorn", *arguments], pass_fds=[listener.fileno()])
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                yield client
        finally:
            server.kill()
            server.wait()


def test_health(client):
    assert client.get("/health").json()["status"] == "ok"


@pytest.mark.parametrize(
    "fields, size",
    [
        ({"ratio": "2:1", "size": 400}, (400, 200)),
        ({"ratio": "link-preview"}, (1200, 630)),
        ({"size": 400, "grid": "3x1", "title": "Ours", "captions": list("abc"), "crop": "false"}, (400, 300)),
    ],
)
def test_it_makes_what_is_ordered(client, fields, size):
    response = client.post("/collage", files=UPLOADS, data=fields)
    assert response.status_code == 200, response.text
    assert Image.open(io.BytesIO(response.content)).size == size


def test_the_background_is_a_colour_or_an_upload(client):
    blue = io.BytesIO()
    Image.new("RGB", (50, 50), "blue").save(blue, "PNG")
    fields = {"size": 200, "style": "tiles", "margin": 20, "format": "png"}
    for response in (
        client.post("/collage", files=UPLOADS, data=fields | {"background": "blue"}),
        client.post("/collage", files=[*UPLOADS, ("backdrop", blue.getvalue())], data=fields),
    ):
        assert Image.open(io.BytesIO(response.content)).getpixel((2, 2)) == pytest.approx((0, 0, 255), abs=3)


@pytest.mark.parametrize("field", ["photos", "backdrop", "background", "shape", "font"])
def test_no_text_becomes_a_path(client, field):
    response = client.post("/collage", files=UPLOADS, data={field: str(PHOTOS[0]), "style": "prints"})
    assert response.status_code == 422


def test_an_upload_that_spells_a_path_is_no_photo(client):
    assert "not a JPEG" in client.post("/collage", files={"photos": bytes(PHOTOS[0])}).text


def test_a_long_request_is_refused_before_it_is_sent(client):
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as connection:
        connection.sendall(
            b"POST /collage HTTP/1.1\r\nHost: localhost\r\nContent-Length: 600000000\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_too_many_pixels_are_refused_in_and_out(client):
    huge = io.BytesIO()
    Image.new("1", (8000, 8000)).save(huge, "PNG")
    assert client.post("/collage", files={"photos": huge.getvalue()}).status_code == 413
    assert "at most 4000" in client.post("/collage", files=UPLOADS, data={"ratio": "A0"}).text
    assert client.post("/collage", files=UPLOADS[:1] * 41).status_code == 422
