"""Opening an ONNX file."""

import onnx
import pytest

from mocnn.scores.runtime import open_runtime

GRAPH = """<ir_version: 9, opset_import: ["": 17]> same (float[1] x) => (float[1] y) { y = Identity(x) }"""


@pytest.mark.parametrize(("given", "threads"), [("2", 2), ("", 0), ("4,2", 0)])
def test_a_share_of_the_cores_that_is_no_number_leaves_the_choice_to_the_runtime(monkeypatch, given, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", given)
    runtime = open_runtime(onnx.parser.parse_model(GRAPH).SerializeToString())
    assert runtime.get_session_options().intra_op_num_threads == threads
