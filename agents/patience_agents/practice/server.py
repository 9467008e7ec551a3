"""The practice table as a page, served to this machine alone."""

import errno
import gc
import json
import secrets
import sys
import webbrowser
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any
from urllib.parse import parse_qsl

from patience_agents.practice.controller import STALE, Controller
from patience_agents.reports.assets import BOARD_SCRIPT, PAGE_STYLE, read_static
from patience_agents.reports.templating import render_template
from patience_gym.lowlevel import check_count

HOST = "127.0.0.1"
MAX_REQUEST = 4096  # bytes in a message
LONG_POLL = 20  # seconds for which a request waits for a change


def _hash_of(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


SCRIPT = BOARD_SCRIPT + read_static(__package__, "input.js", "panels.js", "table.js", "page.js")
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src {_hash_of(SCRIPT)}; style-src {_hash_of(PAGE_STYLE)}; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class PageServer(ThreadingTCPServer):
    """Serves one table on a port, or with port 0 on any that is free.

    It is not an `HTTPServer`, since that looks up this machine's name, which stalls some Macs.
    """

    daemon_threads = True
    request_queue_size = 32

    def __init__(self, controller: Controller, port: int = 0) -> None:
        # This lets a table start again on the port that it has just left. On Windows it would share one that is taken.
        self.allow_reuse_address = sys.platform != "win32"
        try:
            super().__init__((HOST, check_count("the port", port, 0, 65535)), _Handler)
        except OSError as error:
            cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
            raise ValueError(f"port {port} {cause}: choose another, or leave the port out for a free one") from None
        self.controller = controller
        self.port = self.server_address[1]
        self.token = secrets.token_urlsafe(24)
        self.hosts = {f"{name}:{self.port}".removesuffix(":80") for name in (HOST, "localhost")}
        self.url = f"http://{HOST}:{self.port}/?token={self.token}"


def serve(controller: Controller, port: int) -> None:
    """Serve a table and open it in the browser, until Ctrl-C."""
    with closing(controller), PageServer(controller, port) as server, _short_collections(), suppress(KeyboardInterrupt):
        print(f"The table is at {server.url}\nCtrl-C closes it.", flush=True)
        Thread(target=webbrowser.open, args=[server.url], daemon=True).start()  # Some browsers do not return.
        server.serve_forever()


@contextmanager
def _short_collections() -> Iterator[None]:
    """Spare the objects that survive one full garbage collection from all later ones.

    Going through all the objects that Numba keeps would hold up a move.
    """

    def freeze_survivors(phase: str, info: dict[str, int]) -> None:
        if phase == "stop" and info["generation"] == 2:
            gc.freeze()

    gc.freeze()
    gc.collect()  # This finds nothing. It stops Python from putting off the next until there is much to do.
    gc.callbacks.append(freeze_survivors)
    try:
        yield
    finally:
        gc.callbacks.remove(freeze_survivors)
        gc.unfreeze()


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    protocol_version = "HTTP/1.1"
    timeout = 3 * LONG_POLL
    disable_nagle_algorithm = True  # With the buffer below, this sends each answer whole and at once.
    wbufsize = 1 << 18

    def handle(self) -> None:
        with suppress(ConnectionError):  # A tab was closed.
            super().handle()

    def finish(self) -> None:
        with suppress(ConnectionError):
            super().finish()

    def do_GET(self) -> None:
        if not self._is_admitted("/", "/state"):
            return
        if self.route == "/":
            self._answer(HTTPStatus.OK, render_template("practice.html", script=SCRIPT, style=PAGE_STYLE), "text/html")
            return
        controller = self.server.controller
        known = self.query.get("after")
        with controller.changed:
            controller.changed.wait_for(lambda: str(controller.revision) != known, LONG_POLL)
        self._answer_state(HTTPStatus.OK)

    def do_POST(self) -> None:
        if not self._is_admitted("/message"):
            return
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "A message states its length.")
        elif len(length) > 9 or int(length) > MAX_REQUEST:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A message has at most {MAX_REQUEST:,} bytes.")
        else:
            error = self.server.controller.receive(self.rfile.read(int(length)))
            status = {None: HTTPStatus.OK, STALE: HTTPStatus.CONFLICT}.get(error, HTTPStatus.BAD_REQUEST)
            self._answer_state(status, error)

    def log_message(self, format: str, *arguments: Any) -> None:
        """Log nothing, since every request's line has the token."""

    def _is_admitted(self, *routes: str) -> bool:
        """Read the route and the query. Refuse the request unless it is from our own page, for one of these routes."""
        self.route, _, query = self.path.partition("?")
        self.query = dict(parse_qsl(query))
        host = self.headers.get("Host")
        if host not in self.server.hosts or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            self._refuse(HTTPStatus.FORBIDDEN, "The table answers only its own page, on this machine.")
        elif not secrets.compare_digest(self.query.get("token", "").encode(), self.server.token.encode()):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the whole address that was printed, with its token.")
        elif self.route not in routes:
            self._refuse(HTTPStatus.NOT_FOUND, "The table has no such page.")
        else:
            return True
        return False

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._answer(status, reason, "text/plain", Connection="close")  # Any body has been left unread.

    def _answer_state(self, status: HTTPStatus, error: str | None = None) -> None:
        self._answer(status, json.dumps({"error": error, "state": self.server.controller.state}), "application/json")

    def _answer(self, status: HTTPStatus, text: str, kind: str, **more: str) -> None:
        body = text.encode()
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body)), **HEADERS, **more}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
