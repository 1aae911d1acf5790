"""Runs a field of core nodes on the medium, in virtual time."""

from .emulation import Emulation

__all__ = ["Emulation"]
