"""From a trained network to its files: int8 ONNX for parsing, and weights for further training."""

import io
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.torch
import torch
from torch import Tensor, nn

from arcbraid.annotation import Sentence
from arcbraid.decoding.arrays import Floats
from arcbraid.network import Stages
from arcbraid.runtime.folder import WEIGHTS
from arcbraid.runtime.model import Model
from arcbraid.training.quantize import quantize

_OPSET = 17
_CLIPPED = 0.002


def export(
    network: Stages, model: Model, sample: Sequence[Sentence], folder: Path
) -> dict[str, bytes]:
    """Write the network, and return its stages. Parsing the sample shows what each one takes."""
    network.eval().cpu()
    examples: dict[str, Mapping[str, Any]] = {}
    extremes: dict[nn.Module, list[tuple[Floats, Floats]]] = defaultdict(list)

    def recording(stage: str, inputs: Mapping[str, Any]) -> Sequence[Floats]:
        if stage not in examples or _emptiness(inputs) < _emptiness(examples[stage]):
            examples[stage] = inputs
        return network.infer(stage, inputs)

    linears = [module for module in network.modules() if isinstance(module, nn.Linear)]
    hooks = [each.register_forward_pre_hook(partial(_measure, extremes)) for each in linears]
    replace(model, network=recording).reparse(sample)
    for hook in hooks:
        hook.remove()

    stages = {}
    for name, inputs in examples.items():
        graph = _trace(network[name], network.input_names(name), inputs)
        ranges = {
            f"{path}.weight": _range(seen)
            for path, module in network[name].named_modules()
            if (seen := extremes.get(module))
        }
        quantize(graph, ranges)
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


def _measure(
    extremes: dict[nn.Module, list[tuple[Floats, Floats]]], module: nn.Module, inputs: tuple[Tensor]
) -> None:
    if inputs[0].numel():
        lows, highs = inputs[0].aminmax(dim=1)
        extremes[module].append((lows.numpy(), highs.numpy()))


def _range(extremes: Sequence[tuple[Floats, Floats]]) -> tuple[float, float]:
    """A few outlying rows are better clipped than allowed to coarsen the scale for all."""
    lows, highs = map(np.concatenate, zip(*extremes, strict=True))
    return float(np.quantile(lows, _CLIPPED)), float(np.quantile(highs, 1 - _CLIPPED))


def _trace(stage: nn.Module, names: list[str], inputs: Mapping[str, Any]) -> onnx.ModelProto:
    arguments = tuple(torch.as_tensor(np.array(inputs[name])) for name in names)
    with torch.no_grad():
        outputs = {f"output_{index}": each for index, each in enumerate(stage(*arguments))}
    tensors = dict(zip(names, arguments, strict=True)) | outputs
    axes = {
        name: {axis: f"{name}_{axis}" for axis in range(x.dim())} for name, x in tensors.items()
    }
    buffer: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # The tracing exporter keeps an LSTM as one operator, and takes a second, not a minute.
        torch.onnx.export(
            stage,
            arguments,
            buffer,
            input_names=names,
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())
