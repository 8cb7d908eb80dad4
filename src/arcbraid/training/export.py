"""From a trained network to its files: int8 ONNX for parsing, and weights for further training."""

import tempfile
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.torch
import torch
from torch import nn

from arcbraid.annotation import Sentence
from arcbraid.decoding.arrays import Floats
from arcbraid.network import Stages
from arcbraid.runtime.folder import WEIGHTS
from arcbraid.runtime.model import Model
from arcbraid.training.activations import watch_linears
from arcbraid.training.quantize import quantize

_OPSET = 17


def export(
    network: Stages, model: Model, sample: Sequence[Sentence], folder: Path
) -> dict[str, bytes]:
    """Write the network, and return its stages. Parsing the sample shows what each one takes."""
    network.eval().cpu()
    examples: dict[str, Mapping[str, Any]] = {}

    def recording(stage: str, inputs: Mapping[str, Any]) -> Sequence[Floats]:
        if stage not in examples or _emptiness(inputs) < _emptiness(examples[stage]):
            examples[stage] = inputs
        return network.infer(stage, inputs)

    with watch_linears(network) as watchers:
        replace(model, network=recording).reparse(sample)

    stages = {}
    for name, inputs in examples.items():
        graph = _trace(network[name], network.input_names(name), inputs)
        fits = {
            f"{path}.weight": watchers[module].fit()
            for path, module in network[name].named_modules()
            if module in watchers
        }
        quantize(graph, fits)
        stages[name] = graph.SerializeToString()
        (folder / f"{name}.onnx").write_bytes(stages[name])
    weights = {
        name: tensor.half() if tensor.is_floating_point() else tensor
        for name, tensor in network.state_dict().items()
    }
    (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))
    return stages


def _emptiness(inputs: Mapping[str, Any]) -> int:
    return sum(np.size(array) == 0 for array in inputs.values())


@torch.no_grad()
def _trace(stage: nn.Module, names: list[str], inputs: Mapping[str, Any]) -> onnx.ModelProto:
    arguments = tuple(torch.as_tensor(np.array(inputs[name])) for name in names)
    outputs = {f"output_{index}": each for index, each in enumerate(stage(*arguments))}
    tensors = dict(zip(names, arguments, strict=True)) | outputs
    axes = {
        name: {axis: f"{name}_{axis}" for axis in range(x.dim())} for name, x in tensors.items()
    }
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        file = str(Path(folder, "float.onnx"))  # Past 2 GB, the weights go into files beside it.
        # The tracing exporter keeps an LSTM as one operator, and takes a second, not a minute.
        torch.onnx.export(
            stage,
            arguments,
            file,
            input_names=names,
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,
        )
        return onnx.load(file)
