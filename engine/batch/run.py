"""Feeds jobs to a pool of processes or to Dask, a few at a time."""

import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from collage_engine.batch.jobs import Job, Outcome
from collage_engine.batch.work import RECEIPTS, EngineSettings, work
from collage_engine.errors import OptionError
from collage_engine.runtime.cores import available_cores
from collage_engine.runtime.files import DRAFTS

QUEUED_A_WORKER = 3


def run_batch(
    jobs: Iterable[Job | Outcome], settings: EngineSettings, processes: int | None = None, scheduler: str | None = None
) -> Iterator[Outcome]:
    """Yields each job's outcome as it ends."""
    pool = DaskPool(scheduler, settings) if scheduler else LocalPool(processes or available_cores(), settings)
    running: dict[Future[Outcome], Job] = {}
    folders: set[Path] = set()

    def collect(leave: int) -> Iterator[Outcome]:
        while len(running) > leave:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                try:
                    yield future.result()
                except Exception:
                    yield pool.recover(job)

    try:
        for job in jobs:
            if isinstance(job, Outcome):
                yield job
                continue
            folders.add(job.output.parent / RECEIPTS)
            running[pool.submit(job)] = job
            yield from collect(QUEUED_A_WORKER * pool.workers)
        yield from collect(0)
    finally:
        pool.close()
    for draft in (draft for folder in folders for draft in folder.glob(DRAFTS)):  # left by killed workers
        draft.unlink(missing_ok=True)


def _died(job: Job) -> Outcome:
    return Outcome(job.name, "failed", messages=("its worker died, perhaps for lack of memory",))


class LocalPool:
    """Processes, since a third of a collage's time is Python's."""

    def __init__(self, workers: int, settings: EngineSettings) -> None:
        settings.open()  # a wrong device or model folder is one error, not one a job
        self.workers, self._settings, self._pool = workers, settings, _processes(workers)

    def submit(self, job: Job) -> Future[Outcome]:
        try:
            return self._pool.submit(work, job, self._settings)
        except BrokenExecutor:
            self._pool = _processes(self.workers)
            return self.submit(job)

    def recover(self, job: Job) -> Outcome:
        """One death fails every job in the pool. Each is tried alone, to find the one at fault."""
        with _processes(1) as alone, suppress(BrokenExecutor):
            return alone.submit(work, job, self._settings).result()
        return _died(job)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _processes(count: int) -> Executor:
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker)


def _start_worker() -> None:
    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    warnings.simplefilter("ignore")  # outcomes carry the warnings
    threading.Thread(target=die_with_parent, daemon=True).start()


class DaskPool:
    def __init__(self, address: str, settings: EngineSettings) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise OptionError("a scheduler needs Dask: pip install 'collage-engine[dask]'") from error
        try:
            self._client: Any = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise OptionError(f"cannot reach the Dask scheduler at {address}: {error}") from error
        self._pool, self._settings = self._client.get_executor(pure=False), settings
        self._workers, self._counted = 1, -float("inf")

    @property
    def workers(self) -> int:
        if time.monotonic() - self._counted > 5:  # clusters grow and shrink
            self._workers, self._counted = max(1, sum(self._client.nthreads().values())), time.monotonic()
        return self._workers

    def submit(self, job: Job) -> Future[Outcome]:
        return self._pool.submit(_work_on_dask, job, self._settings)

    def recover(self, job: Job) -> Outcome:
        """Dask has already tried it on other workers."""
        return _died(job)

    def close(self) -> None:
        self._client.close()


def _work_on_dask(job: Job, settings: EngineSettings) -> Outcome:
    from distributed import get_worker

    return work(job, replace(settings, threads=get_worker().state.nthreads))
