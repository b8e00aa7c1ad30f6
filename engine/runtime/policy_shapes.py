"""The sizes of what the policy observes, and its graph's inputs and outputs."""

from collage_engine.layout.record import MAX_PHOTOS
from collage_engine.runtime.shapes import AESTHETIC_FEATURES, DESCRIPTOR, Shape

# The policy sees what refine/observation.py lists.
COLLAGE_COLUMNS = 2 * AESTHETIC_FEATURES + 6
TOKEN_COLUMNS = DESCRIPTOR + 7 + 17 + 4 * 16
PAIR_COLUMNS = 3
LSTM_LAYERS = 4
LSTM_WIDTH = 128

# The least, the usual and the most of each size that varies in this graph alone.
SIZES = {"photos": (1, 8, MAX_PHOTOS), "pairs": (1, 6, 6)}
INPUTS: dict[str, tuple[Shape, str]] = {
    "collage": (("batch", COLLAGE_COLUMNS), "float32"),
    "tokens": (("batch", "photos", TOKEN_COLUMNS), "float32"),
    "pair_members": (("batch", "pairs", 2, "photos"), "float32"),
    "pair_facts": (("batch", "pairs", PAIR_COLUMNS), "float32"),
    "memory": (("batch", 2 * LSTM_LAYERS, LSTM_WIDTH), "float32"),
}
OUTPUTS = ("swaps", "details", "next_memory")
