"""The error for causes that the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Raised for a cause that you can mend. Its message names the cause and the way out."""

    def _render_traceback_(self) -> list[str]:  # IPython then shows no traceback, as our commands do not
        return [f"UserError: {self}"]


class NotShown(UserError):
    """Raised where a study cannot have a result. In a notebook, the cell says why and the others still run."""


def unknown(kind: str, name: object, known: Iterable[str]) -> UserError:
    """Make the error for a name that is not among the known ones."""
    names = list(known)
    guess = "".join(f" Did you mean {match!r}?" for match in get_close_matches(str(name), names, n=1))
    return UserError(f"Unknown {kind} {name!r}.{guess} Choose from: {', '.join(names)}.")
