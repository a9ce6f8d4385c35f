"""Brings a backbone's published weights into a store, once. They are kept by digest, and found again by name."""

import os
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open

from mocnn.api.errors import InputError
from mocnn.documents.assets import Asset, NamedAsset
from mocnn.documents.files import Checksum
from mocnn.store import keys
from mocnn.store.base import CorruptError, Store


def stored_weights(name: str, store: Store, scratch: Path) -> Asset | None:
    """Returns None if they are missing or damaged."""
    with suppress(CorruptError):
        named = store.load(keys.named_asset(name), NamedAsset)
        file = store.fetch(str(named.asset.key), scratch) if named else None
        if named and file and named.asset.matches(Checksum.of_file(file).sha256):
            return named.asset
    return None


def store_weights(name: str, file: Path, store: Store) -> Asset:
    """Searches that begin from now on get this file for that name."""
    try:
        safe_open(file, "numpy")
    except SafetensorError:
        raise InputError("InvalidModel", f"{file} is not a whole safetensors file.") from None
    digest = Checksum.of_file(file).sha256
    key = keys.asset(digest, keys.WEIGHTS)
    store.upload(key, file)
    asset = Asset(name=name, digest=digest, key=key)
    store.save(keys.named_asset(name), NamedAsset(asset=asset))
    return asset


def download_weights(name: str, repository: str) -> Path:
    """They come from the Hugging Face Hub, or the mirror in HF_ENDPOINT, through the Hub's own cache."""
    from huggingface_hub import hf_hub_download  # slow to import, and most commands never need it

    repository, _, revision = repository.partition("@")
    try:
        endpoint = os.environ.get("HF_ENDPOINT")
        return Path(hf_hub_download(repository, keys.WEIGHTS, revision=revision or None, endpoint=endpoint))
    except Exception as error:  # the Hub's client passes on the errors of whichever HTTP library it uses
        cause = str(error.__cause__ or error).partition("\n")[0][:200]
        raise InputError("WeightsUnavailable", f"The weights of {name} could not be downloaded ({cause}).") from None
