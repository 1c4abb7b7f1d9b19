"""Reading the answer out of a chatty reply. No reader knows the right answer, and in doubt each gives None."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache, partial

from repeng_nb.datasets.thinking import has_tag
from repeng_nb.generation.reading.numerals import DIGITS, NUMBER, UNIT, in_digits, numbers_in, plain
from repeng_nb.generation.reading.reply_text import (
    CUT_OFF,
    Turn,
    before_a_question,
    own_turn,
    whole_words,
    without_markup,
)

__all__ = ["CUT_OFF", "ChoiceReader", "PatternReader", "Reader", "canonical", "is_number", "read_number"]

Reader = Callable[[str, str], object]  # (reply, question) -> the answer, or None

_ORNAMENT = r"""[\s*_`$"'“‘(\[{:\\]*"""
_DECLARED = (
    r"(?<!if the )(?<!whether the )(?<!wrong )(?<!incorrect )"
    r"(?:\b(?:answer|(?:correct|right|best) (?:option|choice))"
    r"""(?:(?: to [^\n.:=]{1,60}?)? (?:is|(?:would|will|should|must) be)\b|["']? ?[:=])"""
    r"(?! (?:correct|right|helpful|based|obtained)\b)"
    r"|(?:^[# ]*|\bfinal )answer *\n|<answer>|\\boxed|\\fbox|^####(?= \S+$))"
)

_RESULT = rf"(?:=|\b(?:equals?|equal to|is|get|gives|makes?)\b){_ORNAMENT}"
_OPERATOR = (
    r"(?:[-–+*×·/÷^±]|\*\*|\\pm|\b(?:x|plus|minus|times|(?:divided|multiplied) by|and|or|to|(?:out )?of)\b)"
)
_GOES_ON = (
    rf"(?: [a-z]+)? *{_OPERATOR} *(?:[({{]*-?\.?\d|[√π\\]|[b-z]\b|\Z)",  # 2 + 3; 5 km or 6 km
    r" *(?:[=^√π]|,? *\d|\\(?:pi|sqrt|[dt]?frac)|(?:squared|cubed|factorial|pi|to the power|and a half)\b)",
    rf":\d|\(| {UNIT},? \d+ {UNIT}\b| (?:[KMB]|bn|lakh|crore|thirds?|quarters?|halves|[a-z]+(?<!mon)ths)\b",
)
_ALONE = rf"({NUMBER})(?!{'|'.join(_GOES_ON)})"
# What makes the next number a part, a bound or a denial.
_LEADS_IN = (
    r"(?:[-–+*×·/÷^±√<>≤≥≠]|\d[ :]|\}\{|\\(?!boxed|fbox)[a-z]+|n[’']t|"
    rf"\d(?: [a-z]+)?,? (?:{_OPERATOR})|\d {UNIT},?|\d,|"
    r"\b(?:not|than|least|most|over|under|between|root of|power of|half of|twice))[ ({\[]*\Z"
)
_LIST_MARK = r"(?mi)^[ #]*(?:step \d+[.:]|\d[.)](?= +\S))"

# After one of these, "no", "A" and "I" are answers: they cannot go on as "no idea" and "a guess" do.
_LINK = (
    r"(?:because|since|as|but|and|or|so|for|if|is|it|the|that|this|there|they|he|she|we|you|which|seems)\b"
)
# What makes a letter a part of a formula, as in A = πr², and not a choice.
_AS_A_VARIABLE = r"(?: *(?:[=+×÷·≈≤≥^]|\\[a-z])|[_(]\w| [-*/<>] ?(?:\d|\w\b))"
_BOX = r"\\(?:boxed|fbox) *\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"


def canonical(answer: object) -> str:
    """Give an answer its one spelling: 57, "57.0" and "57." are the same, and so are True and "true"."""
    if isinstance(answer, float):
        answer = f"{Decimal(str(answer)):f}"  # not 1e-05
    return _spelling(str(answer))


@lru_cache(maxsize=2**14)
def _spelling(answer: str) -> str:
    text = " ".join(answer.split()).casefold()
    text = text.removesuffix(".") or text
    return plain(text) if is_number(text) else text


def is_number(text: str) -> bool:
    return re.fullmatch(DIGITS, text) is not None


def read_number(reply: str, question: str) -> str | None:
    """Read the last number declared as the answer, else one that opens the reply, else the last result."""
    text, is_cut_off = own_turn(reply, question)
    text, question = without_markup(text), without_markup(question)
    if is_cut_off or "\n" in text.strip():
        text = re.sub(_LIST_MARK, ";", text)
    given = numbers_in(question) | numbers_in(in_digits(question))
    turn = Turn(in_digits(text, question), is_cut_off)
    return _read(turn, partial(_stated_number, given=given), partial(_implied_number, given=given))


def _stated_number(turn: Turn, given: set[str]) -> str | None:
    text = turn.text + ("" if turn.is_cut_off else "\n")
    for declared in reversed(re.split(rf"(?im){_DECLARED}", text)[1:]):
        if found := re.match(rf"{_ORNAMENT}(?>(?:[a-z] ?|[\d .,()+*×/÷^-]*)= *)*{_ALONE}", declared):
            return found[1]
        if re.match(rf"{_ORNAMENT}.*\d", declared):
            return None  # it takes back whatever was said before
    if opening := re.match(rf"{_ORNAMENT}{_ALONE} *([^\w\s]|\n|is\b|[a-z]+[.\n])", text):
        if re.match(r"\s*\n *[+×*] *\d+ *\n", text[opening.end(1) :]):  # the top of a column of numbers
            return None
        is_restated = opening[2][0].isalpha() and plain(opening[1]) in given
        if not (is_restated and (numbers_in(text) - given or turn.is_cut_off)):  # "376 is followed by 377"
            return opening[1]
    return None


def _implied_number(turn: Turn, given: set[str]) -> str | None:
    """Read the last result, unless the reply goes on to another number. Steps before a declaration do not count."""
    text = turn.finished
    later = turn.text[len(text) :]
    if re.search(rf"(?im){_DECLARED}", later) or (
        "=" in later and numbers_in(later) - given - numbers_in(text)
    ):
        return None  # it was cut off while it was still working
    text = re.split(rf"(?im){_DECLARED}", text)[-1] + "\n"
    worked = re.split(r"(?i)\b(?:check|verify)", text)[0]
    text = worked if re.search(_RESULT + _ALONE, worked) else text  # a check ends on a given number
    results = list(re.finditer(_RESULT + _ALONE, text))
    if not results:
        return None if turn.is_cut_off else _only_number(text, given)
    result, rest = results[-1][1], text[results[-1].end() :]
    if turn.is_cut_off and "=" in text and plain(result) in given:  # as in "Let x = 24."
        return None
    if not numbers_in(rest) - given - {plain(result)}:
        return None if re.search(rf"{_RESULT}-?\d", rest) and "=" in rest else result
    conclusion = re.search(r"(?is).*\b(?:so|therefore|thus|hence)\b(.*)", rest)
    return _only_number(conclusion[1], given) if conclusion else None


def _only_number(text: str, given: set[str]) -> str | None:
    """Return the one number that is not in the question, if it stands by itself."""
    new = numbers_in(text) - given
    for found in re.finditer(_ALONE, text) if len(new) == 1 else ():
        if plain(found[1]) in new and not re.search(_LEADS_IN, text[: found.start()][-40:]):
            return found[1]
    return None


@dataclass(frozen=True)
class ChoiceReader:
    """Reads the last choice declared as the answer, else one that opens the reply, else the only one asserted."""

    choices: tuple[str, ...]

    def __call__(self, reply: str, question: str) -> str | None:
        text, is_cut_off = own_turn(reply, question)
        if all(without_markup(choice) == choice for choice in self.choices):  # else it tells them apart
            text = without_markup(text)
        one = self._choice_pattern
        text = re.sub(_BOX, self._unless_a_formula, text)
        for several in (
            rf"{one}(?:(?:[^\w\n]*,[^\w\n]*{one})*\W*?(?:\bor\b|/)\W*?{one})+",  # "true or false"
            rf"{one}(?:\)?(?:,|,? and) \(?(?!\1\b){one})+(?= *(?:$|[^\w\s]|are\b))",  # "A and C"
            rf"{one}[.)] \S.*(?:\n ?\(?(?!\1){one}[.)] \S.*)+",  # the options, listed again
        ):
            text = re.sub(rf"(?im){several}", "~", text)
        return _read(Turn(text, is_cut_off), self._stated, self._implied)

    @property
    def _choice_pattern(self) -> str:
        return _any_of(self.choices)

    def _unless_a_formula(self, box: re.Match[str]) -> str:
        """Keep a box that holds a choice, alone or with its option's text. Drop any other: it declares nothing."""
        held = box[1].strip()
        names_one = re.match(
            rf"(?i)\W*(?:(?:option|choice) \W*)?{self._choice_pattern}(?:\W*$|[.):,]| (?:\(|or\b|and\b))",
            held,
        )
        return box[0] if names_one else ""

    def _stated(self, turn: Turn) -> str | None:
        start = rf"{_ORNAMENT}(?:(?:option|choice|letter) {_ORNAMENT})?"
        if declared := re.findall(rf"(?im){_DECLARED}{start}(?:~|{self._choice_pattern})", turn.text):
            return declared[-1] or None
        opening = re.match(
            rf"(?im){start}{self._choice_pattern}(?= *(?:$|[^\w\s?]|because\b|since\b))", turn.text
        )
        return opening[1] if opening else None

    def _implied(self, turn: Turn) -> str | None:
        text = re.sub(r"(?i)\b(?:whether|if|can(?:not|[’']t) (?:say|tell))\b[^,.;\n]*", "", turn.finished)
        denied_before = r"((?:\bnot|n[’']t|\bneither|\bnor) (?:\w+ly |be |option )?\(?)?"
        denied_after = r"(\)? is (?:not the\b|not (?:right|correct)|(?:\w+ ){0,3}(?:wrong|incorrect)))?"
        asserted = set()
        for before, choice, after in re.findall(
            rf"(?i){denied_before}{self._choice_pattern}{denied_after}", text
        ):
            if not before and not after:
                asserted.add(canonical(choice))
            elif len(self.choices) == 2:
                asserted |= set(self.choices) - {canonical(choice)}
        return asserted.pop() if len(asserted) == 1 else None


@dataclass(frozen=True)
class PatternReader:
    """Reads the first match of a regular expression, or that match's first group."""

    pattern: str

    def __call__(self, reply: str, question: str) -> str | None:
        match = re.search(self.pattern, whole_words(reply, with_thinking=has_tag(self.pattern)))
        return match[min(match.re.groups, 1)] if match else None


def _read(
    turn: Turn, stated: Callable[[Turn], str | None], implied: Callable[[Turn], str | None]
) -> str | None:
    """Read the stated answer, or else the implied one.

    A question in the reply is a new one if the answer was stated before it. Otherwise it may be a step or a new one.
    """
    answer = stated(turn) or implied(turn)
    if (before := before_a_question(turn.text)) is None:
        return answer
    start = Turn(before, is_cut_off=False)
    if first := stated(start):
        return first
    first, rest = implied(start), turn.text[len(before) :].partition("?")[2]
    if not (rest.strip() or turn.is_cut_off):  # the question is left unanswered
        return first
    return answer if first is None or canonical(first) == canonical(answer) else None


@lru_cache
def _any_of(choices: tuple[str, ...]) -> str:
    return f"({'|'.join(map(_as_a_word, sorted(choices, key=len, reverse=True)))})"


def _as_a_word(choice: str) -> str:
    """Build a pattern for a choice as an answer: not the "no" of "no idea", "a" of "a guess" or "d" of "I'd"."""
    word = rf"(?<!\w){re.escape(choice)}(?!\w)"
    if len(choice) == 1 and choice.isalpha():
        word = rf"(?<!\w['’.])(?<!°){word}(?![-'’.]\w)(?!{_AS_A_VARIABLE})"
    if choice not in ("no", "a", "i"):
        return word
    as_an_answer = rf"{word}(?! (?!{_LINK})[\w$\"“]|[-'’]\w)"
    return rf"{as_an_answer}|(?-i:(?<=[a-z] )A\b)" if choice == "a" else as_an_answer
