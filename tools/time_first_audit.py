"""An audit from labels and images alone, and one with a few more images, against an earlier commit's first audit.

python tools/time_first_audit.py LABELS IMAGES [--count 200] [--more 6] [--commit 89dd68b] [key=value ...]
"""

import argparse
import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from lederr.benchmarks.measuring import measured


def write_first(labels: Path, count: int, out: Path) -> None:
    """A COCO file with only its first images."""
    document = json.loads(labels.read_bytes())
    images = document["images"][:count]
    ids = {image["id"] for image in images}
    annotations = [one for one in document["annotations"] if one["image_id"] in ids]
    out.write_text(json.dumps(document | {"images": images, "annotations": annotations}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("overrides", nargs="*", help="for this version alone")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--more", type=int, default=6)
    parser.add_argument("--commit", default="89dd68b")
    given = parser.parse_intermixed_args()
    with TemporaryDirectory() as name:
        folder, labels = Path(name), Path(name, "labels.json")
        archive = subprocess.check_output(["git", "archive", given.commit], cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        audit = ["audit", labels, "--images", given.images.resolve(), "--out"]
        write_first(given.labels, given.count, labels)
        costs = {given.commit: measured([*audit, folder / "earlier"], code=folder)}
        costs["first audit"] = measured([*audit, folder / "audit", *given.overrides])
        write_first(given.labels, given.count + given.more, labels)
        costs[f"with {given.more} more"] = measured([*audit, folder / "audit", *given.overrides])
    for title, cost in costs.items():
        faster = costs[given.commit].seconds / cost.seconds
        print(f"{title}: {cost.seconds:.0f} s, {faster:.1f} times as fast, {cost.mebibytes:,.0f} MiB")


if __name__ == "__main__":
    main()
