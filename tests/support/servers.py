"""Real S3 servers, on loopback."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import tenacity
import urllib3
from minio import Minio

from mocnn.store import S3Settings

TOOLS = Path(os.environ.get("MOCNN_TEST_CACHE", "/var/cache/mocnn")) / "tools/bin"
KEYS = {"access_key": "test-access", "secret_key": "test-secret-key"}


def program(name):
    return shutil.which(name, path=f"{TOOLS}{os.pathsep}{os.environ['PATH']}") or pytest.skip(
        f"{name} is not installed; see docs/development.md"
    )


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _attempts(folder):
    """They go on until one succeeds. After 90 s, the test fails with the server's log."""
    return tenacity.Retrying(
        stop=tenacity.stop_after_delay(90),
        wait=tenacity.wait_fixed(0.3),
        retry_error_callback=lambda _: pytest.fail((folder / "log").read_text()),
    )


@contextmanager
def _serving(command, folder, settings, ca_file=None, env=None):
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, env=os.environ | (env or {})) as server,
    ):
        try:
            http = urllib3.PoolManager(timeout=20, retries=False, ca_certs=ca_file)
            client = Minio(
                endpoint=settings.endpoint.partition("//")[2],
                secure=bool(ca_file),
                region=settings.region,
                http_client=http,
                **KEYS,
            )
            for attempt in _attempts(folder):
                with attempt:
                    if not client.bucket_exists(bucket_name=settings.bucket):
                        client.make_bucket(bucket_name=settings.bucket)
            yield settings
        finally:
            server.kill()


def minio(folder, *, tls=False, host="127.0.0.1", region=""):
    (port,), certificate = free_ports(1), folder / "public.crt"
    if tls:
        request = f"req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:{host}"
        files = ["-keyout", folder / "private.key", "-out", certificate]
        subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    command = [program("minio"), "server", "data", "--address", f"{host}:{port}", "--certs-dir", folder]
    env = {
        "MINIO_ROOT_USER": KEYS["access_key"],
        "MINIO_ROOT_PASSWORD": KEYS["secret_key"],
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_SITE_REGION": region,
    }
    settings = S3Settings(
        endpoint=f"{'https' if tls else 'http'}://{host}:{port}",
        bucket="tests",
        region=region or "us-east-1",
        ca_cert=certificate.read_text() if tls else "",
        **KEYS,
    )
    return _serving(command, folder, settings, str(certificate) if tls else None, env)


@contextmanager
def seaweedfs(folder):
    credentials = [{"accessKey": KEYS["access_key"], "secretKey": KEYS["secret_key"]}]
    identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(options, free_ports(len(options)), strict=True))
    command = [program("weed"), "server", "-s3", "-s3.config=s3.json", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
    command += [
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=64",
        "-master.raftHashicorp",
    ]
    command += [f"-{option}={port}" for option, port in ports.items()]
    settings = S3Settings(endpoint=f"http://127.0.0.1:{ports['s3.port']}", bucket="tests", **KEYS)
    with _serving(command, folder, settings):
        # A new master takes 15 s to make a bucket's volumes. Writes that wait for them time out.
        grow = f"http://127.0.0.1:{ports['master.port']}/vol/grow?collection={settings.bucket}&count=7"
        for attempt in _attempts(folder):
            with attempt:
                assert urllib3.request("GET", grow, timeout=90, retries=False).status == 200
        yield settings
