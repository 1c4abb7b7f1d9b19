"""Tokenising so that text stays text: only a chat template writes control tokens, unless the user asks."""

import copy
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any
from uuid import uuid4

from tokenizers import AddedToken

from repeng_nb.activations import chat_template
from repeng_nb.activations.chat_template import STAND_IN
from repeng_nb.datasets import thinking
from repeng_nb.datasets.conversations import Conversation
from repeng_nb.errors import UserError

_OURS_TO_SET = ("messages", "add_generation_prompt", "tokenize", "chat_template")


class Tokenizing:
    """The tokenizer as it is, which takes `<|im_end|>` for the control token wherever it stands."""

    def __init__(self, tokenizer: Any, name: str) -> None:
        self.tokenizer, self.name = tokenizer, name

    def __call__(self, text: str, **options: Any) -> Any:
        return self.tokenizer(text, verbose=False, **options)

    def plain(self, text: str) -> list[int]:
        tokens = self(text, return_special_tokens_mask=True)
        # Some tokenizers append an end-of-text token, which would take the place of the text's last token.
        return tokens["input_ids"][: len(bytes(tokens["special_tokens_mask"]).rstrip(b"\1"))]

    def prompt(self, turns: Conversation, system: str, options: Mapping[str, Any]) -> list[int]:
        """Tokenise the turns, followed by the opening of the assistant's turn."""
        return self(self.render(turns, system, options, True), add_special_tokens=False)["input_ids"]

    def render(
        self, turns: Conversation, system: str, options: Mapping[str, Any], for_a_reply: bool = False
    ) -> str:
        """Render the turns as text, or raise a `ValueError` whose message is to follow the conversation's name."""
        if not self.tokenizer.chat_template:
            raise ValueError(
                f"needs a chat template, and {self.name} has no chat template. Give plain texts, or a chat model."
            )
        if system and turns[0]["role"] != "system":
            turns = [{"role": "system", "content": system}, *turns]
        render = partial(self._through_template, options={**options, "add_generation_prompt": for_a_reply})
        try:
            text, left_out = render(turns), chat_template.left_out(turns, render)
        except ValueError as error:
            raise ValueError(f"is refused by the chat template of {self.name}: {error}") from error
        if left_out:
            raise ValueError(
                f"has {left_out}, which the chat template of {self.name} leaves out, so the model would read "
                "another conversation. Use a model whose template shows that, or take it out yourself."
            )
        return text

    def check_options(self, options: Iterable[str]) -> None:
        template = str(self.tokenizer.chat_template)
        if unused := [name for name in options if name not in template or name in _OURS_TO_SET]:
            raise UserError(f"The chat template of {self.name} has no option {unused[0]!r} to set.")

    def _through_template(self, turns: Conversation, options: Mapping[str, Any]) -> str:
        return chat_template.apply(self.tokenizer, turns, options)


class Literal(Tokenizing):
    """A copy of the tokenizer that reads the spelling of a control token as text.

    Each control token gets a secret alias, and only those that the template writes are turned into it.
    """

    def __init__(self, tokenizer: Any, name: str, controls: Mapping[int, AddedToken]) -> None:
        if not tokenizer.is_fast:
            raise UserError(f"The tokenizer of {name} cannot read a control token's spelling as text.")
        super().__init__(copy.deepcopy(tokenizer), name)
        self._swaps: dict[str, str] = {}
        self._ids: dict[int, int] = {}
        secret, backend = uuid4().hex, self.tokenizer.backend_tokenizer
        aliases = {number: f"x{secret}{number}x" for number in controls}  # which no template escapes
        backend.add_special_tokens([AddedToken(token.content) for token in controls.values()])
        backend.add_tokens([_copy_token(token, aliases[number]) for number, token in controls.items()])
        for number, token in controls.items():
            self._swaps |= {token.content: aliases[number], aliases[number]: token.content}
            self._ids[backend.token_to_id(aliases[number])] = number
        self._either = _any_of(self._swaps)

    def __call__(self, text: str, **options: Any) -> Any:
        tokens = super().__call__(text, split_special_tokens=True, **options)
        tokens["input_ids"] = [self._ids.get(token, token) for token in tokens["input_ids"]]
        return tokens

    def _through_template(self, turns: Conversation, options: Mapping[str, Any]) -> str:
        hidden = json.loads(self._swap(json.dumps(turns, ensure_ascii=False)))  # in every field
        return self._swap(super()._through_template(hidden, options))

    def _swap(self, text: str) -> str:
        return self._either.sub(lambda found: self._swaps[found[0]], text)


class ControlTokens:
    """A tokenizer's special tokens, and any other added token with which its template marks a turn."""

    def __init__(self, tokenizer: Any, name: str) -> None:
        self.as_it_is, sample = Tokenizing(tokenizer, name), ""
        with suppress(ValueError):  # there is no template, or it wants another kind of turn
            turns = [{"role": role, "content": STAND_IN} for role in ("user", "assistant", "user")]
            sample = self.as_it_is.render(turns, "", {}, True)
        self._tokens = {
            number: token
            for number, token in tokenizer.added_tokens_decoder.items()
            if token.special
            or (token.content.strip() and token.content in sample and not thinking.has_tag(token.content))
        }
        self._any = _any_of(token.content for token in self._tokens.values())
        opening = re.split(f"[\n{STAND_IN}]", sample)[0]
        roles = re.sub("system|user", "(?:system|user)", re.escape(opening))
        self._opening = roles if self.spelled_in(opening) else "(?!)"

    @cached_property
    def has_system_role(self) -> bool:
        turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello."}]
        with suppress(ValueError):
            return bool(self.as_it_is.render(turns, "", {}, True))
        return False

    def spelled_in(self, text: str) -> list[str]:
        return self._any.findall(text)

    def is_transcript(self, text: str) -> bool:
        """Check whether the text opens the way that all output of the chat template does."""
        return bool(re.match(self._opening, text.lstrip()))

    def tokenizing(self, texts: Iterable[str], allowed: bool = False) -> Tokenizing:
        """Choose how to tokenise an input made of these texts, in which control tokens are `allowed` or not."""
        return self.as_it_is if allowed or not any(map(self.spelled_in, texts)) else self._literal

    @cached_property
    def _literal(self) -> Literal:
        return Literal(self.as_it_is.tokenizer, self.as_it_is.name, self._tokens)


def _copy_token(token: AddedToken, content: str) -> AddedToken:
    return AddedToken(content, lstrip=token.lstrip, rstrip=token.rstrip, normalized=token.normalized)


def _any_of(words: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)")
