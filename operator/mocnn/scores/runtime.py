"""Opens an ONNX file in ONNX Runtime."""

import onnxruntime

from mocnn.cores import allotted_cores

_FATAL = 4


def open_runtime(graph: bytes, threads: int | None = None, *, quiet: bool = False) -> onnxruntime.InferenceSession:
    """By default it runs on this process's share of the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or allotted_cores()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle threads slow the next network
    if quiet:
        options.log_severity_level = _FATAL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
