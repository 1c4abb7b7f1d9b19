"""A model's replies on disk. SQLite's transactions make it safe against kills and other processes."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager

from repeng_nb.activations import ModelIdentity
from repeng_nb.errors import UserError
from repeng_nb.paths import cache_root
from repeng_nb.storage import digest, writing

FORMAT_VERSION = 1


def folder_name(identity: ModelIdentity) -> str:
    """Make a readable folder name that differs for every revision and dtype."""
    return re.sub(r"[^\w.-]+", "--", identity.name) + "-" + digest(*identity.as_record().values())[:8]


class ReplyCache:
    def __init__(self, identity: ModelIdentity) -> None:
        self.file = cache_root() / "replies" / folder_name(identity) / f"v{FORMAT_VERSION}.sqlite"

    def read(self, keys: Iterable[str]) -> dict[str, str]:
        """Return the cached replies for these keys, leaving out those that are missing."""
        with self._transaction() as database:
            select = "SELECT key, reply FROM replies WHERE key = ?"
            return dict(row for key in keys for row in database.execute(select, [key]))

    def write(self, replies: Mapping[str, str], replace: bool = False) -> None:
        """Store replies. By default the first under a key stays, so that every process reports the same one."""
        insert = f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO replies VALUES (?, ?)"
        with self._transaction() as database:
            database.executemany(insert, replies.items())

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with writing(self.file):
            self.file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.file, timeout=120)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT)")
                yield database
        except sqlite3.Error as error:
            raise UserError(
                f"Cannot use the cache of replies {self.file}: {error}. "
                "If the file is damaged, delete it, and the replies are generated again."
            ) from error
