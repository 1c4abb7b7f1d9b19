"""What a subject sent back for one prompt."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reply:
    """A reply to one prompt. Only a server fills in more than the `text`."""

    text: str
    is_blocked: bool = False  # by the server's content filter
    model: str = ""  # as the server named it
    unconfirmed: list[str] = field(default_factory=list)  # the settings that the server was not seen to apply
