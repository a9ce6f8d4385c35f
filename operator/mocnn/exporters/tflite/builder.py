"""Writes a LiteRT flatbuffer, and keeps track of how each of a graph's values lies in it."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike

from mocnn.exporters.tflite.graph import Value

Order = tuple[int, ...]
"""A value's ONNX axes, from the outermost in memory to the innermost."""

CHANNELS_LAST: Order = (0, 2, 3, 1)
_SCHEMA_VERSION = 3


def shape_in(order: Order, value: Value) -> list[int]:
    return [value.shape[axis] for axis in order]


def plain(value: Value) -> Order:
    return tuple(range(len(value.shape)))


def options(kind: str, **fields: Any) -> tuple[int, Any]:
    """Returns the settings of an operator, by their names in LiteRT's schema."""
    return getattr(schema.BuiltinOptions, f"{kind}Options"), getattr(schema, f"{kind}OptionsT")(**fields)


class Builder:
    """ONNX has channels first and LiteRT last, so a tensor is transposed or reshaped only when a reader needs it."""

    def __init__(self, images: Value) -> None:
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._codes: list[int] = []
        self._buffers = [schema.BufferT()]  # the first is empty, and stands for no data
        self._places = {images: (self._tensor(shape_in(CHANNELS_LAST, images)), CHANNELS_LAST)}

    def order(self, value: Value) -> Order:
        return plain(value) if value.is_constant else self._places[value][1]

    def place(self, value: Value, tensor: int, order: Order) -> None:
        """Records that the tensor holds the value's numbers in that order, whatever its own shape."""
        self._places[value] = tensor, order

    def read(self, value: Value, order: Order, shape: Sequence[int] | None = None) -> int:
        """Returns a tensor that holds the value in that order.

        A longer order gives it leading axes, as broadcasting does.
        """
        added = len(order) - len(value.shape)
        padded = value.array.reshape((1,) * added + value.shape)
        shape = shape or padded.transpose(order).shape
        if value.is_constant:
            return self.constant(padded.transpose(order).reshape(shape))
        return self._reshaped(self.holder(value, tuple(axis - added for axis in order if axis >= added)), shape)

    def holder(self, value: Value, order: Order) -> int:
        """Returns a tensor of any shape that holds the value's numbers in that order."""
        tensor, held = self._places[value]
        if [axis for axis in held if value.shape[axis] > 1] == [axis for axis in order if value.shape[axis] > 1]:
            return tensor
        inputs = self._reshaped(tensor, shape_in(held, value)), self.integers([*map(held.index, order)])
        return self.add("TRANSPOSE", inputs, shape_in(order, value))

    def write(self, value: Value, order: Order, op: str, inputs: Sequence[int], settings: Any = None) -> None:
        """Adds the operator whose result is the value."""
        self.place(value, self.add(op, inputs, shape_in(order, value), settings), order)

    def add(self, op: str, inputs: Sequence[int], shape: Sequence[int], settings: Any = None) -> int:
        """Adds an operator, and returns its result."""
        if (code := getattr(schema.BuiltinOperator, op)) not in self._codes:
            self._codes.append(code)
        output = self._tensor(shape)
        operator = schema.OperatorT(opcodeIndex=self._codes.index(code), inputs=[*inputs], outputs=[output])
        if settings:
            operator.builtinOptionsType, operator.builtinOptions = settings
        self._operators.append(operator)
        return output

    def constant(self, values: ArrayLike, dtype: str = "float32") -> int:
        array = np.asarray(values, dtype)
        self._buffers.append(schema.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        return self._tensor(array.shape, dtype, len(self._buffers) - 1)

    def integers(self, values: ArrayLike) -> int:
        return self.constant(values, "int32")

    def finish(self, logits: Value) -> bytes:
        output = self.read(logits, plain(logits))
        self._tensors[0].name, self._tensors[output].name = "images", "logits"
        signature = schema.SignatureDefT(
            inputs=[schema.TensorMapT("images", 0)],
            outputs=[schema.TensorMapT("logits", output)],
            signatureKey="serving_default",
        )
        greatest = schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES
        model = schema.ModelT(
            version=_SCHEMA_VERSION,
            operatorCodes=[schema.OperatorCodeT(min(code, greatest), builtinCode=code) for code in self._codes],
            subgraphs=[schema.SubGraphT(self._tensors, [0], [output], self._operators, "main")],
            buffers=self._buffers,
            signatureDefs=[signature],
        )
        writer = flatbuffers.Builder()
        writer.Finish(model.Pack(writer), file_identifier=b"TFL3")
        return bytes(writer.Output())

    def _reshaped(self, tensor: int, shape: Sequence[int]) -> int:
        if self._tensors[tensor].shape == [*shape]:
            return tensor
        return self.add("RESHAPE", [tensor, self.integers(shape)], shape)

    def _tensor(self, shape: Sequence[int], dtype: str = "float32", buffer: int = 0) -> int:
        index = len(self._tensors)
        self._tensors.append(schema.TensorT([*shape], getattr(schema.TensorType, dtype.upper()), buffer, str(index)))
        return index
