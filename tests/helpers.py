import colorsys
import io
import struct
import subprocess
import sys
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "examples/photos"
PHOTOS = sorted(SAMPLES.glob("*.jpg"))
COMMAND = [sys.executable, "-m", "collage_engine"]
# The share of the start's cost that the agent must take off. A blend has no tilts to settle, so it has little to gain.
LEAST_GAIN = {"overlay": 0.1, "prints": 0.1, "blend": 0.02}
ASTRONAUT_FACE = (0.35, 0.14, 0.53, 0.34)


def sample(name, size=None):
    image = Image.open(SAMPLES / f"{name}.jpg")
    return ImageOps.fit(image, size) if size else image.copy()


def difference(a, b):
    assert np.shape(a) == np.shape(b)
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


def swatches(shapes):
    """A flat photo of its own colour for each (width, height). None is near white."""
    colours = [colorsys.hsv_to_rgb(k * 0.618 % 1, 1, 110 + 53 * k % 120) for k in range(len(shapes))]
    return [np.full((h, w, 3), colour, np.uint8) for (w, h), colour in zip(shapes, colours, strict=True)]


def areas_of(image, photos):
    """How many pixels show each swatch."""
    return np.array([(np.abs(image.astype(int) - photo[0, 0]).max(-1) <= 2).sum() for photo in photos])


def share_shown(collage, index, photo, box=(0, 0, 1, 1)):
    """The share of a box of the photo whose colours are found where its matrix says."""
    [matrix] = [placement.matrix for placement in collage.placements if placement.index == index]
    photo, scale = np.asarray(photo), np.linalg.norm(matrix[:, 0])
    u, v = np.meshgrid(*(np.linspace(box[k], box[k + 2], 42)[1:-1] * photo.shape[1 - k] for k in (0, 1)))
    x, y = np.floor(matrix @ [u.ravel(), v.ravel(), np.ones(u.size)]).astype(int)
    inside = (x >= 0) & (y >= 0) & (x < collage.image.shape[1]) & (y < collage.image.shape[0])
    expected = cv2.GaussianBlur(photo, (0, 0), max(1 / scale, 1))[v.astype(int), u.astype(int)].reshape(-1, 3)
    seen = cv2.GaussianBlur(collage.image, (0, 0), max(scale, 1))[y[inside], x[inside]]
    return (np.abs(seen.astype(int) - expected[inside]).max(-1) < 40).sum() / u.size


def write_video(path, frames, rate=10):
    frames = list(frames)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), rate, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    return path


def encode_video(path, frames, codec="libx264", format=None, rate=10, options=None, prepare=None, **settings):
    """With any codec and container. `settings` go to the encoder, and `prepare` makes its frame from an RGB one."""
    frames = list(frames)
    with av.open(str(path), "w", format=format) as container:
        stream = container.add_stream(codec, rate, options or {})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for name, value in {"pix_fmt": "yuv420p", "bit_rate": 4_000_000, "thread_count": 1, **settings}.items():
            setattr(stream.codec_context, name, value)
        for pixels in frames:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            container.mux(stream.encode(prepare(frame) if prepare else frame))
        container.mux(stream.encode())
    return path


def encoded(image, format, **options):
    file = io.BytesIO()
    if format == "HEIF":
        import pillow_heif

        pillow_heif.from_pillow(image).save(file, **{"quality": 95, "chroma": 444, **options})
    else:
        image.save(file, format, **({} if format == "TIFF" else {"quality": 95}) | options)
    return file.getvalue()


def camera_exif(taken=None, thumbnail=None, orientation=1):
    """Pillow cannot write the second directory, where the thumbnail is."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    if taken:
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: taken.strftime("%Y:%m:%d %H:%M:%S")}
    content = bytearray(exif.tobytes()[6:])
    if thumbnail:
        jpeg = encoded(thumbnail, "JPEG", quality=85)
        struct.pack_into(">I", content, 10 + 12 * len(exif), len(content))
        content += struct.pack(">H HHII HHII I", 2, 0x201, 4, 1, len(content) + 30, 0x202, 4, 1, len(jpeg), 0) + jpeg
    return b"Exif\0\0" + content


def as_hdr(pixels, transfer, brightness=1):
    """sRGB as a BT.2020 signal in PQ (16) or HLG (18), with white at 203 nits, by ITU-R BT.2100."""
    srgb = np.asarray(pixels) / 255
    light = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = 203 * brightness * light @ np.transpose(to_2020) + 1e-6
    if transfer == 16:
        power = (nits / 10000) ** (2610 / 16384)
        signal = ((107 / 128 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    else:
        scene = nits / 1000 * (nits / 1000 @ [0.2627, 0.6780, 0.0593])[..., None] ** (-0.2 / 1.2)
        upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-6)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)
    return (255 * signal.clip(0, 1)).round().astype(np.uint8)


def write_clip(path):
    """Two seconds of each sample photo between letterbox bars: black, a fade in, blurred, and sharp from 1 s on."""
    shots = [np.asarray(sample(photo.stem, (320, 144))) for photo in PHOTOS]

    def frame(shot, k):
        shot = cv2.blur(shot, (9, 9)) if 7 <= k < 10 else (shot * np.clip((k - 2) / 6, 0, 1)).astype(np.uint8)
        return np.pad(shot, ((48, 48), (0, 0), (0, 0)))

    return write_video(path, (frame(shot, k) for shot in shots for k in range(20)))


def run_python(code, *arguments, **options):
    result = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )
    assert result.returncode == 0, result.stderr
    return result
