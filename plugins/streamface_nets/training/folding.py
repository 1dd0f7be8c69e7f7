"""Rewrites a quantised network's first convolution so that it gives the same answers sooner.

ONNX Runtime's quick 8-bit kernel needs a multiple of four input channels, and a picture has three.
So four pixels side by side are read as one of twelve channels, which moves no byte.
"""

import numpy as np
from onnx import GraphProto, NodeProto, helper, numpy_helper

from streamface import Array
from streamface_nets.geometry import FOLD


def fold_first_convolution(graph: GraphProto) -> None:
    makers = {node.output[0]: node for node in graph.node}
    constants = {each.name: each for each in graph.initializer}
    convolution = next(node for node in graph.node if node.op_type == "Conv")
    pixels, kernel, bias = (makers[name] for name in convolution.input)
    settings = {each.name: each.ints for each in convolution.attribute}
    stride = settings["strides"][1]
    # A kernel and its bias each come with a scale and a zero for every output channel.
    for name in (*kernel.input, *bias.input):
        old = numpy_helper.to_array(constants[name])
        new = _folded(old, stride) if old.ndim == 4 else np.tile(old, FOLD // stride)
        constants[name].CopyFrom(numpy_helper.from_array(new, name))
    settings["strides"][1], settings["kernel_shape"][1] = 1, 3

    # Bytes that are only cast and quantised again can go in as they are.
    quantiser = makers[pixels.input[0]]
    if (cast := makers[quantiser.input[0]]).op_type == "Cast":
        pixels.input[0] = cast.input[0]
        graph.node.remove(quantiser)
        graph.node.remove(cast)
        for name, value in zip(pixels.input[1:], (np.float32(1), np.uint8(0)), strict=True):
            constants[name].CopyFrom(numpy_helper.from_array(np.array(value), name))
    _regroup(graph, pixels, 3 * FOLD)
    if stride < FOLD:
        channels = constants[bias.input[0]].dims[0] * stride // FOLD
        _regroup(graph, _reader(graph, _reader(graph, convolution)), channels)
    del graph.value_info[:]


def _folded(kernel: Array, stride: int) -> Array:
    """Over three groups of pixels, with outputs for each place where it began in the middle one."""
    outputs, colours, height, width = kernel.shape
    spread = np.zeros((FOLD // stride, outputs, colours, height, 3 * FOLD), kernel.dtype)
    for place, each in enumerate(spread):
        start = FOLD + place * stride - 1  # the padding is one pixel
        each[..., start : start + width] = kernel
    grouped = spread.reshape(-1, colours, height, 3, FOLD).transpose(0, 4, 1, 2, 3)
    return grouped.reshape(-1, FOLD * colours, height, 3)


def _reader(graph: GraphProto, node: NodeProto) -> NodeProto:
    readers: list[NodeProto] = [each for each in graph.node if node.output[0] in each.input]
    return readers[0]


def _regroup(graph: GraphProto, reader: NodeProto, channels: int) -> None:
    """Give `reader` its input with this many channels. ONNX Runtime cancels the transposes."""
    old = reader.input[0]
    rows, shape, grouped, new = (f"{old}/{each}" for each in ("rows", "shape", "grouped", "new"))
    graph.initializer.append(numpy_helper.from_array(np.array([0, 0, -1, channels]), shape))
    place, reader.input[0] = list(graph.node).index(reader), new
    steps = [
        helper.make_node("Transpose", [old], [rows], perm=(0, 2, 3, 1)),
        helper.make_node("Reshape", [rows, shape], [grouped]),
        helper.make_node("Transpose", [grouped], [new], perm=(0, 3, 1, 2)),
    ]
    for step in reversed(steps):
        graph.node.insert(place, step)
