"""A detector or a classifier in an ONNX file, through ONNX Runtime and without torch."""

from pathlib import Path

from lederr.references.loading import loading
from lederr.references.onnx.classifier import Classifier
from lederr.references.onnx.description import Description, side_files
from lederr.references.onnx.detr import Detr
from lederr.references.onnx.session import Session
from lederr.references.onnx.yolo import Yolo
from lederr.references.settings import ReferenceSettings
from lederr.references.store import model_identity


def open_model(name: str, settings: ReferenceSettings) -> Classifier | Detr | Yolo:
    with loading(name):
        session = Session(name, settings.device)
        description = Description.of(Path(name), session.metadata, settings)
        if Classifier.reads(session):
            return Classifier(session, description)
        return (Detr if Detr.reads(session, description) else Yolo)(session, description)


def model_inputs(name: str, settings: ReferenceSettings) -> list[str]:
    files = [*side_files(Path(name)).values(), *filter(None, [settings.classes])]
    return [model_identity(str(file)) for file in files]
