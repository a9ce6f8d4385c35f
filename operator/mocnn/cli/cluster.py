"""Reaches a namespace's bucket from a user's machine."""

import re
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import urlsplit

import yaml
from kubernetes import config
from kubernetes.client import Configuration

from mocnn.api.errors import BlockedError, InputError
from mocnn.kube.client import Cluster
from mocnn.store import S3Store

_SERVICE = re.compile(r"(?P<name>[a-z0-9][-a-z0-9]*)\.(?P<namespace>[-a-z0-9]+)\.svc(\.cluster\.local)?")


@contextmanager
def connect(context: str | None, namespace: str | None) -> Iterator[tuple[Cluster, str, S3Store]]:
    configuration = Configuration()
    try:
        config.load_kube_config(context=context, client_configuration=configuration)
        contexts, current = config.list_kube_config_contexts()
    except (config.ConfigException, yaml.YAMLError) as error:
        raise InputError(
            "NoCluster", f"There is no kube context to use ({error}). For an output folder, give its path."
        ) from None
    chosen = next((each for each in contexts if each["name"] == context), current)
    namespace = namespace or chosen["context"].get("namespace", "default")

    cluster = Cluster(configuration)
    settings = cluster.storage(namespace)
    with (
        _reachable(settings.endpoint, chosen["name"]) as endpoint,
        _reachable(settings.sts_endpoint, chosen["name"]) as sts_endpoint,
    ):
        yield cluster, namespace, S3Store(replace(settings, endpoint=endpoint, sts_endpoint=sts_endpoint))


@contextmanager
def _reachable(endpoint: str, context: str) -> Iterator[str]:
    """A Service of the cluster, such as the bundled MinIO, is forwarded to a port on loopback."""
    url = urlsplit(endpoint)
    service = _SERVICE.fullmatch(url.hostname or "")
    if not service or url.scheme != "http":
        yield endpoint
        return
    if not shutil.which("kubectl"):
        raise InputError("KubectlMissing", f"Reaching {endpoint} from outside the cluster needs kubectl.")

    command = ["kubectl", f"--context={context}", f"--namespace={service['namespace']}", "port-forward"]
    command += ["--address=127.0.0.1", "--pod-running-timeout=20s", f"service/{service['name']}", f":{url.port or 80}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as forward:
        try:
            assert forward.stdout
            said = ""
            for line in forward.stdout:
                if address := re.search(r"127\.0\.0\.1:\d+(?= ->)", line):
                    break
                said += line
            else:
                raise BlockedError("StorageUnavailable", f"Could not forward a port to {endpoint}: {said.strip()}")
            threading.Thread(target=forward.stdout.read, daemon=True).start()  # it logs each connection
            yield f"http://{address[0]}"
        finally:
            forward.terminate()
