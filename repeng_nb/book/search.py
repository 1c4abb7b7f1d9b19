"""Excerpts for the search page. Sphinx would fetch them, which a page that is opened from disk may not do."""

import json
from pathlib import Path

from bs4 import BeautifulSoup, SoupStrainer

_SCRIPTS = '<script src="_static/search-texts.js"></script><script src="_static/search.js"></script>'


def add_excerpts(html: Path) -> None:
    texts = {}
    for path in html.glob("*/**/*.html"):
        article = BeautifulSoup(
            path.read_text(encoding="utf-8"), "html.parser", parse_only=SoupStrainer("article")
        )
        for part in article.select(".headerlink, .cell_input, .dataframe, .math, script"):
            part.decompose()
        texts[path.relative_to(html).as_posix()] = " ".join(article.get_text().split())
    (html / "_static" / "search-texts.js").write_text(f"const TEXTS = {json.dumps(texts)};\n")
    page = html / "search.html"
    page.write_text(
        page.read_text(encoding="utf-8").replace("</body>", f"{_SCRIPTS}</body>"), encoding="utf-8"
    )
