"""The values that a search may give a variable."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, model_validator

from mocnn.api.base import Rule, Spec
from mocnn.api.network import Kernel, Size, Value, Width


class Range(Spec):
    """Whole numbers from min to max."""

    min: Size
    """The smallest value."""
    max: Size
    """The largest value, included."""

    rules = (Rule("min", "must not be above max", "self.min <= self.max", lambda r: r.min <= r.max),)

    @property
    def values(self) -> range:
        return range(self.min, self.max + 1)


class WidthRange(Range):
    """Numbers of channels, in steps."""

    min: Width
    """The smallest value."""
    max: Width
    """The largest value, included if the steps reach it."""
    step: Width = 1
    """Only every so many values from min are tried. Most hardware likes multiples of 8."""

    @property
    def values(self) -> range:
        return range(self.min, self.max + 1, self.step)


class KernelRange(Range):
    """Odd kernel sizes."""

    min: Kernel
    """The smallest value."""
    max: Kernel
    """The largest value, included."""

    @property
    def values(self) -> range:
        return range(self.min, self.max + 1, 2)


class BlockRanges(Spec):
    """The range of each variable in one block."""

    layers: Range
    """Dense layers, residual blocks or inverted residual blocks, by family."""
    growth_rate: Range | None = None
    """For densenet: channels that each layer adds."""
    width: WidthRange | None = None
    """For resnet and mobilenet: channels."""
    expansion: Range | None = None
    """For mobilenet: how many times wider a layer is inside."""
    kernel_size: KernelRange | None = None
    """For mobilenet: the side of the depthwise kernel."""


MAX_VALUES = 10_000


class Variable(Spec):
    """A named variable: numbers from min to max, or a list of choices."""

    min: int | float | None = None
    max: int | float | None = None
    step: Annotated[int | float, Field(gt=0)] | None = None
    values: list[Value] | None = Field(default=None, min_length=1, max_length=MAX_VALUES)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.values:
            if (self.min, self.max, self.step) != (None, None, None):
                raise ValueError("give either values, or min and max")
            if len(set(map(repr, self.values))) < len(self.values):
                raise ValueError("values must differ")
        elif self.min is None or self.max is None:
            raise ValueError("give either values, or min and max")
        elif self.min > self.max:
            raise ValueError("min must not be above max")
        elif self.step is None and (self.min % 1 or self.max % 1):
            raise ValueError("a range of fractions needs a step")
        elif (self.max - self.min) / (self.step or 1) >= MAX_VALUES:
            raise ValueError(f"has over {MAX_VALUES:,} values; give a larger step")
        return self

    @property
    def choices(self) -> Sequence[Value]:
        if self.values:
            return self.values
        low, high, step = (Decimal(str(number)) for number in (self.min, self.max, self.step or 1))
        numbers = [low + index * step for index in range(int((high - low) / step) + 1)]
        # The API server writes 2.0 as 2, so whole numbers are integers wherever they come from.
        return [int(number) if number % 1 == 0 else float(number) for number in numbers]
