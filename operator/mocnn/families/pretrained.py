"""Networks that start from a timm backbone's published weights."""

from collections.abc import Mapping, Sequence
from typing import Self

from pydantic import Field, ValidationError

from mocnn.api.base import Spec
from mocnn.api.errors import InputError, explain
from mocnn.api.network import Architecture, Value
from mocnn.api.space import Resolution, ResolutionRange, Space, WidthShare
from mocnn.families.base import Family

DEFAULT_BACKBONES = (
    "mobilenetv3_small_100.lamb_in1k",
    "mobilenetv3_large_100.ra_in1k",
    "mobilenetv4_conv_small.e2400_r224_in1k",
    "convnext_tiny.fb_in22k_ft_in1k",
)
GPU_BACKBONES = (*DEFAULT_BACKBONES, "convnext_base.fb_in22k_ft_in1k")
HEAVY_PARAMETERS = 10_000_000
"""From this size on, a pretrained network is trained as a large one."""
DEFAULT_WIDTHS = (1.0, 0.75, 0.625, 0.5)
DEFAULT_DROPPED_STAGES = 7


class Variant(Spec):
    """The variables of one pretrained network."""

    backbone: str = DEFAULT_BACKBONES[0]
    dropped_stages: int = Field(default=0, ge=0)
    """How many of the backbone's last stages are left out."""
    resolution: Resolution | None = None
    """By default it is that of the prepared images."""
    fine_tune: bool = True
    """If false, the backbone stays as published, and only the head is fitted."""
    width: WidthShare = 1.0
    """The share of each block's inner channels that is kept."""

    @classmethod
    def of(cls, architecture: Architecture | None) -> Self:
        try:
            return cls.model_validate((architecture and architecture.variables) or {})
        except ValidationError as error:
            raise InputError("InvalidNetwork", f"{architecture}: {explain(error)}") from None

    @property
    def architecture(self) -> Architecture:
        return Pretrained().architecture(self.model_dump(by_alias=True, exclude_none=True))

    def contains(self, other: Self) -> bool:
        """Whether the other can be cut from this network's trained weights."""
        is_as_large = self.dropped_stages <= other.dropped_stages and self.width >= other.width
        return self.backbone == other.backbone and self.fine_tune and other.fine_tune and is_as_large


class Pretrained(Family):
    """Its variables are a backbone, its depth, width and input resolution, and whether it is fine-tuned."""

    name = "pretrained"
    network = "mocnn_trainer.families.pretrained:build"
    fetch = "mocnn_trainer.families.pretrained:fetch"
    method = "transfer"
    site_recipe = "mocnn_trainer.federated.recipes:FineTuning"
    site_image_size = 128
    space_fields = ("backbones", "max_dropped_stages", "resolution", "widths")
    required_fields = ()
    glossary = {
        "backbone": "the published network that it starts from",
        "droppedStages": "how many of the backbone's last stages are left out",
        "fineTune": "whether the backbone is trained too, or only a new last layer",
        "resolution": "the side of its input, in pixels",
        "width": "the share of each block's inner channels that is kept",
    }
    gpu_defaults = {"backbones": GPU_BACKBONES, "resolution": {"min": 48, "max": 288}}
    search_defaults = {"algorithm": "guided", "population": 8, "generations": 3}
    default_models = ({"name": "best", "pick": "mostAccurate"}, {"name": "knee", "pick": "knee"})
    fit = "stretch"

    def fill_defaults(self, space: Space) -> None:
        space.backbones = list(dict.fromkeys(space.backbones or DEFAULT_BACKBONES))
        if space.max_dropped_stages is None:
            space.max_dropped_stages = DEFAULT_DROPPED_STAGES
        space.resolution = space.resolution or ResolutionRange(min=48, max=224)
        space.widths = sorted({1.0, *(space.widths or DEFAULT_WIDTHS)}, reverse=True)

    def variables(self, space: Space) -> Mapping[str, Sequence[Value]]:
        assert space.backbones
        assert space.resolution
        assert space.widths
        variables: dict[str, Sequence[Value]] = {
            "backbone": space.backbones,
            "droppedStages": range(space.max_dropped_stages or 0, -1, -1),  # from the cheapest on
            "fineTune": (False, True),
            "resolution": space.resolution.values,
        }
        return variables if space.widths == [1] else variables | {"width": space.widths}

    def architecture(self, values: Mapping[str, Value]) -> Architecture:
        """The full width goes without saying."""
        return Architecture(variables={name: value for name, value in values.items() if (name, value) != ("width", 1)})

    def values(self, architecture: Architecture) -> Mapping[str, Value]:
        return {"width": 1.0, **(architecture.variables or {})}

    def input_size(self, architecture: Architecture | None, image_size: int) -> int:
        return Variant.of(architecture).resolution or image_size

    def largest_size(self, space: Space) -> int | None:
        return space.resolution.max if space.resolution else None

    def asset_names(self, space: Space) -> list[str]:
        return space.backbones or []

    def asset_name(self, architecture: Architecture | None, model: str | None) -> str | None:
        return Variant.of(architecture).backbone
