"""Forms that lederr does not read, known only so that a refusal can say what a file is and what to do."""

import re
from pathlib import Path
from typing import NamedTuple

from lederr.formats.box_tables.cells import form_of
from lederr.formats.names import spread
from lederr.formats.reading import NoLabels, Reading
from lederr.formats.text import read_start, shown
from lederr.structures.dataset import IMAGE_SUFFIXES
from lederr.support.errors import InputError

_CONVERT = "convert it to COCO, or to another of the formats in docs/formats.md"
_EXPORT = "export it as COCO"
_N = r"-?\d+(\.\d+)?"


class Lookalike(NamedTuple):
    title: str
    advice: str
    patterns: tuple[str, ...]  # all must occur in the start of the file


def _keyed(title: str, advice: str, *keys: str) -> Lookalike:
    return Lookalike(title, advice, (r"\A\s*[\[{]", *(rf'"(?:{key})"\s*:' for key in keys)))


def _rows(title: str, advice: str, row: str) -> Lookalike:
    return Lookalike(title, advice, (rf"\A\s*({row})[ \t]*(\r|\n|\Z)",))


_BY_CONTENT = (
    Lookalike("a Git LFS pointer in place of the file", "run `git lfs pull`", (r"\Aversion https://git-lfs",)),
    Lookalike("a web page", "download the file itself", (r"(?i)\A\s*(<!doctype html|<html)",)),
    Lookalike('"CVAT for video"', 'export it as "CVAT for images 1.1"', ("<annotations", r"<track\s")),
    Lookalike("dlib's imglab XML", _CONVERT, ("<dataset", "<image file=")),
    Lookalike("an Aperio or ASAP slide annotation", _CONVERT, (r"<ASAP_Annotations|<Annotations[^>]*MicronsPerPixel",)),
    Lookalike("HRSC2016's XML", "convert it to DOTA", ("<HRSC_Image",)),
    _keyed("Label Studio's JSON-MIN", "export it as JSON", "annotation_id", "annotator"),
    _keyed(
        "one annotation from Label Studio's cloud storage", "export the project as JSON", "result", "task", "from_name"
    ),
    Lookalike(
        "Label Studio tasks with predictions and no annotations",
        "annotate them, and export the project as JSON",
        (r'\A(?![\s\S]*"(annotations|completions)"\s*:\s*\[\s*\{)', r'"predictions"\s*:', '"from_name"'),
    ),
    _keyed("a VGG Image Annotator (VIA) file", _EXPORT, "shape_attributes|_via_settings"),
    _keyed("Create ML's JSON", _CONVERT, "image|imagefilename", "annotations?", "coordinates"),
    _keyed("a Supervisely annotation", _EXPORT, "classTitle|geometryType"),
    _keyed("a Labelbox export", _CONVERT, "data_row|DataRow ID"),
    _keyed("a V7 Darwin export", _EXPORT, "schema_ref|slot_names"),
    _keyed("a SageMaker Ground Truth manifest", _CONVERT, "source-ref"),
    _keyed("a Vertex AI import file", _CONVERT, "imageGcsUri"),
    _keyed("BDD100K's or Scalabel's JSON", "convert it with `python -m scalabel.label.to_coco`", "box2d|poly2d"),
    _keyed("Datumaro's JSON", "convert it with `datum convert -f coco`", "items", "label_id|dm_format_version"),
    _keyed("a VoTT export", "export it as Pascal VOC or CSV", "asset", "regions"),
    _keyed("CrowdHuman's ODGT", _CONVERT, "gtboxes"),
    _keyed("a FiftyOne dataset", "export it as fo.types.COCODetectionDataset", "samples", "filepath"),
    Lookalike(
        "Hugging Face's rows in one JSON list",
        "save one row a line, as metadata.jsonl",
        (r"\A\s*\[", r'"file_name"\s*:', r'"objects"\s*:'),
    ),
    Lookalike("GeoJSON", _CONVERT, (r'"type"\s*:\s*"Feature(Collection)?"',)),
    Lookalike("VGG Image Annotator's CSV", _EXPORT, (r"\A[^\n]*region_shape_attributes",)),
    Lookalike("Label Studio's CSV", "export it as JSON", (r"\A(?=[^\n]*annotation_id)[^\n]*lead_time",)),
    Lookalike("a table of run-length masks, as on Kaggle", _CONVERT, (r"(?i)\A[^\n{]*(EncodedPixels|rle_mask)",)),
    Lookalike(
        "Open Images' labels for whole images",
        "name the file that ends in -bbox.csv; or keep the rows of Confidence 1, and pass data.label_column=LabelName",
        (r"\AImageID,Source,LabelName,Confidence\s",),
    ),
    Lookalike("Hugging Face's metadata.csv", "save it as metadata.jsonl", (r"\A[^\n{]*file_name[^\n]*,objects\b",)),
    _rows("KITTI's tracking labels", "split them into a file for each frame", rf"\d+ -?\d+ [A-Za-z_]+( {_N}){{14,15}}"),
    _rows("KITTI's calibration", "name the folder label_2", r"P0:( \S+){12}"),
    _rows("MOT's tracks or VisDrone's boxes", _CONVERT, rf"{_N}(, ?{_N}){{7,9}},?"),
    _rows("ICDAR's text boxes", "convert them to DOTA", r"(-?\d+,){8}[^\d\r\n][^\r\n]*"),
    _rows("Keras YOLO's list of boxes", _CONVERT, r"\S+\.\w{3,4}( \d+(,\d+){4})+"),
    _rows("WIDER FACE's list of boxes", _CONVERT, r"\S+\.jpg\s+\d+\s+\d+( \d+){3,9}"),
    _rows(
        "rows of a class name and four numbers",
        "YOLO takes class ids and shares of the image's size; " + _CONVERT,
        rf"[^\W\d][\w -]{{0,80}}?( {_N}){{4}}",
    ),
)
_BY_SUFFIX = {
    suffix: Lookalike(title, advice, ())
    for suffixes, title, advice in (
        (".zip .tar .gz .tgz .7z .rar", "an archive", "unpack it, and name the folder"),
        (".xlsx .xls .ods .numbers", "a spreadsheet", "save it as CSV"),
        (".tfrecord .tfrecords .record", "a TFRecord file", "name the CSV or XML files that it was made from"),
        (".arrow", "a dataset that `save_to_disk` wrote", "write it with `to_parquet`"),
        (".nii .dcm .nrrd .mha", "a medical volume", "save its slices as PNG masks"),
        (".mat .h5 .hdf5 .npz", "a container of arrays", "save each mask as PNG or .npy"),
        (".pkl .pickle", "a pickle, which lederr never opens", _CONVERT),
        (".shp .gpkg", "a map layer", _CONVERT),
    )
    for suffix in suffixes.split()
}
_TABLE = re.compile(r"[^\r\n,;\t{\[<]{0,60}([,;\t][^\r\n,;\t]{0,60})+(?=[\r\n]|\Z)")


def as_other_form(reading: Reading, error: InputError) -> InputError | None:
    """A plainer refusal than `error`, where the file that it is about, or a folder without labels, is recognised."""
    files = [file for file in reading.files if str(file) == error.source]
    if isinstance(error, NoLabels):
        others = [file for file in reading.files if file.suffix.lower() not in IMAGE_SUFFIXES]
        files += sorted(spread(others, 20), key=lambda file: file.suffix.lower() in _BY_SUFFIX)
    for file in files:
        if found := lookalike_of(file):
            return InputError(file, f"looks like {found.title}, which lederr does not read; {found.advice}")
    return next(filter(None, map(_other_table, files)), None) if isinstance(error, NoLabels) else None


def _other_table(file: Path) -> InputError | None:
    start = read_start(file) if file.suffix.lower() in (".csv", ".tsv") else ""
    if not (header := _TABLE.match(start)) or form_of(start):
        return None
    needed = "an image and a box, as `filename,class,xmin,ymin,xmax,ymax` does"
    needed += "; or an image and its class, as `filename,label` does. data.label_column names that column"
    return InputError(
        file, f"looks like a table in no known format: its first row, {shown(header[0])}, must name {needed}"
    )


def lookalike_of(file: Path) -> Lookalike | None:
    if found := _BY_SUFFIX.get(file.suffix.lower()):
        return found
    start = read_start(file)
    return next((one for one in _BY_CONTENT if all(re.search(pattern, start) for pattern in one.patterns)), None)
