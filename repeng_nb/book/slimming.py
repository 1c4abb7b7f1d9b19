"""Removing from the built book what no reader's browser needs."""

import re
from base64 import b64decode
from functools import partial
from os.path import relpath
from pathlib import Path
from urllib.parse import quote

from repeng_nb.storage import digest

_MATHJAX_IN_USE = ("tex-chtml.js", "output/chtml/", "input/tex/extensions/")
_LOADED_ONLY_FOR = {
    'class="math': re.compile(r'<script[^>]*src="[^"]*/mathjax/[^"]*"></script>'),
    'class="cell': re.compile(r'<link[^>]*href="[^"]*/mystnb\.[^>]*>'),
}
# The theme's style sheet has the same icons as a font, at a tenth of the size.
_ICONS = re.compile(r'<script[^>]*src="[^"]*/fontawesome\.js[^"]*"></script>')
_INLINE_CSV = re.compile(r'(?<=<a class="csv" )download="([\w.-]+)" href="data:text/csv;base64,([^"]*)"')


def slim(html: Path) -> None:
    static, mathjax = html / "_static", html / "_static" / "mathjax"
    unused = [
        *(
            path
            for path in mathjax.rglob("*")
            if not path.relative_to(mathjax).as_posix().startswith(_MATHJAX_IN_USE)
        ),
        *static.rglob("*.map"),
        *static.glob("scripts/fontawesome.js*"),
        *static.rglob("*.ttf"),  # every browser takes the woff2 beside it
        *static.glob("locales/**/*"),
    ]
    for path in filter(Path.is_file, unused):
        path.unlink()
    for path in html.rglob("*.html"):
        page = _ICONS.sub("", path.read_text(encoding="utf-8"))
        page = _INLINE_CSV.sub(partial(_as_file, html / "_tables", path.parent), page)
        for use, tag in _LOADED_ONLY_FOR.items():
            page = page if use in page else tag.sub("", page)
        path.write_text(page, encoding="utf-8")


def _as_file(tables: Path, pages: Path, link: re.Match[str]) -> str:
    """Move a download that a notebook carries inline into a file, so the page need not load it. Return the new link."""
    name, content = link.groups()
    path = tables / digest(content) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b64decode(content))
    return f'download="{name}" href="{quote(Path(relpath(path, pages)).as_posix())}"'
