"""Dataclass fields that carry their own help, from which the command line builds its options."""

from dataclasses import field
from typing import TypeVar

T = TypeVar("T")


def setting(default: T, help: str) -> T:
    return field(default=default, metadata={"help": help})
