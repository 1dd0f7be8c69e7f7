"""Boosted cascades of Haar features and of edge fragments, and their combination."""

from streamface import Command, Stage, hookimpl
from streamface_cascade.stages import CarCascade, CombinedCascade, EdgeCascade, HaarCascade

_COMMANDS = "streamface_cascade.training.commands"


@hookimpl
def streamface_stages() -> list[type[Stage]]:
    return [HaarCascade, EdgeCascade, CombinedCascade, CarCascade]


@hookimpl
def streamface_commands() -> list[Command]:
    return [
        Command("train haar-cascade", f"{_COMMANDS}:haar", "Train a cascade of Haar features."),
        Command("train edge-cascade", f"{_COMMANDS}:edge", "Train a cascade of edge fragments."),
        Command("train combined-cascade", f"{_COMMANDS}:combined", "Train both, and join them."),
        Command(
            "experiment cascade",
            "streamface_cascade.training.experiment:command",
            "Rerun the combined cascade's experiment on the UIUC cars.",
        ),
    ]
