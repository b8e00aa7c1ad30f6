"""Workers on a Dask cluster."""

import functools
import math
import pickle
import time
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from collage_engine.batch.jobs import Job, Outcome, failed
from collage_engine.batch.work import EngineSettings, work
from collage_engine.errors import OptionError

CONNECT_SECONDS = 10
RECOUNT_SECONDS = 5  # clusters grow and shrink


class DaskPool:
    def __init__(self, address: str, settings: EngineSettings) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise OptionError("a scheduler needs Dask: pip install 'collage-engine[dask]'") from error
        try:
            self._client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise OptionError(f"cannot reach the Dask scheduler at {address}: {error}") from error
        self._pool = self._client.get_executor(pure=False)
        self._settings = settings
        self._workers = 1
        self._counted_at = -math.inf

    @property
    def workers(self) -> int:
        if time.monotonic() - self._counted_at > RECOUNT_SECONDS:
            self._workers = max(1, sum(self._client.nthreads().values()))
            self._counted_at = time.monotonic()
        return self._workers

    def submit(self, job: Job) -> Future[bytes]:
        # The scheduler unpickles each task, and may not have this package. So the job and its outcome travel as bytes,
        # and the function is a local one, which Dask sends as code and not by name.
        def collage(pickled: bytes) -> bytes:
            return pickle.dumps(pickle.loads(pickled)())

        return self._pool.submit(collage, pickle.dumps(functools.partial(_work_on_dask, job, self._settings)))

    def outcome(self, future: Future[bytes], job: Job) -> Outcome:
        """If a worker died, Dask has already tried the job on others."""
        try:
            return pickle.loads(future.result())
        except Exception as error:
            return failed(job.name, f"Dask could not run it: {type(error).__name__}: {error}")

    def close(self) -> None:
        self._client.close()


def _work_on_dask(job: Job, settings: EngineSettings) -> Outcome:
    from distributed import get_worker

    return work(job, replace(settings, threads=get_worker().state.nthreads))
