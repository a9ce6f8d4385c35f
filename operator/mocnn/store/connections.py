"""Pools of connections to a bucket's endpoint."""

import http.client
import io
import re
import ssl
import time
import urllib.request
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from mocnn.store.settings import S3Settings
from mocnn.store.tls import lenient

_NEARBY = re.compile(r"localhost|127\.0\.0\.1|::1|.*\.svc(\.cluster\.local)?")


def connections(settings: S3Settings, endpoint: str, reply_seconds: float | None = None) -> urllib3.PoolManager:
    """`reply_seconds` bounds each whole reply. A socket's timeout can't, as every byte that arrives restarts it."""
    options: dict[str, Any] = {"maxsize": 32, "timeout": urllib3.Timeout(connect=3, read=10), "retries": False}
    if urlsplit(endpoint).scheme == "https":
        context = ssl.create_default_context(cafile=settings.ca_bundle or None, cadata=settings.ca_cert or None)
        options["ssl_context"] = lenient(context)
    pools: urllib3.PoolManager
    if proxy := _proxy_for(endpoint):
        login = urllib3.make_headers(proxy_basic_auth=proxy.auth and unquote(proxy.auth))
        pools = urllib3.ProxyManager(proxy._replace(auth=None).url, proxy_headers=login, **options)
    else:
        pools = urllib3.PoolManager(**options)
    if reply_seconds:
        pools.pool_classes_by_scheme = _pools_with_deadline(reply_seconds)
    return pools


def _proxy_for(endpoint: str) -> urllib3.util.Url | None:
    """HTTPS_PROXY, HTTP_PROXY and NO_PROXY decide. No proxy could reach a forwarded port or a cluster's Service."""
    url = urlsplit(endpoint)
    proxy = urllib.request.getproxies().get(url.scheme)
    if not proxy or _NEARBY.fullmatch(url.hostname or "") or urllib.request.proxy_bypass(url.netloc):
        return None
    try:
        return urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    except ValueError:  # its text may hold the password
        raise ValueError(f"{url.scheme.upper()}_PROXY is not a URL") from None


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
