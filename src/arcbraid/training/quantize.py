"""Rewriting an ONNX graph for int8, with scales that never depend on the batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

Array = np.typing.NDArray[Any]

_ORT = "com.microsoft"
# Without VNNI, x86 adds two u8 * s8 products in 16 bits. Weights of 7 bits cannot overflow that.
_WEIGHT_LIMIT = 64
_LARGE_TABLE = 1 << 18


def quantize(model: onnx.ModelProto, ranges: Mapping[str, tuple[float, float]]) -> None:
    """`ranges` bounds the input of each linear layer, by the name of its weight."""
    graph = model.graph
    rewriter = _Rewriter({each.name: numpy_helper.to_array(each) for each in graph.initializer})
    for node in graph.node:
        if node.op_type == "Gemm" and node.input[1] in ranges:
            rewriter.linear(node, *ranges[node.input[1]])
        elif node.op_type == "LSTM":
            rewriter.lstm(node)
        elif node.op_type == "Gather" and rewriter.is_large_table(node.input[0]):
            rewriter.lookup(node)
        else:
            rewriter.nodes.append(node)
    used = {name for node in rewriter.nodes for name in node.input}
    tensors = [
        numpy_helper.from_array(a, name) for name, a in rewriter.arrays.items() if name in used
    ]
    model.graph.CopyFrom(
        helper.make_graph(rewriter.nodes, graph.name, graph.input, graph.output, tensors)
    )
    model.opset_import.append(helper.make_opsetid(_ORT, 1))


def _by_column(matrix: Array) -> tuple[Array, Array]:
    """Integers [..., inputs, outputs], and a scale [..., outputs] for each column."""
    scales = np.maximum(np.abs(matrix).max(-2), 1e-8).astype(np.float32) / _WEIGHT_LIMIT
    return np.round(matrix / scales[..., None, :]).astype(np.int8), scales


class _Rewriter:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays
        self.nodes: list[NodeProto] = []
        self._quantized: dict[str, list[str]] = {}

    def linear(self, node: NodeProto, low: float, high: float) -> None:
        source, weight, *bias = node.input
        if source not in self._quantized:
            low, high = min(low, 0.0), max(high, 1e-6)
            scale = (high - low) / 255
            grid = [self._add(np.float32(scale)), self._add(np.uint8(round(-low / scale)))]
            self._quantized[source] = [self._emit("QuantizeLinear", [source, *grid]), *grid]
        integers, scale_name, zero = self._quantized[source]
        weights, scales = map(self._add, _by_column(self.arrays[weight].T))
        inputs = [integers, weights, scale_name, scales, zero, "", *bias]
        self.nodes.append(
            helper.make_node("MatMulIntegerToFloat", inputs, node.output, domain=_ORT)
        )

    def lstm(self, node: NodeProto) -> None:
        """The operator finds its own scales, which `network.words.AnchoredLstm` holds fixed."""
        inputs = [*node.input, *[""] * (8 - len(node.input))]
        for place in (1, 2):  # the weights for the input, and for the state
            weights, scales = _by_column(self.arrays[inputs[place]].transpose(0, 2, 1))
            inputs[place] = self._add(weights)
            inputs += [self._add(scales), self._add(np.zeros(scales.shape, np.int8))]
        quantized = helper.make_node("DynamicQuantizeLSTM", inputs, node.output, domain=_ORT)
        quantized.attribute.extend(node.attribute)
        self.nodes.append(quantized)

    def is_large_table(self, name: str) -> bool:
        table = self.arrays.get(name)
        return table is not None and table.dtype == np.float32 and table.size >= _LARGE_TABLE

    def lookup(self, node: NodeProto) -> None:
        table = self.arrays[node.input[0]]
        scale = np.float32(np.abs(table).max() / 127)
        integers = self._add(np.round(table / scale).astype(np.int8))
        found = self._emit("Gather", [integers, node.input[1]])
        cast = self._emit("Cast", [found], to=onnx.TensorProto.FLOAT)
        self.nodes.append(helper.make_node("Mul", [cast, self._add(scale)], node.output))

    def _add(self, array: Array | np.generic) -> str:
        name = f"int8_constant_{len(self.arrays)}"
        self.arrays[name] = np.asarray(array)
        return name

    def _emit(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        name = f"int8_value_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name
