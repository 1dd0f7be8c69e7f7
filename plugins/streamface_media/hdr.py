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
_KNEE = 0.6
"""Light below this share of white is left as it is; the rest is rolled off."""
_GAMMA = 2.4
_HLG_PEAK_NITS, _HLG_GAMMA = 1000, 1.2
"""BT.2100's reference display."""
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593])
_TOP = 65535
_SDR = Colour("bt709")
_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


class ToneMap:
    """Between 10-bit BT.2020 and 8-bit BT.709, both as 4:2:0 planes of limited range."""

    def __init__(self, transfer: int) -> None:
        self._levels = np.linspace(0, 1, _TOP + 1)
        self._is_hlg = transfer == HLG
        # The table is indexed by PQ's signal, or by HLG's display light as a share of its peak.
        nits = _HLG_PEAK_NITS * self._levels if self._is_hlg else _pq_nits(self._levels)
        self._light = _rolled_off(nits / _WHITE_NITS)
        self._light_table = _table(self._light * _TOP)
        self._scene = _hlg_scene_light(self._levels)
        self._scene_table = _table(self._scene * _TOP)
        self._gain_table = _table(self._levels ** (_HLG_GAMMA - 1) * _TOP)
        self._gamma_table = _table(255 * self._levels ** (1 / _GAMMA)).astype(np.uint8)
        self._to_rgb = Colour("bt2020").to_rgb() * [1 / 4, 1 / 4, 1 / 4, 1] * _TOP / 255
        signal = (np.arange(1024) - 64) / 876
        if self._is_hlg:
            signal = _hlg_scene_light(signal.clip(0)) ** _HLG_GAMMA
        grey = np.interp(signal, self._levels, self._light) ** (1 / _GAMMA)
        self._grey_table = _table(16 + 219 * grey).astype(np.uint8)

    def to_sdr(self, planes: Planes) -> Planes:
        """Colour is mapped at the colour planes' size, and corrects a mapping of luma alone."""
        luma, blue, red = planes
        coarse = cv2.resize(luma, blue.shape[::-1], interpolation=cv2.INTER_AREA)
        signal = cv2.transform(cv2.merge([coarse, blue, red]), self._to_rgb)
        if self._is_hlg:
            scene = self._scene_table.take(signal)
            gain = self._gain_table.take(cv2.transform(scene, _LUMINANCE[None]))
            signal = cv2.multiply(scene, cv2.merge([gain] * 3), scale=1 / _TOP)
        light = cv2.transform(self._light_table.take(signal), _TO_BT709)
        mapped, blue, red = cv2.split(cv2.transform(self._gamma_table.take(light), _SDR.from_rgb()))
        error = cv2.subtract(mapped, self._grey_table.take(coarse, mode="clip"), dtype=cv2.CV_16S)
        grey = self._grey_table.take(luma, mode="clip")
        return cv2.add(grey, cv2.resize(error, luma.shape[::-1]), dtype=cv2.CV_8U), blue, red

    def to_hdr(self, rgb: Array) -> Array:
        """Rows of 8-bit R, G and B, as rows of 10-bit Y, Cb and Cr."""
        light = (rgb / 255) ** _GAMMA @ np.linalg.inv(_TO_BT709).T
        # Pure white paint would otherwise be as bright as the format can go.
        signal = np.interp(np.minimum(light, 0.9), self._light, self._levels)
        if self._is_hlg:
            gain = (signal @ _LUMINANCE[:, None] + 1e-9) ** (1 - 1 / _HLG_GAMMA)
            signal = np.interp(signal / gain, self._scene, self._levels)
        matrix = Colour("bt2020").from_rgb()
        return _table(4 * (255 * signal @ matrix[:, :3].T + matrix[:, 3]))

    def repainted(self, hdr: Planes, before: Planes, after: Planes) -> Planes:
        """The HDR planes, with the pixels in which two SDR pictures differ taken from `after`."""
        size, half = after[0].shape[::-1], after[1].shape[::-1]
        luma, blue, red = (
            cv2.compare(a, b, cv2.CMP_NE) for a, b in zip(before, after, strict=True)
        )
        changed = cv2.resize(luma, half, interpolation=cv2.INTER_AREA) | blue | red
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


def _pq_nits(signal: Array) -> Array:
    root = signal ** (32 / 2523)
    ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
    return np.asarray(10_000 * ratio ** (8192 / 1305))


def _hlg_scene_light(signal: Array) -> Array:
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, bright).clip(0, 1)


def _rolled_off(light: Array) -> Array:
    over = np.maximum(light - _KNEE, 0) / (1 - _KNEE)
    return np.asarray(np.minimum(light, _KNEE) + (1 - _KNEE) * over / (1 + over))


def _table(values: Array) -> Array:
    return np.asarray(np.rint(values), np.uint16)
