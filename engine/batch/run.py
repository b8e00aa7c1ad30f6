"""Feeds jobs to a pool of workers, a few at a time."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from collage_engine.batch.cluster import DaskPool
from collage_engine.batch.jobs import Job, Outcome
from collage_engine.batch.local import LocalPool
from collage_engine.batch.work import EngineSettings

QUEUED_A_WORKER = 3


def run_batch(
    jobs: Iterable[Job | Outcome], settings: EngineSettings, scheduler: str | None = None
) -> Generator[Outcome, None, None]:
    """Yields each job's outcome as it ends. Closing the generator stops the workers."""
    pool = DaskPool(scheduler, settings) if scheduler else LocalPool(settings)
    running: dict[Future[Any], Job] = {}

    def collect(leave: int) -> Iterator[Outcome]:
        while len(running) > leave:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield pool.outcome(future, running.pop(future))

    try:
        for job in jobs:
            if isinstance(job, Outcome):
                yield job
                continue
            running[pool.submit(job)] = job
            yield from collect(QUEUED_A_WORKER * pool.workers)
        yield from collect(0)
    finally:
        pool.close()
