"""Loads ONNX models, once for each process."""

from functools import cache
from pathlib import Path
from typing import Any

from streamface import Array, StreamfaceError, choices

FORMAT_KEY, KIND_KEY = "streamface_format", "streamface_kind"
FORMAT_VERSION = 1
CPU = "CPUExecutionProvider"


class Network:
    def __init__(self, path: Path, provider: str, threads: int) -> None:
        import onnxruntime

        available = onnxruntime.get_available_providers()
        if provider not in available:
            known = choices(provider, available)
            raise StreamfaceError(f"this ONNX Runtime has no provider '{provider}'. {known}")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Spinning would take the core that the decoder and the encoder need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # A pattern is planned for each input shape, and ours change from call to call.
        options.enable_mem_pattern = False
        try:
            self.session = onnxruntime.InferenceSession(path.read_bytes(), options, [provider])
        except Exception as error:  # ONNX Runtime's errors share no narrower base class
            raise StreamfaceError(f"{path}: damaged, or not an ONNX model ({error})") from error
        self._input = self.session.get_inputs()[0].name

    def __call__(self, pixels: Array) -> Any:
        return self.session.run(None, {self._input: pixels})


def load_network(path: Path, provider: str = CPU, threads: int = 1, kind: str = "") -> Network:
    """`kind` is what the file must say that it is, if it is one of ours."""
    network = _cached(path.absolute(), path.stat().st_mtime_ns, provider, threads)
    if kind:
        said = network.session.get_modelmeta().custom_metadata_map
        if said.get(KIND_KEY) != kind:
            found = f"a {said[KIND_KEY]} network" if KIND_KEY in said else "another program's model"
            raise StreamfaceError(f"{path}: {found}, where a {kind} network is needed")
        if said.get(FORMAT_KEY) != str(FORMAT_VERSION):
            raise StreamfaceError(f"{path}: format {said.get(FORMAT_KEY)} needs a newer streamface")
    return network


@cache
def _cached(path: Path, modified: int, provider: str, threads: int) -> Network:
    return Network(path, provider, threads)
