"""What a trainer can be asked to do, one file for each task."""

from mocnn.tasks.assets import FetchAssets
from mocnn.tasks.augmentation import TryAugmentations
from mocnn.tasks.coordinator import Coordinate
from mocnn.tasks.labels import CheckLabels
from mocnn.tasks.latency import SurveyLatency
from mocnn.tasks.prepare import Prepare
from mocnn.tasks.publish import Publish
from mocnn.tasks.site import Participate
from mocnn.tasks.survey import SurveyNetworks
from mocnn.tasks.timing import TimeModel
from mocnn.tasks.train import Train

BUILT_IN = (
    Prepare,
    FetchAssets,
    SurveyNetworks,
    TryAugmentations,
    Train,
    Publish,
    CheckLabels,
    SurveyLatency,
    TimeModel,
    Coordinate,
    Participate,
)
