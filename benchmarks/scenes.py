"""Makes the inputs of everything.py, from photos that no model was trained on.

Each is a held-out scene with none, one or 24 of the demo's portraits on it. In the videos, a camera
drifts over them.
"""

from pathlib import Path

import av
import cv2
import numpy as np
from common import parser
from everything import CROWDS, HEIGHTS, PHOTOS

import streamface_demo

FRAMES = {"240p": 600, "720p": 240, "1080p": 150, "4K": 45}


def scene(shared: Path, faces: int) -> np.ndarray:
    backdrop = sorted((shared / "data/backgrounds").iterdir())[400]
    picture = cv2.resize(cv2.imread(str(backdrop)), (2240, 1260))
    portraits = sorted(Path(streamface_demo.__file__).with_name("portraits").glob("*.jpg"))
    zoom = 2.5 if faces == 1 else 0.8
    for number in range(faces):
        portrait = cv2.resize(cv2.imread(str(portraits[number % 2])), None, fx=zoom, fy=zoom)
        top, left = (200, 700) if faces == 1 else (180 + number // 8 * 300, 170 + number % 8 * 236)
        picture[top : top + portrait.shape[0], left : left + portrait.shape[1]] = portrait
    return picture


def film(picture: np.ndarray, size: str, path: Path) -> None:
    height = HEIGHTS[size]
    zoom, width = height / 1080, height * 16 // 18 * 2
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = width, height
        for index in range(FRAMES[size]):
            x, y = 160 + 120 * np.sin(index / 40), 90 + 50 * np.cos(index / 50)
            view = cv2.warpAffine(
                picture, zoom * np.array([[1, 0, -x], [0, 1, -y]]), (width, height)
            )
            container.mux(stream.encode(av.VideoFrame.from_ndarray(view, "bgr24")))
        container.mux(stream.encode())


def main() -> None:
    options = parser(__doc__).parse_args()
    pictures = {crowd: scene(options.shared, faces) for crowd, faces in CROWDS.items()}
    photos = [cv2.resize(picture, (1280, 720)) for picture in pictures.values()]
    for name, count in PHOTOS.items():
        (folder := options.work / name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            cv2.imwrite(str(folder / f"{number}.jpg"), photos[(number + 1) % 3])
    for size in HEIGHTS:
        for crowd, picture in pictures.items():
            if not (path := options.work / f"{size}, {crowd}.mp4").exists():
                film(picture, size, path)


if __name__ == "__main__":
    main()
