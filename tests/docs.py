"""The code on a page of the docs."""

import re

from tests.conftest import ROOT


def code_blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )
