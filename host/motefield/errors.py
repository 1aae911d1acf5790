"""The errors that a user can cure. The command prints their message and shows no traceback."""


class InputError(ValueError):
    """Bad input. The message names the file, the line or key, and the cure. Exit status 2."""


class RunError(RuntimeError):
    """Good input that could not be carried out: a busy port, a missing program. Exit status 1."""
