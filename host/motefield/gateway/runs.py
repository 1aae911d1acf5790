"""The runs of the host's clock in the database: what was seen of each, and the verdict on it."""

from .database import Database
from .host_clock import Run
from .verdicts import SETTLED_MS, Comparison, Testimony, Verdict, judge

_NOTED_EVERY_MS = 60_000
_WORTHWHILE_MS = 500
_VERDICT = ", ".join(Verdict._fields)


class Runs:
    """It keeps verdicts. A comparison's `witness` is `board`, `host` (its steady clock) or `order`."""

    def __init__(self, database: Database) -> None:
        self._execute = database.execute
        self._verdicts: dict[int | None, Verdict] = {}
        self._news = False

    def note(self, run: Run, steady_ms: int) -> bool:
        """Returns whether the run is new."""
        lasted_ms = steady_ms - run.began_ms
        held = self._execute("SELECT lasted_ms FROM runs WHERE run = ?", (run.name,)).fetchone()
        if held is None:
            stepped = bool(run.step and abs(run.step.step_ms) > run.step.error_ms)
            query = "INSERT INTO runs (run, synchronised, stepped, lasted_ms) VALUES (?, ?, ?, ?)"
            self._execute(query, (run.name, run.synchronised, stepped, lasted_ms))
            if run.step:
                self.compare(Comparison(run.name, *run.step), "host")
        elif lasted_ms - held[0] > _NOTED_EVERY_MS:
            self._execute("UPDATE runs SET lasted_ms = ? WHERE run = ?", (lasted_ms, run.name))
            self._news |= held[0] // SETTLED_MS != lasted_ms // SETTLED_MS
        return held is None

    def compare(self, comparison: Comparison, witness: str) -> None:
        """Keep the closest comparison of each pair of runs by each kind of witness."""
        run, other, ahead_ms, error_ms = comparison
        if witness != "order" and run < other:
            run, other, ahead_ms = other, run, -ahead_ms
        closer = "excluded.ahead_ms < ahead_ms" if witness == "order" else "excluded.error_ms < error_ms"
        changed = self._execute(
            "INSERT INTO comparisons VALUES (?, ?, ?, ?, ?) ON CONFLICT (run, other, witness) "
            f"DO UPDATE SET ahead_ms = excluded.ahead_ms, error_ms = excluded.error_ms WHERE {closer}",
            (run, other, witness, ahead_ms, error_ms),
        )
        self._news |= changed.rowcount > 0

    def verdict(self, run: int | None) -> Verdict:
        if run not in self._verdicts:
            row = self._execute(f"SELECT {_VERDICT} FROM runs WHERE run = ?", (run,)).fetchone()
            self._verdicts[run] = Verdict(*row) if row else Verdict()
        return self._verdicts[run]

    def judge(self) -> dict[int, Verdict]:
        """Returns the verdicts that changed."""
        if not self._news:
            return {}
        self._news = False
        rows = self._execute("SELECT id, run, synchronised, stepped, lasted_ms FROM runs").fetchall()
        names = {row[0]: row[1] for row in rows}
        verdicts = judge({row[0]: Testimony(*row[2:]) for row in rows}, *self._comparisons())
        changed = {
            names[number]: verdict
            for number, verdict in verdicts.items()
            if not _will_do(self.verdict(names[number]), verdict)
        }
        for run, verdict in changed.items():
            self._execute(f"UPDATE runs SET ({_VERDICT}) = (?, ?, ?, ?, ?) WHERE run = ?", (*verdict, run))
        self._verdicts.update(changed.items())
        return changed

    def _comparisons(self) -> tuple[list[Comparison], list[Comparison]]:
        """A board overrules the host's steady clock, which stops while a virtual machine is paused."""
        rows = self._execute(
            "SELECT witness, one.id, two.id, ahead_ms, said.error_ms FROM comparisons AS said "
            "JOIN runs AS one ON one.run = said.run JOIN runs AS two ON two.run = said.other "
            "WHERE witness != 'host' OR NOT EXISTS (SELECT 1 FROM comparisons WHERE witness = 'board' "
            "AND run = said.run AND other = said.other "
            "AND abs(ahead_ms - said.ahead_ms) > error_ms + said.error_ms)"
        ).fetchall()
        return (
            [Comparison(*row[1:]) for row in rows if row[0] != "order"],
            [Comparison(*row[1:]) for row in rows if row[0] == "order"],
        )


def _will_do(old: Verdict, new: Verdict) -> bool:
    """Whether the old verdict still holds, and is too near the new one for times to be written again."""
    if old.disputed or new.disputed or old.correction_ms is None or new.correction_ms is None:
        return old == new
    return old.error_ms - new.error_ms - abs(old.correction_ms - new.correction_ms) >= 0 and (
        old.error_ms - new.error_ms <= _WORTHWHILE_MS
    )
