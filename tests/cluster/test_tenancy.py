"""Who can reach what."""

import base64
from dataclasses import replace

import pytest

from mocnn.api.errors import BlockedError
from mocnn.store import S3Store
from tests.cluster.kit import OPERATOR, Search, bucket, get, helm, kubectl, run

AS_OPERATOR = "--as=system:serviceaccount:default:mocnn-operator"


def can(*arguments):
    return run("kubectl", "auth", "can-i", *arguments, check=False).returncode == 0


def test_a_namespace_is_told_how_to_get_storage_and_then_has_its_own(namespace):
    credentials = [get("secret", name)["data"] for name in ("mocnn-minio", "mocnn-storage")]
    search = Search.apply("tenant", namespace, search={"population": 1})
    assert "minio.namespaces" in search.waits_for("StorageMissing")
    helm("upgrade", "--set", f"minio.namespaces={{{namespace}}}")
    pod = search.training_pod(saying="")
    assert search.ends()["trained"] == 1
    assert [get("secret", name)["data"] for name in ("mocnn-minio", "mocnn-storage")] == credentials

    with bucket(namespace) as ours, bucket("default") as theirs:
        theirs.write("private", b"theirs")
        trespass = S3Store(replace(ours.settings, bucket=theirs.settings.bucket))
        for context in (
            lambda: trespass.read("private"),
            lambda: trespass.write("x", b""),
            lambda: list(trespass.entries("")),
        ):
            with pytest.raises(BlockedError, match="refused the key"):
                context()
        secrets = [ours.settings.secret_key, base64.b64decode(credentials[0]["MINIO_ROOT_PASSWORD"]).decode()]

    assert [volume["name"] for volume in pod["spec"]["volumes"]] == ["scratch"]  # so no API token
    visible = str(pod) + kubectl("get", "archsearch,events,jobs,pods", "-A", "-o", "json")
    visible += kubectl("logs", "-l", OPERATOR, "--tail=-1") + kubectl("logs", "-l", "job-name", "--tail=-1")
    assert not [secret for secret in secrets if secret in visible]
    helm("upgrade", "--reset-values")


def test_the_operator_has_few_rights():
    assert can(AS_OPERATOR, "get", "secret/mocnn-storage")
    for refused in (
        "get secret/mocnn-minio",
        "list secrets",
        "patch secret/mocnn-storage",
        "create pods",
        "patch jobs",
    ):
        assert not can(AS_OPERATOR, *refused.split())


def test_the_usual_roles_cover_searches(namespace):
    for role in ("view", "edit"):
        kubectl("-n", namespace, "create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}")
    rights = {
        (role, verb)
        for role in ("view", "edit")
        for verb in ("list", "create")
        if can("-n", namespace, f"--as={role}", verb, "architecturesearches")
    }
    assert rights == {("view", "list"), ("edit", "list"), ("edit", "create")}
