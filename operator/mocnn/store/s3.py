"""A store in an S3 bucket."""

import io
import itertools
import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar
from urllib.parse import urlsplit

from minio import Minio
from minio.datatypes import Object
from minio.error import S3Error, ServerError
from minio.helpers import check_bucket_name, check_object_name
from urllib3 import BaseHTTPResponse

from mocnn.api.errors import BlockedError
from mocnn.store import faults, keys, limits
from mocnn.store.base import Entry, Progress, Store
from mocnn.store.connections import connections
from mocnn.store.credentials import provider_of
from mocnn.store.downloads import download
from mocnn.store.settings import S3Settings
from mocnn.store.transport import PATIENT, BadReplyError, Patience, Transport, copy_reply

T = TypeVar("T")

_SMALL_WRITE_BYTES = 4096
_MOST_VERSIONS = 10_000


class S3Store(Store):
    """A bucket, or a folder in one. Every read keeps to the caps in `limits`."""

    def __init__(self, settings: S3Settings, patience: Patience = PATIENT) -> None:
        self.settings, self._patience = settings, patience
        self._bucket = settings.bucket
        self._frees_versions: bool | None = None
        self._prefix = f"{settings.prefix}/" if settings.prefix else ""
        with faults.validating():
            self._endpoint = urlsplit(settings.endpoint)
            scheme, path = self._endpoint.scheme, self._endpoint.path
            if scheme not in ("http", "https") or path.strip("/") or self._endpoint.username:
                raise ValueError("AWS_ENDPOINT_URL must be http://HOST or https://HOST, with a port at most")
            if settings.addressing_style not in ("", "auto", "path", "virtual"):
                raise ValueError("MOCNN_ADDRESSING_STYLE must be path or virtual")
            check_bucket_name(self._bucket, s3_check=settings.endpoint.endswith(".amazonaws.com"))
            self._pools = connections(settings, settings.endpoint, patience.call_seconds)
            self._credentials = provider_of(settings, patience)
            self._client()  # it checks the endpoint and the region

    @classmethod
    def holding(cls, url: str, settings: S3Settings) -> tuple[Self, str]:
        """The store and key that an s3://BUCKET/KEY names, reached with these settings' endpoint and keys."""
        bucket, _, key = url.removeprefix("s3://").rstrip("/").partition("/")
        return cls(replace(settings, bucket=bucket, prefix="")), key

    def url(self, key: str) -> str:
        return f"s3://{self._bucket}/{self._prefix}{key}"

    def read(self, key: str) -> bytes | None:
        if not (reply := self._get(key)):
            return None
        buffer, limit = io.BytesIO(), limits.memory_limit(key)
        with faults.explained(self.settings, key):
            if not copy_reply(reply, buffer, limit):
                raise limits.TooLargeError(key, limit)
        limits.check_content(key, content := buffer.getvalue())
        return content

    def write(self, key: str, content: bytes) -> str:
        limits.check_content(key, content)
        return self._send(key, io.BytesIO(content), len(content))

    def fetch(self, key: str, scratch: Path) -> Path | None:
        path, size = scratch / uuid.uuid4().hex, None
        try:
            with faults.explained(self.settings, key):
                size = download(partial(self._get, key), path, limits.FILE_BYTES)
        finally:
            if size is None or size > limits.FILE_BYTES:  # or each retry would leave its own half of the object
                path.unlink(missing_ok=True)
        if size and size > limits.FILE_BYTES:
            raise limits.TooLargeError(key, limits.FILE_BYTES)
        return None if size is None else path

    def upload(self, key: str, file: Path, progress: Progress | None = None) -> None:
        with file.open("rb") as source:
            self._send(key, source, file.stat().st_size, progress)

    def stat(self, key: str) -> Entry | None:
        place = self._place(key)

        def head(client: Minio) -> Entry | None:
            try:
                return self._entry(client.stat_object(bucket_name=self._bucket, object_name=place))
            except (S3Error, ServerError) as error:
                if _is_missing(error):
                    return None
                # The reply to a HEAD has no body, so only a GET tells what is wrong.
                client.get_object(bucket_name=self._bucket, object_name=place).close()
                raise

        return self._call(key, head)

    def entries(self, folder: str) -> Iterator[Entry]:
        return self.starting_with(f"{folder}/" if folder else "")

    def starting_with(self, start: str) -> Iterator[Entry]:
        def first_page(client: Minio) -> Iterator[Object]:
            listing = client.list_objects(bucket_name=self._bucket, prefix=self._prefix + start, recursive=True)
            return itertools.chain(list(itertools.islice(listing, 1)), listing)

        listing = self._call(start, first_page)
        with faults.explained(self.settings, start):
            for count, found in enumerate(listing or (), 1):
                if count > limits.LISTED_OBJECTS:
                    raise limits.TooLargeError(self.url(start), limits.LISTED_OBJECTS, "objects")
                yield self._entry(found)

    def delete(self, key: str) -> None:
        place = self._place(key)
        self._call(key, lambda client: client.remove_object(bucket_name=self._bucket, object_name=place))
        self._remove_versions(key)

    def _remove_versions(self, key: str) -> None:
        """Removes those that are out of view, if the bucket allows it. The oldest go first, and a marker last."""
        place = self._place(key)

        def remove(client: Minio) -> None:
            if self._frees_versions is None:
                self._frees_versions = bool(client.get_bucket_versioning(bucket_name=self._bucket).status)
            if not self._frees_versions:
                return
            listing = client.list_objects(bucket_name=self._bucket, prefix=place, include_version=True)
            listed = list(itertools.islice(listing, _MOST_VERSIONS))
            versions = [each for each in listed if each.object_name == place and each.version_id]
            hidden = [each for each in reversed(versions) if each.is_latest == "false"]
            markers = [each for each in versions if each.is_delete_marker and each.is_latest == "true"]
            for each in hidden + markers if len(listed) < _MOST_VERSIONS else hidden:
                client.remove_object(bucket_name=self._bucket, object_name=place, version_id=each.version_id)

        try:
            self._call(key, remove)
        except BlockedError as error:
            if error.reason == "StorageDenied" or "NotImplemented" in error.message:
                self._frees_versions = False

    def _get(self, key: str, headers: dict[str, str] | None = None) -> BaseHTTPResponse | None:
        request: dict[str, Any] = {"object_name": self._place(key), "request_headers": headers}
        return self._call(key, lambda client: client.get_object(bucket_name=self._bucket, **request))

    def _send(self, key: str, source: BinaryIO, size: int, progress: Progress | None = None) -> str:
        place = self._place(key)

        def put(client: Minio) -> str:
            source.seek(0)
            try:
                written = client.put_object(bucket_name=self._bucket, object_name=place, data=source, length=size)
            except S3Error as error:
                if size > _SMALL_WRITE_BYTES and faults.may_lack_room(error):
                    self._check_room(size)
                raise
            if not written.etag:
                raise BadReplyError("a write that was not confirmed")
            if written.version_id and key.startswith(keys.RESOURCES):  # these are replaced every few seconds
                self._remove_versions(key)
            return written.etag

        if version := self._call(key, put, progress):
            return version
        raise BlockedError("StorageUnavailable", f"{self.settings.endpoint} did not store {key}.")

    def _check_room(self, size: int) -> None:
        """MinIO says that it is full only to a small write. One that fills the disk midway fails in other ways.

        The small write that tells the cases apart also leaves word for the operator: see `check_health`.
        """
        try:
            self.write(keys.REFUSED_WRITE, str(size).encode())
        except BlockedError as small:
            if small.reason == "StorageFull":
                raise
            return
        raise faults.full(self.settings, f"takes small writes but not one of {size:,} bytes, so it is probably full")

    def _call(self, key: str, call: Callable[[Minio], T], progress: Progress | None = None) -> T | None:
        """Returns None if there is no such object."""
        with faults.explained(self.settings, key):
            for is_last_try in (False, True):
                try:
                    return call(self._client(progress))
                except S3Error as error:
                    if _is_missing(error):
                        break
                    if is_last_try or not self._adapt_to(error):
                        raise
        return None

    def _adapt_to(self, error: S3Error) -> bool:
        """Move to the bucket's own region, or renew a role's key. Returns whether the call is worth repeating."""
        if error.code in faults.EXPIRED and self.settings.role:
            self._credentials = provider_of(self.settings, self._patience)
            return True
        region = faults.region_named_by(error)
        if region and error.code in faults.WRONG_REGION:
            self.settings = replace(self.settings, region=region)
            return True
        return False

    def _client(self, progress: Progress | None = None) -> Minio:
        """One for each call, as a transport is. They share their connections."""
        client = Minio(
            endpoint=self._endpoint.netloc,
            secure=self._endpoint.scheme == "https",
            region=self.settings.region,
            credentials=self._credentials,
            http_client=Transport(self._pools, self._patience, progress),
        )
        if self.settings.addressing_style == "virtual":
            client.enable_virtual_style_endpoint()  # type: ignore[no-untyped-call]
        elif self.settings.addressing_style == "path":
            client.disable_virtual_style_endpoint()  # type: ignore[no-untyped-call]
        return client

    def _place(self, key: str) -> str:
        with faults.validating():
            check_object_name(self._prefix + key)
        return self._prefix + key

    def _entry(self, found: Object) -> Entry:
        key = str(found.object_name).removeprefix(self._prefix)
        return Entry(key, found.size or 0, found.etag or "", found.last_modified)


def _is_missing(error: Exception) -> bool:
    """The last two say that the part which was asked for is not there."""
    return isinstance(error, S3Error) and error.code in ("NoSuchKey", "InvalidRange", "PreconditionFailed")
