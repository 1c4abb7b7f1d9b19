"""From texts and conversations to tokens, and which of them a probe reads."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from os.path import commonprefix
from typing import TYPE_CHECKING, Any

from jinja2 import TemplateError

from repeng_nb.activations import architectures
from repeng_nb.activations.cache import Averaged
from repeng_nb.conversations import (
    Conversation,
    Input,
    Position,
    checked_turns,
    is_conversation,
    until_last_reply,
)
from repeng_nb.errors import UserError

if TYPE_CHECKING:
    from repeng_nb.activations.model import Model

_log = logging.getLogger(__name__)
_PROMPT = "The prompt".format
_OURS_TO_SET = ("messages", "add_generation_prompt", "tokenize", "chat_template")
_STAND_IN = "\ue000"  # a private character, with which no reply begins or ends


@dataclass(frozen=True)
class Span:
    """All of an input's tokens, of which `tokens[start:stop]` are its span."""

    tokens: list[int]
    start: int
    stop: int

    def at(self, position: Position) -> list[int]:
        """The tokens to run. A causal model needs none after those that are read."""
        if position == "mean":
            return Averaged(self.tokens[: self.stop], self.start)
        offset = -1 if position == "last" else position
        if self.stop + offset < self.start and offset != -1:
            raise ValueError(
                f"has {self.stop - self.start} tokens in its span, too few for position {offset}."
            )
        return self.tokens[: self.stop + offset + 1]


@dataclass(frozen=True)
class Encoder:
    """How inputs are put to a model. The fields are the keywords of `extract`."""

    model: "Model"
    position: Position = "last"
    chat_template: bool = False
    system: str = ""
    template_options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        is_offset = isinstance(self.position, Integral) and int(self.position) < 0
        if not (is_offset or self.position in ("last", "mean")):
            raise UserError(
                f"`position` must be last, mean or a negative number such as -2, not {self.position!r}."
            )
        template = str(self.model.tokenizer.chat_template)
        if unused := [name for name in self.template_options if name not in template or name in _OURS_TO_SET]:
            raise UserError(f"The chat template of {self.model.name} has no option {unused[0]!r} to set.")

    def sequences(
        self, inputs: Iterable[Input], name_row: Callable[[int], str] = "texts[{}]".format
    ) -> list[list[int]]:
        spans = self.spans(inputs, name_row)
        return [_named(partial(name_row, index), span.at, self.position) for index, span in enumerate(spans)]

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
        plain = self.model.encode(texts.values(), False, lambda place: name_row(list(texts)[place]))
        tokens_of, marks = dict(zip(texts, plain, strict=True)), self._marks()
        closed = (index for index, text in texts.items() if text.rstrip().endswith(tuple(marks)))
        if not self.chat_template and (index := next(closed, None)) is not None:
            _log.warning(
                "%s ends in the chat template's control token. To read a reply, give `messages`.",
                name_row(index),
            )
        return [
            _named(partial(name_row, index), self._text, given, tokens_of[index], marks)
            if index in tokens_of
            else _named(partial(name_row, index), self._conversation, given, marks)
            for index, given in enumerate(inputs)
        ]

    def prompt(self, given: Input) -> list[int]:
        """The tokens after which the model writes."""
        if not is_conversation(given):
            return self.spans([given], _PROMPT)[0].tokens
        turns = _named(_PROMPT, checked_turns, given)
        if turns[-1]["role"] == "assistant":
            raise UserError(
                "The prompt ends on the assistant's turn. Leave that out: the model is to write it."
            )
        _named(_PROMPT, _require_plain, turns, self._marks())
        return self._tokenize(_named(_PROMPT, self._render, turns, True))["input_ids"]

    def _text(self, text: str, tokens: list[int], marks: list[str]) -> Span:
        if text.lstrip().startswith(tuple(marks)) and (self.chat_template or self.position != "last"):
            raise ValueError("is already in the chat template. Give its turns as `messages`.")
        if self.chat_template:
            tokens = self._tokenize(self._render([{"role": "user", "content": text}], True))["input_ids"]
        return Span(
            tokens, int(len(tokens) > 1 and tokens[0] == self.model.tokenizer.bos_token_id), len(tokens)
        )

    def _conversation(self, given: Any, marks: list[str]) -> Span:
        turns = until_last_reply(given)
        _require_plain(turns, marks)
        # The reply is where the text differs from one with another reply, however the template trims or wraps it.
        text, other = (
            self._render(turns),
            self._render([*turns[:-1], {"role": "assistant", "content": _STAND_IN}]),
        )
        begin, end = (
            len(commonprefix([text, other])),
            len(text) - len(commonprefix([text[::-1], other[::-1]])),
        )
        reply = text[begin:end]
        begin, end = begin + len(reply) - len(reply.lstrip()), begin + len(reply.rstrip())
        encoded = self._tokenize(text, return_offsets_mapping=True)
        offsets = enumerate(encoded.get("offset_mapping", []))
        inside = [place for place, (first, last) in offsets if first < end and last > begin and begin < end]
        if not inside:
            raise ValueError(
                f"has a reply that cannot be found in what the template of {self.model.name} writes."
            )
        return Span(encoded["input_ids"], inside[0], inside[-1] + 1)

    def _render(self, turns: Conversation, for_a_reply: bool = False) -> str:
        tokenizer, name = self.model.tokenizer, self.model.name
        if not tokenizer.chat_template:
            raise ValueError(
                f"needs a chat template, and {name} has no chat template. Give plain texts, or a chat model."
            )
        if self.system and turns[0]["role"] != "system":
            turns = [{"role": "system", "content": self.system}, *turns]
        template = architectures.timeless(tokenizer.get_chat_template())
        try:
            text = tokenizer.apply_chat_template(
                turns,
                tokenize=False,
                add_generation_prompt=for_a_reply,
                chat_template=template,
                **self.template_options,
            )
        except TemplateError as error:
            raise ValueError(f"is refused by the chat template of {name}: {error}") from error
        for turn in turns:
            # A template may cut reasoning or a switch out of a turn, but some word of it must be left.
            words = turn["content"].split()
            if words and _STAND_IN not in words and not any(word in text for word in words):
                raise ValueError(
                    f"has a `{turn['role']}` turn, which the chat template of {name} leaves out."
                )
        return text

    def _tokenize(self, text: str, **options: Any) -> Any:
        return self.model.tokenizer(text, add_special_tokens=False, verbose=False, **options)

    def _marks(self) -> list[str]:
        """The control tokens that the template writes."""
        tokenizer = self.model.tokenizer
        special = [str(token) for token in tokenizer.added_tokens_decoder.values() if token.special]
        named = [
            token
            for name, token in tokenizer.special_tokens_map.items()
            if name in str(tokenizer.chat_template)
        ]
        return [token for token in special if token in str(tokenizer.chat_template) or token in named]


def _require_plain(turns: Conversation, marks: list[str]) -> None:
    for turn in turns:
        if any("\ud800" <= character <= "\udfff" for character in turn["content"]):
            raise ValueError("is not valid Unicode. Save it as UTF-8.")
        if found := [mark for mark in marks if mark in turn["content"]]:
            raise ValueError(
                f"holds {found[0]}, so it is already in the chat template. Give each turn's plain text."
            )


def _named(name: Callable[[], str], step: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except ValueError as error:
        raise UserError(f"{name()} {error}") from error
