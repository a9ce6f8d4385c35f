"""The shape of one network: its blocks, or the values of its family's variables."""

from typing import Annotated, Literal

from pydantic import Field

from mocnn.api.base import FREE_FORM, Rule, Spec, digest

MAX_BLOCKS = 8
Size = Annotated[int, Field(ge=1, le=256)]
Width = Annotated[int, Field(ge=1, le=2048)]
Kernel = Literal[3, 5, 7]


class Block(Spec):
    """One block of a DenseNet, ResNet or MobileNet."""

    layers: Size
    """Dense layers, residual blocks or inverted residual blocks, by family."""
    growth_rate: Size | None = None
    """For densenet: channels that each layer adds."""
    width: Width | None = None
    """For resnet and mobilenet: channels."""
    expansion: Size | None = None
    """For mobilenet: how many times wider a layer is inside."""
    kernel_size: Kernel | None = None
    """For mobilenet: the side of the depthwise kernel."""

    def __str__(self) -> str:
        inside = f"e{self.expansion}k{self.kernel_size}" if self.expansion else ""
        return f"{self.layers}×{self.growth_rate or self.width}{inside}"


Value = bool | int | float | str
Values = Annotated[dict[str, Value], FREE_FORM]


class Architecture(Spec):
    """One network of a family."""

    blocks: list[Block] | None = Field(default=None, min_length=1, max_length=MAX_BLOCKS)
    """For a family of blocks: from input to output. Each after the first works on images of half the side."""
    variables: Values | None = None
    """For any other family: the value of each variable, by name."""

    rules = (
        Rule(
            "blocks",
            "give either blocks or variables",
            "has(self.blocks) != has(self.variables)",
            lambda a: (a.blocks is None) != (a.variables is None),
        ),
    )

    @property
    def id(self) -> str:
        # The prefix keeps YAML and spreadsheets from reading it as a number.
        return f"net-{digest(self)[:10]}"

    def __str__(self) -> str:
        if self.blocks:
            return " ".join(map(str, self.blocks))
        return " ".join(f"{name}={value}" for name, value in sorted((self.variables or {}).items()))
