"""Networks load on first use, once, whichever thread asks."""

import os
import threading
from collections.abc import Callable

_loading = threading.RLock()
_generation = 0
_had_threads = False


def _before_fork() -> None:
    global _had_threads
    _loading.acquire()  # or the child would wait for ever for a load that no thread of its own is doing
    _had_threads = threading.active_count() > 1


def _in_child() -> None:
    global _generation
    _generation += _had_threads  # another thread may have held a lock inside a network, so the child loads its own
    _loading.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_loading.release, after_in_child=_in_child)


class Lazy[Name, Loaded]:
    def __init__(self, load: Callable[[Name], Loaded]) -> None:
        self._load = load
        self.loaded: dict[tuple[int, Name], Loaded] = {}

    def __getitem__(self, name: Name) -> Loaded:
        key = _generation, name
        if key not in self.loaded:
            with _loading:
                if key not in self.loaded:
                    self.loaded[key] = self._load(name)
        return self.loaded[key]
