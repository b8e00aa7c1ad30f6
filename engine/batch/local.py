"""Workers on this machine. They are processes, since much of a collage's time is spent in Python."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection

from collage_engine.batch.jobs import Job, Outcome, failed
from collage_engine.batch.work import EngineSettings, work
from collage_engine.errors import hide_known_warnings


class LocalPool:
    def __init__(self, settings: EngineSettings) -> None:
        """Starts a process of one thread for each of the settings' threads."""
        self.workers = settings.open().threads  # so a wrong device or model folder is one error, not one a job
        self._settings = replace(settings, threads=1)
        # Nothing is sent through this pipe. The workers exit when it closes, as it also does if this process is killed.
        self._workers_end, self._lifeline = multiprocessing.Pipe(duplex=False)
        self._pool = self._start(self.workers)

    def submit(self, job: Job) -> Future[Outcome]:
        try:
            return self._pool.submit(work, job, self._settings)
        except BrokenExecutor:
            self._pool = self._start(self.workers)
            return self.submit(job)

    def outcome(self, future: Future[Outcome], job: Job) -> Outcome:
        with suppress(BrokenExecutor):
            return future.result()
        # One death fails every job in the pool. Each is tried alone, to find the one at fault.
        alone = self._start(1)
        try:
            return alone.submit(work, job, self._settings).result()
        except BrokenExecutor:
            return failed(job.name, "its worker died, perhaps for lack of memory")
        finally:
            alone.shutdown(wait=False)

    def close(self) -> None:
        """Waits for no job. One that is cut short leaves no file, and is done again by the next run."""
        self._lifeline.close()
        self._pool.shutdown()
        self._workers_end.close()

    def _start(self, count: int) -> Executor:
        return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker, (self._workers_end,))


def _start_worker(lifeline: Connection) -> None:
    def exit_when_it_closes() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    hide_known_warnings()
    threading.Thread(target=exit_when_it_closes, daemon=True).start()
