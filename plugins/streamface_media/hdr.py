"""Tone-maps HDR to BT.709 and back, with tables: PyAV's wheels have no filter that can."""

from functools import cache

import cv2
import numpy as np

from streamface import Array, Colour
from streamface_media.selection import Planes

PQ, HLG = 16, 18
"""Transfer characteristics, as FFmpeg and H.273 number them."""
_WHITE_NITS = 203
"""BT.2408's reference white."""
_KNEE = 0.5
"""Light below this share of white is left as it is; the rest is rolled off by a logarithm."""
_SHOULDERS = {PQ: 0.094, HLG: 0.145}
"""These bring 4000 nits, and HLG's peak, to the brightest that SDR has."""
_MOST_PALENESS = 0.5
_BRIGHTEST_PAINT = 0.8
"""White paint would otherwise glare as brightly as the format can."""
_GAMMA = 2.4
_HLG_PEAK, _HLG_GAMMA = 1000 / _WHITE_NITS, 1.2
"""BT.2100's reference display."""
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593])
_TOP = 65535
_BAND_ROWS = 32
_SDR = Colour("bt709")
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


class ToneMap:
    """Between 10-bit BT.2020 and 8-bit BT.709, both as 4:2:0 planes of limited range."""

    def __init__(self, transfer: int) -> None:
        self._is_hlg, self._shoulder = transfer == HLG, _SHOULDERS[transfer]
        self._levels = np.linspace(0, 1, _TOP + 1)
        linear = (_hlg_scene_light if self._is_hlg else _pq_light)(self._levels)
        self._linear = linear.astype(np.float32)
        self._gamma_table = _table(255 * self._levels ** (1 / _GAMMA)).astype(np.uint8)
        self._to_rgb = Colour("bt2020").to_rgb() * [1 / 4, 1 / 4, 1 / 4, 1] * _TOP / 255
        luma = np.arange(1024, dtype=np.uint16)[None]
        self._grey_table = self._mapped(luma, *[np.full_like(luma, 512)] * 2)[0].ravel()

    def to_sdr(self, planes: Planes) -> Planes:
        """Colour is mapped at the colour planes' size, and corrects a mapping of luma alone."""
        luma, blue, red = planes
        coarse: Array = cv2.resize(luma, blue.shape[::-1], interpolation=cv2.INTER_AREA)
        mapped, blue, red = self._mapped(coarse, blue, red)
        error = cv2.subtract(mapped, self._grey_table.take(coarse, mode="clip"), dtype=cv2.CV_16S)
        grey = self._grey_table.take(luma, mode="clip")
        return cv2.add(grey, cv2.resize(error, luma.shape[::-1]), dtype=cv2.CV_8U), blue, red

    def _mapped(self, *planes: Array) -> Planes:
        """In bands, which stay in the processor's cache."""
        pixels = cv2.merge(planes)
        bands = np.array_split(pixels, -(-len(pixels) // _BAND_ROWS))
        return tuple(cv2.split(np.concatenate([self._mapped_band(band) for band in bands])))

    def _mapped_band(self, pixels: Array) -> Array:
        signal: Array = cv2.transform(pixels, self._to_rgb)
        light: Array = self._linear.take(signal)
        gain: Array | float = 1.0
        if self._is_hlg:
            luminance = cv2.transform(light, _LUMINANCE[None])
            gain = _HLG_PEAK * luminance ** np.float32(_HLG_GAMMA - 1)
        red, green, blue = cv2.split(cv2.transform(light, _TO_BT709))
        # One gain for all three channels keeps the hue of bright things.
        peak = np.maximum(np.maximum(red, green), blue).clip(1e-9)
        shown = peak * gain
        over = (shown - _KNEE).clip(0) / self._shoulder
        level = (shown.clip(None, _KNEE) + self._shoulder * np.log(1 + over)) * _TOP
        # What is far brighter than white pales, or a lamp would look like paint.
        paleness = _MOST_PALENESS * (shown - 1).clip(0) / (shown + 4)
        scale, white = level * (1 - paleness) / peak, level * paleness
        scaled = [cv2.add(each * scale, white, dtype=cv2.CV_16U) for each in (red, green, blue)]
        signal = cv2.merge(scaled)
        return cv2.transform(self._gamma_table.take(signal), _SDR.from_rgb())

    def to_hdr(self, rgb: Array) -> Array:
        """Rows of 8-bit R, G and B, as rows of 10-bit Y, Cb and Cr."""
        light = (rgb / 255) ** _GAMMA
        peak = light.max(axis=1, keepdims=True).clip(1e-9)
        over = (peak.clip(_KNEE, _BRIGHTEST_PAINT) - _KNEE) / self._shoulder
        light *= (peak.clip(None, _KNEE) + self._shoulder * np.expm1(over)) / peak
        light = light @ np.linalg.inv(_TO_BT709).T
        if self._is_hlg:
            light /= _HLG_PEAK
            light /= (light @ _LUMINANCE[:, None] + 1e-9) ** (1 - 1 / _HLG_GAMMA)
        signal = 255 * np.interp(light, self._linear, self._levels)
        matrix = Colour("bt2020").from_rgb()
        return _table(4 * (signal @ matrix[:, :3].T + matrix[:, 3]))

    def repainted(self, hdr: Planes, before: Planes, after: Planes) -> Planes:
        """The HDR planes, with the pixels in which two SDR pictures differ taken from `after`."""
        size, half = after[0].shape[::-1], after[1].shape[::-1]
        luma, blue, red = (
            (old != new).view(np.uint8) * 255 for old, new in zip(before, after, strict=True)
        )
        changed: Array = cv2.resize(luma, half, interpolation=cv2.INTER_AREA) | blue | red
        # Closed, so that no original shows where paint happens to match it.
        changed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((9, 9))) > 0
        rows, columns = np.nonzero(changed.repeat(2, 0).repeat(2, 1)[: size[1], : size[0]])
        if not len(rows):
            return hdr
        places = [(rows, columns), (rows // 2, columns // 2), (rows // 2, columns // 2)]
        paint = np.dstack([plane[place] for plane, place in zip(after, places, strict=True)])
        values = self.to_hdr(cv2.transform(paint, _SDR.to_rgb())[0])
        result = tuple(plane.copy() for plane in hdr)
        for plane, place, column in zip(result, places, values.T, strict=True):
            plane[place] = column
        return result


@cache
def tone_map(transfer: int) -> ToneMap:
    return ToneMap(transfer)


def _pq_light(signal: Array) -> Array:
    """As a share of white."""
    root = signal ** (32 / 2523)
    ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
    return np.asarray(10_000 / _WHITE_NITS * ratio ** (8192 / 1305))


def _hlg_scene_light(signal: Array) -> Array:
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, bright).clip(0, 1)


def _table(values: Array) -> Array:
    return np.asarray(np.rint(values), np.uint16)
