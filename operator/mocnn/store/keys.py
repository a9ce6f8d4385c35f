"""The layout of a store. What lies outside `resources/` is named by its content, and shared."""

from mocnn.documents import cards
from mocnn.documents.dataset import Split

RESOURCES = "resources"
DATASETS = "datasets"
SPLITS = "splits"
RESULTS = "results"
NETWORKS = "networks"
MODELS = "models"
ASSETS = "assets"
UPLOADS = "uploads"
LAST_RUN = "last-run"
"""In an output folder, it holds the UID of the resource that `mocnn run` last worked on."""
REFUSED_WRITE = "refused-write"
"""It is written when a bucket refuses a large object, to show the operator that it is nearly full."""

CARD, ONNX, WEIGHTS = cards.CARD, cards.ONNX, cards.WEIGHTS


def resource(uid: str) -> str:
    return f"{RESOURCES}/{uid}"


def state(uid: str, kind: str) -> str:
    return f"{resource(uid)}/{kind}.json"


def checkpoints(uid: str) -> str:
    return f"{resource(uid)}/checkpoints"


def checkpoint(uid: str, task_key: str) -> str:
    return f"{checkpoints(uid)}/{task_key}.safetensors"


def attempts(uid: str) -> str:
    return f"{resource(uid)}/attempts"


def health_check(uid: str) -> str:
    return f"{attempts(uid)}/health-check"


def archive_page(uid: str, number: int) -> str:
    return f"{resource(uid)}/candidates/{number}.json"


def result(task_key: str) -> str:
    return f"{RESULTS}/{task_key}.json"


def network(content_digest: str) -> str:
    return f"{NETWORKS}/{content_digest}.safetensors"


def card(task_key: str) -> str:
    return f"{MODELS}/{task_key}/{CARD}"


def asset_folder(content_digest: str) -> str:
    return f"{ASSETS}/{content_digest}"


def asset(content_digest: str, file: str) -> str:
    return f"{asset_folder(content_digest)}/{file}"


def named_asset(name: str) -> str:
    return f"{ASSETS}/by-name/{name}.json"


def model_file(card: str, weights_digest: str, file: str) -> str:
    """Two searches may train one model at once. Each keeps the very files that its own card describes."""
    return f"{card.removesuffix(CARD)}{weights_digest}/{file}"


def dataset(dataset_digest: str) -> str:
    """It is written after the arrays, and deleted before them."""
    return f"{DATASETS}/{dataset_digest}/dataset.json"


def images(dataset_digest: str, split: Split) -> str:
    return f"{DATASETS}/{dataset_digest}/{split}-images.npy"


def labels(dataset_digest: str, split: Split) -> str:
    return f"{DATASETS}/{dataset_digest}/{split}-labels.npy"


def identities(dataset_digest: str, split: Split) -> str:
    """Each row's mark, which tells its image from any other, its scene, and its unit of related images."""
    return f"{DATASETS}/{dataset_digest}/{split}-identities.npy"


def unlabelled(dataset_digest: str) -> str:
    return f"{DATASETS}/{dataset_digest}/unlabelled-images.npy"


def unknown(dataset_digest: str, sha256: str) -> str:
    return f"{DATASETS}/{dataset_digest}/unknown-{sha256[:32]}.npy"


def test_images(digest: str) -> str:
    """The marks of a test split's images. They outlast its arrays."""
    return f"{SPLITS}/{digest}.bin"


def ledger(sha256: str) -> str:
    return f"{SPLITS}/ledger-{sha256[:32]}.npy"


def listing(dataset_digest: str, listing_digest: str) -> str:
    return f"{DATASETS}/{dataset_digest}/files-{listing_digest}.csv"


def features(dataset_digest: str, network_digest: str) -> str:
    """What a frozen network makes of the training, validation and unlabelled images."""
    return f"{all_features(dataset_digest)}{network_digest}.safetensors"


def all_features(dataset_digest: str) -> str:
    return f"{DATASETS}/{dataset_digest}/features-"


def suspects(uid: str) -> str:
    return f"{resource(uid)}/suspects.json"


def history(uid: str) -> str:
    return f"{resource(uid)}/history.json"


def exchange(uid: str) -> str:
    return f"{resource(uid)}/exchange"


def quorum(uid: str) -> str:
    return f"{exchange(uid)}/quorum.json"


def broadcast(uid: str) -> str:
    """All that a site needs to read."""
    return f"{exchange(uid)}/global"


def call(uid: str) -> str:
    return f"{broadcast(uid)}/call.json"


def ending(uid: str) -> str:
    return f"{broadcast(uid)}/ending.json"


def global_weights(uid: str) -> str:
    return f"{broadcast(uid)}/weights.safetensors"


def global_asset(uid: str) -> str:
    return f"{broadcast(uid)}/asset"


def site(uid: str, name: str) -> str:
    """All that this site needs to write."""
    return f"{exchange(uid)}/sites/{name}"


def answer(uid: str, name: str) -> str:
    return f"{site(uid, name)}/answer.json"


def update(uid: str, name: str) -> str:
    return f"{site(uid, name)}/update.safetensors"
