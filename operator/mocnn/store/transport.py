"""Carries the minio client's requests, and adds what it lacks: backoff, timeouts that suit slow links, and caps."""

import io
import itertools
import math
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import tenacity
import urllib3
from urllib3 import BaseHTTPResponse

from mocnn.store import limits
from mocnn.store.base import Progress

_CHUNK_BYTES = 2**16
_CONNECT_SECONDS, _REPLY_SECONDS = 3, 10
_MAX_REQUESTS = 20_000  # an upload has at most 10,000 parts, so this ends a listing whose pages never end
_ERROR_DOCUMENT = re.compile(rb"\s*(<\?xml[^>]*>)?\s*<Error[\s>]")
_BUSY = (HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.TOO_MANY_REQUESTS)
_FAULTY = (HTTPStatus.INTERNAL_SERVER_ERROR, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)
_OBJECTS = (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT)
_BACKOFF = tenacity.wait_random_exponential(multiplier=0.25, min=0.1, max=15)


@dataclass(frozen=True)
class Patience:
    """How long a store is waited for."""

    tries: int
    """These are for a request that the store is too busy for, and for an upload's part whose connection broke."""
    slowest_link: int
    """It is in bytes a second, and allows for a body that has been sent but still lies in buffers on the way."""
    call_seconds: float | None
    """It bounds a whole read, write or listing."""


PATIENT = Patience(tries=9, slowest_link=5_000, call_seconds=None)
IMPATIENT = Patience(tries=3, slowest_link=1_000_000, call_seconds=120)
"""The operator serves other buckets too, and will take another pass anyway."""


class BadReplyError(urllib3.exceptions.HTTPError):
    """Its message is safe to show."""


class Transport(urllib3.PoolManager):
    """The requests of one call to a store. It is a PoolManager only because minio accepts nothing else."""

    def __init__(self, pools: urllib3.PoolManager, patience: Patience, progress: Progress | None = None) -> None:
        super().__init__()
        self._pools, self._patience, self._progress = pools, patience, progress
        self._deadline = time.monotonic() + (patience.call_seconds or math.inf)
        self._requests = itertools.count(1)

    def urlopen(self, method: str, url: str, **request: Any) -> BaseHTTPResponse:  # type: ignore[override]
        if next(self._requests) > _MAX_REQUESTS:
            raise BadReplyError(f"a listing of over {_MAX_REQUESTS:,} pages")
        retrying = tenacity.Retrying(
            retry=lambda state: state.attempt_number < self._tries(_outcome(state), is_part="partNumber=" in url),
            wait=lambda state: max(_BACKOFF(state), _least_wait(_outcome(state))),
        )
        return retrying(self._exchange, method, url, **request)

    def _tries(self, outcome: BaseHTTPResponse | BaseException, is_part: bool) -> int:
        if isinstance(outcome, BaseHTTPResponse):
            if outcome.status in _BUSY:
                return self._patience.tries
            return 3 if outcome.status in _FAULTY else 1
        if isinstance(outcome, BadReplyError) or not isinstance(outcome, urllib3.exceptions.HTTPError):
            return 1
        if isinstance(outcome, urllib3.exceptions.ReadTimeoutError):
            return 2  # each try has already waited as long as the slowest link would need
        # Giving up on a part loses all those before it. Otherwise, only a stale connection is worth a second try.
        return self._patience.tries if is_part else 2

    def _exchange(
        self, method: str, url: str, body: bytes | None = None, headers: Any = None, preload_content: bool = True
    ) -> BaseHTTPResponse:
        self._check_deadline()
        sent, arrived = 0, False
        report = self._progress if method == "PUT" else None

        def count(size: int) -> None:
            nonlocal sent
            sent += size
            if report:
                report(size)

        # urllib3 sends under the connect timeout, so that must allow for the body too.
        allowance = len(body or b"") / self._patience.slowest_link
        try:
            reply = self._pools.urlopen(
                method,
                url,
                redirect=False,
                body=self._in_chunks(body, count) if body else body,
                headers=headers,
                timeout=urllib3.Timeout(connect=_CONNECT_SECONDS + allowance, read=_REPLY_SECONDS + allowance),
                preload_content=False,
            )
            is_object = not preload_content and reply.status in _OBJECTS
            reply = reply if is_object else _read_whole(reply)
            arrived = reply.status == HTTPStatus.OK
            return reply
        finally:
            if not arrived and sent:
                count(-sent)

    def _in_chunks(self, body: bytes, count: Callable[[int], None]) -> Iterator[bytes]:
        for start in range(0, len(body), _CHUNK_BYTES):
            self._check_deadline()
            yield (chunk := body[start : start + _CHUNK_BYTES])
            count(len(chunk))

    def _check_deadline(self) -> None:
        if time.monotonic() > self._deadline:
            raise BadReplyError(f"no end within {self._patience.call_seconds} s")


def _outcome(state: tenacity.RetryCallState) -> BaseHTTPResponse | BaseException:
    assert state.outcome
    outcome: BaseHTTPResponse | BaseException = state.outcome.exception() or state.outcome.result()
    return outcome


def _least_wait(outcome: BaseHTTPResponse | BaseException) -> float:
    """Cloudflare's R2 and Google's store allow one write a second to a key."""
    return 1 if isinstance(outcome, BaseHTTPResponse) and outcome.status == HTTPStatus.TOO_MANY_REQUESTS else 0


def _read_whole(reply: BaseHTTPResponse) -> BaseHTTPResponse:
    """A copy in memory, where minio would read without limit."""
    content = io.BytesIO()
    if not copy_reply(reply, content, limits.REPLY_BYTES):
        raise BadReplyError(f"a reply of over {limits.REPLY_BYTES:,} bytes")
    body, status, headers = content.getvalue().lstrip(), reply.status, reply.headers.copy()
    if b"<!ENTITY" in body:  # they can expand to any size
        raise BadReplyError("a reply that declares XML entities")
    if _ERROR_DOCUMENT.match(body):
        headers["Content-Type"] = "application/xml"
        if status == HTTPStatus.OK:  # Amazon sends 200 before it joins an upload's parts, and any error after
            status = HTTPStatus.SERVICE_UNAVAILABLE
    return urllib3.HTTPResponse(io.BytesIO(body), headers, status, decode_content=False, enforce_content_length=False)


def copy_reply(reply: BaseHTTPResponse, target: io.BufferedIOBase, limit: int) -> bool:
    """Returns False, as soon as that is known, if the reply is longer than `limit`."""
    try:
        if (reply.length_remaining or 0) > limit:
            return False
        for chunk in reply.stream(2**20):
            if target.tell() + len(chunk) > limit:
                return False
            target.write(chunk)
        return True
    finally:
        reply.close()
        reply.release_conn()
