"""The built-in pipelines and detectors; installed as `streamface_pipelines`."""

from pathlib import Path

from streamface import hookimpl


@hookimpl
def streamface_pipelines() -> list[Path]:
    folder = Path(__file__).parent
    return sorted(folder.glob("*.yaml")) + sorted(folder.glob("*/*.yaml"))
