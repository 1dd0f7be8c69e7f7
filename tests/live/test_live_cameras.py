"""No camera is at hand, so FFmpeg's test picture stands in for the device alone."""

import errno
import os
import sys
from itertools import islice

import av
import pytest
from click.testing import CliRunner

import streamface
from streamface import StreamfaceError, UsageError
from streamface_media.live import cameras


class Machine:
    def __init__(self, monkeypatch, platform="linux", names=("/dev/video10", "/dev/video2")):
        self.opened, self.refuse, real_open = [], lambda options: None, av.open
        self.devices = [av.DeviceInfo(name, f"Cam {name[-1]}", False, ["video"]) for name in names]

        def open_device(name, mode=None, format=None, options=None, **others):
            if format not in ("v4l2", "dshow", "avfoundation"):
                return real_open(name, mode, format, options, **others)
            if number := self.refuse(options):
                av.error.err_check(-number)
            self.opened.append((name, format, options))
            return Hesitant(real_open("testsrc=s=64x48:r=30:d=0.2,format=yuyv422", "r", "lavfi"))

        system = cameras._SYSTEMS[platform]
        monkeypatch.setattr(cameras, "system", lambda: system)
        monkeypatch.setattr(av, "enumerate_input_devices", lambda format: self.devices)
        monkeypatch.setattr(av, "open", open_device)


class Hesitant:
    """Says to try again after each packet, as AVFoundation does."""

    def __init__(self, container):
        self._container = container

    def __getattr__(self, name):
        return getattr(self._container, name)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._container.close()

    def demux(self, streams):
        packet = next(self._container.demux(streams))
        if packet.size:
            yield packet
            av.error.err_check(-errno.EAGAIN)


def frames(location="camera:0", **options):
    pipeline = streamface.build({"video": {"use": "decode", **options}}, threads=1)
    return (result.frame for result in pipeline.results(location))


@pytest.mark.parametrize(
    ("platform", "names", "opened"),
    [
        ("linux", ["/dev/video10", "/dev/video2"], ("/dev/video2", "v4l2")),
        ("darwin", ["0", "1"], ("0", "avfoundation")),
        ("win32", ["@device_pnp_b", "@device_pnp_a"], ("video=@device_pnp_b", "dshow")),
    ],
)
def test_the_first_camera_opens_on_each_system(monkeypatch, platform, names, opened):
    machine = Machine(monkeypatch, platform, names)
    assert next(frames(camera_size="640x480", camera_rate=15)).size == (64, 48)
    name, format, options = machine.opened[0]
    assert (name, format, options["video_size"], options["framerate"]) == (*opened, "640x480", "15")


def test_a_camera_without_the_usual_mode_gets_another(monkeypatch):
    machine = Machine(monkeypatch, "darwin", ["0"])
    machine.refuse = lambda asked: errno.EIO * ("video_size" in asked or asked["framerate"] != "25")
    assert next(frames()).size == (64, 48)


def test_a_camera_that_is_plugged_back_in_is_found_under_its_new_number(monkeypatch):
    machine, stream = Machine(monkeypatch), frames("camera:cam 2")
    first = next(stream)
    machine.devices = [av.DeviceInfo("/dev/video4", "Cam 2", False, [])]
    later = next(frame for frame in islice(stream, 50) if machine.opened[-1][0] == "/dev/video4")
    assert later.time > first.time


@pytest.mark.parametrize(
    ("number", "advice"), [(errno.EBUSY, "Close the program"), (errno.EACCES, "group 'video'")]
)
def test_a_camera_that_will_not_open_gets_advice(monkeypatch, number, advice):
    Machine(monkeypatch).refuse = lambda options: number
    with pytest.raises(StreamfaceError, match=advice):
        next(frames())


def test_cameras_are_listed_and_a_missing_one_is_named(monkeypatch):
    Machine(monkeypatch)
    listed = CliRunner().invoke(cameras.command).stdout
    assert listed == "camera:0  Cam 2 (/dev/video2)\ncamera:1  Cam 0 (/dev/video10)\n"
    with pytest.raises(UsageError, match=r"no camera:2\. There are: camera:0"):
        next(frames("camera:2"))


@pytest.mark.skipif(sys.platform != "linux", reason="about /dev")
def test_no_camera_is_told_from_a_forbidden_one(monkeypatch, tmp_path):
    Machine(monkeypatch, names=[])
    monkeypatch.setattr(cameras, "DEVICES", tmp_path)
    with pytest.raises(UsageError, match="-i camera:browser"):
        next(frames())
    (tmp_path / "video0").touch()
    monkeypatch.setattr(os, "access", lambda *arguments: False)
    with pytest.raises(UsageError, match="group 'video'"):
        next(frames())
