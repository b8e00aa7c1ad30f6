"""Several collages of the same photos: one for each combination of ratio, style and seed."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Variant(NamedTuple):
    options: dict[str, Any]
    label: str  # what sets it apart from the others, as "-1x1-tiles"

    def named(self, path: Path) -> Path:
        return path.with_stem(path.stem + self.label) if self.label else path


def variants_of(choices: Mapping[str, Sequence[Any]]) -> list[Variant]:
    variants = []
    for values in itertools.product(*choices.values()):
        options = dict(zip(choices, values, strict=True))
        differing = [str(value) for name, value in options.items() if len(choices[name]) > 1]
        variants.append(Variant(options, "".join(f"-{_as_file_name(value)}" for value in differing)))
    return variants


def _as_file_name(value: str) -> str:
    return re.sub(r"[^\w.,]+", "x" if ":" in value else "-", value)
