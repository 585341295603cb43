"""`lederr predict`."""

from pathlib import Path
from typing import Annotated

import typer

from lederr.cli import options


def command(
    context: typer.Context,
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="The folder of the images to predict.")],
    reference: Annotated[
        str,
        typer.Option(metavar="NAME", help="`self`, a .pt or .onnx file, a Hugging Face name, or a detectron2 config."),
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help="A COCO results file, or for label maps a folder.")],
    labels: Annotated[
        Path | None,
        typer.Option("--labels", metavar="LABELS", help="They give the classes and the ids; `self` trains on them."),
    ] = None,
    label_images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The labels' own images, where those are not IMAGES.")
    ] = None,
    cluster: options.Cluster = None,
    task: options.TaskOption = None,
    classes: options.ClassesFile = None,
    ignore: options.Ignore = None,
    only: options.Only = None,
    seed: options.Seed = 0,
    overrides: options.Overrides = None,
) -> None:
    """Run a reference model on images, and save its predictions."""
    from lederr.commands.predict import predict

    print(f"Predictions: {predict(**options.keywords(context))}")
