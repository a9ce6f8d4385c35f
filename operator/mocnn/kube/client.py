"""The one adapter over the kubernetes client. Objects are plain JSON, and every call has a timeout."""

import base64
import json
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import urllib3
from kubernetes.client import ApiClient, ApiException, Configuration

from mocnn.api import GROUP, VERSION
from mocnn.api.errors import BlockedError
from mocnn.registry import KINDS
from mocnn.store import S3Settings

Object = dict[str, Any]
STORAGE_SECRET = "mocnn-storage"
_GROUPS = {"jobs": "apis/batch/v1", "leases": "apis/coordination.k8s.io/v1"} | {
    kind.resource.plural: f"apis/{GROUP}/{VERSION}" for kind in KINDS.values()
}


class ApiError(BlockedError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__("ApiRefused" if 400 <= status < 500 else "ApiUnavailable", message)
        self.status = status


class TimedClient(ApiClient):
    def call_api(self, *args: Any, **kwargs: Any) -> Any:
        return super().call_api(*args, **kwargs | {"_request_timeout": (3, 15)})


class Cluster:
    def __init__(self, configuration: Configuration) -> None:
        configuration.retries = 1
        configuration.connection_pool_maxsize = 64
        self.client = TimedClient(configuration)

    def get(self, kind: str, namespace: str, name: str) -> Object | None:
        return self.request("GET", _path(kind, namespace, name), tolerated=HTTPStatus.NOT_FOUND)

    def find(self, kind: str, namespace: str | None, **selectors: str) -> list[Object]:
        listing = self.request("GET", _path(kind, namespace), query=selectors)
        return list(listing["items"]) if listing else []

    def create(self, kind: str, namespace: str, body: Object) -> None:
        """That it exists already is no error."""
        query = {"fieldValidation": "Strict"}
        self.request("POST", _path(kind, namespace), body, query=query, tolerated=HTTPStatus.CONFLICT)

    def delete(self, kind: str, namespace: str, name: str) -> None:
        body = {"propagationPolicy": "Background"}
        self.request("DELETE", _path(kind, namespace, name), body, tolerated=HTTPStatus.NOT_FOUND)

    def merge(self, kind: str, namespace: str, name: str, patch: Object) -> None:
        self.request("PATCH", _path(kind, namespace, name), patch, content_type="application/merge-patch+json")

    def get_resource(self, kind: str, namespace: str, name: str) -> Object | None:
        return self.get(KINDS[kind].resource.plural, namespace, name)

    def set_status(self, resource: Object, status: Object) -> None:
        meta, plural = resource["metadata"], KINDS[resource["kind"]].resource.plural
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": meta["uid"]},  # the name may have been reused
            {"op": "add", "path": "/status", "value": status},
        ]
        path = f"{_path(plural, meta['namespace'], meta['name'])}/status"
        self.request("PATCH", path, patch, content_type="application/json-patch+json", tolerated=HTTPStatus.NOT_FOUND)

    def storage(self, namespace: str) -> S3Settings:
        secret = self.get("secrets", namespace, STORAGE_SECRET)
        if secret is None:
            raise BlockedError(
                "StorageMissing",
                f"Namespace {namespace} has no Secret {STORAGE_SECRET}. For the bundled MinIO, add {namespace} to the "
                "chart's minio.namespaces and run `helm upgrade`. For your own S3, create that Secret with "
                "AWS_ENDPOINT_URL, MOCNN_BUCKET, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
            )
        values = {
            name: base64.b64decode(value).decode(errors="replace") for name, value in secret.get("data", {}).items()
        }
        settings = S3Settings.read(values)
        if not settings.bucket:
            raise BlockedError("StorageMisconfigured", f"The Secret {STORAGE_SECRET} has no MOCNN_BUCKET.")
        if settings.access_key and not settings.secret_key:
            raise BlockedError(
                "StorageNotReady",
                f"The Secret {STORAGE_SECRET} has no AWS_SECRET_ACCESS_KEY yet. With the bundled MinIO, the chart's "
                "provision Job adds it once MinIO runs; if that takes long, look at MinIO's pod and volume claim.",
            )
        return settings

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: dict[str, str] | None = None,
        content_type: str = "application/json",
        tolerated: HTTPStatus | None = None,
    ) -> Object | None:
        request = self.client.param_serialize(
            method,
            path,
            query_params=list((query or {}).items()),
            header_params={"Accept": "application/json", "Content-Type": content_type},
            body=body,
            auth_settings=["BearerToken"],
        )
        try:
            response = self.client.call_api(*request)
            content = response.read()
        except (urllib3.exceptions.HTTPError, ApiException) as error:
            host = self.client.configuration.host
            raise ApiError(0, f"No answer from the API server at {host} ({type(error).__name__}).") from None
        if response.status == tolerated:
            return None
        answer: Object = json.loads(content) if content.startswith(b"{") else {}
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise ApiError(response.status, answer.get("message", f"The API server answered {response.status}."))
        return answer


def _path(kind: str, namespace: str | None, name: str = "") -> str:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"/{_GROUPS.get(kind, 'api/v1')}{scope}/{kind}/{quote(name, safe='')}".rstrip("/")
