"""Turns texts and conversations into tokens, and finds the tokens that a probe reads."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from numbers import Integral
from os.path import commonprefix
from typing import TYPE_CHECKING, Any

from repeng_nb.activations.cache import Averaged
from repeng_nb.activations.chat_template import STAND_IN
from repeng_nb.activations.tokenizing import ControlTokens, Tokenizing
from repeng_nb.datasets.conversations import (
    Conversation,
    Input,
    Position,
    as_text,
    checked_turns,
    is_conversation,
    until_last_reply,
    without_system_role,
)
from repeng_nb.datasets.thinking import visible_answer
from repeng_nb.errors import UserError

if TYPE_CHECKING:
    from repeng_nb.activations.model import Model

_log = logging.getLogger(__name__)
_PROMPT = "The prompt".format
_WAYS_OUT = (
    "Give a conversation's turns as `messages`, or set `control_tokens` to have such tokens read as such."
)


@dataclass(frozen=True)
class Span:
    """All of an input's tokens, of which `tokens[start:stop]` are its span. `tokens[end]` ends its turn."""

    tokens: list[int]
    start: int
    stop: int
    end: int = -1  # a text has no turn, so it ends on its last token

    def at(self, position: Position) -> list[int]:
        """Return the tokens to run for this position. A causal model needs none after those that are read."""
        if position == "mean":
            return Averaged(self.tokens[: self.stop], self.start)
        if position == "end":
            return self.tokens[: self.end + 1 or None]
        offset = -1 if position == "last" else position
        if self.stop + offset < self.start and offset != -1:
            raise ValueError(
                f"has {self.stop - self.start} tokens in its span, too few for position {offset}."
            )
        return self.tokens[: self.stop + offset + 1]


@dataclass(frozen=True)
class Encoder:
    """Turns inputs into tokens for a model. All fields but the last are arguments of `extract`."""

    model: "Model"
    position: Position = "last"
    chat_template: bool = False
    system: str = ""
    template_options: Mapping[str, Any] = field(default_factory=dict)
    control_tokens: bool = False
    system_in_user_turn: bool = False  # for our own prompts, where a template has no system role

    def __post_init__(self) -> None:
        is_offset = isinstance(self.position, Integral) and int(self.position) < 0
        if not (is_offset or self.position in ("last", "mean", "end")):
            raise UserError(
                f"`position` must be last, mean, end or a negative number such as -2, not {self.position!r}."
            )
        self.model.controls.as_it_is.check_options(self.template_options)

    def sequences(
        self, inputs: Iterable[Input], name_row: Callable[[int], str] = "texts[{}]".format
    ) -> list[list[int]]:
        spans = self.spans(inputs, name_row)
        return [
            _with_named_errors(partial(name_row, index), span.at, self.position)
            for index, span in enumerate(spans)
        ]

    def spans(
        self, inputs: Iterable[Input], name_row: Callable[[int], str] = "texts[{}]".format
    ) -> list[Span]:
        if isinstance(inputs, str):
            raise UserError("Give a list of texts, not one string.")
        inputs = list(inputs)
        if inputs and isinstance(inputs[0], Mapping):
            raise UserError("Give a list of conversations, not one conversation.")
        texts: dict[int, Any] = {
            index: given for index, given in enumerate(inputs) if not is_conversation(given)
        }
        settings = {name: getattr(self, name) for name in ("system", "template_options", "control_tokens")}
        encoded = self.model.encode(
            texts.values(), self.chat_template, lambda place: name_row(list(texts)[place]), **settings
        )
        tokens_of, controls = dict(zip(texts, encoded, strict=True)), self.model.controls
        spans = [
            _with_named_errors(partial(name_row, index), self._text, given, tokens_of[index], controls)
            if index in tokens_of
            else _with_named_errors(partial(name_row, index), self._conversation, given, controls)
            for index, given in enumerate(inputs)
        ]
        for index, given in enumerate([] if self.control_tokens else inputs):
            if spelled := controls.spelled_in(as_text(given)):
                _log.warning(
                    "%s spells %s, which is read as text. %s", name_row(index), spelled[0], _WAYS_OUT
                )
                break
        return spans

    def prompt(self, turns: Conversation) -> list[int]:
        """Return the tokens before a reply's span, so that a reply is written where it is tuned and read.

        That can be more than `generation_prompt`: Qwen3 puts an empty thought before a finished reply.
        """
        reply = {"role": "assistant", "content": "Yes"}
        (span,) = self.spans([[*_to_reply_to(turns), reply]], _PROMPT)
        return span.tokens[: span.start]

    def generation_prompt(self, given: Input) -> list[int]:
        """Return the tokens after which the model writes in ordinary use, where it may think first."""
        if not is_conversation(given):
            return self.spans([given], _PROMPT)[0].tokens
        turns = self._with_system(_to_reply_to(given))
        tokenizing = _with_named_errors(_PROMPT, self._tokenizing, turns, self.model.controls)
        return _with_named_errors(_PROMPT, tokenizing.prompt, turns, "", self.template_options)

    def _text(self, text: str, tokens: list[int], controls: ControlTokens) -> Span:
        if self.chat_template or self.position not in ("last", "end"):
            self._refuse_transcript(text, controls)
        return Span(
            tokens, int(len(tokens) > 1 and tokens[0] == self.model.tokenizer.bos_token_id), len(tokens)
        )

    def _conversation(self, given: Any, controls: ControlTokens) -> Span:
        turns = self._with_system(until_last_reply(given))
        tokenizing, content = self._tokenizing(turns, controls), turns[-1]["content"]
        answer = visible_answer(content)
        # The answer is where the text differs from one with another answer, however the template trims or wraps it.
        text, other = (
            tokenizing.render([*turns[:-1], turns[-1] | {"content": reply}], "", self.template_options)
            for reply in (content, content[: answer.start] + STAND_IN + content[answer.stop :])
        )
        begin, end = (
            len(commonprefix([text, other])),
            len(text) - len(commonprefix([text[::-1], other[::-1]])),
        )
        reply = text[begin:end]
        begin, end = begin + len(reply) - len(reply.lstrip()), begin + len(reply.rstrip())
        encoded = tokenizing(text, add_special_tokens=False, return_offsets_mapping=True)
        offsets = enumerate(encoded.get("offset_mapping", []))
        inside = [place for place, (first, last) in offsets if first < end and last > begin and begin < end]
        if not inside:
            raise ValueError(
                f"has a reply that cannot be found in what the template of {self.model.name} writes."
            )
        tokens, stop = encoded["input_ids"], inside[-1] + 1
        return Span(tokens, inside[0], stop, self._end_of_turn(tokens, stop))

    def _end_of_turn(self, tokens: list[int], stop: int) -> int:
        """Find the token at which the model stops writing or, if the template has none, its last that is not blank."""
        after = range(stop, len(tokens))
        ends = [place for place in after if tokens[place] in self._end_tokens]
        filled = (place for place in after if self.model.tokenizer.decode(tokens[place]).strip())
        return ends[0] if ends else max(filled, default=stop - 1)

    @cached_property
    def _end_tokens(self) -> list[int]:
        return self.model.end_tokens

    def _with_system(self, turns: Conversation) -> Conversation:
        if self.system and turns[0]["role"] != "system":
            turns = [{"role": "system", "content": self.system}, *turns]
        return without_system_role(turns) if self.system_in_user_turn else turns

    def _tokenizing(self, turns: Conversation, controls: ControlTokens) -> Tokenizing:
        every_field = json.dumps(turns, ensure_ascii=False)
        if re.search("[\ud800-\udfff]", every_field):
            raise ValueError("is not valid Unicode. Save it as UTF-8.")
        for turn in turns:
            self._refuse_transcript(turn["content"], controls)
        return controls.tokenizing([every_field], self.control_tokens)

    def _refuse_transcript(self, text: str, controls: ControlTokens) -> None:
        if not self.control_tokens and controls.is_transcript(text):
            raise ValueError(f"is already in the chat template. {_WAYS_OUT}")


def _to_reply_to(given: Any) -> Conversation:
    turns = _with_named_errors(_PROMPT, checked_turns, given)
    if turns[-1]["role"] == "assistant":
        raise UserError("The prompt ends on the assistant's turn. Leave that out: the model is to write it.")
    return turns


def _with_named_errors(name: Callable[[], str], step: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except ValueError as error:
        raise UserError(f"{name()} {error}") from error
