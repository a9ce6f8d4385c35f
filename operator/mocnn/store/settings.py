"""How to reach a bucket, as the Secret mocnn-storage or the environment says."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from mocnn.api.errors import BlockedError
from mocnn.store.profiles import profile_values

TOKEN_FILE_VARIABLE = "AWS_WEB_IDENTITY_TOKEN_FILE"

Identity = Callable[[], str]
"""Gives a fresh web-identity token."""


@dataclass(frozen=True)
class TokenFile:
    """An identity in a file, which the kubelet renews."""

    path: Path

    def __call__(self) -> str:
        try:
            return self.path.read_text().strip()
        except (OSError, UnicodeError):
            raise BlockedError("StorageMisconfigured", f"The token file {self.path} can't be read.") from None


@dataclass(frozen=True, kw_only=True)
class S3Settings:
    """A bucket, and a key to it, a role that an identity may assume, or a profile. With none, access is anonymous."""

    endpoint: str
    bucket: str
    prefix: str = ""
    region: str = "us-east-1"
    access_key: str = field(default="", repr=False)
    secret_key: str = field(default="", repr=False)
    session_token: str = field(default="", repr=False)
    ca_cert: str = field(default="", repr=False)
    ca_bundle: str = ""
    """A file of certificates."""
    addressing_style: str = ""
    """Whether the bucket's name goes in the host's name (virtual) or the path. By default only Amazon's are virtual."""
    profile: str = ""
    role: str = ""
    sts_endpoint: str = ""
    """Where the role is assumed. By default Amazon's for the region."""
    identity: Identity | None = field(default=None, repr=False)

    @classmethod
    def read(cls, environment: Mapping[str, str], name_prefix: str = "") -> Self:
        """Reads them from this process's own environment."""
        values = {
            name.removeprefix(name_prefix): value for name, value in environment.items() if name.startswith(name_prefix)
        }
        if not (name_prefix or values.get("AWS_ACCESS_KEY_ID") or values.get("AWS_ROLE_ARN")):
            values = profile_values(values.get("AWS_PROFILE", "")) | values
        token_file = environment.get(TOKEN_FILE_VARIABLE)
        settings = cls.from_secret(values, TokenFile(Path(token_file)) if token_file else None)
        return replace(settings, ca_bundle=values.get("AWS_CA_BUNDLE", ""), profile=values.get("AWS_PROFILE", ""))

    @classmethod
    def from_secret(cls, values: Mapping[str, str], identity: Identity | None) -> Self:
        """A tenant writes the Secret, so it names no identity, profile or file: those would be the operator's own."""

        def get(name: str) -> str:
            return values.get(name, "").strip()  # `echo key | base64` leaves a newline

        region = get("AWS_REGION") or get("AWS_DEFAULT_REGION") or "us-east-1"
        settings = cls(
            endpoint=get("AWS_ENDPOINT_URL") or f"https://s3.{region}.amazonaws.com",
            bucket=get("MOCNN_BUCKET"),
            prefix=get("MOCNN_PREFIX").strip("/"),
            region=region,
            access_key=get("AWS_ACCESS_KEY_ID"),
            secret_key=get("AWS_SECRET_ACCESS_KEY"),
            session_token=get("AWS_SESSION_TOKEN"),
            ca_cert=get("MOCNN_CA_CERT"),
            addressing_style=get("MOCNN_ADDRESSING_STYLE"),
        )
        if settings.access_key or not get("AWS_ROLE_ARN"):
            return settings
        return replace(settings, role=get("AWS_ROLE_ARN"), sts_endpoint=get("AWS_ENDPOINT_URL_STS"), identity=identity)

    def as_environment(self) -> dict[str, str]:
        """It is for another machine, where the role would be of no use without the identity."""
        values = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": self.region,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_SESSION_TOKEN": self.session_token,
            "MOCNN_BUCKET": self.bucket,
            "MOCNN_PREFIX": self.prefix,
            "MOCNN_CA_CERT": self.ca_cert,
            "MOCNN_ADDRESSING_STYLE": self.addressing_style,
        }
        return {name: value for name, value in values.items() if value}
