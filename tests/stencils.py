"""Where each photo shows in a collage's pixels, and random requests to measure that on.

Real photos cannot be told apart in a seam or a shadow. So the layout is drawn again with plain stand-ins, each of which
lights one colour channel, and with everything else black.
"""

from unittest import mock

import numpy as np
from msgspec.structs import replace

BLACK = (0, 0, 0)
STAND_IN_SIDE = 200
STYLES = ["overlay", "tiles", "blend", "prints"]
FULL_BLEED = STYLES[:3]
RATIOS = ["4:3", "1:1", "16:9", "3:4", "9:16", "4:5", "1.91:1"]


def stencils(engine, collage):
    """[N, H, W]: the share of each pixel that each photo has, with its blurred extension."""
    layout = replace(collage.layout, shadow=0, background=BLACK, frame_colour=BLACK, backdrop=None)
    sizes = [np.array(card.photo.size) for card in layout.cards]
    shapes = [np.ceil(STAND_IN_SIDE * size[::-1] / size.max()).astype(int) for size in sizes]
    channels = []
    with mock.patch("collage_engine.draw.render.check_identity"):
        for first in range(0, len(shapes), 3):
            colours = 255 * (np.arange(len(shapes))[:, None] - first == np.arange(3))
            stand_ins = [np.full((*shape, 3), own, np.uint8) for shape, own in zip(shapes, colours, strict=True)]
            channels += list(np.moveaxis(engine.render(layout, stand_ins).image, -1, 0))
    return np.array(channels[: len(shapes)], np.float32) / 255


def share_whole(collage, shown, photo, box):
    """The share of a photo's box that lies on the page and is neither covered nor faded. Its outer pixel is spared."""
    matrix = collage.placements[photo].matrix
    low, high = np.reshape(box, (2, 2)) * collage.layout.cards[photo].photo.size
    spared = np.minimum(1.5 / np.hypot(*matrix[:, 0]), (high - low) / 3)
    u, v = np.meshgrid(*np.linspace(low + spared, high - spared, 40).T)
    x, y = np.floor(matrix @ [u.ravel(), v.ravel(), np.ones(u.size)]).astype(int)
    on_page = (x >= 0) & (y >= 0) & (x < shown.shape[2]) & (y < shown.shape[1])
    return (shown[photo, y[on_page], x[on_page]] > 0.9).sum() / u.size


def random_box(rng):
    kind = rng.choice(["whole", "at an edge", "anywhere", "anywhere"])
    if kind == "whole":
        return (0, 0, 1, 1)
    size = rng.uniform(0.1, 0.5, 2)
    place = rng.random(2)
    if kind == "at an edge":
        place[rng.integers(2)] = rng.integers(2)
    corner = place * (1 - size)
    return tuple(np.r_[corner, corner + size].clip(0, 1).round(3).tolist())


def random_wishes(rng, count, style):
    """Options with at least one wish, and none that contradict each other."""
    options = {"ratio": str(rng.choice(RATIOS)), "style": style, "seed": int(rng.integers(1000))}
    while not options.keys() & {"hero", "weights", "focus"}:
        if rng.random() < 0.4:
            options["weights"] = rng.choice([1, 1, 2, 3], count).tolist()
        if rng.random() < 0.4:
            options["hero"] = int(np.argmax(options["weights"]) if "weights" in options else rng.integers(count))
        if rng.random() < 0.5:
            options["focus"] = {int(photo): random_box(rng) for photo in rng.integers(count, size=rng.integers(1, 4))}
    if rng.random() < 0.2:
        options["keep_order"] = True
    if rng.random() < 0.15 and style != "blend":
        options["crop"] = False
    if rng.random() < 0.3:
        options["gap"] = 0
    return options


def broken_wishes(engine, collage, options):
    """What the pixels show to be wrong, in words."""
    shown = stencils(engine, collage)
    areas = shown.sum((1, 2))
    if areas.min() < 0.02 * areas.mean():
        yield f"photo {areas.argmin()} hardly shows"
    if "hero" in options and areas.argmax() != options["hero"]:
        yield f"the hero has {areas[options['hero']] / areas.max():.2f} of the largest photo's area"
    if "weights" in options:
        factors = areas / areas.sum() / options["weights"] * sum(options["weights"])
        if not 1 / 1.5 <= factors.min() <= factors.max() <= 1.5:
            yield f"areas are from {factors.min():.2f} to {factors.max():.2f} times their weights"
    whole_photos = [] if options.get("crop", True) else [(photo, (0, 0, 1, 1)) for photo in range(len(areas))]
    for photo, box in [*options.get("focus", {}).items(), *whole_photos]:
        if (share := share_whole(collage, shown, photo, box)) < 0.98:
            yield f"{share:.2f} of the box {box} of photo {photo} shows"
