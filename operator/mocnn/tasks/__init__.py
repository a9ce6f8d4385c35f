"""What a trainer can be asked to do, one file for each task."""

from mocnn.tasks.assets import FetchAssets
from mocnn.tasks.augmentation import TryAugmentations
from mocnn.tasks.candidate import TrainCandidate
from mocnn.tasks.coordinator import Coordinate
from mocnn.tasks.model import TrainModel
from mocnn.tasks.prepare import Prepare
from mocnn.tasks.profile import Profile
from mocnn.tasks.site import Participate
from mocnn.tasks.survey import Measure
from mocnn.tasks.timing import TimeModel

BUILT_IN = (
    Prepare,
    FetchAssets,
    Measure,
    TryAugmentations,
    TrainCandidate,
    TrainModel,
    Profile,
    TimeModel,
    Coordinate,
    Participate,
)
