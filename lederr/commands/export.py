"""`lederr.export`."""

from pathlib import Path
from typing import Any

from lederr.audits.audit import Audit
from lederr.audits.exchange.sending import Sender
from lederr.audits.exchange.stock import Stock
from lederr.audits.files import FORMAT_VERSION
from lederr.commands.options import PathName, optional_path, refuse_under_one
from lederr.formats.files import images_option
from lederr.formats.handover.tools import TOOLS
from lederr.support.errors import InputError
from lederr.support.files import refuse_overlap

_MOST_BY_DEFAULT = 200


def export(
    folder: PathName,
    *,
    to: str,
    out: PathName,
    top: int | None = None,
    images: PathName | None = None,
    image_url: str | None = None,
) -> dict[str, Any]:
    """Write the images of the `top` unsettled findings to the new folder `out`, for "cvat" or "label-studio".

    By default they are those worth a look, up to 200. `images` says where the images are, if they moved.
    `image_url` is the address under which Label Studio will find the exported ones.
    """
    if to not in TOOLS:
        raise InputError("--to", f"must be {' or '.join(TOOLS)}, not {to!r}")
    refuse_under_one("--top", top)
    audit, target, given_images = Audit(folder), Path(out).resolve(), images_option(optional_path(images))
    audit.task.require_places(audit.path, "`lederr export`")
    refuse_overlap(target, audit.inputs.labels, given_images or audit.inputs.images, *audit.own_paths)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(Path(out), "exists and is not an empty folder; choose another --out")
    log = audit.log()
    stock = Stock(audit, audit.votes(log), given_images)
    if not (best := stock.best(top or _MOST_BY_DEFAULT, 0 if top else stock.least_score)):
        more = "" if top else " and is worth a look; --top N exports the best N all the same"
        raise InputError(audit.path, f"has no finding that waits for a verdict{more}")
    sender = Sender(stock)
    sender.gather(best)
    if not sender.images:
        raise InputError(audit.path, f"none of its findings' images can be exported. {sender.notices[0]}")
    sender.write(TOOLS[to], target, image_url, audit.path)
    waiting = sum(offer.is_shown and not offer.settled for image in sender.images for offer in image.offers)
    return {
        "format_version": FORMAT_VERSION,
        "tool": to,
        "path": str(target),
        "counts": {"images": len(sender.images), "findings": waiting},
        "notices": [*log.notices, *sender.notices],
    }
