import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from av.codec.context import Flags
from helpers import PHOTOS, as_hdr, difference, encode_video, sample, write_video

from collage_engine import CollageError, OptionError, PhotoError
from collage_engine.load.video.reader import reading
from collage_engine.load.video.sample import near_keys


def test_one_clean_frame_of_each_shot(engine, clip):
    collage = engine.generate(clip, "16:9", size=800, count=9, style="tiles", gap=0)
    times = np.array([placement.time for placement in collage.placements])
    assert (times // 2).tolist() == list(range(9))
    assert (times % 2 >= 0.95).all()  # past the black, the fade and the blur
    assert all(
        abs(card.photo.trim[1] - 48) <= 3 and abs(card.photo.trim[3] - 192) <= 3 for card in collage.layout.cards
    )
    assert (engine.render(collage.layout, clip).image == collage.image).all()


def test_a_long_clip_is_sampled_from_end_to_end(engine, tmp_path):
    shots = [np.asarray(sample(photo.stem, (160, 120))) for photo in PHOTOS]
    path = write_video(tmp_path / "long.mp4", (shot for shot in shots for _ in range(130)))
    collage = engine.generate(path, size=400, count=9)
    assert [placement.time // 13 for placement in collage.placements] == list(range(9))
    assert (engine.render(collage.layout, path).image == collage.image).all()


def test_stops_lie_on_key_frames_and_fill_the_gaps():
    keys = np.r_[0:40:3.0, 70:100:3.0]
    times = near_keys((np.arange(36) + 0.4) * 100 / 36, keys, part_seconds=11)
    assert all(time in keys for time in times if not 40 < time < 70)
    assert np.diff([0, *times, 100]).max() < 12


def whole_frame(engine, path, like):
    """On magenta, so that a wrong shape shows."""
    height, width = like.shape[:2]
    options = {"style": "tiles", "gap": 0, "crop": False, "count": 1, "background": "#ff00ff"}
    collage = engine.generate(path, width / height, size=max(width, height), **options)
    assert (engine.render(collage.layout, path).image == collage.image).all()
    return collage.image


SHOT = np.asarray(sample("cat", (192, 128)))


@pytest.mark.parametrize(
    "matrix, stored",
    [
        ((0, 1, -1, 0), np.rot90(SHOT)),
        ((0, -1, 1, 0), np.rot90(SHOT, -1)),
        ((-1, 0, 0, -1), SHOT[::-1, ::-1]),
        ((-1, 0, 0, 1), SHOT[:, ::-1]),
        ((1, 0, 0, -1), SHOT[::-1]),
        ((0, 1, 1, 0), SHOT.swapaxes(0, 1)),
        ((0, -1, -1, 0), SHOT[::-1, ::-1].swapaxes(0, 1)),
    ],
)
def test_a_turned_or_mirrored_video_is_upright(engine, tmp_path, matrix, stored):
    content = bytearray(encode_video(tmp_path / "v.mp4", [stored] * 3).read_bytes())
    a, b, c, d = (65536 * value for value in matrix)
    struct.pack_into(">5i", content, content.index(b"tkhd") + 44, a, b, 0, c, d)
    (tmp_path / "v.mp4").write_bytes(content)
    assert difference(whole_frame(engine, tmp_path / "v.mp4", SHOT), SHOT) < 5


@pytest.mark.parametrize("width", [144, 216])
def test_pixels_that_are_not_square_are_made_so(engine, tmp_path, width):
    stored = np.asarray(sample("cat", (192, 128)).resize((width, 128)))
    path = encode_video(tmp_path / "v.mp4", [stored] * 3, sample_aspect_ratio=Fraction(192, width))
    assert difference(whole_frame(engine, path, SHOT), SHOT) < 5


def test_an_interlaced_video_is_not_combed(engine, tmp_path):
    woven = SHOT.copy()
    woven[1::2] = np.roll(SHOT, 12, 1)[1::2]
    path = encode_video(tmp_path / "v.mp4", [woven] * 3, flags=Flags.interlaced_dct)
    frame = whole_frame(engine, path, SHOT)
    assert min(difference(frame, field) for field in (SHOT, np.roll(SHOT, 12, 1))) < 5 < difference(woven, SHOT)


@pytest.mark.parametrize("size, matrix", [((1280, 720), "itu709"), ((720, 1280), "itu709"), ((640, 480), "itu601")])
def test_an_untagged_video_has_the_colours_usual_at_its_size(engine, tmp_path, size, matrix):
    shot = np.full((size[1], size[0], 3), (40, 200, 60), np.uint8)
    shot[: size[1] // 2] = 220, 50, 40
    path = encode_video(
        tmp_path / "v.mp4", [shot], prepare=lambda frame: frame.reformat(format="yuv420p", dst_colorspace=matrix)
    )
    assert difference(whole_frame(engine, path, shot), shot) < 3


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_video_is_tone_mapped(engine, tmp_path, transfer):
    path = encode_video(
        tmp_path / "v.mp4",
        [as_hdr(SHOT, transfer)] * 3,
        prepare=lambda frame: frame.reformat(format="yuv420p10le", dst_colorspace=9),
        pix_fmt="yuv420p10le",
        colorspace=9,
        color_primaries=9,
        color_trc=transfer,
    )
    assert difference(whole_frame(engine, path, SHOT), SHOT) < 6


@pytest.mark.parametrize(
    "format, codec",
    [
        ("mp4", "libx264"),
        ("matroska", "libx264"),
        ("mpegts", "libx264"),
        ("flv", "flv"),
        ("avi", "mpeg4"),
        ("avi", "libx264"),
        ("asf", "wmv2"),
        ("vob", "mpeg2video"),
        ("mpeg2video", "mpeg2video"),
        ("h264", "libx264"),
    ],
)
def test_any_container_is_told_by_content_and_its_frames_are_found_again(engine, tmp_path, format, codec):
    shots = [np.asarray(sample(photo.stem, (96, 64))) for photo in PHOTOS]
    frames = (np.roll(shot, k // 8, 1) for shot in shots for k in range(125))
    path = encode_video(tmp_path / "recording.bin", frames, codec, format, rate=25, gop_size=30)
    collage = engine.generate(path, size=300, count=9)
    times = [placement.time for placement in collage.placements]
    assert len(times) == 9 and times[0] < 5.2 and times[-1] > 39.8
    assert (engine.render(collage.layout, path).image == collage.image).all()
    for time in times:
        with reading(path) as reader:
            shown = reader.advance(time).to_ndarray(format="rgb24")
        near = range(max(round(25 * time) - 3, 0), min(round(25 * time) + 4, 9 * 125))
        assert min(difference(shown, np.roll(shots[k // 125], k % 125 // 8, 1)) for k in near) < 8


def test_a_recording_that_breaks_off_gives_the_frames_that_it_has(engine, tmp_path):
    shots = [np.asarray(sample(photo.stem, (96, 64))) for photo in PHOTOS]
    path = encode_video(tmp_path / "v.mkv", (shot for shot in shots for _ in range(20)), "mjpeg", pix_fmt="yuvj420p")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert len({placement.time // 2 for placement in engine.generate(path, size=300, count=3).placements}) == 3


def test_a_playlist_is_not_followed(engine, tmp_path):
    write_video(tmp_path / "private.mp4", [SHOT] * 3)
    (tmp_path / "upload.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(PhotoError, match="not a video"):
        engine.generate(tmp_path / "upload.mp4")


def test_start_and_end_bound_the_frames(engine, clip):
    for video in (clip, engine.load(clip)):
        collage = engine.generate(video, size=300, count=3, start=6, end=11.9)
        assert [placement.time // 2 for placement in collage.placements] == [3, 4, 5]
    assert (engine.render(collage.layout, clip).image == collage.image).all()
    with pytest.raises(OptionError, match=r"ends at 18\.00 s"):
        engine.generate(clip, start=30)
    with pytest.raises(OptionError, match="do not apply to photos"):
        engine.generate(PHOTOS, end=3)


def test_a_clip_shorter_than_count_gives_each_frame_once(engine, tmp_path):
    path = write_video(tmp_path / "short.mp4", [np.asarray(sample(photo.stem, (160, 120))) for photo in PHOTOS[:3]])
    assert [p.time for p in engine.generate(path, size=300, count=9).placements] == [0, 0.1, 0.2]


def test_bad_videos(engine, tmp_path, clip):
    (tmp_path / "text.mp4").write_text("no video")
    black = write_video(tmp_path / "black.mp4", np.zeros((9, 64, 64, 3), np.uint8))
    for path, words in (
        (tmp_path / "text.mp4", "not a video"),
        (tmp_path / "none.mp4", "No such file"),
        (black, "blank"),
    ):
        with pytest.raises(PhotoError, match=words):
            engine.generate(path)
    with pytest.raises(CollageError, match="only input"):
        engine.generate([clip, PHOTOS[0]])


def test_a_title_in_an_old_encoding_does_not_matter(engine, clip, tmp_path):
    with av.open(str(clip)) as source, av.open(str(tmp_path / "titled.mkv"), "w") as titled:
        titled.metadata["title"] = "Cafe du parc"
        stream = titled.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                titled.mux(packet)
    content = (tmp_path / "titled.mkv").read_bytes()
    assert b"Cafe du parc" in content
    (tmp_path / "latin.mkv").write_bytes(content.replace(b"Cafe du parc", "Café du parc".encode("latin-1")))
    clean, latin = (engine.generate(tmp_path / name, size=200, count=3) for name in ("titled.mkv", "latin.mkv"))
    assert (clean.image == latin.image).all()
