"""What a network's files take on a device."""

from mocnn.api.base import Model
from mocnn.api.latency import format_latency
from mocnn.api.search import Selection


class Footprint(Model):
    """A footprint is what one file takes. A figure that is not known is 0."""

    latency: float = 0
    """It is in milliseconds, for one image."""
    size: int = 0
    memory: int = 0
    """The most bytes of activations that are alive at once."""

    @property
    def figures(self) -> tuple[float, int, int]:
        return self.latency, self.size, self.memory

    def within(self, limits: Selection) -> bool:
        return all(figure <= (cap or figure) for figure, cap in zip(self.figures, limits.device_caps, strict=True))

    def described(self, limits: Selection) -> list[str]:
        """Its figures in words, for those that the limits cap."""
        words = format_latency(self.latency), f"{self.size:,} bytes", f"{self.memory:,} bytes of activations"
        return [each for each, cap in zip(words, limits.device_caps, strict=True) if cap]


class Shipped(Model):
    """A network is shipped in float32 or in int8."""

    float32: Footprint = Footprint()
    int8: Footprint = Footprint()
    quantises: bool = False
    """It can compute in int8 throughout."""

    @property
    def figures(self) -> tuple[float, ...]:
        return *self.float32.figures, *self.int8.figures

    def file_for(self, request: Selection) -> Footprint:
        return self.int8 if request.ships_int8 else self.float32
