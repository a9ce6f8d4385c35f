"""Web identity: a namespace reaches its bucket as its own service account, and with no stored key.

The operator and the `mocnn` command ask the API server for that account's token, and trainers get it from the kubelet.
The operator has no identity of its own at the bucket, so there is none that a tenant could borrow.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mocnn.api.errors import BlockedError
from mocnn.store.settings import TOKEN_FILE_VARIABLE

STORAGE_ACCOUNT = "mocnn-storage"
_AUDIENCE = "sts.amazonaws.com"  # fixed, so that no Secret can ask for a token that the API server would accept
_TOKEN_FOLDER = "/var/run/secrets/mocnn.io"


@dataclass(frozen=True)
class AccountToken:
    """The identity of one namespace's storage account."""

    request: Callable[[str, str, object], dict[str, Any] | None]
    """Sends a method, a path and a body to the API server."""
    namespace: str

    def __call__(self) -> str:
        path = f"/api/v1/namespaces/{self.namespace}/serviceaccounts/{STORAGE_ACCOUNT}/token"
        try:
            reply = self.request("POST", path, {"spec": {"audiences": [_AUDIENCE], "expirationSeconds": 600}})
        except BlockedError as error:
            if error.reason != "ApiRefused":
                raise
            needed = f"AWS_ROLE_ARN needs a token of the service account {STORAGE_ACCOUNT} in {self.namespace}"
            raise BlockedError("StorageMisconfigured", f"{needed}: {error.message}") from None
        assert reply
        return str(reply["status"]["token"])


def give_identity(job: dict[str, Any]) -> None:
    """Mount a token for the bucket's role in a trainer's Job. A service account that the spec names is kept."""
    pod = job["spec"]["template"]["spec"]
    trainer = pod["containers"][0]
    token = {"serviceAccountToken": {"audience": _AUDIENCE, "path": "token"}}
    pod.setdefault("serviceAccountName", STORAGE_ACCOUNT)
    pod["volumes"].append({"name": "identity", "projected": {"sources": [token]}})
    trainer["volumeMounts"].append({"name": "identity", "mountPath": _TOKEN_FOLDER, "readOnly": True})
    trainer["env"].insert(0, {"name": TOKEN_FILE_VARIABLE, "value": f"{_TOKEN_FOLDER}/token"})
