"""What `CITATION.cff` gives the pages: how to cite the book, and the address of its repository if it has one."""

from html import escape
from pathlib import Path
from typing import Any

import yaml

from repeng_nb.paths import SHIPPED_BOOK


def read_citation(root: Path) -> dict[str, Any]:
    own = root / "CITATION.cff"
    return yaml.safe_load((own if own.exists() else SHIPPED_BOOK / own.name).read_bytes())


def as_reference(citation: dict[str, Any]) -> str:
    authors = ", ".join(
        author.get("name") or f"{author['given-names']} {author['family-names']}"
        for author in citation["authors"]
    )
    address = f" <{citation['repository-code']}>" if "repository-code" in citation else ""
    year = str(citation["date-released"])[:4]
    return f"> {authors} ({year}). *{citation['title']}*, version {citation['version']}.{address}"


def with_repository(config: dict[str, Any], citation: dict[str, Any]) -> dict[str, Any]:
    """Give each page's footer a link to the repository."""
    if "repository-code" not in citation:
        return config
    link = f'<a href="{escape(citation["repository-code"])}">The repository of this book</a>'
    return config | {"html": config.get("html", {}) | {"extra_footer": link}}
