"""Serving the explorer to this computer alone. Each request carries its own setting, so viewers share nothing."""

import threading
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from overparam.report.explorer.page import as_json, page
from overparam.report.explorer.values import STOPS, Key, Stops, block, keys, measure_now

_HOST = "127.0.0.1"
_MOST_SEEDS = 10**6


class Server(ThreadingHTTPServer):
    """Port 0 takes any that is free."""

    def __init__(self, port: int, stops: Stops = STOPS) -> None:
        super().__init__((_HOST, port), _Handler)
        self.stops, self.keys, self.page = stops, {str(key): key for key in keys(stops)}, page(stops, None).encode()
        self.address = f"http://{_HOST}:{self.server_port}/"
        self._turns = threading.Lock()  # a measurement sets the whole process's limit on threads
        self.block = cache(self._block)

    def _block(self, key: Key) -> bytes:
        with self._turns:
            return as_json(block(key, self.stops, with_measurement=False))

    def measure(self, key: Key, ratio: float, ridge: float, noise: float, seed: int) -> bytes:
        with self._turns:
            return as_json(measure_now(key, self.stops, ratio, ridge, noise, seed))


class _Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        # Another site can point a name of its own at this computer, but cannot hide that name.
        if self.headers.get("Host", "").rsplit(":", 1)[0] not in (_HOST, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif address.path == "/":
            self._send(self.server.page, "text/html; charset=utf-8")
        elif address.path in ("/block", "/measure"):
            self._send_values(address.path, dict(parse_qsl(address.query)))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send_values(self, path: str, query: dict[str, str]) -> None:
        """Only the page's own stops are taken, so no request can ask for much work."""
        try:
            key = self.server.keys[query["key"]]
            seed = range(_MOST_SEEDS)[int(query.get("seed", 0))]
            if path == "/measure":
                ratio, ridge, noise = (self._stop(name, query[name]) for name in ("ratio", "ridge", "noise"))
        except (LookupError, ValueError):
            self.send_error(HTTPStatus.BAD_REQUEST, "That is no setting of the page")
            return
        body = self.server.measure(key, ratio, ridge, noise, seed) if path == "/measure" else self.server.block(key)
        self._send(body, "application/json")

    def _stop(self, name: str, text: str) -> float:
        """The stop of this control that `text` names. It raises `ValueError` if there is none."""
        stops = self.server.stops[name]
        return stops[stops.index(float(text))]

    def _send(self, body: bytes, kind: str) -> None:
        with suppress(ConnectionError):  # the viewer has left
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        """A line for each request would bury the address."""
