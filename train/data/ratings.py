"""People's ratings of whole photos: a folder with `images/` and `ratings.csv`.

The table has the columns `file` and `beauty_mean` (or `rating`), and may have `theme`.
"""

import csv
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from collage_engine.errors import OptionError
from collage_engine.train.data.folders import read_photo

FOLDS = 5


@dataclass(frozen=True)
class RatedPhoto:
    path: Path
    pixels: np.ndarray
    rating: float  # in standard deviations of its folder
    theme: str

    @property
    def fold(self) -> int:
        return fold_of(self.theme)


def fold_of(theme: str) -> int:
    """By theme, since photos of one theme are alike. Fold 0 is held out."""
    return zlib.crc32(theme.encode()) % FOLDS


def has_ratings(folder: Path) -> bool:
    return (folder / "ratings.csv").exists()


def read_ratings(folder: Path) -> list[RatedPhoto]:
    rows = read_table(folder / "ratings.csv")
    ratings = np.array([rating for _, rating, _ in rows])
    ratings = (ratings - ratings.mean()) / (ratings.std() + 1e-9)
    images = folder / "images" if (folder / "images").is_dir() else folder
    return [
        RatedPhoto(images / file, read_photo(images / file), rating, theme)
        for (file, _, theme), rating in zip(rows, ratings, strict=True)
    ]


def read_table(path: Path) -> list[tuple[str, float, str]]:
    """Each row's file, rating and theme. A photo with no theme is a theme of its own."""
    try:
        lines = [line for line in path.read_text("utf-8-sig").splitlines() if line.strip(" \t,;")]
    except (OSError, UnicodeError) as error:
        raise OptionError(f"cannot read {path} as a UTF-8 table: {error}") from error
    header = lines[0] if lines else ""
    delimiter = max(",;\t", key=header.count)  # spreadsheets choose theirs by the user's language
    reader = csv.DictReader(lines, delimiter=delimiter, skipinitialspace=True)
    names = [name.strip().lower() for name in reader.fieldnames or ()]
    reader.fieldnames = names
    column = "beauty_mean" if "beauty_mean" in names else "rating"
    if "file" not in names or column not in names or len(lines) < 2:
        raise OptionError(
            f"{path} must start with a header that names the columns file and beauty_mean (or rating), and have rows"
        )
    rows = []
    for row in reader:
        try:
            rating = float(row[column].replace(",", "."))
        except (AttributeError, ValueError):
            rating = np.nan
        if not np.isfinite(rating) or None in row:
            raise OptionError(
                f"{path}: the row of {row['file']} has too many cells, or {row[column]!r} is not a rating"
            )
        rows.append((row["file"].strip(), rating, (row.get("theme") or row["file"]).strip()))
    return rows


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's, with ties sharing their mean rank."""

    def ranks(values: np.ndarray) -> np.ndarray:
        ordered = np.sort(values)
        return np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")

    return float(np.corrcoef(ranks(first), ranks(second))[0, 1])
