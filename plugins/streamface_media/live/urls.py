"""The URLs of streams: their logins, and their errors in words that hold no password."""

import errno
import os
import re
import shutil
import socket
import ssl
import string
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import av
import certifi

from streamface import StreamfaceError, Unreachable, UsageError, without_secrets

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# Not `host:554/a@b`, where what follows the colon is a port.
_LOGIN = re.compile(r"(?<=://)([^/:]*):(?!\d+/)(.*)@(?=[^@]*$)", re.DOTALL)
_REFUSALS = (av.HTTPUnauthorizedError, av.HTTPForbiddenError)
_TLS_PORTS = {"https": 443, "rtmps": 443, "rtsps": 322}
_GREETINGS = {
    "rtsp": (554, b"OPTIONS * RTSP/1.0\r\nCSeq: 1\r\n\r\n"),
    "rtmp": (1935, b"\x03" + bytes(1536)),
}


def for_ffmpeg(url: str) -> str:
    """With each `${NAME}` taken from the environment, and a password escaped if it is not yet."""

    def variable(found: re.Match[str]) -> str:
        if found[1] not in os.environ:
            raise UsageError(f"{without_secrets(url)} needs the environment variable {found[1]}")
        return quote(os.environ[found[1]], safe="")

    def escaped(found: re.Match[str]) -> str:
        parts = (re.sub(r"%(?![0-9a-fA-F]{2})", "%25", part) for part in found.groups())
        return ":".join(quote(part, safe="%") for part in parts) + "@"

    scheme, _, rest = _VARIABLE.sub(variable, url).partition("://")
    return _LOGIN.sub(escaped, f"{scheme.lower()}://{rest}", count=1)


def tls_options(url: str, timeout: float) -> dict[str, str]:
    """FFmpeg would send a password to whoever answers, unless it is told to verify."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", *_TLS_PORTS):  # plain HTTP may redirect to HTTPS
        return {}
    trusted = os.environ.get("SSL_CERT_FILE") or certifi.where()
    if parts.scheme in _TLS_PORTS:
        # FFmpeg reports a bad certificate as a broken connection, so ask once more for the cause.
        address = parts.hostname, parts.port or _TLS_PORTS[parts.scheme]
        try:
            with socket.create_connection(address, timeout) as plain:
                context = ssl.create_default_context(cafile=trusted)
                context.wrap_socket(plain, server_hostname=parts.hostname).close()
        except ssl.SSLCertVerificationError as error:
            raise StreamfaceError(
                f"the certificate of {parts.hostname} is not trusted ({error.verify_message}); "
                "to trust it, set SSL_CERT_FILE to a PEM file that holds it"
            ) from None
        except OSError:
            pass  # FFmpeg meets the same outage, and its error is retried
    return {"tls_verify": "1", "ca_file": trusted}


def failure(error: av.FFmpegError | OSError, label: str) -> StreamfaceError:
    """Raise this `from None`: PyAV's own message ends with the whole URL."""
    if isinstance(error, _REFUSALS):
        return StreamfaceError(f"{label} refused the login; check the user name and the password")
    if isinstance(error, av.ExitError | TimeoutError):
        return Unreachable("timed out")
    if isinstance(error, av.EOFError) or error.errno == errno.EIO:
        return Unreachable("the connection broke off")
    return Unreachable(error.strerror or without_secrets(str(error)))


def download(url: str, path: Path, timeout: float) -> None:
    from urllib import request

    parts, logins = urlsplit(for_ffmpeg(url)), request.HTTPPasswordMgrWithDefaultRealm()
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    if parts.username:
        logins.add_password(None, bare, unquote(parts.username), unquote(parts.password or ""))
    handlers = request.HTTPBasicAuthHandler(logins), request.HTTPDigestAuthHandler(logins)
    address = quote(bare, safe=string.punctuation)
    with request.build_opener(*handlers).open(address, timeout=timeout) as response:
        with path.open("wb") as file:
            shutil.copyfileobj(response, file)
        if response.length:  # what was promised and has not come
            raise Unreachable("the connection broke off")


def await_answer(url: str, timeout: float) -> None:
    """PyAV holds the GIL while an output connects, so a silent server would freeze every thread."""
    parts = urlsplit(url)
    port, greeting = _GREETINGS[parts.scheme]
    with socket.create_connection((parts.hostname, parts.port or port), timeout) as connection:
        connection.sendall(greeting)
        connection.recv(1)
