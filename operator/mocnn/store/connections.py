"""Pools of connections to a bucket's endpoint."""

import http.client
import io
import ssl
import time
from typing import Any
from urllib.parse import urlsplit

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from mocnn.store.settings import S3Settings


def connections(settings: S3Settings, reply_seconds: float | None = None) -> urllib3.PoolManager:
    """`reply_seconds` bounds each whole reply. A socket's timeout can't, as every byte that arrives restarts it."""
    uses_tls = urlsplit(settings.endpoint).scheme == "https" or bool(settings.role)
    pools = urllib3.PoolManager(
        maxsize=32,
        timeout=urllib3.Timeout(connect=3, read=10),
        retries=False,
        ssl_context=ssl.create_default_context(cadata=settings.ca_cert or None) if uses_tls else None,
    )
    if reply_seconds:
        pools.pool_classes_by_scheme = _pools_with_deadline(reply_seconds)
    return pools


def _pools_with_deadline(seconds: float) -> dict[str, Any]:
    class Reply(http.client.HTTPResponse):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            self.fp = io.BufferedReader(_DeadlineReader(self.fp, time.monotonic() + seconds))

    class Plain(urllib3.HTTPConnectionPool):
        class ConnectionCls(HTTPConnection):
            response_class = Reply

    class Secure(urllib3.HTTPSConnectionPool):
        class ConnectionCls(HTTPSConnection):
            response_class = Reply

    return {"http": Plain, "https": Secure}


class _DeadlineReader(io.RawIOBase):
    def __init__(self, source: io.BufferedReader, deadline: float) -> None:
        self._source, self._deadline = source, deadline

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if time.monotonic() > self._deadline:
            raise TimeoutError
        return self._source.readinto1(buffer)

    def close(self) -> None:
        self._source.close()
        super().close()
