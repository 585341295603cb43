"""`report.html`: one file that opens offline."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from jinja2 import Environment, PackageLoader, Template

from lederr.formats.faults import counted
from lederr.reports.examples import Example, Gallery, captions, draw_gallery, leading
from lederr.reports.next_steps import next_steps
from lederr.reports.opening import kind_words, opening, so_far
from lederr.reports.overview import Overview, least_worth_a_look
from lederr.reports.patterns import title_of
from lederr.reports.reviewed import Reviewed
from lederr.structures import Dataset, Task
from lederr.structures.ranking import Ranking

TITLE = "<title>lederr: "  # every release's page has it


def write_html(
    path: Path, folder: Path, dataset: Dataset, ranked: Ranking, summary: Mapping[str, Any], top: int, is_kept: bool
) -> None:
    """The page of a new audit in `folder`, with `top` findings pictured and no verdicts yet.

    Of a page that is not kept, only a notebook sees the pictures, and it shows the top of the ranking.
    """
    overview = Overview(ranked.table, least_worth_a_look(summary["scores_are_chances"]), Reviewed(), dataset.task)
    gallery = draw_gallery(dataset, ranked, leading(overview) if is_kept else (), top)
    page = render(folder, summary, overview, gallery, Reviewed())
    path.write_text(page, encoding="utf-8", errors="backslashreplace")


def render(folder: Path, summary: Mapping[str, Any], overview: Overview, gallery: Gallery, reviewed: Reviewed) -> str:
    first = set(leading(overview))
    cards = [card_of(one, summary, reviewed) for one in sorted(gallery.examples, key=lambda one: one.position)]
    sections = []
    for kind, group in overview.kinds:
        own = sorted((card for card in cards if card["finding"].kind is kind), key=lambda card: card["at"] not in first)
        shown = sum(card["at"] in first for card in own)
        shown += shown % 2  # they stand in pairs
        words = kind_words(kind, summary["task"])
        sections.append({"kind": kind, "words": words, "group": group, "shown": own[:shown], "more": own[shown:]})
    return template("report.html").render(
        title=title_for(summary["inputs"]["labels"]),
        summary=summary,
        is_injected=summary["command"] == "inject",
        is_map=summary["task"] == Task.SEMANTIC,
        has_places=Task(summary["task"]).has_places,
        overview=overview,
        reviewed=reviewed,
        opening=opening(summary, overview),
        so_far=so_far(overview, reviewed),
        steps=next_steps(folder, summary, overview, reviewed),
        sections=sections,
        pictured={card["at"] for card in cards},
        has_pixels=gallery.has_pixels,
    )


@cache
def template(name: str) -> Template:
    environment = Environment(loader=PackageLoader("lederr.reports"), autoescape=True, lstrip_blocks=True)
    environment.filters |= {"number": "{:,}".format, "share": "{:.0%}".format, "counted": counted}
    return environment.get_template(name)


def title_for(labels: Mapping[str, str] | None) -> str:
    """A folder is often just called `labels`, so it comes with its parent."""
    if not labels:
        return "labels in memory"
    path = PureWindowsPath(labels["path"])  # it splits at either slash, and the audit may be from another system
    return path.name if path.suffix else f"{path.parent.name}/{path.name}"


def card_of(example: Example, summary: Mapping[str, Any], reviewed: Reviewed) -> dict[str, Any]:
    names, finding = summary["classes"], example.item.finding
    return {
        "at": example.position,
        "key": example.item.key,
        "image": example.item.image.name,
        "finding": finding,
        "title": title_of(finding, names, summary["task"]),
        "pictures": example.pictures,
        "captions": captions(finding, names, Task(summary["task"])),
        "has_places": Task(summary["task"]).has_places,
        "candidates": [(names[category], p) for category, p in (finding.candidates or {}).items()],
        "said": reviewed.findings.get(example.item.key),
    }
