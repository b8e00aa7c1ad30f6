"""What a layout keeps of the options, for its edits. In its `settings`, each key is 1 where it holds, or absent."""

from collage_engine.options import Options

ALWAYS_CROP = "always_crop"
HAS_SHAPE = "has_shape"
FRAMES_PRODUCTS = "frames_products"
RECROPPED = "recropped_{}"  # with a photo's index; its focus box is then the crop that the caller chose


def settings_of(options: Options) -> dict[str, float]:
    holds = {
        ALWAYS_CROP: options.crop == "always",
        HAS_SHAPE: options.shape is not None,
        FRAMES_PRODUCTS: options.grid is not None and options.crop is True,
    }
    return {name: 1.0 for name in holds if holds[name]}
