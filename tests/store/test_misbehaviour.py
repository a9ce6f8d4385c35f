"""A real MinIO, behind a server that gives the replies that Amazon documents, and some that nobody should give."""

import gzip
import itertools
import os
import threading
import time
import tracemalloc
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from mocnn.api.errors import BlockedError, InputError, MocnnError
from mocnn.store import CorruptError, S3Store, keys, limits, transport
from mocnn.store.health import check_health
from mocnn.store.provision import provision
from mocnn.store.transport import IMPATIENT
from mocnn_trainer.context import Context
from tests.support import servers
from tests.support.proxy import HANG_UP, Reply, error

MEGABYTE = b"0" * 10**6
STATE = keys.state("uid", "ArchitectureSearch")
XML = {"Content-Type": "application/xml"}


@pytest.fixture
def archive(tmp_path):
    """Three parts."""
    (tmp_path / "archive").write_bytes(os.urandom(11 << 20))
    return tmp_path / "archive"


def failure(call, *arguments):
    with pytest.raises(MocnnError) as caught:
        call(*arguments)
    return caught.value


def is_completion(request):
    return request.method == "POST" and "uploadId" in request.query


def listing(store):
    return list(store.entries("folder"))


def peak_memory(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_huge_state_is_refused_unread(s3):
    s3.interfere = lambda _: Reply(200, itertools.repeat(MEGABYTE, 1100), {"Content-Length": 1100 * 10**6})
    refusal, memory = peak_memory(lambda: failure(S3Store(s3.settings).read, STATE))
    assert refusal.reason == "ObjectTooLarge"
    assert isinstance(refusal, CorruptError)
    assert f"{STATE} is over the limit of 150,000,000 bytes" in refusal.message
    assert memory < 10**6


@pytest.mark.parametrize("compressed", [False, True])
def test_an_object_that_hides_its_size_is_cut_off(s3, monkeypatch, tmp_path, compressed):
    monkeypatch.setattr(limits, "STATE_BYTES", 3 * 10**6)
    monkeypatch.setattr(limits, "FILE_BYTES", 3 * 10**6)
    bomb = Reply(200, gzip.compress(MEGABYTE * 50, 1), {"Content-Encoding": "gzip"})
    s3.interfere = lambda _: bomb if compressed else Reply(200, itertools.repeat(MEGABYTE))
    store = S3Store(s3.settings)
    refusal, memory = peak_memory(lambda: failure(store.read, STATE))
    assert refusal.reason == "ObjectTooLarge"
    assert failure(store.fetch, "array", tmp_path).reason == "ObjectTooLarge"
    assert memory < 12 * 10**6
    assert list(tmp_path.iterdir()) == []


def test_a_document_that_would_take_gigabytes_to_parse_is_neither_read_nor_written(s3):
    dense, store = b"[%s0]" % (b"0," * 12_000_000), S3Store(s3.settings)
    assert failure(store.write, STATE, dense).reason == "ObjectTooLarge"
    assert s3.requests == []
    s3.interfere = lambda _: Reply(200, dense)
    assert "values" in failure(store.read, STATE).message


def test_a_state_of_a_hundred_megabytes_is_read(s3):
    curves = b"[%s0]" % (b"0.1234567," * 10**7)
    s3.interfere = lambda _: Reply(200, curves)
    assert S3Store(s3.settings).read(STATE) == curves
    for other in (keys.result("task"), keys.history("uid"), keys.archive_page("uid", 0)):
        assert "30,000,000 bytes" in failure(S3Store(s3.settings).read, other).message


@pytest.mark.parametrize("status", [200, 403, 503])
@pytest.mark.parametrize("call", [listing, lambda store: store.write("key", b"x")], ids=["list", "write"])
def test_listings_and_errors_are_capped_too(s3, status, call):
    s3.interfere = lambda _: Reply(status, itertools.repeat(MEGABYTE), XML)
    refusal, memory = peak_memory(lambda: failure(call, S3Store(s3.settings)))
    assert refusal.reason == "StorageUnavailable"
    assert "over 8,000,000 bytes" in refusal.message
    assert memory < 20 * 10**6


@pytest.mark.parametrize(("contents", "reason"), [("", "StorageUnavailable"), ("a", "ObjectTooLarge")])
def test_a_listing_that_never_ends_is_ended(s3, monkeypatch, contents, reason):
    monkeypatch.setattr(limits, "LISTED_OBJECTS", 10)
    monkeypatch.setattr(transport, "_MAX_REQUESTS", 20)
    found = "".join(f"<Contents><Key>{key}</Key></Contents>" for key in contents)
    page = f"<ListBucketResult><Name>tests</Name><IsTruncated>true</IsTruncated>{found}</ListBucketResult>"
    s3.interfere = lambda _: Reply(200, page.encode(), XML)
    assert failure(listing, S3Store(s3.settings)).reason == reason


def test_a_reply_that_drips_does_not_hold_the_operator(s3):
    def drip():
        while True:
            yield b" "
            time.sleep(0.05)

    s3.interfere = lambda _: Reply(200, drip())
    store, began = S3Store(s3.settings, replace(IMPATIENT, call_seconds=0.3)), time.monotonic()
    assert {failure(store.read, "key").reason, failure(listing, store).reason} == {"StorageUnavailable"}
    assert time.monotonic() - began < 5


@pytest.mark.parametrize(
    "body", [b"", b"<html>Sign in</html>", b"<Error", b"\xff", b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>']
)
@pytest.mark.parametrize("status", [200, 400])
def test_nonsense_is_never_success(s3, archive, status, body):
    s3.interfere = lambda _: Reply(status, body, XML)
    store = S3Store(s3.settings)
    refusals = [failure(listing, store), failure(store.write, "key", b"x"), failure(store.upload, "key", archive)]
    assert {each.reason for each in refusals} == {"StorageUnavailable"}


def test_a_download_that_is_cut_short_is_an_error(s3):
    s3.interfere = lambda _: Reply(200, iter([b"half"]), {"Content-Length": 8})
    assert failure(S3Store(s3.settings).read, "key").reason == "StorageUnavailable"


def test_an_error_inside_a_200_is_retried(s3, archive):
    s3.fail(2, error(200, "InternalError"), is_completion)
    store = S3Store(s3.settings)
    store.upload("model", archive)
    assert store.read("model") == archive.read_bytes()


def test_an_error_inside_a_200_that_lasts_is_an_error(s3, archive):
    s3.fail(99, error(200, "InternalError"), is_completion)
    store = S3Store(s3.settings, IMPATIENT)
    assert failure(store.upload, "model", archive).reason == "StorageUnavailable"
    assert store.stat("model") is None


def test_an_object_that_looks_like_an_error_is_read(s3):
    store, content = S3Store(s3.settings), error(200, "InternalError").body
    store.write("key", content)
    assert store.read("key") == content


@pytest.mark.parametrize("setback", [error(503, "SlowDown"), HANG_UP], ids=["SlowDown", "hang-up"])
def test_an_upload_goes_on_and_sends_no_part_twice_that_arrived(s3, archive, setback):
    s3.fail(3, setback, lambda request: request.query.get("partNumber") == "2")
    store, progress = S3Store(s3.settings), []
    store.upload("archive", archive, progress.append)
    assert Counter(each.query["partNumber"] for each in s3.requests if each.method == "PUT") == {"1": 1, "2": 4, "3": 1}
    assert sum(progress) == archive.stat().st_size
    assert store.read("archive") == archive.read_bytes()


def test_a_part_that_is_never_answered_is_sent_only_twice(s3, archive, monkeypatch):
    monkeypatch.setattr(transport, "_REPLY_SECONDS", 3)
    ended = threading.Event()
    s3.interfere = lambda request: HANG_UP if request.query.get("partNumber") == "2" and ended.wait(60) else None
    store = S3Store(s3.settings, replace(transport.PATIENT, slowest_link=10**9))
    assert failure(store.upload, "archive", archive).reason == "StorageUnavailable"
    ended.set()
    assert sum(each.query.get("partNumber") == "2" for each in s3.requests) == 2


def test_an_upload_over_a_slow_link_succeeds_and_shows_progress(s3, tmp_path):
    """One part takes longer than the timeouts for connecting and for a reply."""
    (tmp_path / "file").write_bytes(content := os.urandom(5 << 20))
    s3.bytes_per_second = len(content) / 11
    store, progress = S3Store(s3.settings), []
    store.upload("file", tmp_path / "file", progress.append)
    assert len(progress) > 50
    assert sum(progress) == len(content)
    assert len(s3.requests) == 1
    assert store.read("file") == content


def test_a_busy_store_does_not_hold_up_a_training(s3, bucket, tmp_path):
    attempt, answered = SimpleNamespace(heartbeat_key="beat.json"), threading.Event()
    s3.interfere = lambda _: answered.wait(5) and None
    store = S3Store(s3.settings)
    Context(attempt, store, tmp_path, "cpu", threading.Event()).heartbeat()
    assert S3Store(bucket).stat("beat.json") is None
    answered.set()


def test_a_task_downloads_an_array_once_and_a_checkpoint_each_time(s3, bucket, tmp_path):
    context = Context(None, S3Store(s3.settings), tmp_path, "cpu", threading.Event())
    array, checkpoint = keys.images("digest", "train"), keys.checkpoint("uid", "task")
    assert context.fetch(array) is None
    for content in (b"first", b"second"):
        for key in (array, checkpoint):
            S3Store(bucket).write(key, content)
        assert [context.fetch(key).read_bytes() for key in (array, checkpoint)] == [b"first", content]


def test_a_dead_store_fails_at_once(s3, archive):
    s3.interfere = lambda _: HANG_UP
    assert failure(S3Store(s3.settings).upload, "archive", archive).reason == "StorageUnavailable"
    assert len(s3.requests) == 2


def test_a_bucket_in_another_region_is_found(tmp_path):
    with servers.minio(tmp_path, region="eu-west-3") as settings:
        astray = replace(settings, region="us-east-1")
        S3Store(astray).write("folder/key", b"x")
        assert S3Store(astray).read("folder/key") == b"x"
        assert [S3Store(astray).stat("folder/key")] == listing(S3Store(astray))


def test_amazons_redirect_names_the_region(s3):
    moved = error(301, "PermanentRedirect", **{"x-amz-bucket-region": "eu-west-3"})
    s3.interfere = lambda request: Reply(200, b"x") if "/eu-west-3/" in request.headers["Authorization"] else moved
    store = S3Store(s3.settings)
    assert store.read("key") == b"x"
    assert store.read("key") == b"x"
    assert len(s3.requests) == 3


def test_a_redirect_is_not_followed_and_names_no_host(s3):
    headers = {"x-amz-bucket-region": "a.b/c", "Location": f"{s3.settings.endpoint}/elsewhere"}
    s3.interfere = lambda _: error(307, "TemporaryRedirect", **headers)
    store = S3Store(s3.settings)
    assert failure(store.read, "key").reason == "StorageDenied"
    assert store.settings == s3.settings
    assert len(s3.requests) == 1


@pytest.mark.parametrize(
    ("status", "code", "kind", "reason"),
    [
        (400, "ExpiredToken", BlockedError, "CredentialsExpired"),
        (403, "RequestTimeTooSkewed", BlockedError, "ClockSkewed"),
        (403, "InvalidObjectState", InputError, "ObjectArchived"),
        (507, "XMinioStorageFull", BlockedError, "StorageFull"),
    ],
)
def test_refusals_are_named(s3, status, code, kind, reason):
    s3.interfere = lambda _: error(status, code, "<Message>the server's words</Message>")
    store = S3Store(s3.settings)
    for refusal in (failure(store.read, "key"), failure(store.stat, "key"), failure(listing, store)):
        assert type(refusal) is kind
        assert refusal.reason == reason
        assert "words" not in refusal.message


def test_the_health_check_notices_a_full_disk_while_something_trains(s3):
    store = S3Store(s3.settings, IMPATIENT)
    assert check_health(store, "uid") is None
    s3.fail(99, error(507, "XMinioStorageFull"), lambda request: request.method == "PUT")
    assert check_health(store, "uid").reason == "StorageFull"


@pytest.mark.parametrize("refusal", [error(400, "IncompleteBody"), error(500, "InternalError")], ids=["400", "500"])
def test_the_health_check_hears_of_a_disk_with_room_for_small_writes_only(s3, refusal):
    """MinIO gives these replies when its disk fills in the middle of a write."""
    s3.fail(99, refusal, lambda request: int(request.headers.get("Content-Length", 0)) > 1000)
    assert failure(S3Store(s3.settings).write, keys.checkpoint("uid", "x"), MEGABYTE).reason == "StorageFull"
    assert check_health(S3Store(s3.settings), "uid").reason == "StorageFull"


def test_a_bundled_buckets_quota_is_kept_and_can_be_lifted(plain_minio):
    def tenant(quota):
        key = provision(plain_minio.endpoint, plain_minio.access_key, plain_minio.secret_key, "tenant", quota)
        return S3Store(replace(plain_minio, bucket="tenant", access_key="tenant", secret_key=key))

    store = tenant(quota=100_000)
    store.write("small", b"x")
    assert failure(store.write, "large", MEGABYTE).reason == "StorageFull"
    assert tenant(quota=0).write("large", MEGABYTE)
