"""Links to the glossary, for the answers that a page repeats at its top."""

import re

_NOT_PROSE = re.compile(r"(^#.*|`[^`]*`|\[[^\]]*\]\([^)]*\)|\$[^$]*\$|<[^>]*>)", re.MULTILINE)
# An answer is read before the method that explains its words. These are the ones that have no other meaning.
_WORDS = {
    "pooled-probe": r"pooled probes?",
    "probe": r"probes?",
    "activations": r"activations",
    "normalised-accuracy": r"normalised accuracy",
    "recovered-accuracy": r"recovered accuracy|recovers?",
    "protocol": r"strict rules|post's rules",
    "null": r"nulls?",
    "control-run": r"control runs?",
    "tournament": r"tournament",
    "family": r"(?:unseen|new) family",
    "auroc": r"AUROC",
    "lda": r"LDA",
    "cut-off": r"cut-off",
    "cama": r"CAMA",
    "coverage": r"coverage",
}


def with_terms_linked(text: str) -> str:
    """Link the first use of each term."""
    for anchor, words in _WORDS.items():
        parts = _NOT_PROSE.split(text)
        for place, part in enumerate(parts):
            if place % 2 and part.endswith(f"glossary.md#{anchor})"):
                break
            if not place % 2 and (found := re.search(rf"\b(?:{words})\b", part)):
                link = f"[{found[0]}](/book/glossary.md#{anchor})"
                parts[place] = part[: found.start()] + link + part[found.end() :]
                break
        text = "".join(parts)
    return text
