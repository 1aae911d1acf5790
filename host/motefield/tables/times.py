"""A column of times: seconds, h:mm:ss, or dates."""

import re
import warnings
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from .table import Table

_EPOCH = datetime(1970, 1, 1)
_MOST_SECONDS = 1e11  # beyond this, a Unix time is in milliseconds
_CLOCK = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)")
_WHOLE_DATE = re.compile(r"\d{4}|\d{1,2}([/.-])\w+\1\d\d|\d [^\W\d]{3,} \d\d")
_CURE = "Write seconds, or a date such as 2024-02-01 13:05:00."


@dataclass(frozen=True)
class Times:
    microseconds: NDArray[np.int64]
    """For dates, since 1970."""
    dated: bool = False
    zoned: bool = False

    def text(self, microseconds: int) -> str:
        """A time in the column's own terms: seconds, or ISO 8601 (in UTC if the dates had a zone)."""
        if self.dated:
            return (_EPOCH + timedelta(microseconds=microseconds)).isoformat() + "Z" * self.zoned
        return f"{microseconds / 1e6:.6f}".rstrip("0").rstrip(".")


def read_times(table: Table, column: str) -> Times:
    cells = table.names(column)
    if all(_CLOCK.fullmatch(text) for text in cells):
        parts = [[float(part) for part in f"{text}:0".split(":")[:3]] for text in cells]
        seconds = np.array(parts) @ [3600, 60, 1]
    elif table.is_numeric(column) and not re.search(r"[^\W\deE]|:", cells[0]):
        seconds = table.numbers(column)
    else:
        return _read_dates(table, column)
    if abs(seconds).max() > _MOST_SECONDS:
        raise table.error(int(abs(seconds).argmax()), column, f"is too large for seconds. {_CURE}")
    return Times(np.rint(seconds * 1e6).astype(np.int64))


def _read_dates(table: Table, column: str) -> Times:
    import pandas as pd

    cells = table.cells[column]
    texts = list(dict.fromkeys(cells))
    day_first = _day_comes_first(table, column, texts)
    moments: dict[str, int] = {}
    zoned = None
    for text in texts:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            try:
                with warnings.catch_warnings(action="error"):
                    moment = pd.Timestamp(_year_first(text, day_first))
            except (ValueError, OverflowError, Warning):
                raise table.error(cells.index(text), column, f"is not a time. {_CURE}") from None
            if not _WHOLE_DATE.search(text) or text.isdigit():
                raise table.error(cells.index(text), column, f"is not a whole date. {_CURE}") from None
        offset = moment.utcoffset()
        zoned = offset is not None if zoned is None else zoned
        if zoned != (offset is not None):
            problem = (
                f"has {'no' if zoned else 'a'} time zone, unlike the first row. Give one in all or none."
            )
            raise table.error(cells.index(text), column, problem)
        since = moment.replace(tzinfo=None) - _EPOCH - (offset or timedelta())
        moments[text] = since // timedelta(microseconds=1)
    return Times(np.array([moments[text] for text in cells]), dated=True, zoned=bool(zoned))


def _year_first(text: str, day_first: bool) -> str:
    """The text with a date such as 13/02/24 turned round, so that the parser has no order to guess."""

    def turn(date: re.Match[str]) -> str:
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        year = date[4] if len(date[4]) == 4 else datetime.strptime(date[4], "%y").year
        return f"{year}-{month:0>2}-{day:0>2}"

    return _YEAR_LAST.sub(turn, text, count=1)


def _day_comes_first(table: Table, column: str, texts: list[str]) -> bool:
    """The order of 01/02/2024, from any date in the column that shows it. 01.02.2024 is always day first."""
    dates = [date for date in map(_YEAR_LAST.search, texts) if date]
    for date in dates:
        if int(date[1]) > 12 or date[2] == ".":
            return True
        if int(date[3]) > 12:
            return False
    for date in dates:
        if int(date[1]) != int(date[3]):
            options = " or ".join(_year_first(date[0], order) for order in (True, False))
            problem = f"could be {options}. Write dates with the year first."
            raise table.error(table.cells[column].index(date.string), column, problem)
    return True
