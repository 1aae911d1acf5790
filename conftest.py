"""What the tests of every part share."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

with suppress(ImportError):  # hil-tests, and a user's tests inside a clone, need only the extra `bench`
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
    settings.load_profile("seeded")


def _missing(message):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(message)


@pytest.fixture(scope="session")
def program():
    """program(name, debian_package) is the program's path. Without it a test skips, or in CI fails."""

    def find(name, package):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
        return path or _missing(f"needs {name}: apt-get install {package}")

    return find


@pytest.fixture(scope="session")
def reference():
    """The folder of real data and outside vectors, for tests marked `validate`."""
    folder = Path(os.environ.get("MOTEFIELD_REFERENCE", Path(__file__).parent.parent / "shared"))
    if not (folder / "data").is_dir():
        _missing(f"needs the reference data: put it at {folder} or set MOTEFIELD_REFERENCE")
    return folder
