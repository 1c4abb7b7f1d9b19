"""Takes out of the built book what no reader's browser needs."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from repeng_nb.book.chapters import Chapter

_MATHJAX_IN_USE = ("tex-chtml.js", "output/chtml/", "input/tex/extensions/")
_LOADED_ONLY_FOR = {
    'class="math': re.compile(r'<script[^>]*src="[^"]*/mathjax/[^"]*"></script>'),
    'class="cell': re.compile(r'<link[^>]*href="[^"]*/mystnb\.[^>]*>'),
}
# The theme's style sheet has the same icons as a font, at a tenth of the size.
_ICONS = re.compile(r'<script[^>]*src="[^"]*/fontawesome\.js[^"]*"></script>')


def slim(html: Path, chapters: Iterable[Chapter]) -> None:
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
        for use, tag in _LOADED_ONLY_FOR.items():
            page = page if use in page else tag.sub("", page)
        path.write_text(page, encoding="utf-8")
    for path in html.glob("_images/*.png"):
        with Image.open(path) as image:
            fewer_colours = image.convert("RGB").quantize(
                method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE
            )
        fewer_colours.save(path)
    for chapter in chapters:  # a page's download is the chapter as it is run, without its outputs
        for path in html.glob(f"_sources/**/{chapter.path.name}"):
            shutil.copyfile(chapter.path, path)
