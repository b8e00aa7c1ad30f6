"""How far a call has got, and where its time goes."""

import time
from collections.abc import Callable

Progress = Callable[[int, int], None]  # told how many are done, and of how many

STAGES = ("load", "start", "refine", "render")  # "load" includes analysis, which runs beside decoding


class Stopwatch:
    def __init__(self) -> None:
        self.milliseconds = dict.fromkeys(STAGES, 0.0)
        self._last = time.perf_counter()

    def restart(self) -> None:
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """Books the time since the last lap to `stage`."""
        self.milliseconds[stage] += 1000 * (time.perf_counter() - self._last)
        self.restart()

    def share(self, batch: "Stopwatch", collages: int) -> None:
        """Books one collage's share of a batch's time."""
        for stage, milliseconds in batch.milliseconds.items():
            self.milliseconds[stage] += milliseconds / collages
