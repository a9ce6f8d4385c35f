"""A trained model as safetensors and ONNX."""

import json
import logging
import warnings
from typing import Any

import numpy as np
import onnx
import safetensors.torch
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from mocnn.documents import cards
from mocnn.documents.assets import Asset
from mocnn.documents.cards import Calibration
from mocnn.documents.files import Checksum
from mocnn.documents.preprocessing import Preprocessing
from mocnn.exporters.base import is_rounding
from mocnn.families.base import FAMILIES
from mocnn.scores.runtime import open_runtime
from mocnn.store import keys
from mocnn_trainer.context import Context, PermanentError
from mocnn_trainer.exporters.raw import raw_graph, reference_image
from mocnn_trainer.tasks.assets import asset_file

OPSET = 18


class Export:
    """An export holds the files of one model, by name.

    The network is traced once, and every ONNX file is made from that graph.
    """

    def __init__(self, model: nn.Module, input_shape: tuple[int, ...], classes: list[str]) -> None:
        self._model = model.cpu().eval().to(memory_format=torch.contiguous_format)
        self._classes, self.graph = classes, trace(model, input_shape)
        onnx.helper.set_model_props(self.graph, {"classes": json.dumps(classes)})
        weights = safetensors.torch.save({name: value.clone() for name, value in model.state_dict().items()})
        self.files = {cards.WEIGHTS: weights, cards.ONNX: self.graph.SerializeToString()}
        self._runtime = open_runtime(self.files[cards.ONNX])

    def logits(self, inputs: Tensor) -> NDArray[np.float32]:
        """Returns the network's own, before any calibration."""
        logits: NDArray[np.float32] = self._runtime.run(None, {"images": inputs.contiguous().numpy()})[0]
        return logits

    def check(self, inputs: Tensor) -> float:
        """Returns the largest gap between ONNX Runtime's logits and torch's. Raises if it is more than rounding."""
        with torch.no_grad():
            expected = self._model(inputs).numpy()
        if not np.isfinite(expected).all():
            raise PermanentError("Diverged", "The trained model answers NaN. Lower its learning rate.")
        difference = float(np.abs(self.logits(inputs) - expected).max())
        if not is_rounding(difference, expected):
            raise PermanentError("ExportMismatch", f"The ONNX model's logits differ from torch's by {difference:.3g}.")
        return difference

    def add_raw(
        self,
        preprocessing: Preprocessing,
        calibration: Calibration | None = None,
        thresholds: list[float] | None = None,
    ) -> None:
        """Completes an image classifier: calibrates it, and adds the raw model with its reference input and output."""
        if calibration and calibration.temperature != 1:
            _adjust_logits(self.graph.graph, "Div", "temperature", calibration.temperature)
        if calibration and calibration.offsets:
            _adjust_logits(self.graph.graph, "Add", "offsets", calibration.offsets)
        if thresholds:
            self.graph.metadata_props.add(key="thresholds", value=json.dumps(thresholds))
        self.graph.metadata_props.add(key="preprocessing", value=preprocessing.model_dump_json(exclude_none=True))
        raw = raw_graph(self.graph, preprocessing).SerializeToString()
        pixels, png = reference_image()
        (probabilities,) = open_runtime(raw).run(None, {"image": pixels})[0]
        reference = {"classes": self._classes, "probabilities": probabilities.tolist()}
        reference |= {"thresholds": thresholds} if thresholds else {}
        self.files |= {
            cards.ONNX: self.graph.SerializeToString(),
            cards.RAW_ONNX: raw,
            cards.REFERENCE_INPUT: png,
            cards.REFERENCE_OUTPUT: json.dumps(reference, indent=2, ensure_ascii=False).encode(),
        }

    def add_raw_int8(self, preprocessing: Preprocessing) -> None:
        if content := self.files.get(cards.INT8_ONNX):
            self.files[cards.RAW_INT8_ONNX] = raw_graph(
                onnx.load_from_string(content), preprocessing
            ).SerializeToString()

    def add_code(self, family: str, asset: Asset | None, context: Context) -> None:
        """Keeps a user's own file with the model, as PyTorch can't load the weights without it."""
        if FAMILIES[family].runs_users_code and (file := asset_file(asset, context)):
            self.files[cards.CODE] = file.read_bytes()

    def publish(self, context: Context) -> dict[str, Any]:
        """Stores the files, and returns the card's fields that vouch for them."""
        checksums = {name: Checksum.of(content) for name, content in self.files.items()}
        digest = checksums[cards.WEIGHTS].sha256[:16]
        for name, content in self.files.items():
            context.with_retries(
                context.store.write, keys.model_file(context.attempt.result_key, digest, name), content
            )
        size = checksums[cards.ONNX].size
        return {"weights_digest": digest, "files": list(checksums), "checksums": checksums, "onnx_bytes": size}


def trace(model: nn.Module, input_shape: tuple[int, ...]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            model.eval(),
            (torch.zeros(2, *input_shape),),
            input_names=["images"],
            output_names=["logits"],
            dynamic_shapes=({0: "batch"},),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    for node in graph.graph.node:
        node.ClearField("metadata_props")  # stack traces, with paths of the machine that trained it
    return graph


def extend(
    graph: onnx.GraphProto, text: str, names: dict[str, str], **constants: ArrayLike
) -> list[onnx.ValueInfoProto]:
    """Adds a piece in ONNX's text form, and returns its outputs. `names` renames its inputs and outputs."""
    piece = onnx.parser.parse_graph(text)
    ports = {each.name: each.name for each in (*piece.input, *piece.output)} | names
    prefix = f"{piece.name}{len(graph.node)}/"
    piece.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in constants.items()
    )
    for node in piece.node:
        for tensors in (node.input, node.output):
            tensors[:] = [ports.get(name, prefix + name) for name in tensors]
    for each in piece.initializer:
        each.name = prefix + each.name
    graph.node.extend(piece.node)
    graph.initializer.extend(piece.initializer)
    return [onnx.helper.make_value_info(ports[each.name], each.type) for each in piece.output]


def _adjust_logits(graph: onnx.GraphProto, operator: str, role: str, constant: ArrayLike) -> None:
    before = f"logits_before_{role}"
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [before if name == "logits" else name for name in names]
    graph.initializer.append(onnx.numpy_helper.from_array(np.array(constant, np.float32), f"logits_{role}"))
    graph.node.append(onnx.helper.make_node(operator, [before, f"logits_{role}"], ["logits"]))
