"""Every relative link in the manual leads to a file, and every anchor to a heading."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    targets = [token.attrGet("href") or token.attrGet("src") for token in inline]
    return [target for target in targets if target and not urlsplit(target).scheme]


@cache
def anchors(page):
    """As GitHub makes them, which numbers the repeats of a heading."""
    seen, found = Counter(), set()
    for token, heading in pairwise(tokens(page)):
        if token.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def resolves(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = (page.parent / path).resolve() if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def broken(page):
    return [link for link in links(page) if not resolves(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_resolves(page):
    assert broken(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# The `banker's` calls\n\n```\n# code\n```\n")
    page = tmp_path / "page.md"
    page.write_text(
        "# Twice\n# Twice\n"
        "[a](other.md#the-bankers-calls) [b](#twice-1) [c](https://example.com) `[d](quoted.md)`\n"
        "[e](gone.md) [f](other.md#code) ![g](gone.png)\n\n"
        "| Table |\n|---|\n| [h](#twice-2) |\n"
    )
    assert broken(page) == ["gone.md", "other.md#code", "gone.png", "#twice-2"]
