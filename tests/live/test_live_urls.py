import base64
import http.server
import io
import threading
import time
import traceback
from contextlib import contextmanager
from functools import partial
from itertools import islice, pairwise
from urllib.parse import unquote, urlsplit

import av
import cv2
import numpy as np
import pytest
from live_rig import PASSWORD, free_port

import streamface
from streamface import StreamfaceError, UsageError, without_secrets
from streamface_media.live.urls import for_ffmpeg

AWKWARD = ["plain", "p@ss", "a/b", "a?b#c", "two words", "100%", "a:b", "Größe"]


def results(url, **options):
    return streamface.build({"video": {"use": "decode", **options}}, threads=1).results(url)


@contextmanager
def serving(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.handle_error = lambda *arguments: None
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def web(clip):
    """Serves a file, one that breaks off, a page, and an MJPEG camera that keeps hanging up."""
    movie = io.BytesIO()
    with av.open(str(clip)) as source, av.open(movie, "w", "matroska") as output:
        copy = output.add_stream_from_template(source.streams.video[0])
        for packet in (each for each in source.demux() if each.size):
            packet.stream = copy
            output.mux(packet)
    jpeg = cv2.imencode(".jpg", np.zeros((48, 64, 3), np.uint8))[1].tobytes()
    login = "Basic " + base64.b64encode(f"viewer:{PASSWORD}".encode()).decode()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if "locked" in self.path and self.headers["Authorization"] != login:
                self.answer(401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": 0})
            elif self.path.endswith("camera.mp4"):
                self.answer(200, {"Content-Type": "multipart/x-mixed-replace; boundary=x"})
                for _ in range(10):
                    head = f"--x\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                    self.wfile.write(head.encode() + jpeg + b"\r\n")
                    time.sleep(0.02)
            elif self.path == "/gone.mp4" or self.headers["Range"] not in (None, "bytes=0-"):
                self.answer(404, {})
            else:
                body = b"<html>Hello</html>" if self.path == "/page" else movie.getvalue()
                self.answer(200, {"Content-Length": len(body)})
                self.wfile.write(body[: len(body) * 3 // 4] if "cut" in self.path else body)

        def answer(self, status, headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with serving(Handler) as address:
        yield address


@pytest.mark.parametrize("password", AWKWARD)
def test_a_password_works_as_typed_and_is_never_shown(password, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", password)
    for written in (password, "${CAMERA_PASSWORD}"):
        url = f"rtsp://admin:{written}@127.0.0.1:8554/door"
        parts = urlsplit(for_ffmpeg(url))
        assert (unquote(parts.password), parts.port, parts.path) == (password, 8554, "/door")
        assert without_secrets(f"cannot read {url}") == "cannot read rtsp://127.0.0.1:8554/door"


@pytest.mark.parametrize("path", ["a?user=me&pass=hush@hush", "user=me&password=hush&channel=1"])
def test_passwords_after_the_host_are_not_shown(path):
    shown = without_secrets(f"rtsp://127.0.0.1:8554/{path}")
    assert shown.startswith("rtsp://127.0.0.1:8554/") and "hush" not in shown


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("rtsp://me:${NO_SUCH_VARIABLE}@127.0.0.1:1/a", "environment variable NO_SUCH_VARIABLE"),
        ("rstp://127.0.0.1:1/a", "Did you mean 'rtsp'"),
        ("rtsp://127.0.0.1:port/a", "port that is not valid"),
        ("rtsp:///a", "names no host"),
    ],
)
def test_a_wrong_url_is_refused_before_anything_connects(url, message):
    with pytest.raises(UsageError, match=message):
        next(results(url))


def test_a_video_file_on_a_server_ends_and_loses_no_frame(web):
    numbers = []
    for result in results(f"http://{web}/download"):
        time.sleep(0.01)
        numbers.append(result.frame.index)
    assert numbers == list(range(30))


@pytest.mark.parametrize("path", ["gone.mp4", "page", "cut.mkv"])
def test_a_file_that_is_not_all_there_is_an_error(web, path):
    with pytest.raises(StreamfaceError, match=f"cannot read http://{web}/{path}"):
        list(results(f"http://{web}/{path}"))


def test_a_file_on_a_dead_server_is_an_error():
    with pytest.raises(StreamfaceError, match="Connection refused"):
        next(results(f"http://127.0.0.1:{free_port()}/a.mp4"))


def test_time_and_numbers_rise_across_reconnections(web, monkeypatch, caplog):
    monkeypatch.setenv("CAMERA_PASSWORD", PASSWORD)
    url = f"http://viewer:${{CAMERA_PASSWORD}}@{web}/locked/camera.mp4"
    frames = [result.frame for result in islice(results(url), 22)]
    assert all(a.index < b.index and a.time <= b.time for a, b in pairwise(frames))
    assert ": lost (" in caplog.text and "regained" in caplog.text


def test_a_span_counts_from_the_first_connection(web):
    times = [each.frame.time for each in results(f"http://{web}/camera.mp4", start=0.125, end=2)]
    assert times and all(0.125 <= time < 2 for time in times)


def test_a_refused_login_is_final_and_no_traceback_has_the_password(web):
    url = f"http://viewer:hush@{web}/locked/camera.mp4"
    with pytest.raises(StreamfaceError, match="refused the login") as raised:
        next(results(url))
    assert "hush" not in "".join(traceback.format_exception(raised.value))


def test_an_mp4_with_its_index_last_needs_no_server_that_can_seek(tmp_path, write_video):
    noise = np.random.default_rng(1).integers(0, 256, (12, 240, 320, 3), np.uint8)
    write_video(tmp_path / "noise.mp4", noise)
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with serving(handler) as address:
        assert len(list(results(f"http://{address}/noise.mp4"))) == 12


def test_a_streams_time_is_when_its_pictures_came(web):
    frames = [result.frame for result in islice(results(f"http://{web}/camera.mp4"), 8)]
    assert any(frame.time * 25 % 1 for frame in frames)  # FFmpeg alone counts 25 a second
