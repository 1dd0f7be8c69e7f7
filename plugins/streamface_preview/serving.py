"""Serves the page on loopback, from a thread of its own, for as long as a job runs."""

import asyncio
import logging
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from streamface import Job, Observer, UsageError
from streamface_preview.app import Page
from streamface_preview.feeds import Feeds
from streamface_vision.browser_camera import INBOX

PORT_VARIABLE = "STREAMFACE_PREVIEW_PORT"
_POLL_SECONDS = 0.2
_RELOAD_SECONDS = 2.0

log = logging.getLogger("streamface")


@contextmanager
def serving(job: Job) -> Iterator[Observer]:
    feeds = Feeds(job)
    page, listener, over = Page(job, feeds), _listener(), threading.Event()
    site = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread = threading.Thread(
        target=lambda: asyncio.run(_serve(page, listener, over)), name="preview", daemon=True
    )
    thread.start()
    INBOX.is_served = page.wants_camera
    log.warning("Preview: %s/%s/", site, page.token)
    if _has_browser():
        threading.Thread(
            target=webbrowser.open, args=[f"{site}/{page.ticket}/"], daemon=True
        ).start()
    try:
        yield feeds
        feeds.finished = True
        if feeds.is_playback and feeds.all[0].moment:
            _stay_while_watched(job, page)
    finally:
        INBOX.is_served = False
        over.set()
        thread.join(_POLL_SECONDS)


def _listener() -> socket.socket:
    port = os.environ.get(PORT_VARIABLE) or "0"
    try:
        return socket.create_server(("127.0.0.1", int(port)))
    except (OSError, OverflowError, ValueError) as error:
        raise UsageError(f"cannot listen on {PORT_VARIABLE}={port}: {error}") from None


async def _serve(page: Page, listener: socket.socket, over: threading.Event) -> None:
    # Its log would hold the token, and a traceback for every malformed request.
    silent = logging.Logger("preview", logging.CRITICAL)
    runner = web.AppRunner(
        page.application(), access_log=None, logger=silent, shutdown_timeout=0.02
    )
    await runner.setup()
    await web.SockSite(runner, listener).start()
    while not over.is_set():
        await asyncio.sleep(_POLL_SECONDS / 2)
    await runner.cleanup()


def _has_browser() -> bool:
    """On Linux without a display, `webbrowser` would start a text browser in this terminal."""
    on_desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    return bool(os.environ.get("BROWSER") or (on_desktop and sys.stderr.isatty()))


def _stay_while_watched(job: Job, page: Page) -> None:
    """A photo or a short clip is over before anyone has looked into its stages."""

    def is_wanted() -> bool:
        return bool(page.viewers) or (not page.was_seen and sys.stderr.isatty())

    if is_wanted() and not job.stop.is_set():
        log.warning("Finished. Close the page, or press Ctrl-C, to exit.")
        while is_wanted() and not job.stop.wait(_RELOAD_SECONDS):
            pass
