import struct

import numpy as np
import pytest
from helpers import PHOTOS, difference, sample, write_video

from collage_engine import CollageError, PhotoError
from collage_engine.load.video import _near_keys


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


def test_stops_lie_just_after_key_frames_and_fill_the_gaps():
    keys = np.r_[0:40:3.0, 70:100:3.0]
    stops = _near_keys((np.arange(36) + 0.4) * 100 / 36, keys, 0.04, fair_gap=11)
    assert all(time - key < 1 for time, key in stops if not 40 < time < 70)
    assert np.diff([0, *(time for time, _ in stops), 100]).max() < 12


def test_a_rotated_video_is_upright(engine, tmp_path):
    upright = np.asarray(sample("dogs", (160, 240)))
    content = bytearray(write_video(tmp_path / "v.mp4", [np.rot90(upright)] * 10).read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = struct.pack(">5i", 0, 65536, 0, -65536, 0)  # a quarter turn clockwise
    (tmp_path / "v.mp4").write_bytes(content)
    assert difference(engine.generate(tmp_path / "v.mp4", "2:3", size=240, count=1).image, upright) < 8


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
