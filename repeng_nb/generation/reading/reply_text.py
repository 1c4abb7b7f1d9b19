"""The part of a reply that can hold its answer, as plain text."""

import re
from typing import NamedTuple

from repeng_nb.datasets.thinking import after_thinking, has_tag

CUT_OFF = " […]"  # ends a reply that ran out of tokens

_LABEL = r"(?i:(?:new |next )?(?:q|question|problem|exercise|user|human|instruction|input) ?\d*[*_]*:)"
_NEW_TURN = rf"(?m)(?:^[ \t#>*_]*|(?<=[.!\d]) +(?=Q)){_LABEL}"
_QUESTION = r"(?m)(?:^|(?<=[.!?] ))(?:[^.!?\n]|\.\d)*\?"
_SECOND_THOUGHT = r"(?i)\b(?:wait|sure|really)\b|\bis (?:that|this|it) (?:right|correct)\b|^\W*\w+\?"
_MARKUP = (
    (r"\\(?:text(?:bf|it|rm|tt)?|math(?:bf|it|rm|sf)|mbox|emph|underline)\s*\{((?:[^{}]|\{,\})*)\}", r"\1"),
    (r"\{,\}", ","),
    (r"(?<=\d)\\,(?=\d)", "\N{THIN SPACE}"),
    (r"\\[()\[\]!]|\\(?:left|right|displaystyle)\b|</?(?:b|i|em|strong|code|p)>|`|&(?==)", ""),
    (r"\\[,;: ]|\\q?quad\b", " "),
    (r"\\([$%])", r"\1"),
    (r"\\(?:times|cdot)(?![a-z])", "×"),
    (r"\\div(?![a-z])", "÷"),
    (r"\^\{?\\circ\}?", "°"),
    (r"(?<![\w)*])(\*{1,3}|_{1,3})(?=[^\s*_])([^\n*_]+)(?<=\S)\1(?!\d)", r"\2"),  # but not 2*3*4
    (r"[ \t]+", " "),
)


class Turn(NamedTuple):
    text: str
    is_cut_off: bool

    @property
    def finished(self) -> str:
        """The text or, if the reply was cut off, only a whole first sentence: what follows may be a mere step."""
        if not self.is_cut_off:
            return self.text
        first = re.match(r"\s*.*?(?:[.!;](?!\d)|\n)", self.text)
        return first[0] if first else ""


def whole_words(reply: str, with_thinking: bool = False) -> str:
    """Return what follows any thinking. Drop the last word of a cut-off reply, which may be the 5 of 57."""
    if reply.endswith(CUT_OFF):
        reply = re.sub(r"(?:(?<![\d.,])[\d.,]*\d[.,]?|\b\w+)\Z", "", reply.removesuffix(CUT_OFF))
    return reply if with_thinking or not has_tag(reply) else after_thinking(reply).lstrip()


def own_turn(reply: str, question: str) -> Turn:
    """Return the reply without echoes of the question, up to any turn that the model made up, such as "Q: …"."""
    text = whole_words(reply)
    is_echoed = question.strip() and question.strip() in text  # compiling a pattern a question is slow
    echo = rf"(?<!\w){re.escape(question.strip())}(?!\w)" if is_echoed else r"(?!)"
    text = re.sub(rf"\A[\s#>*_]*{_LABEL}[\s*_]*{echo}", "", text)
    restated = re.match(rf"[\s#>*_]*{_LABEL}(.*)\n", text)
    if restated and (numbers := _numbers(restated[1])) and numbers == _numbers(question):
        text = text[restated.end() :]
    text, *made_up = re.split(_NEW_TURN, text, maxsplit=1)
    text = re.sub(echo, " ", text)
    opening = re.match(_QUESTION, text.lstrip())
    if opening and _numbers(opening[0]) - _numbers(question):
        return Turn("", is_cut_off=False)  # it asks about other numbers
    return Turn(text, reply.endswith(CUT_OFF) and not made_up)


def _numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+", text))


def before_a_question(text: str) -> str | None:
    """Return what precedes the first question that does more than doubt what was said, or None if there is none."""
    for asked in re.finditer(_QUESTION, text):
        if text[: asked.start()].strip() and not re.search(_SECOND_THOUGHT, asked[0]):
            return text[: asked.start()]
    return None


def without_markup(text: str) -> str:
    """Remove Markdown, HTML and LaTeX that change only how a text looks."""
    for pattern, plain in _MARKUP:
        text = re.sub(pattern, plain, text)
    return text
