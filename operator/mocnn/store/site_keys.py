"""A key for an outside site: it reads the global model, writes that site's own updates, and nothing else."""

import secrets
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

import urllib3
from minio import MinioAdmin
from minio.credentials.providers import StaticProvider
from minio.error import MinioException

from mocnn.api.errors import MocnnError
from mocnn.store import S3Settings, S3Store, keys
from mocnn.store.connections import connections


def site_policy(store: S3Store, uid: str, site: str) -> dict[str, Any]:
    def allow(actions: list[str], folder: str) -> dict[str, Any]:
        resource = f"arn:aws:s3:::{store.url(folder).removeprefix('s3://')}/*"
        return {"Effect": "Allow", "Action": actions, "Resource": [resource]}

    reading = allow(["s3:GetObject"], keys.broadcast(uid))
    writing = allow(["s3:PutObject", "s3:AbortMultipartUpload"], keys.site(uid, site))
    return {"Version": "2012-10-17", "Statement": [reading, writing]}


def create_site_key(store: S3Store, uid: str, site: str, days: int) -> S3Settings:
    """It is a MinIO access key under the namespace's own."""
    own, url = store.settings, urlsplit(store.settings.endpoint)
    key = replace(own, access_key=f"site{secrets.token_hex(8)}", secret_key=secrets.token_hex(20), session_token="")
    try:
        admin = MinioAdmin(
            endpoint=url.netloc,
            credentials=StaticProvider(own.access_key, own.secret_key, own.session_token or None),
            region=own.region,
            secure=url.scheme == "https",
            http_client=connections(own, own.endpoint),
        )
        admin.add_service_account(
            access_key=key.access_key,
            secret_key=key.secret_key,
            policy=site_policy(store, uid, site),
            expiration=f"{datetime.now(UTC) + timedelta(days):%Y-%m-%dT%H:%M:%SZ}",
        )
    except (MinioException, urllib3.exceptions.HTTPError, ValueError):  # the last, if there is only a role
        raise MocnnError(
            "KeyRefused", "The storage did not make a key, as only MinIO can. Make one yourself from --policy."
        ) from None
    return key
