"""Runs one stage on its own, and checks that it keeps the stage contract."""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from streamface.context import Context, Input, Output, is_url
from streamface.describe import description_of
from streamface.executor import usual_step
from streamface.graph import GIVEN_FRAME, Node, Wire
from streamface.options import options_of
from streamface.ports import ports_of
from streamface.raster import Array, Frame, Picture
from streamface.stage import ENDED, Sink, Source, Stage
from streamface.steps import Item, Notice, Packet
from streamface.values import Detections, Event, Events, Mask, Search

RATE = 30
_SAMPLE_SIZES = [(160, 120)] * 4 + [(161, 121), (16, 16), (160, 120)]


def run_stage(
    stage: Stage,
    frames: Sequence[Array | Frame],
    *,
    context: Context | None = None,
    **inputs: Sequence[Any],
) -> list[Any]:
    """The stage's answer for each frame. Arrays are RGB, and 1/30 s apart.

    Each keyword is a port, with one value for each frame. Ports that take frames need none.
    """
    ports = ports_of(type(stage)).inputs
    if unknown := inputs.keys() - ports.keys():
        raise TypeError(f"{stage.name} has no input {unknown}; it has {list(ports)}")
    packets = [Packet(_as_frame(frame, index)) for index, frame in enumerate(frames)]
    wires: dict[str, tuple[Wire, ...]] = {}
    for name, port in ports.items():
        if name in inputs:
            for packet, value in zip(packets, inputs[name], strict=True):
                parts = {
                    f"{name}.{i}": part for i, part in enumerate(value if port.many else [value])
                }
                packet.update(parts)
                wires[name] = tuple(map(Wire, parts))
        elif issubclass(Frame, port.type):
            wires[name] = (Wire(GIVEN_FRAME),)
        elif port.required:
            raise TypeError(f"{stage.name} needs {name}=[a {port.type.__name__} for each frame]")
    options = {name: getattr(stage, name) for name in options_of(type(stage))}
    step = usual_step(Node("stage", type(stage), options, wires), context or Context())
    items: list[Item] = [*packets, Notice([Event(ENDED)])]
    step.open()
    try:
        return [item["stage"] for item in step.through(items) if isinstance(item, Packet)]
    finally:
        step.close()


def check_stage(
    stage: Stage,
    frames: Sequence[Array | Frame] | None = None,
    *,
    context: Context | None = None,
    **inputs: Sequence[Any],
) -> None:
    """Raise AssertionError or StageError where the stage breaks the contract.

    It must be described, answer once for each frame with its declared type, give well-formed
    values, leave its inputs as they were, and give the same answers in a second run. The default
    frames and inputs include odd and tiny sizes, black, and no boxes or boxes past the edge.
    """
    _require(bool(description_of(type(stage))), stage, "has no docstring")
    for option in options_of(type(stage)).values():
        _require(bool(option.help), stage, f"has no help for its option '{option.name}'")
    if isinstance(stage, Source):
        _check_source(stage, context or Context())
        return
    given = [_as_frame(frame, index) for index, frame in enumerate(frames or _sample_images())]
    for name, port in ports_of(type(stage)).inputs.items():
        if name not in inputs and not port.by_name_only and port.type in _SAMPLES:
            values = [_SAMPLES[port.type](frame) for frame in given]
            inputs[name] = [[value, value] for value in values] if port.many else values
    before = _contents([given, list(inputs.values())])
    runs = [_run_once(stage, given, context, inputs) for _ in range(2)]
    _require(_contents([given, list(inputs.values())]) == before, stage, "changed its inputs")
    _require(_contents(runs[0]) == _contents(runs[1]), stage, "answered differently when run again")
    for frame, answer in zip(given, runs[0], strict=True):
        _check_value(stage, frame, answer)


def _run_once(
    stage: Stage, frames: list[Frame], context: Context | None, inputs: dict[str, Sequence[Any]]
) -> list[Any]:
    if not isinstance(stage, Sink) or context:
        return run_stage(stage, frames, context=context, **inputs)
    with TemporaryDirectory() as folder:
        ending = next(each for each in stage.endings if each != "-" and not is_url(each))
        path = Path(folder, f"out{ending}")
        context = Context(output=Output(str(path), ending, path))
        answers = run_stage(stage, frames, context=context, **inputs)
        _require(path.exists(), stage, "did not write its output")
    return answers


def _check_source(stage: Source, context: Context) -> None:
    _require(stage.input is not None, stage, "is a source: check it with its `input` option set")
    source: Input = stage.inputs(str(stage.input))[0]
    stage.context = replace(context, input=source)
    stage.open()
    try:
        frames = [item for item in islice(stage.read(), 100) if isinstance(item, Frame)]
    finally:
        stage.close()
    _require(bool(frames), stage, "gave no frame")
    for earlier, later in pairwise(frames):
        in_order = earlier.index < later.index and earlier.time <= later.time
        _require(in_order, stage, f"went back in index or time at frame {later.index}")


def _check_value(stage: Stage, frame: Frame, value: object) -> None:
    if isinstance(value, Detections):
        sound = np.isfinite(value.boxes).all() and (value.boxes[:, 2:] >= 0).all()
        _require(bool(sound), stage, f"gave a box that is not finite, or of negative size: {value}")
        in_range = ((value.scores >= 0) & (value.scores <= 1)).all()
        _require(bool(in_range), stage, f"gave a score outside 0 to 1: {value}")
    if isinstance(value, Picture):
        _require(
            value.size == frame.size, stage, f"gave a {value.size} picture of a {frame.size} frame"
        )


def _require(condition: bool, stage: Stage, fault: str) -> None:
    if not condition:
        raise AssertionError(f"{stage.name} {fault}")


def _as_frame(frame: Array | Frame, index: int) -> Frame:
    return (
        frame
        if isinstance(frame, Frame)
        else Frame((frame,), index=index, time=Fraction(index, RATE))
    )


def _sample_images() -> list[Array]:
    scene = (
        np.random.default_rng(0).integers(0, 256, (20, 24, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    )
    images = [
        scene[:height, i : i + width].copy() for i, (width, height) in enumerate(_SAMPLE_SIZES)
    ]
    return [*images, np.zeros_like(images[0])]


def _sample_detections(frame: Frame) -> Detections:
    width, height = frame.size
    boxes = np.array([[width / 4, height / 4, width / 3, height / 2], [-10, height - 20, 30, 40]])
    return Detections(boxes, [0.9, 0.5], tracks=[1, 2]) if frame.index != 2 else Detections()


_SAMPLES: dict[type, Callable[[Frame], object]] = {
    Detections: _sample_detections,
    Mask: lambda frame: Mask(frame.grey() > 100),
    Picture: lambda frame: Picture(frame.planes, frame.colour),
    Search: lambda frame: Search(np.array([[0.0, 0, *frame.size]]), Detections()),
    Events: lambda frame: Events([Event("enter", "door", 1)]),
}


def _contents(value: object) -> object:
    """A snapshot that can be compared with ==."""
    if isinstance(value, np.ndarray):
        return value.tolist() if value.dtype == object else (value.shape, value.tobytes())
    if isinstance(value, Detections):
        return [_contents(getattr(value, name)) for name in Detections.__slots__]
    if is_dataclass(value):
        return [_contents(getattr(value, each.name)) for each in fields(value) if each.init]
    if isinstance(value, list | tuple):
        return [_contents(item) for item in value]
    return value if type(value).__eq__ is not object.__eq__ else type(value)
