"""Gives each namespace a bucket in the bundled MinIO, and a key that opens no other."""

import hmac
import logging
from urllib.parse import urlsplit

import tenacity
import urllib3
from minio import Minio, MinioAdmin
from minio.credentials.providers import StaticProvider
from minio.error import MinioAdminException

log = logging.getLogger(__name__)


@tenacity.retry(
    wait=tenacity.wait_fixed(2),
    stop=tenacity.stop_after_delay(600),
    before_sleep=lambda _: log.info("Waiting for MinIO"),
    reraise=True,
)
def provision(endpoint: str, root_user: str, root_password: str, bucket: str, quota: int = 0) -> str:
    """Returns the secret key, and is safe to repeat. `quota` is in bytes, and 0 is none.

    The bucket's name serves as the user's and the policy's too.
    """
    host, http = urlsplit(endpoint).netloc, urllib3.PoolManager(timeout=10, retries=False)
    root = StaticProvider(root_user, root_password)
    s3 = Minio(endpoint=host, credentials=root, secure=False, region="us-east-1", http_client=http)
    admin = MinioAdmin(endpoint=host, credentials=root, secure=False, http_client=http)
    if not s3.bucket_exists(bucket_name=bucket):
        s3.make_bucket(bucket_name=bucket)
    admin.bucket_quota_set(bucket=bucket, size=quota)

    secret_key = hmac.new(root_password.encode(), bucket.encode(), "sha256").hexdigest()[:40]
    actions = ("ListBucket", "GetBucketLocation", "GetObject", "PutObject", "DeleteObject", "AbortMultipartUpload")
    statement = {
        "Effect": "Allow",
        "Action": [f"s3:{action}" for action in actions],
        "Resource": [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"],
    }
    admin.user_add(access_key=bucket, secret_key=secret_key)
    admin.policy_add(policy_name=bucket, policy={"Version": "2012-10-17", "Statement": [statement]})
    try:
        admin.attach_policy(policies=[bucket], user=bucket)
    except MinioAdminException as error:
        if "AlreadyApplied" not in str(error):
            raise
    return secret_key
