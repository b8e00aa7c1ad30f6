"""Colour spaces that a file names by number (ITU-T H.273) instead of by a profile. HDR is among them."""

import functools
from typing import NamedTuple

import numpy as np

# Primaries
BT_2020 = 9
DCI_P3 = 11
DISPLAY_P3 = 12
# Transfer functions
LINEAR = 8
PQ = 16
HLG = 18
# Matrices from YCbCr: BT.709, FCC, BT.601 twice, SMPTE 240M and BT.2020
USUAL_MATRICES = (1, 4, 5, 6, 7, 9)

UNSPECIFIED = 2
ADOBE = -1  # has no number in H.273, for its primaries or its transfer function

WHITE_NITS = 203  # the white of paper in an HDR picture, by ITU-R BT.2408
PQ_PEAK_NITS = 10_000
HLG_PEAK_NITS = 1000
HLG_SYSTEM_GAMMA = 1.2
KNEE = 0.75  # of white. Dimmer light is kept as it is; all brighter light shares the rest of the range.
STRIP_PIXELS = 2**15  # so that the steps between stay in the cache
LINEAR_STEPS = 4095

_P3_TO_SRGB = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]
_TO_SRGB = {
    BT_2020: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    DCI_P3: _P3_TO_SRGB,
    DISPLAY_P3: _P3_TO_SRGB,
    ADOBE: [[1.3984, -0.3984, 0], [0, 1, 0], [0, -0.0429, 1.0429]],
}
_BT_2020_LUMINANCE = (0.2627, 0.6780, 0.0593)


class NamedSpace(NamedTuple):
    """Other numbers than those above are close to sRGB, and are shown as sRGB, as players do."""

    primaries: int
    transfer: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def is_srgb(self) -> bool:
        return self.primaries not in _TO_SRGB and self.transfer not in (LINEAR, PQ, HLG)

    def to_srgb(self, pixels: np.ndarray) -> np.ndarray:
        """[height, width, 3] uint8, in and out."""
        converted = np.empty(pixels.shape, np.uint8)
        rows = max(1, STRIP_PIXELS // pixels.shape[1])
        for top in range(0, len(pixels), rows):
            planes = self._convert(np.moveaxis(pixels[top : top + rows], -1, 0))
            np.stack(list(planes), -1, out=converted[top : top + rows])
        return converted

    def _convert(self, planes: np.ndarray) -> np.ndarray:
        light = _light_of_levels(self.transfer).take(planes)
        if self.transfer == HLG:  # it records the scene's light, to which a display adds contrast
            luminance = np.einsum("c,chw->hw", np.array(_BT_2020_LUMINANCE, np.float32), light)
            light *= luminance ** (HLG_SYSTEM_GAMMA - 1) * (HLG_PEAK_NITS / WHITE_NITS)
        if self.primaries in _TO_SRGB:
            light = np.einsum("kc,chw->khw", np.array(_TO_SRGB[self.primaries], np.float32), light)
        if self.is_hdr:
            light *= _highlight_gain(light.max(0))
        return _srgb_of_light().take((light.clip(0, 1) * LINEAR_STEPS + 0.5).astype(np.uint16))


ADOBE_RGB = NamedSpace(ADOBE, ADOBE)


def _highlight_gain(brightest: np.ndarray) -> np.ndarray:
    """Reinhard's curve above the knee. One gain for the three channels keeps the hue."""
    excess = np.maximum(brightest - KNEE, 0)
    room = 1 - KNEE
    return (KNEE + room * excess / (room + excess)) / (KNEE + excess)


@functools.cache
def _light_of_levels(transfer: int) -> np.ndarray:
    """For each of the 256 levels. White is 1, except in HLG, where the peak is."""
    signal = np.linspace(0, 1, 256)
    if transfer == PQ:  # SMPTE ST 2084
        power = signal ** (1 / 78.84375)
        share_of_peak = (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
        light = share_of_peak * PQ_PEAK_NITS / WHITE_NITS
    elif transfer == HLG:  # ITU-R BT.2100
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    elif transfer == ADOBE:
        light = signal**2.2
    elif transfer == LINEAR:
        light = signal
    else:  # sRGB
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return light.astype(np.float32)


@functools.cache
def _srgb_of_light() -> np.ndarray:
    light = np.linspace(0, 1, LINEAR_STEPS + 1)
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * signal + 0.5).astype(np.uint8)
