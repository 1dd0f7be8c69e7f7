"""The command."""

from pathlib import Path
from tempfile import TemporaryDirectory

import click

import streamface
from streamface_demo.clip import Portraits


@click.command()
@click.option("-o", "--output", default="demo.mp4", show_default=True, help="The file to write.")
@click.option("--detector", default="fast", show_default=True, help="Such as papers or accurate.")
@click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")
def demo(output: str, detector: str, overwrite: bool) -> None:
    """Make a short clip from public-domain portraits, and draw the tracked faces on it."""
    annotate = streamface.load("annotate", detector=detector)
    film = streamface.build({"video": {"use": Portraits}, "movie": {"use": "encode"}})
    with TemporaryDirectory() as folder:
        clip = Path(folder, "portraits.mp4")
        film.run("portraits", clip)
        outcome = annotate.run(clip, output, overwrite=overwrite)
    click.echo(f"Wrote {outcome.written[0]}: {outcome.frames} frames. Now try your own:", err=True)
    click.echo("  streamface run annotate -i VIDEO\n  streamface run webcam", err=True)
