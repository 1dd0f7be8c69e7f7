import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"
PORTRAIT_FACE = (178, 66, 92, 110)


def pytest_runtest_setup(item):
    if item.get_closest_marker("data") and not (SHARED / "data").is_dir():
        pytest.skip("needs ../shared/data")


@pytest.fixture(scope="session")
def shared():
    """The folder that holds data/ and tools/; for tests marked `data`."""
    return SHARED


@pytest.fixture
def cli(tmp_path):
    """Runs the real program in tmp_path, and checks its status and that no traceback shows."""

    def run(*arguments, status=0, **options):
        options = {"cwd": tmp_path, "encoding": "utf-8", "timeout": 300} | options
        command = [sys.executable, "-m", "streamface", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in str(done.stderr), done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def portrait():
    """NASA's public-domain portrait of Eileen Collins: 512 x 512 RGB, with one face."""
    from skimage.data import astronaut

    return astronaut()


@pytest.fixture(scope="session")
def portrait_face():
    """The box of that face, model-labelled."""
    return np.array(PORTRAIT_FACE, float)


@pytest.fixture(scope="session")
def write_video():
    def write(path, pictures, rate=30, **options):
        """An H.264 file of RGB arrays."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(path), "w") as container:
            options = {"preset": "ultrafast", "crf": "18"} | options
            stream = container.add_stream("libx264", Fraction(rate), options)
            for index, picture in enumerate(pictures):
                if index == 0:
                    stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
                container.mux(stream.encode(picture))
            container.mux(stream.encode())
        return Path(path)

    return write


@pytest.fixture(scope="session")
def clip(tmp_path_factory, portrait, write_video):
    """30 frames of 320 x 240 that pan over the portrait. Its face starts at (118, 46, 92, 110)."""
    views = (portrait[20:260, 60 + 2 * step : 380 + 2 * step] for step in range(30))
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", views)


@pytest.fixture
def photo(tmp_path, portrait):
    """The portrait, as portrait.png in tmp_path."""
    cv2.imwrite(str(tmp_path / "portrait.png"), portrait[..., ::-1])
    return tmp_path / "portrait.png"


@pytest.fixture(scope="session")
def read_jsonl():
    return lambda path: [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]
