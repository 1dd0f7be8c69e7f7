"""Hidden folders beside the outputs, which hold finished work until it is joined."""

import hashlib
import shutil
from importlib.metadata import version
from pathlib import Path

from streamface.graph import Graph
from streamface.jobs.job import Task
from streamface.jobs.targets import Lock, Target

FORMAT_VERSION = 1


class Scratch:
    """Locks the folder while in use. What it holds survives only for `--resume`."""

    def __init__(self, target: Target, keep: bool, identity: str = "") -> None:
        self.folder = target.scratch_folder
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lock = Lock(self.folder / "lock", str(target))
        stamp, text = self.folder / "identity", f"{FORMAT_VERSION} {identity}"
        if not (keep and stamp.exists() and stamp.read_text() == text):
            stamp.unlink(missing_ok=True)
            for stale in self.folder.iterdir():
                if stale.is_dir():
                    shutil.rmtree(stale)
                elif stale.name != "lock":
                    stale.unlink()
            stamp.write_text(text)

    def release(self, remove: bool) -> None:
        self._lock.release()
        if remove:
            shutil.rmtree(self.folder)


def remove_scratch(target: Target) -> None:
    """For a run that was killed between naming its output and tidying up."""
    if target.is_file and not target.part and target.scratch_folder.exists():
        Scratch(target, keep=False).release(remove=True)


def graph_fingerprint(graph: Graph) -> str:
    """Changes with the stages, their options and wires, the plugin files and the release."""
    nodes = [(n.name, n.stage.name, sorted(n.options.items()), n.wires) for n in graph.nodes]
    plugins = [file.read_bytes() for file in graph.registry.files]
    return _digest([version("streamface"), nodes, plugins])


def input_fingerprint(task: Task) -> str:
    """Changes with the input, and with any file that an option names, such as a model or edits."""
    stamps = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, task.files_read)]
    return _digest([task.input.label, task.input.name, stamps])


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]
