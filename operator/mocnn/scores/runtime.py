"""Opens an ONNX file in ONNX Runtime."""

import os

import onnxruntime

_FATAL = 4


def open_runtime(graph: bytes, threads: int | None = None, *, quiet: bool = False) -> onnxruntime.InferenceSession:
    """By default it runs on this process's share of the cores."""
    options, share = onnxruntime.SessionOptions(), os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = threads or (int(share) if share.isdecimal() else 0)
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle threads slow the next network
    if quiet:
        options.log_severity_level = _FATAL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
