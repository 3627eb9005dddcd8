"""The pages of the manual."""

import re

from support.cluster import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), flags=re.S | re.M)


def block_with(text, page=README, language="sh"):
    [block] = [block for block in blocks(page, language) if text in block]
    return block
