"""Rewriting an ONNX graph for int8, with scales that never depend on the batch."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

Array = np.typing.NDArray[Any]

_ORT = "com.microsoft"
# Without VNNI, x86 adds two u8 * s8 products in 16 bits. Weights of 7 bits cannot overflow that.
_WEIGHT_LIMIT = 64
_LARGE_TABLE = 1 << 18


class Range(NamedTuple):
    """An input that one fixed scale suits."""

    low: float
    high: float


class Channels(NamedTuple):
    """A transformer's input, in which a few rows and columns dwarf the others."""

    centre: Array  # [inputs]
    spread: Array  # [inputs]


def quantize(model: onnx.ModelProto, fits: Mapping[str, Range | Channels]) -> None:
    """`fits` describes the input of each linear layer, by the name of its weight."""
    graph = model.graph
    rewriter = _Rewriter({each.name: numpy_helper.to_array(each) for each in graph.initializer})
    for node in graph.node:
        fit = fits.get(node.input[1]) if node.op_type == "Gemm" else None
        if isinstance(fit, Range):
            rewriter.linear(node, *fit)
        elif isinstance(fit, Channels):
            rewriter.linear_by_row(node, *fit)
        elif node.op_type == "Identity" and node.input[0] in rewriter.arrays:
            # The exporter stores equal weights, such as untrained biases, only once.
            rewriter.arrays[node.output[0]] = rewriter.arrays[node.input[0]]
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

    def linear_by_row(self, node: NodeProto, centre: Array, spread: Array) -> None:
        """The columns are evened out by constants, and then each row gets a scale of its own."""
        source, weight, *bias = node.input
        step, zero = self._add(np.float32(1 / 127)), self._add(np.uint8(128))
        if source not in self._quantized:
            centred = self._emit("Sub", [source, self._add(centre)])
            even = self._emit("Mul", [centred, self._add(1 / spread)])
            peaks = self._emit("ReduceMax", [self._emit("Abs", [even])], axes=[1])
            peaks = self._emit("Add", [peaks, self._add(np.float32(1e-9))])
            within_one = self._emit("Mul", [even, self._emit("Reciprocal", [peaks])])
            integers = self._emit("QuantizeLinear", [within_one, step, zero])
            self._quantized[source] = [integers, peaks]
        integers, peaks = self._quantized[source]
        matrix = self.arrays[weight].T
        weights, scales = map(self._add, _by_column(matrix * spread[:, None]))
        inputs = [integers, weights, step, scales, zero]
        product = self._emit(
            "Mul", [self._emit("MatMulIntegerToFloat", inputs, domain=_ORT), peaks]
        )
        offset = centre @ matrix + sum(self.arrays[name] for name in bias)
        self.nodes.append(helper.make_node("Add", [product, self._add(offset)], node.output))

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
        scales = np.maximum(np.abs(table).max(1, keepdims=True), 1e-8) / 127
        found, scale = (
            self._emit("Gather", [self._add(each), node.input[1]])
            for each in (np.round(table / scales).astype(np.int8), scales)
        )
        cast = self._emit("Cast", [found], to=onnx.TensorProto.FLOAT)
        self.nodes.append(helper.make_node("Mul", [cast, scale], node.output))

    def _add(self, array: Array | np.generic) -> str:
        name = f"int8_constant_{len(self.arrays)}"
        self.arrays[name] = np.asarray(array)
        return name

    def _emit(self, operator: str, inputs: list[str], **attributes: Any) -> str:
        name = f"int8_value_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name
