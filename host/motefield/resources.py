"""Where the files that ship with motefield are, in a wheel and in a checkout."""

from pathlib import Path

from platformdirs import user_cache_path

import motecore

PACKAGE = Path(__file__).resolve().parent
_ROOT = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parents[1]

BOARDS = _ROOT / "boards"
FIRMWARE = _ROOT / "firmware"
HIL_TESTS = _ROOT / "hil-tests"
SCENARIOS = PACKAGE / "scenario" / "builtin"
CORE = Path(motecore.__file__).resolve().parent
CACHE = user_cache_path("motefield")
