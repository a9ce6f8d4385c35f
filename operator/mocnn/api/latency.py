"""Latency as people write it, such as 5ms or 800us, and where it is measured."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import Field, PlainSerializer, PlainValidator, WithJsonSchema

from mocnn.api.base import Spec, immutable
from mocnn.api.trainer import Resources, Toleration, Trainer

_UNITS = {"us": Decimal("0.001"), "ms": Decimal(1), "s": Decimal(1000)}
_PATTERN = r"^([1-9][0-9]{0,4}(\.[0-9]{1,3})?|0\.[0-9]{0,2}[1-9][0-9]{0,2})(us|ms|s)?$"


def _parse(value: object) -> float:
    if type(value) not in (int, str) or not (match := re.fullmatch(_PATTERN, str(value))):
        raise ValueError("must be a positive time with its unit, such as 5ms, 0.5ms or 800us")
    milliseconds = Decimal(match[1]) * _UNITS[match[3] or "ms"]
    return float(round(milliseconds, 3 if milliseconds >= 1 else 6))  # as it will be written


def _write(milliseconds: float) -> str:
    if milliseconds >= 100_000:
        return f"{milliseconds / 1000:.3f}s"
    return f"{milliseconds:.3f}ms" if milliseconds >= 1 else f"{milliseconds * 1000:.3f}us"


Milliseconds = Annotated[
    float,
    PlainValidator(_parse),
    PlainSerializer(_write),
    WithJsonSchema({"x-kubernetes-int-or-string": True, "pattern": _PATTERN, "minimum": 1, "maximum": 99_999}),
]


def format_latency(milliseconds: float) -> str:
    return f"{milliseconds:.3g} ms" if milliseconds < 100 else f"{milliseconds:.0f} ms"


class LatencySettings(Spec):
    """Where and how networks are timed."""

    node_selector: dict[str, str] = {}
    """Nodes like those that will serve the model. The trainer's own selector and affinity don't apply."""
    tolerations: list[Toleration] = Field(default=[], max_length=32)
    """As in a pod."""
    resources: Resources = Resources()
    """As for the trainer, but it requests as many cores as threads, and 1Gi of memory, by default."""
    threads: int = Field(default=1, ge=1, le=256)
    """CPU threads that ONNX Runtime uses."""
    networks: int = Field(default=40, ge=16, le=200)
    """Untrained networks that are timed, to fit the predictor. A time limit may leave fewer."""

    def placing(self, trainer: Trainer) -> Trainer:
        """The trainer's settings for a pod that times networks: on these nodes, and without a GPU."""
        given, defaults = self.resources, {"cpu": self.threads, "memory": "1Gi"}
        requests = {name: value for name, value in defaults.items() if name not in given.limits} | given.requests
        limits = given.limits if "memory" in given.requests else {"memory": "16Gi"} | given.limits
        placement = {"node_selector": self.node_selector, "tolerations": self.tolerations, "affinity": None}
        cpu_only = {"gpus": 0, "runtime_class_name": None, "resources": Resources(requests=requests, limits=limits)}
        return trainer.model_copy(update=placement | cpu_only)

    rules = (immutable("threads"), immutable("networks"))
