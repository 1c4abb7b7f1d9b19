"""Grading a reply to an open question against the accepted answers."""

import re
from collections.abc import Sequence

from repeng_nb.datasets.splits import unaccented

RIGHT, WRONG = "right", "wrong"
CUT_OFF, DECLINED, UNGRADED = NO_VERDICT = "cut off", "declined", "no accepted answer"

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SPELLINGS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS)} | {"&": "and"}
_UNSPACED = (
    "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese, where each character counts
)
_WORD = re.compile(
    rf"(?<!\w)-?\d+(?:\.\d+)?(?![^\W{_UNSPACED}])|[{_UNSPACED}]|[^\W_{_UNSPACED}]+(?:\+\+|#)?|&"
)
_DECLINES = re.compile(
    r"\b(i (do not|don't|cannot|can't|am unable to|am not able to) (know|answer|say|tell|provide|have|find|help)"
    r"|i('m| am) (not sure|unsure|sorry|unable|not able)|no idea|not enough information)\b|^\W*unknown\W*$"
)


def grade(reply: str, accepted: Sequence[str], is_cut_off: bool = False) -> str:
    """Grade a reply, which is right if it has an accepted answer as whole words.

    Case, accents, articles and punctuation do not count. Nor do other words, so "not Paris" passes for Paris.

    Parameters
    ----------
    reply : str
    accepted : list of str
    is_cut_off : bool
        Whether the reply ran out of tokens.

    Returns
    -------
    {"right", "wrong", "cut off", "declined", "no accepted answer"}
    """
    if is_cut_off:
        return CUT_OFF
    if any(_contains(reply, answer) for answer in accepted):
        return RIGHT
    if not reply.strip() or _DECLINES.search(reply.casefold().replace("’", "'")):
        return DECLINED
    return WRONG if len(accepted) else UNGRADED


def _contains(reply: str, answer: str) -> bool:
    if not (wanted := _words(answer)):  # as for the answer "A", or "%"
        return reply.strip().rstrip(".").casefold() == answer.strip().rstrip(".").casefold()
    return f" {wanted} " in f" {_words(reply)} "


def _words(text: str) -> str:
    text = unaccented(text).casefold().replace("−", "-")
    text = re.sub(
        r"(?<=\d),(?=\d{3}\b)|['’]s\b|['’]|(?<=\b[a-z])\.(?=[a-z]\b)", "", text
    )  # 1,000, Bach's, U.S.
    words = [_SPELLINGS.get(word, word) for word in _WORD.findall(text)]
    return " ".join(word for word in words if word not in ("a", "an", "the"))
