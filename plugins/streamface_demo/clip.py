"""A clip of portraits that drift about."""

from collections.abc import Iterator
from fractions import Fraction
from math import cos, sin, tau
from pathlib import Path

import cv2
import numpy as np

from streamface import Frame, Source

WIDTH, HEIGHT, RATE, FRAMES = 854, 480, 30, 120


class Portraits(Source):
    """Public-domain portraits that drift, tilt and zoom over a plain backdrop."""

    def read(self) -> Iterator[Frame]:
        paths = sorted(Path(__file__).with_name("portraits").glob("*.jpg"))
        files = [np.fromfile(path, np.uint8) for path in paths]
        portraits = [np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))[..., ::-1] for data in files]
        shades = np.linspace((26, 34, 52), (62, 84, 112), HEIGHT).astype(np.uint8)
        backdrop = shades[:, None].repeat(WIDTH, axis=1)
        for index in range(FRAMES):
            picture = backdrop.copy()
            for number, portrait in enumerate(portraits):
                phase = tau * (index / FRAMES + 0.4 * number)
                middle = np.divide(portrait.shape[1::-1], 2)
                place = (
                    WIDTH * (0.27 + 0.46 * number) + 40 * sin(phase),
                    HEIGHT / 2 + 30 * cos(phase),
                )
                pose = cv2.getRotationMatrix2D(
                    middle.tolist(), 8 * sin(phase), 0.95 + 0.15 * cos(phase)
                )
                pose = pose + np.column_stack([np.zeros((2, 2)), place - middle])
                cv2.warpAffine(
                    portrait, pose, (WIDTH, HEIGHT), picture, borderMode=cv2.BORDER_TRANSPARENT
                )
            yield Frame((picture,), index=index, time=Fraction(index, RATE))
