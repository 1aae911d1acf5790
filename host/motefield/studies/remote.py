"""Jobs on a Dask cluster, whose workers have motefield installed but none of the user's files."""

import logging
import shutil
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InputError, RunError
from .jobs import Job, code_hash, perform, with_paths

try:
    import distributed
except ImportError:
    raise RunError("--scheduler needs Dask. In a clone, run: pip install '.[dask]'") from None

CONNECT_S = 10

# Users' modules and the clock for CPU time belong to the process, so a worker's threads take turns.
_ONE_AT_A_TIME = threading.Lock()


class Parcel(distributed.WorkerPlugin):
    """Input files. Each worker unpacks them once, also if it joins later, and removes them afterwards."""

    def __init__(self, files: dict[str, bytes]) -> None:
        self.name = f"motefield-{uuid.uuid4().hex}"
        self.files = files

    def setup(self, worker: Any) -> None:
        for place, content in self.files.items():
            path = Path(worker.local_directory, self.name, place)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def teardown(self, worker: Any) -> None:
        shutil.rmtree(Path(worker.local_directory, self.name), ignore_errors=True)


@contextmanager
def cluster(address: str, jobs: Sequence[Job]) -> Iterator[tuple[Executor, Callable[[Job], str]]]:
    """An executor, and the function that performs one of `jobs` on it. Dask reruns a dead worker's jobs."""
    places = {path: Path(*Path(path).parts[1:]).as_posix() for job in jobs for path in job.files}
    parcel = Parcel({place: Path(path).read_bytes() for path, place in places.items()})
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RunError(
            f"--scheduler {address}: {error}. Give the address that `dask scheduler` prints."
        ) from None
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning(
                "Waiting for workers: start some with `dask worker %s`.", address
            )
        client.register_plugin(parcel)
        try:
            yield client.get_executor(pure=False), partial(_perform_there, code_hash(), parcel.name, places)
        except distributed.KilledWorker:
            raise RunError("one run killed several workers in turn. Give them more memory.") from None
        finally:
            client.unregister_worker_plugin(parcel.name)


def _perform_there(code: str, parcel: str, places: dict[str, str], job: Job) -> str:
    worker = distributed.get_worker()
    if code != code_hash():
        raise RunError(
            f"the worker at {worker.address} has another motefield or numpy than this computer. "
            "Install the same ones there, and restart it."
        )
    here = {path: str(Path(worker.local_directory, parcel, places[path])) for path in job.files}
    argument = with_paths(job.argument, here.__getitem__, here.__contains__)
    files = {here[path]: digest for path, digest in job.files.items()}
    try:
        with _ONE_AT_A_TIME:
            return perform(replace(job, argument=argument, files=files))
    except (InputError, RunError) as error:
        message = str(error)
        for original, copy in here.items():
            message = message.replace(copy, original)
        raise (InputError if isinstance(error, InputError) else RunError)(message) from None
