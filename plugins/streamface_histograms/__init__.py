"""Histograms of colour and edges, and the SVM that verifies candidates by them."""

from streamface import Command, Stage, hookimpl
from streamface_histograms.stages import EdgeHistograms, Svm, Windows


@hookimpl
def streamface_stages() -> list[type[Stage]]:
    return [EdgeHistograms, Svm, Windows]


@hookimpl
def streamface_commands() -> list[Command]:
    return [
        Command("train svm", "streamface_histograms.train:command", "Train an SVM on boxes."),
        Command(
            "experiment histograms",
            "streamface_histograms.experiment:command",
            "Rerun Chen and Liu's comparison of feature sets.",
        ),
    ]
