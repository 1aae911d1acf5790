"""A virtual board's end of the side channel. Like all of this folder, it runs in MicroPython.

A message is four hex digits of length, then a JSON list. Time stands still while the board computes.
"""

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_SPINS = 2000  # looks at the clock or the hardware that count as a millisecond's busy wait


class Side:
    def __init__(self, facts: "dict[str, Any]") -> None:
        self.facts = facts
        self.uart_input = b""
        self.uart_room = 0
        self.ticks_zero_us: int = facts["wrap_us"]  # the time at which the ticks read zero
        self._requests = open(facts["requests"], "wb")  # noqa: SIM115
        self._replies = open(facts["replies"], "rb")  # noqa: SIM115
        self._number = 0
        self._now_us: int = facts["now_us"]
        self._spins = 0
        self._in_step = True

    def tell(self, name: str, *arguments: "Any", number: int = 0) -> None:
        text = json.dumps((number, name, arguments))
        self._requests.write(f"{len(text):04x}{text}".encode())

    def ask(self, name: str, *arguments: "Any") -> "Any":
        self._number += 1
        self.tell(name, *arguments, number=self._number)
        number = 0
        while number != self._number:  # Ctrl-C may have left an earlier reply unread
            reply = json.loads(self._replies.read(int(self._replies.read(4), 16)))
            number, self._now_us, heard, error, value = reply
            if heard:
                self.uart_input = (self.uart_input + bytes.fromhex(heard))[: self.uart_room]
        if error == "interrupt":
            raise KeyboardInterrupt
        if error:
            raise OSError(error)
        return value

    def sleep(self, span_us: int, woken_by: str = "") -> None:
        """`woken_by` is "" for nothing, "events" for any interrupt, or "doze" for those of light sleep."""
        self._spins = 0
        self.ask("sleep", span_us, woken_by)

    def look(self) -> None:
        """Come up to date, and let time pass for a program that polls without sleeping."""
        self._spins += 1
        if self._spins > _MOST_SPINS:
            self.sleep(1000)
        elif not self._in_step:
            self.ask("look")

    def now_us(self) -> int:
        self.look()
        return self._now_us

    def leave_step(self) -> None:
        """From now on, time does not wait for this board."""
        self._in_step = False
        self.tell("leave_step")


side = Side(json.loads(os.getenv("FACTS") or ""))
