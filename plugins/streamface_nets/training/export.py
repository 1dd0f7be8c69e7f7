"""Writes a trained network as ONNX."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from onnxruntime import quantization
from torch import nn

from streamface import Array
from streamface_nets.sessions import FORMAT_KEY, FORMAT_VERSION, KIND_KEY
from streamface_nets.training.folding import fold_first_convolution


def export(network: nn.Module, kind: str, path: Path, samples: Sequence[Array]) -> None:
    """The convolutions are quantised to 8 bits, for the range that `samples` of input give."""
    free = {0: "batch", 1: "height", 2: "width"} if kind == "scan" else {0: "batch"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (torch.from_numpy(samples[0]),),
            path,
            input_names=["pixels"],
            output_names=["answers"],
            dynamic_axes={"pixels": free, "answers": free},
            opset_version=17,
            dynamo=False,
        )
    _quantise(path, [{"pixels": batch} for batch in samples])
    model = onnx.load(path)
    fold_first_convolution(model.graph)
    onnx.helper.set_model_props(model, {FORMAT_KEY: str(FORMAT_VERSION), KIND_KEY: kind})
    onnx.save(model, path)


def _quantise(path: Path, feeds: list[dict[str, Array]]) -> None:
    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Array] | None:
            return feeds.pop() if feeds else None

    nodes = onnx.load(path).graph.node
    logging.disable(logging.WARNING)  # it advises a preparation that the exporter has done
    quantization.quantize_static(
        path,
        path,
        Reader(),
        per_channel=True,
        # Seven-bit weights cannot overflow on CPUs without VNNI, so all give the same answers.
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_quantize=[node.name for node in nodes if node.name.startswith("/body")],
    )
    logging.disable(logging.NOTSET)
