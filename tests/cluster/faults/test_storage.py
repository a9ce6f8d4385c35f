"""Buckets that overflow or are damaged, and the chart's care of them."""

import json
import os
import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from mocnn.api.errors import BlockedError
from mocnn.kube.identity import give_identity
from tests.cluster.kit import CHART, OPERATOR, Search, apply, bucket, get, helm, kubectl, mocnn, run, script, until
from tests.support import servers
from tests.support.proxy import proxy
from tests.support.sts import role_key

ONE = {"population": 1}
ENDLESS = {"maxEpochs": 1000, "patience": 1000}
SECRET = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mocnn-storage"}}


def test_a_huge_state_fails_only_its_search_and_can_be_pruned(tmp_path):
    def restarts():
        return [pod["status"]["containerStatuses"][0]["restartCount"] for pod in get("pods", "-l", OPERATOR)]

    before, search = restarts(), Search.apply("huge", suspend=True)
    search.wait(lambda status: status["phase"] == "Suspended")
    state = search.state()
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(200 * 10**6)
    with bucket() as store:
        store.upload(state.key, tmp_path / "huge")
    search.patch(suspend=False)
    assert search.ends("Failed", seconds=60)["reason"] == "ObjectTooLarge"
    assert Search.apply("bystander", search=ONE | {"seed": 42}).ends()["trained"] == 1
    assert restarts() == before

    kubectl("delete", "archsearch", "huge")
    assert "bystander" in mocnn("list")
    mocnn("prune", "--search", state.uid, "--yes")
    with bucket() as store:
        assert store.stat(state.key) is None


def test_a_full_disk_is_named_while_a_training_runs(namespace, tmp_path):
    (disk := tmp_path / "data").mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk)
    try:
        with servers.minio(tmp_path, host="10.88.0.1") as settings:  # the node, in the cluster's own network
            apply(SECRET | {"stringData": settings.as_environment()}, namespace=namespace)
            search = Search.apply("filling", namespace, search=ONE, training=ENDLESS)
            search.training_pod()
            with suppress(OSError):
                (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).total))
            assert "full" in search.waits_for("StorageFull")
            (disk / "filler").unlink()
            search.wait(lambda status: status.get("reason") != "StorageFull", seconds=150)
    finally:
        run("umount", "--lazy", disk)


def test_applying_the_rendered_chart_over_the_release_is_harmless():
    search = Search.apply("steady", search=ONE | {"seed": 41}, training=ENDLESS)
    pod, password = search.training_pod(), get("secret", "mocnn-minio")["data"]
    kubectl("apply", "-f-", stdin=run("helm", "template", "mocnn", CHART).stdout)
    (hook,) = [job["metadata"]["name"] for job in get("jobs") if "stop-jobs" in job["metadata"]["name"]]
    kubectl("wait", "--for=condition=Complete", "jobs", "-l", "!mocnn.io/task", "--timeout=120s")
    assert "still installed" in kubectl("logs", f"job/{hook}")
    assert "deletionTimestamp" not in get("pod", pod["metadata"]["name"])["metadata"]
    assert get("secret", "mocnn-minio")["data"] == password
    helm("upgrade", "--reset-values")  # it provisions again, with that password


def test_backup_retention_quota_and_restore(namespace, tmp_path):
    settings = f"minio.namespaces={{{namespace}}},minio.bucketQuota=3Mi,retentionDays=7,networkPolicy.enabled=true"
    try:
        helm("upgrade", "--set", settings)
        front = Search.apply("kept", namespace, search=ONE).ends()["front"]
        kubectl("delete", "archsearch", "-n", namespace, "kept")
        mocnn("backup", "-n", namespace, tmp_path)

        with bucket(namespace) as store, pytest.raises(BlockedError, match="full"):
            store.write("uploads/large", os.urandom(4 << 20))  # one part: MinIO counts a total only when it scans
        with bucket(namespace) as store:  # a refused write can end a port-forward
            before = set(store.entries(""))
            kubectl("create", "job", "expiry", "--from=cronjob/mocnn-retention")
            until(lambda: f"0 bytes from the bucket of {namespace}" in kubectl("logs", "job/expiry", check=False))
            assert set(store.entries("")) == before
            store.delete_folder("")

        mocnn("restore", "-n", namespace, tmp_path)
        assert front[0]["id"] in mocnn("front", "-n", namespace, "kept")
        assert Search.apply("kept", namespace, search=ONE).ends()["trained"] == 0
    finally:
        kubectl("delete", "job", "expiry", "--ignore-not-found")
        helm("upgrade", "--reset-values")


def test_a_namespace_without_keys_is_known_by_its_own_account(namespace, tmp_path):
    """The stand-in for STS is on loopback, where pods can't reach it, so only their tokens are checked."""

    def account_of(token):
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview"}
        review["spec"] = {"token": token, "audiences": ["sts.amazonaws.com"]}
        return json.loads(kubectl("create", "-o=json", "-f-", stdin=json.dumps(review)))["status"]["user"]["username"]

    account = f"system:serviceaccount:{namespace}:mocnn-storage"
    kubectl("-n", namespace, "create", "serviceaccount", "mocnn-storage")
    with servers.minio(tmp_path) as settings, proxy(settings) as sts:
        sts.interfere = lambda _: role_key(settings, datetime.now(UTC) + timedelta(hours=1))
        values = {"AWS_ENDPOINT_URL": settings.endpoint, "AWS_ENDPOINT_URL_STS": sts.settings.endpoint}
        values |= {"AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/vision", "MOCNN_BUCKET": settings.bucket}
        apply(SECRET | {"stringData": values}, namespace=namespace)
        mocnn("list", "-n", namespace)
        assert [account_of(request.query["WebIdentityToken"]) for request in sts.requests] == [account]
    kubectl("-n", namespace, "delete", "secret", "mocnn-storage")

    as_operator = ("-n", namespace, "--as=system:serviceaccount:default:mocnn-operator", "create", "token")
    assert account_of(kubectl(*as_operator, "mocnn-storage", "--audience=sts.amazonaws.com").strip()) == account
    assert "forbidden" in run("kubectl", *as_operator, "default", check=False).stderr

    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=baseline", "--overwrite")
    container = script("/bin/busybox cat $AWS_WEB_IDENTITY_TOKEN_FILE") | {"name": "trainer", "volumeMounts": []}
    pod = {"restartPolicy": "Never", "automountServiceAccountToken": False, "volumes": [], "containers": [container]}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "token"}, "spec": {"template": {"spec": pod}}}
    give_identity(job)
    apply(job, namespace=namespace)
    assert account_of(until(lambda: kubectl("-n", namespace, "logs", "job/token", check=False))) == account
