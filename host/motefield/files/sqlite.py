"""Naming a database file to SQLite."""

from pathlib import PurePath


def sqlite_uri(path: PurePath, mode: str) -> str:
    """Of an absolute path. SQLite takes no host in a URI, so a network drive's stays in the path."""
    uri = path.as_uri()
    return (uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)) + f"?mode={mode}"
