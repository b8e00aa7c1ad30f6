"""The sizes that the networks are trained at and that the engine feeds them."""

Shape = tuple[int | str, ...]  # a name stands for a size that varies

# The subject network sees each photo squeezed to a square.
PHOTO_SIDE = 192
MAP_SIDE = 24
MAPS = ("subject", "face", "head", "gaze", "person", "text")
DENSITIES = ("subject", "face", "head", "person", "text")  # in these, each thing of that kind sums to 1
EMBEDDING = 480  # its last layer's mean, which says what is shown
# Its features at stride 16, from which densities come and crops are scored.
FEATURE_SIDE = 12
FEATURE_CHANNELS = 160

# The quality network sees a bag of patches, cut from the decoded photo with no shrinking.
PATCHES = 5
PATCH_SIDE = 32

# The aesthetic network sees the collage squeezed to a square, drawn from miniatures of the photos.
CANVAS_SIDE = 112
MINIATURE_SIDE = 64
TRUNK_CHANNELS = 48
WINDOW_CELLS = 3
AESTHETIC_FEATURES = 64

# Its crop head scores a table of crops: see analyse/crop_scores.py.
CROP_SIZES = 6
CROP_POSITIONS = 5
SMALLEST_CROP = 0.25
CROP_TABLE = (CROP_SIZES, CROP_POSITIONS, CROP_SIZES, CROP_POSITIONS)
