"""What people call the columns of a table of whole images."""

import re

from lederr.formats.box_tables.columns import IMAGE_HEADINGS, heading_key
from lederr.formats.names import folded

_IMAGES = (
    *IMAGE_HEADINGS, "filenames", "filepaths", "images", "imageindex", "imageurl", "picture", "photo", "fileid",
    "idcode", "isicid", "id", "name", "url",
)  # fmt: skip
# Of several in one table, the earlier kind is the label. Within a kind, the values must tell.
LABEL_HEADINGS = (
    re.compile(r"(true|gt|given|noisy)?(label|class|category|cls)(name|id|index|idx|label)?"),
    re.compile(r"(finding)?(labels|classes|categories|tags)|(label|class|category|attribute)(names|ids)"),
    re.compile(r"targets?|y|gt|groundtruth|tag|choice"),
    re.compile(r"species|breed|diagnosis|dx|genres?"),
)
_PLURAL = re.compile(r".*(labels|classes|categories|tags|names|ids|targets|genres)")
_PLACES = re.compile(
    r"bbox.*|box(es|[xywh].*)?|boundingbox.*|[xy](min|max|[0-4]|c|cent(er|re)|tl|br)|(min|max|c|cent(er|re))[xy]|x|left|top"
    r"|objects|annotations?|shapes|regions|segmentation|polygons?|(key)?points|coordinates|(rle)?masks?(path|file\w*)?"
    r"|rle|encodedpixels|predictionstring|rbox|obb|poly|xyxy|xywh|rect(angle)?s?|geometry|contours?"
)
_BOOKKEEPING = re.compile(
    r"|unnamed\d*|index|idx|id|(is)?(train|val|valid|validation|test)|k?fold|split|(sub|data)?set|usage|width|height"
    r"|text|caption|prompt|description"
)


def is_called(heading: str, name: str) -> bool:
    return folded(heading.strip()) == folded(name.strip())


def image_rank(heading: str, chosen: str | None) -> int | None:
    """The lower, the likelier it is the images' column."""
    if chosen is not None:
        return 0 if is_called(heading, chosen) else None
    return _IMAGES.index(key) if (key := heading_key(heading)) in _IMAGES else None


def label_kind(heading: str) -> int | None:
    return next((at for at, kind in enumerate(LABEL_HEADINGS) if kind.fullmatch(heading_key(heading))), None)


def is_plural(heading: str) -> bool:
    return bool(_PLURAL.fullmatch(heading_key(heading)))


def tells_place(heading: str) -> bool:
    """Whether it belongs to labels of objects."""
    return bool(_PLACES.fullmatch(re.sub(r"[\W_]", "", folded(heading))))


def is_bookkeeping(heading: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(heading_key(heading)))
