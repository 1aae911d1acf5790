"""Logging for faults that last: each is said when it begins and when it ends, not at every try."""

import logging

log = logging.getLogger("motefield.gateway")


class Trouble:
    def __init__(self) -> None:
        self._said = ""

    def say(self, message: str) -> None:
        if message != self._said:
            self._said = message
            log.warning("%s", message)

    def over(self, message: str) -> None:
        if self._said:
            self._said = ""
            log.info("%s", message)
