"""What the commands print."""

import dataclasses
import logging
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from collage_engine.runtime.timing import Progress

if TYPE_CHECKING:
    from collage_engine.collage import Collage

STANDARD_OUTPUT = Path("-")
MOST_LISTED = 20  # skipped files; a camera roll may have thousands

# The keywords whose flag is not their name and value.
_SWITCHES = {
    ("crop", "False"): "--no-crop",
    ("crop", "always"): "--always-crop",
    ("on_error", "skip"): "--skip-bad",
}


@contextmanager
def progress_bar(label: str) -> Iterator[Progress | None]:
    """Only on a terminal, and only once the work has taken a while."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(desc=label, delay=0.5, leave=False) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show


def show_log(level: int = logging.INFO) -> None:
    """Prints the package's log until the command ends."""
    logger = logging.getLogger("collage_engine")
    if logger.level == logging.NOTSET:
        handler = logging.StreamHandler()
        logger.addHandler(handler)
        logger.setLevel(level)
        root = click.get_current_context().find_root()
        root.call_on_close(lambda: logger.removeHandler(handler))
        root.call_on_close(lambda: logger.setLevel(logging.NOTSET))


verbose_option = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=lambda context, parameter, verbose: show_log(logging.DEBUG) if verbose else None,
    help="Say what is done, and how long each stage takes.",
)


def in_flags(message: str) -> str:
    """A message of the library's, with the keywords in it written as flags."""
    from collage_engine.options.calls import BookOptions

    def flag(name: str) -> str:
        return "--" + name.replace("_", "-")

    def flag_with_value(match: re.Match[str]) -> str:
        name, value = match["name"], match["value"].strip("'\"")
        if value in ("True", "False") and (name, value) not in _SWITCHES:
            return flag(name if value == "True" else f"no_{name}")
        return _SWITCHES.get((name, value), f"{flag(name)} {value}".rstrip())

    names = [field.name for field in dataclasses.fields(BookOptions) if field.init]
    name = f"(?:{'|'.join(names)})"
    word_start, word_end = r"(?<![^\s(])", r"(?![\w/'\"]|\.\w)"  # so that a file's name or a quoted text is left alone
    value = r"""(?:"\w+"|'\w+'|\w*)"""
    message = re.sub(f"{word_start}(?P<name>{name})=(?P<value>{value}){word_end}", flag_with_value, message)
    # A bare name is an ordinary word too. It is a keyword where it opens the message, or follows "use" or "give".
    listed = f"{name}(?:(?:, | and | or ){name})*"
    bare = rf"(?:^|(?<=^each side of )|(?<=^each key of )|(?<=\buse )|(?<=\bgive )){listed}|keep_order|per_page"
    return re.sub(
        f"{word_start}(?:{bare}){word_end}", lambda match: re.sub(name, lambda word: flag(word[0]), match[0]), message
    )


def tell(label: str, messages: Iterable[str]) -> None:
    messages = list(messages)
    is_verbose = logging.getLogger("collage_engine").isEnabledFor(logging.DEBUG)
    listed = messages if is_verbose else messages[:MOST_LISTED]
    for message in listed:
        click.echo(f"{label}: {message}", err=True)
    if len(messages) > len(listed):
        click.echo(f"{label}: {len(messages) - len(listed)} more, which -v lists", err=True)


def report(collage: "Collage", output: Path, as_json: bool) -> dict[str, Any]:
    """Prints what a person should know, and returns the facts for `--json`."""
    tell("Warning", collage.warnings)
    height, width = collage.image.shape[:2]
    if not as_json:
        summary = f"{click.format_filename(output)}: {counted(len(collage.placements), 'photo')}, {width}x{height}"
        click.echo(summary, err=output == STANDARD_OUTPUT)
    return {"output": str(output), **facts_of(collage)}


def facts_of(collage: "Collage") -> dict[str, Any]:
    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else value

    height, width = collage.image.shape[:2]
    return {
        "width": width,
        "height": height,
        "dpi": collage.dpi,
        "score": collage.score,
        "terms": collage.layout.terms,
        "backend": collage.backend,
        "placements": [{name: plain(value) for name, value in vars(place).items()} for place in collage.placements],
        "skipped": [dataclasses.asdict(skipped) for skipped in collage.skipped],
        "warnings": collage.warnings,
        "timings": collage.timings,
    }


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
