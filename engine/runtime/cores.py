"""One budget of cores for all that an engine does, however many threads call it."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

type Steps[Result] = Generator[None, None, Result]  # a job that yields between its steps, and returns its result

JOBS_A_THREAD = 4  # that go before a job that pauses

CGROUP = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def available_cores() -> int:
    """Those that CPU affinity and the quotas of a container or of systemd allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *_quotas()])


def _quotas() -> Iterator[int]:
    """In cores. A quota binds if it is set on this process's control group or on any group above it."""
    try:
        memberships = [line.split(":", 2) for line in OWN_CGROUPS.read_text().splitlines()]
    except OSError:  # not Linux
        return
    for _, controllers, group in memberships:
        if not controllers:  # version 2
            root, files = CGROUP, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            root, files = CGROUP / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such controller, or a quota of "max"
                quota, period = (int(word) for name in files for word in (root / folder / name).read_text().split())
                if quota > 0:
                    yield math.ceil(quota / period)


def in_one_step[Result](function: Callable[..., Result], *arguments: object) -> Steps[Result]:
    yield from ()  # which makes this a generator that never pauses
    return function(*arguments)


class Cores:
    """Each call holds one core. Its parallel stages borrow those that no other call holds or waits for."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._thread = threading.local()
        self._reset()

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._free = self.count
        self._waiting = 0
        self._process = os.getpid()

    @contextmanager
    def one(self) -> Iterator[None]:
        """Waits for a core, and holds it for the calling thread."""
        if self._process != os.getpid():  # a fork copies the count, but not the threads that would give cores back
            self._reset()
        if getattr(self._thread, "has_core", False):  # the caller's generator of images makes collages itself
            yield
            return
        with self._changed:
            self._waiting += 1
            try:
                self._changed.wait_for(lambda: self._free > 0)
            finally:
                self._waiting -= 1
            self._free -= 1
        try:
            self._thread.has_core = True
            yield
        finally:
            self._thread.has_core = False
            self._give_back(1)

    @contextmanager
    def borrow(self, most: int | None = None) -> Iterator[int]:
        """Yields the number of threads that the caller may run, its own included."""
        with self._changed:
            spare = max(0, min(self._free - self._waiting, (most or self.count) - 1))
            self._free -= spare
        try:
            yield spare + 1
        finally:
            self._give_back(spare)

    def map[Item, Result](self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Runs on as many cores as it can borrow, and raises the error of the first item that fails.

        No thread outlives the call, so forking stays safe.
        """
        return self.interleave([in_one_step(function, item) for item in items])

    def interleave[Result](self, jobs: Sequence[Steps[Result]]) -> list[Result]:
        """As `map`, for jobs that pause between their steps.

        A job that pauses lets a few others go first. So the same step runs several times in a row, with its code and
        weights in the cache. And the last pieces of work are short, so that the threads finish together.
        """
        results: dict[int, Result] = {}
        failures: dict[int, BaseException] = {}
        waiting = deque(range(len(jobs)))

        def work() -> None:
            while not failures:
                try:
                    index = waiting.popleft()
                except IndexError:
                    return
                try:
                    next(jobs[index])
                    waiting.insert(JOBS_A_THREAD * threads, index)
                except StopIteration as end:
                    results[index] = end.value
                except BaseException as error:
                    failures[index] = error

        def help_out() -> None:
            self._thread.has_core = True
            work()

        with self.one(), self.borrow(max(len(jobs), 1)) as threads:
            helpers = [threading.Thread(target=help_out, name="collage-engine") for _ in range(threads - 1)]
            for helper in helpers:
                helper.start()
            work()
            for helper in helpers:
                helper.join()
        if failures:
            raise failures[min(failures)]
        return [results[index] for index in range(len(jobs))]

    def _give_back(self, count: int) -> None:
        with self._changed:
            self._free += count
            self._changed.notify_all()
