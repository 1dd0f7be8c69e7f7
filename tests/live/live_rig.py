"""Real servers and runs for the live tests and benchmarks, all on loopback.

Run as a program, it publishes a clip to a URL for ever, as a camera would.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import av

MEDIAMTX = os.environ.get("STREAMFACE_MEDIAMTX") or shutil.which("mediamtx")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PASSWORD = "s3cr@t!w0rd"

PLUGIN = """
import time
from streamface import Detections, Frame, Stage

class Fixed(Stage):
    '''Finds the same box in every frame.'''
    seconds: float = 0
    boxes: int = 1
    note: str = ""

    def process(self, frame: Frame) -> Detections:
        time.sleep(self.seconds)
        self.context.report.notes += [self.note] * bool(self.note)
        return Detections([[118, 46, 92, 110]] * self.boxes)
"""
PIPELINE = """
stages:
  video:  {use: decode}
  faces:  {use: fixed}
  tracks: {use: track}
  movie:  {use: encode, preset: ultrafast}
  labels: {use: export}
  events: {use: export-events}
"""


def until(condition, seconds=90):
    """The limit only ends a test that hangs; benchmarks/live.py measures how long things take."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def lines_of(path):
    """The whole lines of a JSONL file that may still be growing."""
    try:
        return [json.loads(line) for line in Path(path).read_text("utf-8").split("\n")[:-1]]
    except FileNotFoundError:
        return []


def frame_times(path):
    with av.open(str(path)) as container:
        return [frame.time for frame in container.decode(video=0)]


def cheap_pipeline(folder):
    """The arguments for a pipeline with every kind of sink and no real detector."""
    (folder / "fixed.py").write_text(PLUGIN)
    (folder / "cheap.yaml").write_text(PIPELINE)
    return [folder / "cheap.yaml", "--plugin", folder / "fixed.py", "--threads", "1"]


class Running:
    """`streamface run`, in the background."""

    def __init__(self, folder, *arguments, environment=None, **options):
        self._errors = tempfile.NamedTemporaryFile(dir=folder, prefix=".stderr")  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-m", "streamface", "run", *map(str, arguments)],
            cwd=folder,
            stderr=self._errors,
            env=os.environ | {"BROWSER": ""} | (environment or {}),
            **options,
        )

    @property
    def said(self):
        return Path(self._errors.name).read_text("utf-8")

    def until(self, condition):
        def check():
            result = condition()
            assert result or self.process.poll() is None, self.said
            return result

        return until(check)

    def page(self):
        self.until(lambda: "/\n" in self.said)
        return self.said.partition("Preview: ")[2].split()[0]

    def stop(self, number=signal.SIGINT, status=0):
        self.process.send_signal(number)
        return self.ended(status)

    def ended(self, status=0):
        assert self.process.wait(90) == status, self.said
        assert "Traceback" not in self.said and "Exception" not in self.said, self.said
        return self.said

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with self.process, self._errors:
            self.process.kill()


class Server:
    """MediaMTX. Paths that begin with `locked` can be read and written only by `viewer`."""

    def __init__(self, folder):
        self._ports, self._publishers = {"rtsp": free_port(), "rtmp": free_port()}, []
        locked, open_ = ({"path": path} for path in ("~^locked", "~^[^l]"))
        users = [("any", "", open_), ("viewer", PASSWORD, locked)]
        settings = {
            **{f"{name}Address": f"127.0.0.1:{port}" for name, port in self._ports.items()},
            **dict.fromkeys(("hls", "webrtc", "srt"), False),
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {
                    "user": user,
                    "pass": password,
                    "permissions": [{"action": each, **paths} for each in ("read", "publish")],
                }
                for user, password, paths in users
            ],
            "paths": {"all_others": {}},
        }
        self._settings = folder / "mediamtx.yml"
        self._settings.write_text(json.dumps(settings))

    def url(self, path, scheme="rtsp", login=""):
        return f"{scheme}://{login and login + '@'}127.0.0.1:{self._ports[scheme]}/{path}"

    def start(self):
        self.process = subprocess.Popen([MEDIAMTX, self._settings], stdout=subprocess.DEVNULL)
        until(self._is_listening)

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._ports["rtmp"])) == 0

    def publish(self, clip, path):
        url = self.url(path, login=f"viewer:{PASSWORD}" * path.startswith("locked"))
        self._publishers.append(subprocess.Popen([sys.executable, __file__, clip, url]))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        for process in [self.process, *self._publishers]:
            process.kill()
            process.wait()


def publish_once(clip, url):
    options = {"rtsp_transport": "tcp", "timeout": "2000000"}
    with av.open(clip) as source, av.open(url, "w", "rtsp", container_options=options) as output:
        copies = [output.add_stream_from_template(stream) for stream in source.streams]
        output.start_encoding()
        video, zero, played = source.streams.video[0], time.monotonic(), 0
        while True:
            for packet in (each for each in source.demux() if each.size):
                shift = round(played / packet.time_base)
                packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                time.sleep(max(0, zero + packet.dts * packet.time_base - time.monotonic()))
                packet.stream = copies[packet.stream.index]
                with suppress(av.ArgumentError):  # sound that overlaps the next round
                    output.mux(packet)
            played += video.duration * video.time_base
            source.seek(0)


if __name__ == "__main__":
    while True:
        with suppress(av.FFmpegError):
            publish_once(*sys.argv[1:])
        time.sleep(0.1)
