"""Frames of a video, through PyAV. It is imported only when a video is met."""

from collage_engine.load.video.sample import sample_frames

__all__ = ["sample_frames"]
