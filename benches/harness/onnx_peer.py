"""The network `cells` of the built-in model, alone, in ONNX Runtime on one thread."""

import runpy
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, helper, numpy_helper

from .bench import ROOT
from .measure import Count
from .scenes import Pixels

# The definition imports its neighbours.
sys.path.append(str(ROOT / "models"))
integer = SimpleNamespace(**runpy.run_path(str(ROOT / "models/integer.py")))
NEAREST = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}


class FloatGraph:
    dtype: type = np.float32
    # The stored value of an activation of 1.
    unit = 1

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: str | Pixels, **attributes: Any) -> str:
        names = [it if isinstance(it, str) else self.constant(it) for it in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Pixels) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def clip(self, planes: str) -> str:
        bounds = (np.array(it, np.float32) for it in (0, integer.TOP_ACTIVATION))
        return self.node("Clip", planes, *bounds)

    def add(self, one: str, other: str) -> str:
        return self.clip(self.node("Add", one, other))

    def convolve(self, planes: str, weight: Pixels, bias: Pixels, gain: Pixels, **form: Any) -> str:
        scaled = (it.astype(np.float32) for it in (weight * gain[:, None, None, None], bias * gain))
        return self.clip(self.node("Conv", planes, *scaled, **form))


class ByteGraph(FloatGraph):
    dtype = np.uint8
    # Activations then end where bytes saturate, so nothing needs clipping.
    unit = 2
    scale = (np.array(1 / unit, np.float32), np.array(0, np.uint8))

    def add(self, one: str, other: str) -> str:
        scale = self.scale
        return self.node("QLinearAdd", one, *scale, other, *scale, *scale, domain="com.microsoft")

    def convolve(self, planes: str, weight: Pixels, bias: Pixels, gain: Pixels, **form: Any) -> str:
        weights = weight.astype(np.int8), gain.astype(np.float32), np.zeros(len(gain), np.int8)
        biases = (self.unit * bias).astype(np.int32)
        return self.node("QLinearConv", planes, *self.scale, *weights, *self.scale, biases, **form)


class Network:
    """Ready for one frame, which is already scaled, resampled and cut into its four planes."""

    def __init__(self, frame: Pixels, diameter: int) -> None:
        model = integer.load(ROOT / "models/nuclei.safetensors")
        self.layers = model.cells
        self.step = integer.step_for(model, diameter)
        plane = model.curve[integer.resample(integer.levels(frame.astype(np.int64)), self.step)]
        coarsest = max(integer.strides(self.layers))
        padded = np.pad(plane, [(0, -side % coarsest) for side in plane.shape])
        self.planes = np.stack([padded[y::2, x::2] for y in (0, 1) for x in (0, 1)])[None]

    def build(self, graph: FloatGraph) -> bytes:
        planes = "planes"
        outputs: list[str] = []
        for layer in self.layers:
            if layer.skip != integer.NO_SKIP:
                twice = np.array([1, 1, 2, 2], np.float32)
                doubled = graph.node("Resize", planes, "", twice, **NEAREST)
                planes = graph.add(doubled, outputs[layer.skip])
            weight, gain = layer.weight.transpose(0, 3, 1, 2), layer.multiplier / 2**integer.SHIFT
            # The model rounds down, which takes half a unit off on average.
            bias = layer.bias - 0.5 / np.maximum(gain, 1e-6)
            form = {"strides": [layer.stride] * 2, "pads": [weight.shape[2] // 2] * 4}
            planes = graph.convolve(planes, weight, bias, gain, **form)
            outputs.append(planes)
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(graph.dtype))
        given = helper.make_tensor_value_info("planes", kind, self.planes.shape)
        made = helper.make_tensor_value_info(planes, kind, None)
        whole = helper.make_graph(graph.nodes, "cells", [given], [made], graph.constants)
        sets = [helper.make_opsetid("", 13), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(whole, opset_imports=sets, ir_version=8).SerializeToString())

    def start(self, graph: FloatGraph) -> tuple[Callable[[], Pixels], Count]:
        """A function that runs it, and how many of the frame's pixels it finds inside nuclei."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.build(graph), options, ["CPUExecutionProvider"])
        given = {"planes": (graph.unit * self.planes).astype(graph.dtype)}

        def run() -> Pixels:
            made: Pixels = session.run(None, given)[0]
            return made

        run()  # It lays out its memory in the second run, from what it saw in the first.
        inside = np.count_nonzero(run()[0, :4] > graph.unit * integer.TOP_ACTIVATION / 2)
        return run, Count(round(inside * (self.step / integer.PIXEL) ** 2))
