"""Estimates and leaderboards as tables of text, for the terminal and the card."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

Figures = Mapping[str, Any]
Table = list[list[str]]  # a header, then rows

NONE = "-"


def count_text(count: Figures) -> str:
    return NONE if count["estimate"] is None else "{estimate:,} ({low:,} to {high:,})".format(**count)


def rate_text(rate: Figures) -> str:
    if rate["estimate"] is None:
        return NONE
    form = ".2%" if 0 < rate["estimate"] < 0.002 else ".1%"
    return f"{rate['estimate']:{form}} ({rate['low']:{form}} to {rate['high']:{form}})"


def number_text(value: float | None, form: str = ".2f") -> str:
    return NONE if value is None else format(value, form)


def missing_things(figures: Figures) -> str:
    """What `missing` counts."""
    return "classes" if figures.get("task") == "classes" else "objects"


def error_table(figures: Figures) -> Table:
    wrong, missing, things = figures["wrong_labels"], figures["missing"], missing_things(figures)
    named = [("Wrong labels", wrong), *((f"  {kind}", count) for kind, count in wrong["by_kind"].items())]
    for name, side in (("labels", wrong), ("objects" if things == "objects" else "additions", missing)):
        if side is missing:
            named.append((f"Missing {things}, a lower bound", missing))
        apart = ((f"Apart: {name} of both classes", side["both"]), (f"Apart: unsettled {name}", side["unsettled"]))
        named += [(title, count) for title, count in apart if count["confirmed"]]

    def rate(count: Figures) -> str:
        """A share of the proposals says nothing of the dataset."""
        is_proposed = any(count is one for one in (missing, missing["both"], missing["unsettled"]))
        return NONE if is_proposed else rate_text(count["rate"])

    return [["", "Confirmed", "Estimate (95% interval)", "Rate"]] + [
        [name, f"{count['confirmed']:,}", count_text(count), rate(count)]
        for name, count in named
        if count["confirmed"] or not name.startswith(" ")
    ]


def class_table(figures: Figures) -> Table:
    """The classes with enough verdicts for a figure, the largest first."""
    wrong, missing = figures["wrong_labels"]["by_class"], figures["missing"]["by_class"]
    unknown = {"of": 0, "estimate": None, "rate": {"estimate": None}}
    rows = [(name, wrong.get(name, unknown), missing.get(name, unknown)) for name in wrong | missing]
    return [["Class", "Labels", "Wrong", "Rate", "Missing, at least"]] + [
        [name, f"{labels['of']:,}", count_text(labels), rate_text(labels["rate"]), count_text(objects)]
        for name, labels, objects in sorted(rows, key=lambda row: -row[1]["of"])
        if labels["estimate"] is not None or (objects["estimate"] is not None and objects["confirmed"])
    ]


def agreement_lines(figures: Figures) -> list[str]:
    """Sentences without any text of the user's."""
    consensus, kappa, detector = figures["consensus"], figures["kappa"], figures["detector"]
    if not any(consensus.values()):
        return ["Nothing has been reviewed."]
    rule = f"{figures['agree']} must agree" if figures["agree"] else "by majority"
    counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in consensus.items())
    lines = [f"Consensus ({rule}): {counts}."]
    for name, title in (("cohen", "Cohen's"), ("fleiss", "Fleiss'")):
        if kappa[name] is not None:
            lines.append(f"{title} kappa: {kappa[name]:.2f}, on {kappa['shared']:,} findings.")
    for basis, title in (("among_judged", "among the judged"), ("all_labels", "estimated for all labels")):
        scores = [(name.replace("f2", "F2"), value) for name, value in detector[basis].items() if value is not None]
        if scores:
            listed = ", ".join(f"{name} {value:.2f}" for name, value in scores)
            lines.append(f"Detector at a score of {detector['threshold']}, {title}: {listed}.")
    return lines


def reviewer_table(figures: Figures) -> Table:
    return [["Reviewer", "Verdicts", "Agrees with the others"]] + [
        [name, f"{record['judged']:,}", number_text(record["agrees"], ".0%")]
        for name, record in figures["reviewers"].items()
    ]


def confusion_table(unverified: Figures, most: int) -> Table:
    names = unverified["classes"]
    cells = [
        (round(count), names[row], names[column])
        for row, counts in enumerate(unverified["confusion"])
        for column, count in enumerate(counts)
        if row != column and count >= 0.5
    ]
    cells.sort(key=lambda cell: -cell[0])
    return [["Given → likely", "Labels"]] + [[f"{given} → {likely}", f"{n:,}"] for n, given, likely in cells[:most]]


def model_table(figures: Figures) -> Table:
    def placed(row: Figures, side: str) -> str:
        return NONE if row[side] is None else f"{row[side]:.2f} (#{row[f'rank_{side}']})"

    header = [figures["metric"], "Original", "Corrected", "Change (95% interval)", "Corrected images alone"]
    return [header] + [
        [
            model["name"],
            placed(model, "original"),
            placed(model, "corrected"),
            _difference_text(model["change"]),
            " → ".join(placed(model["corrected_images"], side) for side in ("original", "corrected")),
        ]
        for model in sorted(figures["models"], key=lambda model: model["rank_corrected"] or 0)
    ]


def pair_table(figures: Figures) -> Table:
    """Neighbours on the corrected labels, and any other two that change places."""
    order = [model["name"] for model in sorted(figures["models"], key=lambda model: model["rank_corrected"] or 0)]
    neighbours = set(pairwise(order))
    return [["Lead", "Original", "Corrected", "Change places at"]] + [
        [
            f"{pair['first']} over {pair['second']}",
            _difference_text(pair["original"]),
            _difference_text(pair["corrected"]),
            ", ".join(f"{crossing['share']:.0%}" for crossing in pair["crossings"])
            or ("no share" if figures["shares"] else NONE),
        ]
        for pair in figures["pairs"]
        if pair["crossings"] or (pair["first"], pair["second"]) in neighbours
    ]


def _difference_text(difference: Figures) -> str:
    interval = "" if difference["low"] is None else " ({low:+.2f} to {high:+.2f})".format(**difference)
    return number_text(difference["estimate"], "+.2f") + interval


def aligned(table: Table) -> str:
    """For a terminal. Control characters in a user's names become spaces."""
    table = [["".join(one if one.isprintable() else " " for one in cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in table
    )
