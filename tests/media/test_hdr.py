import av
import numpy as np
import pytest
from media_kit import Walker, decoded, distance, frames_of, make_video, rgb_of, scene, transcode

from streamface import Colour

PQ, HLG = 16, 18
TO_BT2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]


def graded(rgb, transfer):
    """An SDR picture inside HDR, with its white at 203 nits, by BT.2100's formulas."""
    nits = 203 * (rgb / 255) ** 2.4 @ np.transpose(TO_BT2020)
    if transfer == PQ:
        power = (nits / 10_000) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        luminance = (nits / 1000 @ [0.2627, 0.6780, 0.0593])[..., None]
        light = nits / 1000 * luminance ** (-0.2 / 1.2)
        high = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(light <= 1 / 12, np.sqrt(3 * light), high)
    matrix = Colour("bt2020").from_rgb()
    planes = np.rint(4 * (255 * signal @ matrix[:, :3].T + matrix[:, 3])).astype(np.uint16)
    frame = av.VideoFrame.from_dlpack(tuple(planes.transpose(2, 0, 1).copy()), "yuv444p10le")
    return frame.reformat(format="yuv420p10le")


@pytest.fixture(params=[PQ, HLG])
def hdr(request, tmp_path):
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": request.param}
    return make_video(
        tmp_path / "in.mp4",
        2,
        picture=lambda index, size: graded(scene(index, size), request.param),
        pix_fmt="yuv420p10le",
        **tags,
    )


def test_hdr_is_tone_mapped_to_tagged_bt709(tmp_path, hdr):
    assert distance(decoded(hdr)[0].rgb(), scene()) < 5
    assert "tone-mapped" in transcode(hdr, tmp_path / "out.mp4")
    frame = frames_of(tmp_path / "out.mp4")[0]
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (1, 1, 1)
    assert frame.format.name == "yuv420p"
    assert distance(rgb_of(frame), scene()) < 6


def test_hdr_keep_changes_only_what_was_painted(tmp_path, hdr):
    hide = {"use": "hide", "style": "solid", "shape": "box", "margin": 0}
    notes = transcode(hdr, out := tmp_path / "out.mp4", Walker, hide, encode={"hdr": "keep"})
    assert "tone-mapped" not in notes
    before, after = frames_of(hdr)[0], frames_of(out)[0]
    assert (after.format.name, after.color_trc) == ("yuv420p10le", before.color_trc)
    old, new = (
        np.frombuffer(each.planes[0], np.uint16).reshape(64, -1) for each in (before, after)
    )
    assert distance(old[:, 44:96], new[:, 44:96]) < 4
    assert new[22:38, 22:34].max() < 80
