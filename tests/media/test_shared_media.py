import numpy as np
import pytest
from media_kit import Walker, decoded, frames_of, kinds_of, times_of, transcode

SOUNDS = ("aac", "ac3", "opus")


@pytest.mark.data
@pytest.mark.slow
def test_every_real_file_is_copied_faithfully(tmp_path, shared):
    sources = [each for each in (shared / "data/media").iterdir() if each.suffix != ".tsv"]
    assert len(sources) > 20
    for source in sources:
        still = source.suffix in (".jpg", ".png")
        out = tmp_path / (source.stem + (source.suffix if still else ".mp4"))
        transcode(source, out, Walker, "draw")
        before, after = decoded(source), decoded(out)
        assert len(before) == len(after), source
        if not still:
            assert len(after) == len(frames_of(source))
            assert times_of(out) == pytest.approx(times_of(source), abs=0.001), source
            counts = [sum(kind in SOUNDS for kind in kinds_of(each)) for each in (source, out)]
            assert counts[0] == counts[1], source
        errors, shifts = [], []
        for old, new in list(zip(before, after, strict=True))[::5]:
            clear = np.s_[44 : old.height, : old.width]
            errors.append(np.mean((old.grey()[clear].astype(float) - new.grey()[clear]) ** 2))
            shifts.append(old.rgb()[clear].mean((0, 1)) - new.rgb()[clear].mean((0, 1)))
        assert 10 * np.log10(255**2 / (np.mean(errors) + 1e-9)) >= 35, source
        assert np.abs(np.mean(shifts, axis=0)).max() < 1.5, source
