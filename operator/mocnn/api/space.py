"""The networks that a search chooses among."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from mocnn.api.base import DEFAULT_IN_CODE, FREE_FORM, Rule, Spec
from mocnn.api.family import CODE_RULES, FAMILY_SCHEMAS, NetworkSection, SearchableFamily, block_rules, field_rules
from mocnn.api.flops import Flops
from mocnn.api.latency import Milliseconds
from mocnn.api.network import MAX_BLOCKS, Architecture, Value
from mocnn.api.ranges import BlockRanges, Variable

DEFAULT_FAMILY, DEFAULT_BLOCK_FAMILY = "pretrained", "densenet"

BACKBONE_HINT = "must be a timm name with its tag, such as resnet18.a1_in1k"
_BACKBONE = "^[A-Za-z0-9_]+[.][A-Za-z0-9_-]+$"

Resolution = Annotated[int, Field(ge=32, le=512)]
WidthShare = Annotated[float, Field(ge=0.1, le=1)]


def is_backbone_name(name: str) -> bool:
    return re.fullmatch(_BACKBONE, name) is not None


class ResolutionRange(Spec):
    min: Resolution
    """The smallest side, in pixels."""
    max: Resolution
    """The largest side, included if the steps reach it."""
    step: int = Field(default=8, ge=4, le=512)
    """Only every so many sides from min are tried."""

    rules = (Rule("min", "must not be above max", "self.min <= self.max", lambda r: r.min <= r.max),)

    @property
    def values(self) -> range:
        return range(self.min, self.max + 1, self.step)


def family_in_cel(space: str) -> str:
    default = f"has({space}.blocks) ? '{DEFAULT_BLOCK_FAMILY}' : '{DEFAULT_FAMILY}'"
    return f"(has({space}.family) ? {space}.family : ({default}))"


class Space(NetworkSection):
    """A family, the ranges of its variables, and caps on cost."""

    family: SearchableFamily = Field(default=DEFAULT_FAMILY, json_schema_extra=DEFAULT_IN_CODE)
    """The kind of network. By default pretrained, or densenet if blocks are given."""
    blocks: list[BlockRanges] | None = Field(default=None, min_length=1, max_length=MAX_BLOCKS)
    """The ranges of each block's variables. By default four blocks; for densenet, the paper's."""
    backbones: list[Annotated[str, Field(max_length=128)]] | None = Field(default=None, min_length=1, max_length=8)
    """For pretrained: timm's names of convolutional networks or vision transformers. By default two MobileNetV3s,
    MobileNetV4 and ConvNeXt-T and, if the search begins with a GPU, ConvNeXt-B."""
    max_dropped_stages: int | None = Field(default=None, ge=0, le=16)
    """For pretrained: the most of a backbone's last stages that may be left out. By default 7."""
    resolution: ResolutionRange | None = None
    """For pretrained: the sides that images are resized to. By default 48 to 224, or to 288 with a GPU."""
    widths: list[WidthShare] | None = Field(default=None, min_length=1, max_length=8)
    """For pretrained: the shares of each block's inner channels that may be kept, besides 1. By default 0.75, 0.625
    and 0.5."""
    model: str | None = Field(default=None, max_length=1024)
    """For custom: the function that builds a network, as FILE.py:FUNCTION or PACKAGE.MODULE:FUNCTION."""
    variables: Annotated[dict[str, Variable], Field(min_length=1, max_length=32), FREE_FORM] | None = None
    """For custom: that function's arguments by name, each as {min, max, step} or {values}."""
    max_flops: Flops | None = None
    """Networks that take more multiply-adds per image than this, such as 200M, are never trained."""
    max_latency: Milliseconds | None = None
    """With search.cost latency: networks predicted to be slower than this, such as 5ms, are never trained."""

    @classmethod
    @cache
    def all_rules(cls) -> tuple[Rule, ...]:
        family, every_block = family_in_cel("self"), "!has(self.blocks) || self.blocks.all(b, %s)"
        named = Rule(
            "backbones",
            f"each {BACKBONE_HINT}",
            f"!has(self.backbones) || self.backbones.all(b, b.matches('{_BACKBONE}'))",
            lambda space: all(map(is_backbone_name, space.backbones or ())),
        )
        rules = [*CODE_RULES, named]
        for field in sorted({field for each in FAMILY_SCHEMAS.values() for field in each.space_fields}):
            taken_by = [name for name, each in FAMILY_SCHEMAS.items() if field in each.space_fields]
            needed_by = [name for name, each in FAMILY_SCHEMAS.items() if field in each.required_fields]
            rules += field_rules(field, family, taken_by=taken_by, needed_by=needed_by)
        return *rules, *block_rules("blocks", family, every_block, lambda s: (s.family_name, s.blocks or ()))

    @property
    def family_name(self) -> str:
        """The family, even before the defaults are filled in."""
        return DEFAULT_BLOCK_FAMILY if self.blocks and "family" not in self.model_fields_set else self.family

    @model_validator(mode="after")
    def _fill_defaults(self) -> Self:
        self.family = self.family_name
        typed = set(self.model_fields_set)
        FAMILY_SCHEMAS[self.family].fill_defaults(self)
        self.model_fields_set.intersection_update(typed)
        return self

    def for_gpu(self) -> Self:
        """Returns the space with the larger defaults that a GPU has time for."""
        defaults = FAMILY_SCHEMAS[self.family].gpu_defaults
        return self.model_validate(self.plain() | {name: defaults[name] for name in defaults.keys() - self.given()})

    @cached_property
    def choices(self) -> Mapping[str, Sequence[Value]]:
        """The values that each variable may take, by name."""
        return FAMILY_SCHEMAS[self.family].variables(self)

    @property
    def bounds(self) -> list[tuple[int, int]]:
        """A point holds the index of each variable's value among its choices."""
        return [(0, len(values) - 1) for values in self.choices.values()]

    def architecture(self, point: Sequence[int]) -> Architecture:
        values = {name: values[index] for (name, values), index in zip(self.choices.items(), point, strict=True)}
        return FAMILY_SCHEMAS[self.family].architecture(values)

    def point(self, architecture: Architecture) -> tuple[int, ...]:
        """This undoes `architecture`."""
        values = FAMILY_SCHEMAS[self.family].values(architecture)
        return tuple(indices[repr(values[name])] for name, indices in self._indices.items())

    def holds(self, architecture: Architecture) -> bool:
        try:
            return self.architecture(self.point(architecture)) == architecture
        except KeyError:
            return False

    @cached_property
    def _indices(self) -> dict[str, dict[str, int]]:
        """They go by each value's repr, as True is equal to 1."""
        return {name: {repr(each): at for at, each in enumerate(values)} for name, values in self.choices.items()}
