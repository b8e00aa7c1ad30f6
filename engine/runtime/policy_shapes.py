"""The sizes of what the policy observes, and its graph's inputs and outputs."""

from collage_engine import _native
from collage_engine.layout.record import MAX_PHOTOS
from collage_engine.runtime.shapes import AESTHETIC_FEATURES, Shape

MOVE_KINDS: tuple[str, ...] = _native.MOVE.names or ()
CHOICES = 7  # for each kind of move

# What it sees of each card is named by CardFeatures in csrc/arrange/board.h. Of the whole collage it sees these,
# and the aesthetic network's features of the start.
COLLAGE_FACTS = ("progress", "log_count", "tilt", "frame", "overlap", "on_backdrop", "has_shape")
CARD_COLUMNS = _native.CARD_FEATURES.itemsize // 4
COLLAGE_COLUMNS = len(COLLAGE_FACTS) + AESTHETIC_FEATURES
LSTM_LAYERS = 4
LSTM_WIDTH = 48

# The least, the usual and the most of each size that varies in this graph alone.
SIZES = {"photos": (1, 8, MAX_PHOTOS)}
INPUTS: dict[str, tuple[Shape, str]] = {
    "collage": (("batch", COLLAGE_COLUMNS), "float32"),
    "cards": (("batch", "photos", CARD_COLUMNS), "float32"),
    "covering": (("batch", "photos", "photos"), "float32"),
    "memory": (("batch", 2 * LSTM_LAYERS, LSTM_WIDTH), "float32"),
}
OUTPUTS = ("logits", "next_memory")
