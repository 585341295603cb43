"""Users' words and tables in Markdown."""

import re

from lederr.reports.wording import Table

# What Markdown, HTML or a link would take for its own. An underscore inside a word is only text.
_MARKUP = re.compile(r"[\\`*\[\]|~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def as_text(value: object) -> str:
    """A user's words as Markdown that shows just them."""
    text = _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_table(table: Table) -> str:
    lines = [[as_text(cell) for cell in row] for row in table]
    lines.insert(1, ["---"] * len(table[0]))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
