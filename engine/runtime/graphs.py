"""The exported graphs: their inputs, their outputs, and the trained network that each comes from."""

from dataclasses import dataclass
from typing import Literal

from collage_engine.runtime import policy_shapes, shapes
from collage_engine.runtime.shapes import Shape

Precision = Literal["fp32", "fp16"]

MAX_BATCH = 32
# The least, the usual and the most of each size that varies.
SIZES = {"batch": (1, 2, 2 * MAX_BATCH), "windows": (1, 22, 128), **policy_shapes.SIZES}


@dataclass(frozen=True)
class Graph:
    network: str
    inputs: dict[str, tuple[Shape, str]]
    outputs: tuple[str, ...]


MAPS = (("batch", len(shapes.MAPS), shapes.MAP_SIDE, shapes.MAP_SIDE), "float32")
FEATURES = (("batch", shapes.FEATURE_SIDE, shapes.FEATURE_SIDE, shapes.FEATURE_CHANNELS), "float32")

GRAPHS = {
    "subject": Graph(
        "subject",
        {"photos": (("batch", shapes.PHOTO_SIDE, shapes.PHOTO_SIDE, 3), "uint8")},
        ("maps", "embedding", "features"),
    ),
    "subject_densities": Graph("subject", {"maps": MAPS, "features": FEATURES}, ("densities",)),
    "quality": Graph(
        "quality",
        {
            "patches": (("batch", shapes.PATCHES, shapes.PATCH_SIDE, shapes.PATCH_SIDE, 3), "float32"),
            "embedding": (("batch", shapes.EMBEDDING), "float32"),
            "features": FEATURES,
            "miniature": (("batch", shapes.MINIATURE_SIDE, shapes.MINIATURE_SIDE, 3), "uint8"),
        },
        ("quality",),
    ),
    "aesthetic_trunk": Graph(
        "aesthetic", {"canvases": (("batch", shapes.CANVAS_SIDE, shapes.CANVAS_SIDE, 3), "uint8")}, ("features",)
    ),
    "aesthetic_head": Graph(
        "aesthetic",
        {
            "windows": (
                ("batch", "windows", shapes.WINDOW_CELLS, shapes.WINDOW_CELLS, shapes.TRUNK_CHANNELS),
                "float32",
            ),
            "attention": (("windows",), "float32"),
        },
        ("scores", "fused"),
    ),
    "aesthetic_crops": Graph(
        "aesthetic",
        {
            "maps": MAPS,
            "features": FEATURES,
            "log_aspect": (("batch", 1), "float32"),
        },
        ("crop_scores",),
    ),
    "policy": Graph("policy", policy_shapes.INPUTS, policy_shapes.OUTPUTS),
}
