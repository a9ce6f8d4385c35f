"""A loopback server in front of a real S3, which can misbehave in its place."""

import http.client
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict


@dataclass
class Reply:
    """A body that is not bytes is a stream of them, and ends with its connection."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


HANG_UP = Reply(0)


def error(status, code, more="", **headers):
    body = f'<?xml version="1.0" encoding="UTF-8"?>\n\n<Error><Code>{code}</Code>{more}</Error>'
    return Reply(status, body.encode(), {"Content-Type": "application/xml"} | headers)


class Proxy(ThreadingHTTPServer):
    """`interfere` sees each request, and returns a Reply, or None to let the real server answer."""

    def __init__(self, settings):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = urlsplit(settings.endpoint).netloc
        self.settings = replace(settings, endpoint=f"http://127.0.0.1:{self.server_port}")
        self.requests, self.interfere, self.bytes_per_second = [], lambda _: None, None

    def fail(self, times, reply, when=lambda _: True):
        """Gives `reply` to the first few requests that match."""
        replies = iter([reply] * times)
        self.interfere = lambda request: next(replies, None) if when(request) else None

    def handle_error(self, request, client_address):
        """Clients hang up on a server that misbehaves."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        url, body = urlsplit(self.path), self.read_body()
        request = Request(self.command, url.path, dict(parse_qsl(url.query, keep_blank_values=True)), self.headers)
        self.server.requests.append(request)
        reply = self.server.interfere(request) or self.forward(body)
        is_stream = not isinstance(reply.body, bytes)
        if reply is not HANG_UP:
            self.send_response_only(reply.status)
            for name, value in (({} if is_stream else {"Content-Length": len(reply.body)}) | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            for piece in () if self.command == "HEAD" else reply.body if is_stream else [reply.body]:
                self.wfile.write(piece)
        self.close_connection = is_stream or reply is HANG_UP

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer  # noqa: N815

    def read_body(self):
        body, size = bytearray(), int(self.headers.get("Content-Length", 0))
        while len(body) < size and (piece := self.rfile.read(min(2**15, size - len(body)))):
            body += piece
            if self.server.bytes_per_second:
                time.sleep(len(piece) / self.server.bytes_per_second)
        return bytes(body)

    def forward(self, body):
        connection = http.client.HTTPConnection(self.server.upstream, timeout=20)
        try:
            connection.request(self.command, self.path, body, dict(self.headers))
            response = connection.getresponse()
            headers = {name: value for name, value in response.getheaders() if name != "Transfer-Encoding"}
            return Reply(response.status, response.read(), headers)
        finally:
            connection.close()

    def log_message(self, *_):
        pass


@contextmanager
def proxy(settings):
    with Proxy(settings) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
