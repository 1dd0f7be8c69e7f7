"""Certificates are verified before a password is sent."""

import os
import shutil
import ssl
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_only_a_trusted_server_is_read(cli, clip, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext"
    files = ["subjectAltName=DNS:localhost", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    handler = partial(SimpleHTTPRequestHandler, directory=clip.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        call = ["run", "detect", "-i", f"https://me:secret@localhost:{server.server_port}/clip.mp4"]
        refused = cli(*call, status=1).stderr
        read = cli(*call, env=os.environ | {"SSL_CERT_FILE": str(certificate)}).stdout
        server.shutdown()
    assert "is not trusted" in refused
    assert "secret" not in refused + read
    assert len(read.splitlines()) == 30
