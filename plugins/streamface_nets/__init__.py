"""Detection with small networks, on ONNX Runtime."""

from streamface import Command, Stage, hookimpl
from streamface_nets.stages import ScanNet, VerifyNet
from streamface_nets.yunet import Yunet


@hookimpl
def streamface_stages() -> list[type[Stage]]:
    return [ScanNet, VerifyNet, Yunet]


@hookimpl
def streamface_commands() -> list[Command]:
    commands = "streamface_nets.training.commands"
    return [
        Command("train scan-net", f"{commands}:scan_net", "Train the network that proposes."),
        Command("train verify-net", f"{commands}:verify_net", "Train the network that confirms."),
    ]
