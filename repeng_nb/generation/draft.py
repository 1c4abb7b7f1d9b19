"""A reply while it is being written, and when it ends."""

from typing import Any

from repeng_nb.datasets import thinking
from repeng_nb.generation.reading.answers import CUT_OFF
from repeng_nb.generation.settings import ReplySettings

# A chain of thought that runs out of tokens is made to go on with these words. It first finishes its line,
# or it would conclude from the 5 of 57.
CONCLUSION = "\nSo the answer is"
_TOKENS_A_LINE = 24


def longest_reply(tokenizer: Any, settings: ReplySettings) -> int:
    closing = max(thinking.TAGS.values(), key=len)
    overtime = 2 * _TOKENS_A_LINE + len(tokenizer.encode(f"\n{closing}{CONCLUSION}"))
    return settings.reply_tokens + overtime * settings.chain_of_thought


class Draft:
    """A reply that is being written. `opening` is the tag with which the prompt has begun a thought, if any."""

    def __init__(self, tokenizer: Any, ends: set[int], settings: ReplySettings, opening: str = "") -> None:
        self._opening = opening
        self.tokenizer, self.ends, self.settings = tokenizer, ends, settings
        self.text, self.has_ended = "", False
        self._tokens: list[int] = []
        self._shown: list[int] = []
        self._dictated: list[int] = []
        self._limit = settings.reply_tokens + _TOKENS_A_LINE * settings.chain_of_thought
        self._is_concluding = False

    def write(self, chosen: int) -> int:
        """Take the model's choice of the next token, and return the token that is written in its place."""
        token = self._dictated.pop(0) if self._dictated else chosen
        if token in self.ends:
            self.has_ended = True
            return token
        self._tokens.append(token)
        if self._is_shown(token):
            self._shown.append(token)
        whole = self._opening + self.tokenizer.decode(self._shown)
        self.text = self.settings.until_stop(whole)
        if self._is_concluding:
            conclusion = self.text.rpartition(CONCLUSION)[2]
            if not self._dictated and "\n" in conclusion.lstrip(": \n"):
                self.text = self.text.rstrip()
        elif self._must_conclude():
            self._is_concluding = True
            closing = thinking.TAGS.get(thinking.unclosed_tag(whole), "")
            self._dictated = self.tokenizer.encode(closing + CONCLUSION, add_special_tokens=False)
            self._limit = len(self._tokens) + len(self._dictated) + _TOKENS_A_LINE
        self.has_ended = self.text != whole
        if not self.has_ended and len(self._tokens) == self._limit:
            self.text, self.has_ended = self.text + CUT_OFF, True
        return token

    def _is_shown(self, token: int) -> bool:
        """Check whether a token is shown. Of special tokens, only thinking tags and those that the stop spells are."""
        spelling = self.tokenizer.decode([token])
        is_plain = spelling == self.tokenizer.decode([token], skip_special_tokens=True)
        return is_plain or thinking.marks_thinking(spelling) or spelling in self.settings.stop

    def _must_conclude(self) -> bool:
        is_late = self.settings.chain_of_thought and len(self._tokens) >= self.settings.reply_tokens
        return is_late and self.text.endswith("\n")
