"""Turns the bytes that sink nodes emit into readings. It does no I/O, and answers through commands."""

from .outputs import Command, Heard, Reading, Span
from .sink import Decoder, Sink

__all__ = ["Command", "Decoder", "Heard", "Reading", "Sink", "Span"]
