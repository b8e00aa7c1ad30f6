"""How many pixels to decode. A second decode costs nearly as much as the first, so the first guesses well."""

from collage_engine.layout.page import Page

# Over an equal share of the output: a photo is cropped, and its cell may be above the average.
HEADROOM = 2.4
# Of the output, for a photo that has it almost to itself.
LARGEST_SHARE = 1.2
ENOUGH_TO_SEE = 320 * 200
# As cameras embed it.
THUMBNAIL = 160 * 106
# What a collage keeps of a photo that was given in memory, to explain itself.
SMALL_COPY = 400 * 300
# Past this, a wrong guess costs more memory than a second decode costs time.
LARGEST_GUESS = 2_500_000
# Scales come in steps, so a decode can give this many times the pixels asked for.
MOST_SURPLUS = 9
# Enlarging by less than this, in area, does not show.
SLACK = 1.25
# A JPEG decoded at a reduced scale is soft at its own pixel size.
SHARP_HEADROOM = 1.4
# A very large decode is shrunk at once if that saves this factor of memory.
LEAST_SHRINK = 1.3


def first_guess(page: Page, count: int) -> float:
    """The pixels to decode of each photo, before its place is known."""
    width, height = page.pixels
    guess = width * height * min(HEADROOM / count, LARGEST_SHARE)
    return ENOUGH_TO_SEE if guess > LARGEST_GUESS else max(guess, ENOUGH_TO_SEE)
