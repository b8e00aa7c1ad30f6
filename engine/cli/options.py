"""Command-line flags, made from the dataclasses that declare the options."""

import dataclasses
import functools
import re
import typing
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Literal

import click
from click.core import ParameterSource

from collage_engine.batch.work import EngineSettings
from collage_engine.cli.terminal import verbose_option
from collage_engine.draw.encode import DEFAULT_QUALITY
from collage_engine.options import CaptionKind, Options
from collage_engine.options.calls import RenderOptions
from collage_engine.runtime.backends import BACKENDS, DEVICES

Decorator = Callable[[Any], Any]

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


class StrictCommand(click.Command):
    """Refuses a second value for a flag that takes one. Click would drop the first without a word."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag, times in Counter(given).items():
            if times > 1 and isinstance(flag, click.Option) and not (flag.multiple or flag.is_flag):
                raise click.UsageError(f"{flag.opts[-1]} takes one value, but is given {times} times", ctx)
        return super().parse_args(ctx, args)


def stacked(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def options_of(settings: Any, without: Collection[str] = (), **special: dict[str, Any]) -> Decorator:
    """A flag for each field of a dataclass. `special` has click's arguments for the fields that need more."""
    hints = typing.get_type_hints(settings)
    options = []
    for field in dataclasses.fields(settings):
        if not field.init or field.name in without:
            continue
        flag = field.name.replace("_", "-")
        arguments = {
            "default": field.default,
            "help": field.metadata["help"],
            "show_default": field.default is not None,
        }
        hint = hints[field.name]
        if typing.get_origin(hint) is not Literal:
            hint = (typing.get_args(hint) or [hint])[0]  # of a union, the first
        if hint is bool:
            flag = f"{flag}/--no-{flag}"
        elif typing.get_origin(hint) is Literal:
            arguments["type"] = click.Choice(typing.get_args(hint))
        else:
            arguments["type"] = hint if hint in (int, float) else str
        options.append(click.option(f"--{flag}", **arguments | special.get(field.name, {})))
    return stacked(*options)


class Parsed(click.ParamType):  # type: ignore[type-arg]
    """A flag's text, read by a function that raises ValueError if it cannot."""

    def __init__(self, parse: Callable[[str], Any], form: str, example: str) -> None:
        self.name = form
        self._parse = parse
        self._example = example

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value)
        except ValueError:
            self.fail(f"give {self.name}, as {self._example}", param, ctx)


def _size(text: str) -> int | tuple[int, int]:
    sides = [int(side) for side in re.split("[xX\u00d7]", text, maxsplit=1)]
    return sides[0] if len(sides) == 1 else (sides[0], sides[1])


def _seconds(text: str) -> float:
    """Of 95, 1:35 or 0:01:35."""
    seconds = 0.0
    for part in text.split(":", 2):
        seconds = 60 * seconds + float(part)
    return seconds


def _weights(text: str) -> list[float] | dict[str, float]:
    words = text.split(",")
    if "=" not in text:
        return [float(word) for word in words]
    return {photo: float(weight) for photo, weight in (word.rsplit("=", 1) for word in words)}


def _box(text: str) -> tuple[float, float, float, float]:
    left, top, right, bottom = map(float, text.split(","))
    return left, top, right, bottom


def _photo_and_box(text: str) -> tuple[str, tuple[float, ...]]:
    photo, box = text.rsplit(":", 1)
    return photo, _box(box)


SIZE = Parsed(_size, "PIXELS|WxH", "1600 or 1200x628")
SECONDS = Parsed(_seconds, "SECONDS", "95 or 1:35")
WEIGHTS = Parsed(_weights, "W,W,...|PHOTO=W,...", "2,1,1 or cat.jpg=3")
BOX = Parsed(_box, "LEFT,TOP,RIGHT,BOTTOM", "0.1,0.2,0.5,0.9")
PHOTO_AND_BOX = Parsed(_photo_and_box, "PHOTO:L,T,R,B", "0:0.1,0.2,0.5,0.9")

# The flags whose values are not plain numbers or words.
_SPECIAL: dict[str, dict[str, Any]] = {
    "size": {"type": SIZE},
    "hero": {"type": str, "metavar": "PHOTO"},
    "weights": {"type": WEIGHTS},
    "focus": {"type": PHOTO_AND_BOX, "multiple": True, "default": ()},
    "captions": {"type": str, "multiple": True, "default": (), "metavar": "name|date|time|TEXT"},
    "start": {"type": SECONDS},
    "end": {"type": SECONDS},
}


def collage_options(settings: type[Options] = Options, variants: bool = True) -> Decorator:
    """The flags of `Options`. A command passes what it receives for them to `given_options`."""
    several = {name: {"multiple": True, "default": [getattr(Options, name)]} for name in ("ratio", "style")}
    special = _SPECIAL | (several if variants else {})
    return stacked(
        options_of(settings, ["on_error"], **special),
        click.option("--always-crop", is_flag=True, help="Fill every cell, even if that cuts a face."),
        click.option("--skip-bad", is_flag=True, help="Leave out unreadable photos, and list them."),
    )


def render_options(command: Any) -> Any:
    """The flags that change a layout's finish. None has a default, since the layout has its own."""
    fixed = [field.name for field in dataclasses.fields(Options) if field.name not in RenderOptions.__optional_keys__]
    special: dict[str, Any] = _SPECIAL | {
        "ratio": {"show_default": False, "help": "Another paper or shape, such as A3. The photos stay whole on it."},
        "size": {"type": SIZE, "help": "The long side in pixels, or width and height."},
        "dpi": {"help": "For a layout on paper, sets the size. Written in the file."},
        "corner": {"show_default": False},
    }
    return options_of(Options, fixed, **special)(command)


def given_options(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that the user typed, as keywords of `Options`."""
    context = click.get_current_context()
    options = {
        name: value for name, value in flags.items() if context.get_parameter_source(name) != ParameterSource.DEFAULT
    }
    if options.pop("skip_bad", False):
        options["on_error"] = "skip"
    if options.pop("always_crop", False):
        if options.get("crop") is False:
            raise click.UsageError("--always-crop and --no-crop contradict each other")
        options["crop"] = "always"
    if "focus" in options:
        boxes: dict[str, list[Any]] = {}
        for photo, box in options["focus"]:
            boxes.setdefault(photo, []).append(box)
        options["focus"] = boxes
    captions = options.get("captions", ())
    if len(captions) == 1 and captions[0] in typing.get_args(CaptionKind):
        options["captions"] = captions[0]
    return options


def take_choices(options: dict[str, Any]) -> dict[str, Any]:
    """Takes out the options that may be repeated, to make a variant for each value."""
    return {name: options.pop(name) for name in ("ratio", "style") if name in options}


def engine_options(command: Callable[..., None]) -> Any:
    """The flags of `Engine`, which the command receives together as `settings`."""

    @click.option("--device", type=click.Choice(DEVICES), default="auto", show_default=True, help="Where to run.")
    @click.option("--backend", type=click.Choice(list(BACKENDS)), help="A runtime by name.")
    @click.option("--models", type=FOLDER, help="A folder written by `export onnx`.")
    @click.option("--threads", type=click.IntRange(1), help="By default, all available cores.")
    @functools.wraps(command)
    def with_settings(device: str, backend: str | None, models: Path | None, threads: int | None, **rest: Any) -> None:
        command(settings=EngineSettings(device, backend, models and models.absolute(), threads), **rest)

    return with_settings


file_options = stacked(
    click.option(
        "--quality",
        type=click.IntRange(1, 100),
        default=DEFAULT_QUALITY,
        show_default=True,
        help="Of JPEG, WebP and PDF.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the results as JSON, for scripts."),
    click.option("--force", is_flag=True, help="Replace files that are not this program's own earlier output."),
    verbose_option,
)
