"""The exported graphs: their inputs, their outputs, and the trained network that each comes from."""

from dataclasses import dataclass
from typing import Literal

from collage_engine.layout.record import MAX_PHOTOS
from collage_engine.runtime import shapes

Precision = Literal["fp32", "fp16"]
Shape = tuple[int | str, ...]

MAX_BATCH = 32
# The least, the usual and the most of each size that varies.
SIZES = {"batch": (1, 2, 2 * MAX_BATCH), "photos": (1, 8, MAX_PHOTOS), "pairs": (1, 6, 6), "windows": (1, 22, 128)}


@dataclass(frozen=True)
class Graph:
    network: str
    inputs: dict[str, tuple[Shape, str]]
    outputs: tuple[str, ...]


GRAPHS = {
    "subject": Graph(
        "subject", {"photos": (("batch", shapes.PHOTO_SIDE, shapes.PHOTO_SIDE, 3), "uint8")}, ("maps", "embedding")
    ),
    "quality": Graph(
        "quality",
        {
            "patches": (("batch", shapes.PATCHES, shapes.PATCH_SIDE, shapes.PATCH_SIDE, 3), "float32"),
            "embedding": (("batch", shapes.EMBEDDING), "float32"),
        },
        ("quality", "descriptor"),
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
    "policy": Graph(
        "policy",
        {
            "collage": (("batch", shapes.COLLAGE_COLUMNS), "float32"),
            "tokens": (("batch", "photos", shapes.TOKEN_COLUMNS), "float32"),
            "pair_members": (("batch", "pairs", 2, "photos"), "float32"),
            "pair_facts": (("batch", "pairs", shapes.PAIR_COLUMNS), "float32"),
            "memory": (("batch", 2 * shapes.LSTM_LAYERS, shapes.LSTM_WIDTH), "float32"),
        },
        ("swaps", "details", "next_memory"),
    ),
}
