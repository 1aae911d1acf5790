"""Opening a field's SQLite database, and changing it whole or not at all."""

import sqlite3
import tomllib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..errors import InputError, RunError
from ..files.sqlite import sqlite_uri
from .migration import VERSION, migrate

if TYPE_CHECKING:
    from ..scenario.model import Scenario
    from ..scenario.plan import Plan

# A mote's clock names their rows.
STAMPED = ("samples", "positions", "health", "messages", "alarms", "faults", "switchings")
UNCERTAIN = "(time_ms IS NULL OR earliest_ms IS NOT NULL OR latest_ms IS NOT NULL)"
ISO_TIME, ISO_EARLIEST, ISO_LATEST = (
    f"strftime('%Y-%m-%dT%H:%M:%fZ', {column} / 1000.0, 'unixepoch')"
    for column in ("time_ms", "earliest_ms", "latest_ms")
)

_APPLICATION_ID = 0x4D6F7465  # "Mote"
_BUSY_S = 30
_CURES = {
    sqlite3.SQLITE_FULL: "Free some space on its disk.",
    sqlite3.SQLITE_IOERR: "Check that its disk is not full or failing.",
    sqlite3.SQLITE_BUSY: "Close the program that is writing to it.",
    sqlite3.SQLITE_CANTOPEN: "Check that its folder exists, and that you may write there.",
    sqlite3.SQLITE_READONLY: "Check that you may write to it and to its folder.",
    sqlite3.SQLITE_CORRUPT: "Restore it from your copy, or try .recover in the sqlite3 shell.",
}


class StorageError(RunError):
    """The database cannot be used just now. It is as it was after its last transaction."""


class Database:
    """One connection, for one thread. Inside `with`, SQLite's failures become errors that name the cure.

    A database of an earlier version is migrated. To read one, a temporary copy of it is.
    """

    def __init__(self, path: Path, mode: Literal["ro", "rw", "rwc"] = "rw") -> None:
        self.path = path
        if mode != "rwc" and not path.is_file():
            raise InputError(f"{path} is not a file. Give the --db of motefield gateway.")
        with self.explained():
            address = sqlite_uri(path.resolve(), mode)
            self.connection = sqlite3.connect(address, _BUSY_S, isolation_level=None, uri=True)
        self.execute = self.connection.execute
        try:
            with self.explained():
                self.execute("PRAGMA synchronous = FULL")  # a sink forgets what has been committed
                self.execute("PRAGMA fullfsync = ON")
                if mode == "rwc" and self._is_blank():
                    self._create()
                if self._version() < VERSION:
                    if mode == "ro":
                        self._use_copy()
                    with self.transaction():
                        migrate(self.connection)
        except BaseException:
            self.connection.close()
            raise

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.connection.close()
        if isinstance(error, sqlite3.DatabaseError):
            with self.explained():
                raise error

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 255
            if code == sqlite3.SQLITE_NOTADB:
                raise self._foreign() from None
            if code in _CURES:
                raise StorageError(f"{self.path}: {error}. {_CURES[code]}") from None
            raise

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """What is written inside is on the disk when this ends, or else none of it is."""
        with self.explained(), self.connection:
            self.execute("BEGIN IMMEDIATE")
            yield

    def changes(self) -> tuple[int, int]:
        """It stays the same for as long as nobody writes, through this connection or another."""
        return self.connection.total_changes, self.number("PRAGMA data_version")

    def number(self, query: str, *values: object) -> int:
        """The one value that a query gives, or 0 if there is none."""
        row = self.execute(query, values).fetchone()
        return int(row[0] or 0) if row else 0

    def heard_ms(self) -> dict[int, int | None]:
        """When each node was last heard."""
        return dict(self.execute("SELECT node, heard_ms FROM nodes"))

    def last_revision(self, table: str) -> int:
        """What was published counts too, since a user may have deleted those rows."""
        published = "SELECT max(revision) FROM published WHERE kind = ?"
        return max(self.number(f"SELECT max(revision) FROM {table}"), self.number(published, table))

    def published(self, destination: str, kind: str) -> int:
        """The last revision of a table that a destination has acknowledged."""
        with self.explained():
            return self.number(
                "SELECT revision FROM published WHERE broker = ? AND kind = ?", destination, kind
            )

    def note_published(self, destination: str, kind: str, revision: int) -> None:
        self.execute("INSERT OR REPLACE INTO published VALUES (?, ?, ?)", (destination, kind, revision))

    def register(self, plan: "Plan") -> None:
        """Make this the database of a field, or bring its scenario and nodes up to date."""
        from ..scenario.files import dump

        scenario = plan.scenario
        with self.transaction():
            for (held,) in self.execute(
                "SELECT id FROM field WHERE id != ?", (scenario.identity,)
            ).fetchall():
                raise InputError(
                    f'{self.path} holds the field "{held}", not "{scenario.identity}". Give another --db, '
                    f'or if they are one field, put field_id = "{held}" at the top of the scenario.'
                )
            self.execute("DELETE FROM field")
            self.execute(
                "INSERT INTO field VALUES (?, ?, ?)", (scenario.identity, scenario.name, dump(scenario))
            )
            self.connection.executemany(
                "INSERT INTO nodes (node, name, role, x_m, y_m, depth_m, lat, lon) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?) "
                "ON CONFLICT (node) DO UPDATE SET name = excluded.name, role = excluded.role, "
                "x_m = excluded.x_m, y_m = excluded.y_m, depth_m = excluded.depth_m, "
                "lat = excluded.lat, lon = excluded.lon",
                [
                    (member.id, member.name, member.role, *member.position, *(member.degrees or (None, None)))
                    for member in plan.members
                ],
            )

    def scenario(self) -> "Scenario":
        """As a gateway was last started with it."""
        from ..files.section import validate
        from ..scenario.model import Scenario

        row = self.execute("SELECT scenario FROM field").fetchone()
        if row is None:
            raise InputError(f"{self.path} holds no field yet. Start motefield gateway with it.")
        return validate(Scenario, tomllib.loads(row[0]), self.path)

    def _is_blank(self) -> bool:
        return not self.number("SELECT count(*) FROM sqlite_master")

    def _create(self) -> None:
        self.execute("PRAGMA journal_mode = WAL")
        with self.transaction():
            if self._is_blank():  # unless another gateway was quicker
                migrate(self.connection)
                self.execute(f"PRAGMA application_id = {_APPLICATION_ID}")

    def _use_copy(self) -> None:
        with closing(self.connection) as original:
            self.connection = sqlite3.connect("", isolation_level=None)  # a file that SQLite deletes
            self.execute = self.connection.execute
            original.backup(self.connection)

    def _version(self) -> int:
        if self.number("PRAGMA application_id") != _APPLICATION_ID:
            raise self._foreign()
        if not 1 <= (version := self.number("PRAGMA user_version")) <= VERSION:
            raise InputError(
                f"{self.path} is a database of version {version}, and this release knows {VERSION}. "
                "Upgrade motefield."
            )
        return version

    def _foreign(self) -> InputError:
        return InputError(
            f"{self.path} is not a motefield database. It was left as it is; give another file."
        )
