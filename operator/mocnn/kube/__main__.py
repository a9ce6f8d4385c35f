"""What the operator's image runs. The chart supplies every argument."""

import logging
import os
import signal
import socket
import sys

import click
import kopf
from kubernetes import config
from kubernetes.client import Configuration

from mocnn.kube.client import STORAGE_SECRET, Cluster
from mocnn.kube.controller.lease import Lease
from mocnn.kube.controller.operator import operate
from mocnn.kube.controller.sync import Controller
from mocnn.kube.jobs.manifest import UID_LABEL, TrainerImage
from mocnn.store.provision import provision

log = logging.getLogger(__name__)

_WATCHED = click.option("--namespace", "namespaces", multiple=True, help="By default, all.")


@click.group()
@click.pass_context
def main(context: click.Context) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # as process 1, it would be ignored
    kopf.configure(log_format=kopf.LogFormat.JSON)
    for chatty in ("kopf.objects", "leaderelection"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    if "KUBERNETES_SERVICE_HOST" in os.environ:
        config.load_incluster_config()
    else:
        config.load_kube_config()
    context.obj = Cluster(Configuration.get_default_copy())


@main.command("operate")
@click.option("--trainer-image", required=True)
@click.option("--pull-policy", default="IfNotPresent")
@click.option("--pull-secret", "pull_secrets", multiple=True)
@click.option("--lease-namespace", required=True)
@click.option("--identity", default=socket.gethostname)
@click.option("--host", default="127.0.0.1", help="Where to serve /metrics and /healthz; empty for everywhere.")
@click.option("--port", default=8080)
@_WATCHED
@click.pass_obj
def operate_command(
    cluster: Cluster,
    trainer_image: str,
    pull_policy: str,
    pull_secrets: tuple[str, ...],
    lease_namespace: str,
    identity: str,
    host: str,
    port: int,
    namespaces: tuple[str, ...],
) -> None:
    """Run the operator."""
    controller = Controller(cluster, TrainerImage(trainer_image, pull_policy, list(pull_secrets)))
    operate(controller, Lease(cluster, lease_namespace, identity), namespaces, (host, port))


@main.command("provision")
@click.option("--endpoint", required=True)
@click.option("--root-user", envvar="MINIO_ROOT_USER", required=True)
@click.option("--root-password", envvar="MINIO_ROOT_PASSWORD", required=True)
@click.argument("buckets", nargs=-1, metavar="NAMESPACE=BUCKET...")
@click.pass_obj
def provision_command(
    cluster: Cluster, endpoint: str, root_user: str, root_password: str, buckets: tuple[str, ...]
) -> None:
    """Create buckets and keys in the bundled MinIO."""
    for pair in buckets:
        namespace, bucket = pair.split("=")
        secret_key = provision(endpoint, root_user, root_password, bucket)
        cluster.merge("secrets", namespace, STORAGE_SECRET, {"stringData": {"AWS_SECRET_ACCESS_KEY": secret_key}})
        log.info("Namespace %s has the bucket %s", namespace, bucket)


@main.command()
@_WATCHED
@click.pass_obj
def stop_jobs(cluster: Cluster, namespaces: tuple[str, ...]) -> None:
    """Free every trainer's GPU, after an uninstall."""
    for namespace in namespaces or (None,):
        for job in cluster.find("jobs", namespace, labelSelector=UID_LABEL):
            cluster.delete("jobs", job["metadata"]["namespace"], job["metadata"]["name"])


if __name__ == "__main__":
    main()
