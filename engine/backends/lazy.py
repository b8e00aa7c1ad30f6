"""Networks load on first use, once, whichever thread asks."""

import os
import threading
from collections.abc import Callable
from typing import TypeVar

Name = TypeVar("Name")
Loaded = TypeVar("Loaded")

_loading = threading.RLock()
if hasattr(os, "register_at_fork"):  # a fork waits for a load, or the child would wait for it for ever
    os.register_at_fork(before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release)


class Lazy(dict[Name, Loaded]):
    def __init__(self, load: Callable[[Name], Loaded]) -> None:
        self._load = load

    def __missing__(self, name: Name) -> Loaded:
        with _loading:
            if name not in self:
                self[name] = self._load(name)
            return self[name]
