"""What a model's card says of its int8 file."""

from mocnn.api.base import Model
from mocnn.api.status import Cause
from mocnn.documents.results import Fraction


class Int8(Model):
    """The model's int8 file."""

    failure: Cause | None = None
    """Why the file was not published."""
    test_accuracy: Fraction | None = None
    onnx_bytes: int | None = None
    layers: int | None = None
    """Its convolutions and matrix products."""
    int8_layers: int | None = None
    """Those that compute in int8. The others compute in float."""

    @property
    def shortfall(self) -> str | None:
        if self.failure:
            return f"It has no int8 file. {self.failure}"
        return None if self.int8_layers else "Its int8 file is smaller but no faster, as every layer computes in float."

    def figures(self, test: str) -> dict[str, str]:
        """`test` names the float model's score."""
        if self.failure:
            return {"int8": " ".join(self.failure.message.split())}
        return {f"{test} in int8": f"{self.test_accuracy:.1%}"}
