"""Reads and writes photos."""

import io
import struct
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from streamface import Array, Frame, Raster, StreamfaceError
from streamface_media.selection import MAX_PHOTO_PIXELS, Selection, refuse_oversize

# Our own limit applies instead; Pillow's is lower than some cameras' photos.
Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@dataclass(frozen=True)
class Original:
    """A photo's file, from which its tags and transparency are read only if it is written."""

    data: bytes
    selection: Selection


def read_photo(path: Path, selection: Selection) -> Frame:
    try:
        data = path.read_bytes()
        # Pillow reads only the header here; OpenCV decodes faster, and applies EXIF's turn.
        refuse_oversize(Image.open(io.BytesIO(data)).size, MAX_PHOTO_PIXELS)
    except Image.DecompressionBombError as error:
        limit = MAX_PHOTO_PIXELS // 10**6
        raise StreamfaceError(f"{path} is past the limit of {limit} megapixels") from error
    except UnidentifiedImageError as error:
        kinds = "JPEG, PNG, WebP, AVIF, TIFF or BMP"
        cause = f"is not a photo that can be read ({kinds})" if data else "is empty"
        raise StreamfaceError(f"{path} {cause}") from error
    except OSError as error:
        raise StreamfaceError(f"cannot read {path}: {error.strerror or error}") from error
    rgb = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
    if rgb is None:
        raise StreamfaceError(f"{path} is damaged or cut short")
    return Frame(selection.reshaped((rgb,)), still=True, native=Original(data, selection))


def photo_bytes(picture: Raster, frame: Frame, ending: str, quality: int, private: bool) -> bytes:
    """With `private`, the file holds pixels and nothing else."""
    is_grey = not picture.is_rgb and all((plane == 128).all() for plane in picture.planes[1:])
    image = Image.fromarray(picture.grey() if is_grey else picture.rgb())
    tags: dict[str, Any] = {}
    if isinstance(frame.native, Original) and picture.is_rgb:
        original = Image.open(io.BytesIO(frame.native.data))
        profile = original.info.get("icc_profile")
        if profile and profile[16:20] == b"RGB ":
            if private:  # a profile can name the device
                image = _in_srgb(image, profile)
            else:
                tags["icc_profile"] = profile
        if not private:
            tags |= _tags_of(original)
        if original.has_transparency_data and picture.size == frame.size:
            opacity = _opacity(original, frame.native.selection)
            # Paint shows on clear parts too, and no outline of a hidden face stays behind.
            painted = cv2.dilate(
                cv2.absdiff(picture.rgb(), frame.rgb()).max(axis=2), np.ones((5, 5))
            )
            image.putalpha(Image.fromarray(np.where(painted, 255, opacity).astype(np.uint8)))
    file = io.BytesIO()
    if ending == ".png":
        image.save(file, "PNG", compress_level=1, **tags)
    else:
        _on_white(image).save(file, "JPEG", quality=quality, subsampling=0, **tags)
    return file.getvalue()


def _tags_of(original: Image.Image) -> dict[str, Any]:
    tags = {key: original.info[key] for key in ("dpi",) if key in original.info}
    if "exif" in original.info:
        # Cameras write EXIF that Pillow cannot write back; the photo matters more.
        with suppress(ValueError, TypeError, SyntaxError, struct.error):
            exif = original.getexif()  # which leaves the thumbnail out
            exif.pop(ExifTags.Base.Orientation, None)
            tags["exif"] = exif.tobytes()
    return tags


def _opacity(original: Image.Image, selection: Selection) -> Array:
    from PIL import ImageOps

    alpha = np.asarray(ImageOps.exif_transpose(original).convert("RGBA").getchannel("A"))
    return selection.reshaped((alpha,))[0]


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "sRGB" in ImageCms.getProfileDescription(source):
            return image
        return ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB")) or image
    except (OSError, ImageCms.PyCMSError):
        return image  # viewers pass over a broken profile too


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode != "RGBA":
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
