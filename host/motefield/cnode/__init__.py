"""Nodes written in C against motefield.h, in an emulated field."""

from pathlib import Path

INCLUDE = Path(__file__).resolve().parent  # the folder that holds motefield.h
