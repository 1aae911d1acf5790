"""The watchdog, which resets a board whose loop has stopped turning."""

import os
import sys

import machine

FEED_US = 4_000_000  # the longest that the loop may sleep


def start() -> "machine.WDT":
    return machine.WDT(timeout=8000)  # nearly the most that an RP2040 takes


def loosen() -> None:
    """Give whoever pressed Ctrl-C as much time as the chip allows. No port offers a way to stop it."""
    if sys.platform == "rp2":
        control = 0x400D8000 if "RP2350" in os.uname().machine else 0x40058000
        machine.mem32[control] &= ~(1 << 30)
    else:
        machine.WDT(timeout=600_000 if sys.platform == "esp32" else 32_000)
