"""The task that measures networks without training them."""

from mocnn.api.network import Architecture
from mocnn.api.space import Space
from mocnn.api.training import Metric
from mocnn.documents.assets import Asset
from mocnn.documents.survey import Survey
from mocnn.families.base import FAMILIES
from mocnn.store import keys
from mocnn.tasks.base import Task


class SurveyNetworks(Task):
    """Builds networks and counts their costs."""

    name = "survey"
    outcome = Survey
    entry_point = "mocnn_trainer.tasks.survey:run"
    takes_gpu = True
    takes_all_cores = True

    space: Space
    dataset_digest: str
    assets: dict[str, Asset]
    metric: Metric
    seconds: float | None = None
    """About how long probing may take."""
    architectures: list[Architecture] | None = None
    """By default it takes the whole space, or a sample of a large one."""
    earlier: Survey | None = None
    """One of mostly the same images. Its probes are not repeated."""

    @property
    def probes(self) -> bool:
        """Whether it also scores the networks, by linear probes on their pretrained features."""
        return FAMILIES[self.space.family].method == "transfer" and self.architectures is None

    @property
    def holds_gpu(self) -> bool:
        return self.probes

    def downloads(self) -> list[str]:
        images = [keys.images(self.dataset_digest, split) for split in ("train", "validation") if self.probes]
        return [*images, *filter(None, (asset.key for asset in self.assets.values()))]
