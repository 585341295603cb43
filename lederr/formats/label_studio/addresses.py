"""What Label Studio's server calls an image. Its exports in other formats keep these names."""

import re
from urllib.parse import unquote

from lederr.formats.names import parts_of

UPLOAD_MARK = re.compile(r"^[0-9a-f]{8}-(?=.)")
_UPLOAD = re.compile(r"(?:.*/)?upload/(?:\d+/)?([^/]+)")


def as_uploaded(name: str) -> str:
    """Without its folders, spaces and signs."""
    return re.sub(r"[^-\w.]", "", name.rpartition("/")[2].replace(" ", "_"))


def served_path(url: str) -> str:
    if local := re.search(r"/local-files/?\?d=([^&]*)", url):
        return "/".join(parts_of(unquote(local[1])))
    path = re.sub(r"^\w[\w+-]+://[^/]*|\?.*", "", url)
    path = unquote(path) if url.startswith(("http", "/data/")) else path
    return upload[1] if (upload := _UPLOAD.fullmatch(path)) else "/".join(parts_of(path))
