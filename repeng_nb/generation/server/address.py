"""Where a server is, and which key it may be sent."""

import os
import re
from dataclasses import KW_ONLY, dataclass
from urllib.parse import urlsplit

from repeng_nb.errors import UserError


@dataclass(frozen=True)
class Server:
    """A model behind an OpenAI-compatible server, as a subject for `evaluate`.

    Parameters
    ----------
    model : str
        The server's name for the model.
    url : str
        The root of its API, such as `http://localhost:8000/v1`.
    concurrency : int
        How many requests run side by side.
    retries : int
        How often a request is repeated after a lost connection, a timeout, a rate limit or a server's error.
    timeout : float
        The seconds to wait for one reply.
    key_env : str, optional
        The environment variable that holds the server's key, which is never stored. By default OpenAI's own API gets
        `OPENAI_API_KEY`, and any other server no key.
    """

    model: str
    url: str
    _: KW_ONLY
    concurrency: int = 8
    retries: int = 5
    timeout: float = 600
    key_env: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "url", _checked_url(self.url))
        if not isinstance(self.model, str) or not self.model.strip():
            raise UserError("`model` must be the server's name for the model.")
        for name, least in [("concurrency", 1), ("retries", 0)]:
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise UserError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")
        if not isinstance(self.timeout, int | float) or not 0 < self.timeout < float("inf"):
            raise UserError(f"`timeout` must be a number of seconds above 0, not {self.timeout!r}.")
        if self.key_env is not None and not re.fullmatch(r"\w+", str(self.key_env)):
            raise UserError(
                "`key_env` (--key-env) is the name of a variable that holds the key, not the key."
            )

    @property
    def is_openai(self) -> bool:
        """Whether it is OpenAI's own API, in any of its regions."""
        parts = urlsplit(self.url)
        return parts.scheme == "https" and bool(re.fullmatch(r"(\w+\.)?api\.openai\.com", parts.netloc))

    @property
    def key_variable(self) -> str | None:
        return self.key_env or ("OPENAI_API_KEY" if self.is_openai else None)

    def read_key(self) -> str:
        """Return the key, or "" if there is none. No message repeats `key_env`, which may be a key given by mistake."""
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        if self.key_env and not key:
            raise UserError("The variable that `key_env` (--key-env) names is not set. Export the key in it.")
        if not (key.isascii() and key.isprintable()):
            raise UserError(f"{self.key_variable} holds a character that no key has. Copy the key again.")
        return key


def _checked_url(url: str) -> str:
    """Validate a URL and strip its final slash. No message repeats the URL, as it may hold a secret."""
    if re.search("[@?#]", str(url)):
        raise UserError(
            "The server's URL is shown in reports, so it can hold no credentials, query or fragment. "
            "Put a key in a variable, and name that with `key_env` (--key-env)."
        )
    try:
        parts = urlsplit(url := str(url).strip())
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not url.isprintable() or " " in url:
        raise UserError("The server's URL must be the root of its API, such as http://localhost:8000/v1.")
    return url.rstrip("/")
