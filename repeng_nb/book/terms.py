"""Links to the glossary. Chapters write them as plain Markdown, which JupyterLab can show too."""

import re

_LINK = re.compile(r"\[([^\]]+)\]\(\.\./book/glossary\.md#([\w-]+)\)")
_NOT_PROSE = re.compile(r"(^#.*|\{term\}`[^`]*`|`[^`]*`|\[[^\]]*\]\([^)]*\)|\$[^$]*\$|<[^>]*>)", re.MULTILINE)
# An answer is read before the method that explains its words. These are the ones that have no other meaning.
_WORDS = {
    "pooled probe": r"pooled probes?",
    "probe": r"probes?",
    "activations": r"activations",
    "recovered accuracy": r"recovered accuracy|recovers?",
    "protocol": r"strict rules|post's rules",
    "null": r"nulls?",
    "bank": r"banks?",
    "tournament": r"tournament",
    "family": r"(?:unseen|new) family",
    "AUROC": r"AUROC",
    "CAMA": r"CAMA",
    "coverage": r"coverage",
}


def as_roles(text: str) -> str:
    return _LINK.sub(lambda link: f"{{term}}`{link[1]} <{link[2].replace('-', ' ')}>`", text)


def with_terms_linked(text: str) -> str:
    """Links the first use of each term."""
    for term, words in _WORDS.items():
        parts = _NOT_PROSE.split(text)
        for place, part in enumerate(parts):
            if place % 2 and part.endswith(f"<{term}>`"):
                break
            if not place % 2 and (found := re.search(rf"\b(?:{words})\b", part)):
                parts[place] = f"{part[: found.start()]}{{term}}`{found[0]} <{term}>`{part[found.end() :]}"
                break
        text = "".join(parts)
    return text
