"""The page's web application: its files, and the sockets over which it watches and sends."""

import asyncio
import json
import secrets
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from queue import Full
from time import monotonic, thread_time
from typing import Any, NamedTuple

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from streamface import Context, Job
from streamface_preview.describing import as_yaml, stages_as_data
from streamface_preview.feeds import Feed, Feeds, Moment
from streamface_preview.scenes import Scene, Scenes
from streamface_preview.tuning import Tuner
from streamface_vision.browser_camera import INBOX, LOCATION, Upload

_FILES = {path.name: path for path in (Path(__file__).parent / "page").iterdir()}
# Named here, since Windows takes them from a registry that often calls scripts plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LONGEST_MESSAGE = 8 << 20
_LONGEST_SILENCE = 0.25
_SHORTEST_TURN = 1 / 40
_REST_FOR_EACH_SECOND_OF_WORK = 3
"""All pages together take at most a quarter of a core."""


class Shown(NamedTuple):
    stage: str
    moment: Moment | None


class Page:
    def __init__(self, job: Job, feeds: Feeds) -> None:
        self.token = secrets.token_urlsafe(18)
        self.ticket: str | None = secrets.token_urlsafe(18)
        """Good for one visit. It opens the browser, whose arguments other users can read."""
        self.viewers: set[web.WebSocketResponse] = set()
        self.was_seen = False
        self.wants_camera = any(task.input.location == LOCATION for task in job.tasks)
        self._job, self._feeds = job, feeds
        self._scenes, self._tuner = Scenes(job), Tuner(job)
        self._sender: web.WebSocketResponse | None = None
        self._turn, self._next_turn = asyncio.Lock(), 0.0

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._guard])
        app.router.add_get("/{token}/watch", self._watch)
        app.router.add_get("/{token}/camera", self._take_camera)
        app.router.add_get("/{token}/{file:[^/]*}", self._file)
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Host stops DNS rebinding, and Origin other sites. Any port will do: tunnels change it."""
        host = request.headers.get("Host", "")
        name, _, port = host.rpartition(":")
        token = request.match_info.get("token", "").encode(errors="replace")
        is_local = (name if port.isdigit() else host) in _LOOPBACK_NAMES
        is_local &= request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        if is_local and self.ticket and secrets.compare_digest(token, self.ticket.encode()):
            self.ticket = None
            raise web.HTTPFound(f"/{self.token}/")
        if not (is_local and secrets.compare_digest(token, self.token.encode())):
            raise web.HTTPForbidden(text="Open the whole address that streamface printed.\n")
        return await handler(request)

    async def _file(self, request: web.Request) -> web.Response:
        path = _FILES.get(request.match_info["file"] or "index.html")
        if path is None:
            raise web.HTTPNotFound
        kind = _TYPES[path.suffix]
        return web.Response(text=path.read_text("utf-8"), content_type=kind, headers=_HEADERS)

    async def _watch(self, request: web.Request) -> web.WebSocketResponse:
        """A page asks for each scene when it has drawn the last, so nothing queues for it."""
        socket = await _opened(request)
        self.viewers.add(socket)
        self.was_seen = True
        shown = Shown("", None)
        try:
            await socket.send_json(self._pipeline())
            async for message in socket:
                match json.loads(message.data):
                    case {"show": str(stage), "input": int(position), "frozen": bool(frozen)}:
                        feed = self._feeds.all[position]
                        shown = await self._show(socket, feed, stage, frozen, shown)
                    case {"stage": str(stage), "option": str(option), "value": value}:
                        await self._change(socket, stage, option, value)
        except (ConnectionError, LookupError, TypeError, ValueError):
            await socket.close()
        finally:
            self.viewers.discard(socket)
        return socket

    def _pipeline(self) -> dict[str, Any]:
        graph = self._job.graph
        return {
            "name": graph.name,
            "about": graph.about,
            "inputs": [feed.label for feed in self._feeds.all],
            "live": self._job.live,
            "private": self._scenes.private,
            "locked": self._tuner.locked,
            "camera": self._camera_wishes() if self.wants_camera else None,
            "stages": stages_as_data(graph, self._tuner),
            "yaml": as_yaml(self._job.whole_graph),
        }

    def _camera_wishes(self) -> dict[str, Any]:
        source = self._job.graph.nodes[0].make(Context())
        return {"size": source.camera_size, "rate": source.camera_rate}

    async def _change(
        self, socket: web.WebSocketResponse, stage: str, option: str, value: object
    ) -> None:
        runs = [feed.moment.run for feed in self._feeds.all if feed.moment]
        try:
            self._tuner.change(stage, option, value, runs)
        except ValueError as error:
            await socket.send_json({"refused": f"{option}: {error}"})
        for viewer in self.viewers - {socket}:  # a stalled page must not hold this one up
            asyncio.ensure_future(viewer.send_json(self._pipeline())).add_done_callback(_ignore)
        await socket.send_json(self._pipeline())

    async def _show(
        self, socket: web.WebSocketResponse, feed: Feed, stage: str, frozen: bool, last: Shown
    ) -> Shown:
        if stage not in (node.name for node in self._job.graph.nodes):
            raise LookupError(stage)
        if stage == last.stage and frozen:
            await asyncio.sleep(_LONGEST_SILENCE / 2)
        elif stage == last.stage:
            await asyncio.to_thread(self._feeds.wait_for_news, feed, last.moment, _LONGEST_SILENCE)
        async with self._turn:
            await asyncio.sleep(self._next_turn - monotonic())
            began, work_began = monotonic(), thread_time()
            now = Shown(stage, last.moment if frozen and last.moment else feed.moment)
            scene = self._scenes.of(now.moment, stage) if now.moment and now != last else None
            rest = (thread_time() - work_began) * _REST_FOR_EACH_SECOND_OF_WORK
            self._next_turn = max(began + _SHORTEST_TURN, monotonic() + rest)
        state = {"label": feed.label, "finished": self._feeds.finished, **feed.figures()}
        await socket.send_bytes(_packed(stage, state, scene))
        return now

    async def _take_camera(self, request: web.Request) -> web.WebSocketResponse:
        """Each picture is answered when the next is due: a hidden tab's own timers barely run."""
        socket = await _opened(request)
        if self._sender is not None or not self.wants_camera:
            await socket.close(message=b"Another page is already sending its camera.")
            return socket
        self._sender, period = socket, 1 / (self._camera_wishes()["rate"] or 30)
        due = monotonic()
        try:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    with suppress(Full):
                        INBOX.uploads.put_nowait(Upload(b64decode(message.data), monotonic()))
                due = max(due + period, monotonic())
                await asyncio.sleep(due - monotonic())
                await socket.send_str("next")
        except (ConnectionError, ValueError):
            await socket.close()
        finally:
            self._sender = None
            with suppress(Full):
                INBOX.uploads.put_nowait(None)
        return socket


async def _opened(request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(max_msg_size=_LONGEST_MESSAGE, compress=False)
    await socket.prepare(request)
    return socket


def _packed(stage: str, state: dict[str, Any], scene: Scene | None) -> bytes:
    """The length of a JSON head, the head, the JPEG and the mask."""
    facts, jpeg, mask = scene or (None, b"", b"")
    head = json.dumps({"stage": stage, "state": state, "scene": facts, "jpeg": len(jpeg)}).encode()
    return len(head).to_bytes(4, "big") + head + jpeg + mask


def _ignore(sending: "asyncio.Future[None]") -> None:
    if not sending.cancelled():
        sending.exception()
