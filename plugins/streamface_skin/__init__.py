"""Skin masks, and face-shaped candidates from them."""

from streamface import Command, Stage, hookimpl
from streamface_skin.masks import SkinRange, SkinYcgcr
from streamface_skin.regions import SkinRegions


@hookimpl
def streamface_stages() -> list[type[Stage]]:
    return [SkinYcgcr, SkinRange, SkinRegions]


@hookimpl
def streamface_commands() -> list[Command]:
    return [
        Command("train skin", "streamface_skin.train_skin:command", "Train skin tables on masks."),
        Command(
            "train regions",
            "streamface_skin.train_regions:command",
            "Train the face template of skin-regions.",
        ),
        Command(
            "experiment skin",
            "streamface_skin.experiment:command",
            "Rerun Kang and Wang's comparison of YCgCr with YCbCr.",
        ),
    ]
