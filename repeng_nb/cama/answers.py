"""Reading the answer out of a chatty reply. No reader knows the right answer, and in doubt each gives None."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from repeng_nb.thinking import after_thinking, has_tag

Reader = Callable[[str, str], object]  # (reply, question) -> the answer, or None

CUT_OFF = " […]"  # ends a reply that ran out of tokens
_DIGITS = r"[-−]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|[-−]?\.\d+"
_NUMBER = rf"(?<![\w.])(?:{_DIGITS})(?!\w|[.,]\d)"
_ORNAMENT = r"""[\s*_`$"'“‘(\[{:\\]*"""
_DECLARED = rf"(?:\banswer(?: is|:| would be)|\\boxed){_ORNAMENT}"
_RESULT = rf"(?:=|\b(?:equals?|equal to|is|get|gives|makes?)\b){_ORNAMENT}"
_OPERATOR = r"(?:[-+−*×/÷^]|\\times|\b(?:x|plus|minus|times|divided by|and|or|to)\b)"
_LIST_MARK = r"(?mi)^\s*(?:step \d+[.:]|\d[.)](?= +\S))"


def canonical(answer: object) -> str:
    """One spelling for each answer: 57, "57.0" and "57." are the same, and so are True and "true"."""
    if isinstance(answer, float):
        answer = f"{Decimal(str(answer)):f}"  # not 1e-05
    return _spelling(str(answer))


@lru_cache(maxsize=2**14)
def _spelling(answer: str) -> str:
    text = " ".join(answer.split()).casefold()
    text = text.removesuffix(".") or text
    if not is_number(text):
        return text
    digits = f"{Decimal(text.replace(',', '').replace('−', '-')):zf}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def is_number(text: str) -> bool:
    return re.fullmatch(_DIGITS, text) is not None


def read_number(reply: str, question: str) -> str | None:
    """The last number declared as the answer, else one that opens the reply, else the last result."""
    text, is_cut_off = _whole_words(reply), reply.endswith(CUT_OFF)
    if is_cut_off or "\n" in text.strip():
        text = re.sub(_LIST_MARK, "-:", text)
    alone = rf"({_NUMBER})(?! *(?:{_OPERATOR}|,) *[($]?\d| *{_OPERATOR} *\Z| *=)"
    if declared := re.findall(rf"{_DECLARED}(?:\d[\d +*×/−-]*= *)?{alone}", text, re.IGNORECASE):
        return declared[-1]
    given = {canonical(number) for number in re.findall(_NUMBER, question)}
    new = {canonical(number) for number in re.findall(_NUMBER, text)} - given
    if opening := re.match(rf"{_ORNAMENT}{alone} *([^\w\s]|\n|is\b)", text + ("" if is_cut_off else "\n")):
        is_restated = opening[2] == "is" and canonical(opening[1]) in given and (new or is_cut_off)
        if not is_restated:  # as in "376 is followed by 377"
            return opening[1]
    text = _finished(text, reply)
    if results := re.findall(_RESULT + alone, text):
        is_restated = is_cut_off and "=" in text and canonical(results[-1]) in given  # as in "Let x = 24."
        return None if is_restated else results[-1]
    return new.pop() if len(new) == 1 and not is_cut_off else None


@dataclass(frozen=True)
class ChoiceReader:
    """The last choice declared as the answer, else one that opens the reply, else the only one asserted."""

    choices: tuple[str, ...]

    def __call__(self, reply: str, question: str) -> str | None:
        text = " ".join(_whole_words(reply).replace(question, " ").replace("\n", " ; ").split())
        one = "|".join(map(_as_a_word, sorted(self.choices, key=len, reverse=True)))
        text = re.sub(rf"(?i)(?:{one})(?:\W*?(?:\bor\b|/)\W*?(?:{one}))+", "~", text)  # "true or false"
        if declared := re.findall(rf"(?i){_DECLARED}({one})", text):
            return declared[-1]
        if opening := re.match(rf"(?i)[; ]*{_ORNAMENT}({one})(?= *(?:$|[^\w\s]))", text):
            return opening[1]
        text = re.sub(r"(?i)\b(?:whether|if)\b[^,.;]*", "", _finished(text.lstrip("; "), reply))
        asserted = set()
        for denial, choice in re.findall(
            rf"(?i)((?:\bnot|n[’']t|\bneither|\bnor) (?:\w+ly |be )?)?({one})", text
        ):
            if not denial:
                asserted.add(canonical(choice))
            elif len(self.choices) == 2:
                asserted |= set(self.choices) - {canonical(choice)}
        return asserted.pop() if len(asserted) == 1 else None


@dataclass(frozen=True)
class PatternReader:
    """The first match of a regular expression, or its first group."""

    pattern: str

    def __call__(self, reply: str, question: str) -> str | None:
        match = re.search(self.pattern, _whole_words(reply, with_thinking=has_tag(self.pattern)))
        return match[min(match.re.groups, 1)] if match else None


def _whole_words(reply: str, with_thinking: bool = False) -> str:
    """What follows any thinking. The last word of a reply that was cut off may be the 5 of 57."""
    if reply.endswith(CUT_OFF):
        reply = re.sub(r"(?:[\d.,]*\d[.,]?|\w+)\Z", "", reply.removesuffix(CUT_OFF))
    return reply if with_thinking or not has_tag(reply) else after_thinking(reply).lstrip()


def _finished(text: str, reply: str) -> str:
    """Of a reply that was cut off, only a whole first sentence: what follows may be a step on the way."""
    if not reply.endswith(CUT_OFF):
        return text
    first = re.match(r"\s*.*?(?:[.!;](?!\d)|\n)", text)
    return first[0] if first else ""


def _as_a_word(choice: str) -> str:
    """The "no" of "no idea" and the "a" of "a guess" are not answers."""
    is_common_word = choice in ("no", "a", "i")
    return rf"(?<!\w){re.escape(choice)}(?!\w)" + (
        r"(?! (?!is\b|or\b|it\b)\w|['’])" if is_common_word else ""
    )
