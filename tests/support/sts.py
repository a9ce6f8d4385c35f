"""What a stand-in for Amazon's STS answers."""

from tests.support.proxy import Reply


def role_key(settings, expiry):
    """Hands out the key of these settings."""
    key = f"<AccessKeyId>{settings.access_key}</AccessKeyId><SecretAccessKey>{settings.secret_key}</SecretAccessKey>"
    key += f"<SessionToken/><Expiration>{expiry:%Y-%m-%dT%H:%M:%SZ}</Expiration>"
    result = f"<AssumeRoleWithWebIdentityResult><Credentials>{key}</Credentials></AssumeRoleWithWebIdentityResult>"
    return Reply(200, f"<AssumeRoleWithWebIdentityResponse>{result}</AssumeRoleWithWebIdentityResponse>".encode())
