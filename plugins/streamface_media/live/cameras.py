"""Cameras on this machine, through FFmpeg's V4L2, AVFoundation and DirectShow devices."""

import errno
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import click
from av.container import InputContainer

from streamface import Context, Frame, Input, StreamfaceError, Unreachable, UsageError
from streamface_media.live.reader import LiveReader
from streamface_media.selection import Selection

PREFIX = "camera:"
DEVICES = Path("/dev")
_USUAL_SIZE = "1280x720"
_USUAL_RATES = ("30", "30000/1001", "25", "15", "60")
_WARM_UP_SECONDS = 5
_USE_BROWSER = "In WSL, in a container or over SSH, use your browser's camera: -i camera:browser"
_BUSY = "Close the program that is using it, such as a video call or a browser tab."


class System(NamedTuple):
    format: str
    prefix: str
    """What goes before a device's name."""
    compressed: dict[str, str]
    """Asks for MJPEG: uncompressed 720p fills USB 2 at ten frames a second."""
    permission: str


_SYSTEMS = {
    "darwin": System(
        "avfoundation",
        "",
        {},
        "Allow your terminal in System Settings > Privacy & Security > Camera, and restart it.",
    ),
    "win32": System(
        "dshow",
        "video=",
        {},
        "Let desktop apps use it in Settings > Privacy & security > Camera.",
    ),
    "linux": System(
        "v4l2",
        "",
        {"input_format": "mjpeg"},
        "Join the group 'video' with  sudo usermod -aG video $USER  and log in again.",
    ),
}


class Camera(NamedTuple):
    device: str
    description: str


def system() -> System:
    return _SYSTEMS.get(sys.platform, _SYSTEMS["linux"])


def attached() -> list[Camera]:
    try:
        devices = av.enumerate_input_devices(system().format)
    except (av.FFmpegError, ValueError):  # how DirectShow says that there are none
        return []
    cameras = [
        Camera(each.name, each.description)
        for each in devices
        if "video" in (each.media_types or ["video"])
        and not each.description.startswith("Capture screen")
    ]
    # V4L2 lists them in no particular order; by length first, video2 comes before video10.
    is_unordered = system().format == "v4l2"
    return sorted(cameras, key=lambda c: (len(c.device), c.device)) if is_unordered else cameras


def find(location: str) -> Input:
    choose(location)
    return Input(location, "camera" + Path(location.removeprefix(PREFIX)).name, location, live=True)


def choose(location: str) -> Camera:
    """By its number in the list, its device, or a part of its name."""
    wanted, cameras = location.removeprefix(PREFIX), attached()
    if wanted.isdecimal():
        found = cameras[int(wanted) :][:1]
    else:
        found = [each for each in cameras if each.device == os.path.realpath(wanted)]
        found += [each for each in cameras if wanted.casefold() in each.description.casefold()]
    if found:
        return found[0]
    if cameras:
        raise UsageError(f"there is no {location}. There are: {'; '.join(_listed(cameras))}")
    raise UsageError(f"cannot open {location}: {_why_none()}")


def _why_none() -> str:
    if any(not os.access(each, os.R_OK | os.W_OK) for each in DEVICES.glob("video*")):
        return f"you may not open the cameras in {DEVICES}. {system().permission}"
    return f"no camera was found; plug one in. {_USE_BROWSER}"


def _listed(cameras: list[Camera]) -> list[str]:
    return [
        f"{PREFIX}{number}  {each.description}" + f" ({each.device})" * each.device.startswith("/")
        for number, each in enumerate(cameras)
    ]


class Capture:
    """One camera. Trouble at the start is for the user to mend; later on it is waited out."""

    def __init__(self, location: str, size: str | None, rate: float | None) -> None:
        self._camera, self._size, self._rate = choose(location), size, rate
        self._has_worked = False

    def read(self, selection: Selection, context: Context, timeout: float) -> Iterator[Frame]:
        try:
            with self._open() as container:
                patience = max(timeout, _WARM_UP_SECONDS)
                for frame in LiveReader(container, selection, context, patience).frames():
                    self._has_worked = True
                    yield frame
        except (av.FFmpegError, Unreachable) as error:
            cause = error.strerror if isinstance(error, av.FFmpegError) else str(error)
            if self._has_worked:
                raise Unreachable(cause) from None
            named = f"{context.input.label} ({self._camera.description})"
            raise StreamfaceError(f"cannot use {named}: {cause}. {self._advice(error)}") from None

    def _open(self) -> InputContainer:
        if self._has_worked:
            self._find_again()
        *first_choices, last_resort = self._modes()
        for options in first_choices:
            try:
                return self._open_as(options)
            except av.FFmpegError as error:
                if error.errno in (errno.EBUSY, errno.EACCES, errno.ENOENT):
                    raise
        return self._open_as(last_resort)

    def _open_as(self, options: dict[str, str]) -> InputContainer:
        name = system().prefix + self._camera.device
        return av.open(name, "r", system().format, options | {"fpsprobesize": "0"})

    def _find_again(self) -> None:
        """Plugged back in, it may have another number, and another camera may have its old one."""
        alike = [each for each in attached() if each.description == self._camera.description]
        if not alike:
            raise Unreachable("it is unplugged")
        self._camera = self._camera if self._camera in alike else alike[0]

    def _modes(self) -> list[dict[str, str]]:
        """V4L2 takes the nearest mode that it has, but the others take only an exact one."""
        sizes = [self._size] if self._size else [_USUAL_SIZE, None]
        rates = [f"{self._rate:g}"] if self._rate else [*_USUAL_RATES, None]
        codings = [system().compressed] * bool(system().compressed) + [{}]
        return [
            coding | {key: v for key, v in [("video_size", size), ("framerate", rate)] if v}
            for coding in codings
            for size in sizes
            for rate in rates
        ]

    def _advice(self, error: Exception) -> str:
        number = getattr(error, "errno", None)
        if number == errno.EBUSY:
            return _BUSY
        if number in (errno.EACCES, errno.EPERM):
            return system().permission
        # macOS and Windows give one and the same error for all of these.
        modes = "Try another camera_size or camera_rate. " * bool(self._size or self._rate)
        return f"{modes}If it is busy: {_BUSY} If it is forbidden: {system().permission}"


@click.command()
def command() -> None:
    """List the cameras of this machine, as -i takes them."""
    cameras = attached()
    for line in _listed(cameras):
        click.echo(line)
    if not cameras:
        reason = _why_none()
        click.echo(reason[0].upper() + reason[1:], err=True)
