"""Reading a video: its frames by time, its length, and where its key frames are."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

import av
from av.container import InputContainer
from av.stream import Disposition

from collage_engine.errors import CollageError, PhotoError
from collage_engine.load.limits import MAX_PHOTO_PIXELS

SEEK_BEYOND = 3.0  # seconds; a seek decodes from the last key frame, so short hops are quicker read through
SEEK_MARGINS = (0.0, 2.0, 20.0)  # seconds before the target, to try in turn: in some containers a seek lands late
SAME_TIME = 1e-3  # seconds
USUAL_RATE = 25  # frames a second, where a stream states none
LARGEST_SCAN = 2**30  # bytes; finding the key frames of a larger file takes longer than they save

# FFmpeg would also take text for a video, and follow a playlist to other files and to the network.
CONTAINERS = (
    "asf,av1,avi,dv,flv,h263,h264,hevc,ivf,m4v,matroska,mov,mpeg,mpegts,mpegvideo,mxf,nut,obu,ogg,rm,swf,vc1,vvc,wtv,"
    "yuv4mpegpipe"
)


class Timeline(NamedTuple):
    seconds: float
    keys: list[float]  # the times of the key frames, where they are known


class Reader:
    """Reads forward by timestamp: with a phone's varying frame rate, frame numbers do not survive a seek."""

    def __init__(self, file: IO[bytes], threads: int) -> None:
        self._file = file
        self._threads = threads
        self._open()
        self.frame_seconds = 1 / float(self.stream.average_rate or self.stream.guessed_rate or USUAL_RATE)

    def advance(self, time: float, key: float | None = None) -> av.VideoFrame | None:
        """The first frame at or after `time`. `key` is the last key frame before it, if that is known."""
        now = max(self.time, 0)
        if time - now > SEEK_BEYOND if key is None else key > now + self.frame_seconds:
            self._seek(time)
        while self.time < time - SAME_TIME or not self._frame:
            if not self._next():
                return None
        return self._frame

    def timeline(self, file_bytes: int) -> Timeline:
        """From the packets, none of which is decoded. A recording that was never finished states no length."""
        if file_bytes > LARGEST_SCAN and self._container.duration:
            return Timeline(self._container.duration / av.time_base, [])
        last = -self.frame_seconds
        keys = []
        for packet in self._packets():
            if packet.size:
                stamp = packet.dts if packet.pts is None else packet.pts
                time = last + self.frame_seconds if stamp is None else self._seconds(stamp)
                last = max(last, time)
                keys += [time] if packet.is_keyframe and self._can_seek else []
        self._rewind()
        return Timeline(last + self.frame_seconds, sorted(keys))

    def close(self) -> None:
        self._container.close()

    def _open(self) -> None:
        self._container, self.stream = _open_video(self._file)
        decoder = self.stream.codec_context
        decoder.thread_type = "AUTO"
        decoder.thread_count = self._threads
        decoder.options = {"max_pixels": str(MAX_PHOTO_PIXELS)}
        self._can_seek = self.stream.start_time is not None  # a bare stream has no times to seek by
        self._frames = self._decoded()
        self._frame: av.VideoFrame | None = None
        self.time = -math.inf

    def _rewind(self) -> None:
        self.close()
        self._open()

    def _seek(self, time: float) -> None:
        """To a key frame at or before `time`, or else to the start."""
        if not self._can_seek:
            return
        assert self.stream.time_base
        for margin in SEEK_MARGINS:
            target = (self.stream.start_time or 0) + int((time - margin + SAME_TIME) / self.stream.time_base)
            with suppress(av.FFmpegError):
                self._container.seek(target, stream=self.stream)
                self._frames = self._decoded(from_key=True)
                if self._next() and self.time <= time + SAME_TIME:
                    return
        self._rewind()

    def _next(self) -> bool:
        frame = next(self._frames, None)
        if frame is None:
            return False
        if frame.pts is None or not self._can_seek:
            self.time = max(self.time + self.frame_seconds, 0)
        else:
            self.time = self._seconds(frame.pts)
        self._frame = frame
        return True

    def _decoded(self, from_key: bool = False) -> Iterator[av.VideoFrame]:
        """A damaged stretch is passed over, as players do."""
        for packet in self._packets():
            from_key = from_key and not packet.is_keyframe
            if not from_key:
                with suppress(av.FFmpegError):
                    yield from self.stream.decode(packet)

    def _packets(self) -> "Iterator[av.Packet[av.VideoStream]]":
        with suppress(av.FFmpegError):  # a file that breaks off ends there
            yield from self._container.demux(self.stream)

    def _seconds(self, stamp: int) -> float:
        assert self.stream.time_base
        return max(float((stamp - (self.stream.start_time or 0)) * self.stream.time_base), 0)


@contextmanager
def reading(path: Path, threads: int = 1) -> Iterator[Reader]:
    try:
        # FFmpeg gets an open file, so that no name is taken for an address.
        with path.open("rb") as file:
            reader = Reader(file, threads)
            try:
                yield reader
            finally:
                reader.close()
    except CollageError:
        raise
    except av.FFmpegError as error:
        raise PhotoError(f"cannot read {path}: it is damaged, or not a video") from error
    except (OSError, ValueError) as error:
        raise PhotoError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def opens_as_video(path: Path) -> bool:
    with suppress(PhotoError), reading(path):
        return True
    return False


def _open_video(file: IO[bytes]) -> tuple[InputContainer, av.VideoStream]:
    file.seek(0)
    container = av.open(file, "r", container_options={"format_whitelist": CONTAINERS})
    streams = [stream for stream in container.streams.video if Disposition.attached_pic not in stream.disposition]
    streams = [stream for stream in streams if stream.codec_context and stream.codec_context.width]
    if not streams:
        container.close()
        raise ValueError("it is not a video, or FFmpeg has no decoder for its pictures")
    return container, max(streams, key=lambda stream: stream.codec_context.width)
