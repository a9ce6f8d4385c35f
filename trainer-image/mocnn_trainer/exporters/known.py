"""Makes the raw model that also says whether an image is like those that it was trained on."""

import numpy as np
import onnx
from numpy.typing import NDArray

from mocnn.documents.preprocessing import Preprocessing
from mocnn.problems import Targets
from mocnn.scores.runtime import open_runtime
from mocnn.scores.strangeness import Floats, Usual, threshold
from mocnn_trainer.exporters.onnx import OPSET, extend
from mocnn_trainer.exporters.raw import frames_graph
from mocnn_trainer.exporters.reader import Reader, Reading

_BLANK_STRANGENESS = 100
_USUAL_SHARE = 0.01
"""If more of its own images are blank than this, blank ones are judged as any other."""
_ROUNDING = 1e-5

# The distance to the nearest class counts for more if it is no less than that to the mean of all classes.
# Likeness to the examples of other things at most doubles the distance. More would hide what they don't show.
_JUDGE = """
judge (float[batch, width] features, bool[batch] is_blank) => (bool[batch] known, float[batch] strangeness)
<int64[1] second = {1}, float one = {1}>
{
    centred = Sub(features, mean)
    standard = Div(centred, scale)
    along = Gemm<transB = 1>(standard, directions)
    shortened = Mul(along, shortening)
    excess = MatMul(shortened, directions)
    whitened = Sub(standard, excess)

    own_square = ReduceSumSquare<keepdims = 0>(whitened, second)
    rest_of_squares = Gemm<transB = 1, alpha = -2.0>(whitened, centres, centre_squares)
    nearest = ReduceMin<keepdims = 0>(rest_of_squares, second)
    to_class = Add(own_square, nearest)
    to_mean = Add(own_square, one)
    unexplained = Div(to_class, to_mean)
    distance = Mul(to_class, unexplained)

    products = Mul(standard, other_weights)
    product = ReduceSum<keepdims = 0>(products, second)
    log_odds = Add(product, other_bias)
    likeness = Sigmoid(log_odds)
    factor = Add(one, likeness)

    raised = Mul(distance, factor)
    relative = Div(raised, threshold)
    blankness = Cast<to = 1>(is_blank)
    penalty = Mul(blankness, blank_strangeness)
    strangeness = Add(relative, penalty)
    known = LessOrEqual(strangeness, one)
}
"""


class Judge:
    """It measures an image's strangeness from its features, on a scale where 95% of held-out images are within 1."""

    def __init__(self, features: Floats, labels: Targets, held_out: Reading, unknown: Reading | None) -> None:
        usual = Usual.of(features, labels)
        weights, bias = usual.against(features, unknown.features) if unknown else (0, 0)
        if not len(usual.directions):  # too few images, and not every runtime takes an empty array
            usual = usual._replace(directions=0 * usual.centres[:1], shortening=np.zeros(1, np.float32))
        self._constants = usual._asdict() | {
            "centre_squares": np.square(usual.centres).sum(axis=1),
            "other_weights": weights,
            "other_bias": bias,
            "threshold": 1,
            "blank_strangeness": 0,
        }
        self._constants["threshold"] = (1 + _ROUNDING) * threshold(self.strangeness(held_out))
        self._constants["blank_strangeness"] = _BLANK_STRANGENESS * (held_out.is_blank.mean() <= _USUAL_SHARE)

    def strangeness(self, reading: Reading) -> NDArray[np.float32]:
        graph = onnx.helper.make_graph([], "judge", onnx.parser.parse_graph(_JUDGE).input, [])
        graph.output.extend(extend(graph, _JUDGE, {}, **self._constants))
        model = onnx.helper.make_model_gen_version(graph, opset_imports=[onnx.helper.make_opsetid("", OPSET)])
        inputs = {"features": reading.features, "is_blank": reading.is_blank}
        found: NDArray[np.float32] = open_runtime(model.SerializeToString()).run(["strangeness"], inputs)[0]
        return found

    def file(self, reader: Reader, preprocessing: Preprocessing) -> bytes:
        """It goes from `frames` to `probabilities`, `known`, `strangeness`, and any `heatmaps` that the reader has."""
        model = frames_graph(reader.graph, preprocessing)
        graph, inputs = model.graph, {"features": "network/features", "is_blank": "network/is_blank"}
        had = {each.name: each for each in graph.output}
        outputs = [had["probabilities"], *extend(graph, _JUDGE, inputs, **self._constants)]
        if heatmaps := had.get("network/heatmaps"):
            graph.node.append(onnx.helper.make_node("Identity", [heatmaps.name], ["heatmaps"]))
            outputs.append(onnx.helper.make_value_info("heatmaps", heatmaps.type))
        graph.ClearField("output")
        graph.output.extend(outputs)
        content: bytes = model.SerializeToString()
        return content
