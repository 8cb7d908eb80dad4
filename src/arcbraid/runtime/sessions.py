"""A network's stages in ONNX Runtime."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

# ONNX Runtime reports its use to Microsoft, unless it finds this as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

from arcbraid.decoding.arrays import Floats


class OnnxNetwork:
    def __init__(self, stages: Mapping[str, bytes]) -> None:
        onnxruntime.disable_telemetry_events()  # for Windows, and if it was imported earlier
        options = onnxruntime.SessionOptions()
        # Cores are better spent on different batches, and one thread adds in one order.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It is kept for each shape, and shapes seldom repeat.
        options.log_severity_level = 3
        self._sessions = {
            name: onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            for name, graph in stages.items()
        }
        # Export drops the inputs that a model's layers give no use for.
        self._inputs = {
            name: [each.name for each in session.get_inputs()]
            for name, session in self._sessions.items()
        }

    def __call__(self, stage: str, inputs: Mapping[str, Any]) -> Sequence[Floats]:
        return self._sessions[stage].run(None, {name: inputs[name] for name in self._inputs[stage]})
