import numpy as np
import pytest
from media_kit import Walker, decoded, distance, make_video, pipeline, scene, texture, transcode
from PIL import ExifTags, Image, ImageCms, ImageOps

from streamface import Frame, Mask, Stage, StreamfaceError


def tagged(path, orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = orientation, "SecretCam"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(scene()).save(path, exif=exif, icc_profile=profile, comment="SecretPlace")
    return path


@pytest.mark.parametrize("ending", [".jpg", ".png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_come_out_upright_with_their_tags(tmp_path, orientation, ending):
    source = tagged(tmp_path / f"in{ending}", orientation)
    transcode(source, out := tmp_path / f"out{ending}")
    written = Image.open(out)
    assert distance(np.array(written), np.array(ImageOps.exif_transpose(Image.open(source)))) < 2
    assert ExifTags.Base.Orientation not in written.getexif()
    assert written.getexif().get_ifd(ExifTags.IFD.GPSInfo) and written.info["icc_profile"]


@pytest.mark.parametrize("ending", [".jpg", ".png"])
def test_a_redacted_photo_has_no_tags(tmp_path, ending):
    transcode(tagged(tmp_path / "in.jpg"), out := tmp_path / f"out{ending}", Walker, "hide")
    assert b"Secret" not in out.read_bytes()
    assert not {"exif", "icc_profile", "comment"} & Image.open(out).info.keys()


def test_transparency_is_kept_but_shows_nothing_of_a_hidden_face(tmp_path):
    rgba = np.dstack([texture(seed=1), texture()[..., 0]])
    Image.fromarray(rgba).save(tmp_path / "in.png")
    transcode(tmp_path / "in.png", tmp_path / "out.png", Walker, "hide")
    written = np.array(Image.open(tmp_path / "out.png"))
    assert np.array_equal(written[:, 50:], rgba[:, 50:])
    assert written[20:40, 20:36, 3].std() < 10


@pytest.mark.parametrize("mode", ["L", "P", "CMYK"])
def test_other_kinds_of_pixels(tmp_path, mode):
    image = Image.fromarray(scene()).convert(mode)
    image.save(path := tmp_path / ("in.jpg" if mode == "CMYK" else "in.png"))
    assert distance(decoded(path)[0].rgb(), np.array(image.convert("RGB"))) < 3


@pytest.mark.parametrize("ending", [".jpg", ".png"])
def test_a_photo_that_is_cut_short_is_an_error(tmp_path, ending):
    Image.fromarray(texture()).save(path := tmp_path / f"in{ending}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(StreamfaceError, match="cut short"):
        decoded(path)


def test_a_folder_is_mirrored_without_what_is_not_media(tmp_path):
    (deep := tmp_path / "in" / "a" / "b").mkdir(parents=True)
    make_video(deep / "clip.mkv", 2)
    for name in ("one.JPG", "two.bmp", ".hidden.jpg", "old.partial.jpg"):
        Image.fromarray(scene()).save(tmp_path / "in" / name)
    (deep / "notes.txt").write_text("words")
    (deep / "loop").symlink_to(tmp_path / "in")
    pipeline().run(tmp_path / "in", f"{tmp_path}/out/")
    written = [each for each in (tmp_path / "out").rglob("*") if each.is_file()]
    names = sorted(each.relative_to(tmp_path / "out").as_posix() for each in written)
    assert names == ["a/b/clip.mkv", "one.jpg", "two.png"]


def test_a_mask_becomes_255_and_0(tmp_path):
    class LeftHalf(Stage):
        def process(self, frame: Frame) -> Mask:
            return Mask(np.array([[True, False]]))

    Image.fromarray(scene(0, (96, 63))).save(tmp_path / "in.png")
    transcode(tmp_path / "in.png", tmp_path / "out.png", LeftHalf, "mask-picture")
    assert np.array_equal(Image.open(tmp_path / "out.png"), [[255] * 48 + [0] * 48] * 63)
