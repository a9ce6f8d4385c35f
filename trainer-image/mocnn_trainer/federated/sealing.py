"""Encrypts a site's update so that only the coordinator can read it, with HPKE (RFC 9180)."""

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from mocnn.documents.exchange import Call

_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


class Recipient:
    """A recipient is a key pair that lives only in one coordinator's memory. The next coordinator makes its own."""

    def __init__(self) -> None:
        self._private_key = X25519PrivateKey.generate()
        self.public_key = self._private_key.public_key().public_bytes_raw().hex()

    def unseal(self, sealed: bytes, call: Call, site: str) -> bytes | None:
        """Returns None unless it is whole, and was sealed for this call under this site's name."""
        try:
            return _SUITE.decrypt(sealed, self._private_key, _label(call, site))
        except InvalidTag:
            return None


def seal(content: bytes, call: Call, site: str) -> bytes:
    assert call.recipient
    return _SUITE.encrypt(content, X25519PublicKey.from_public_bytes(bytes.fromhex(call.recipient)), _label(call, site))


def _label(call: Call, site: str) -> bytes:
    return f"{call.id}/{site}".encode()
