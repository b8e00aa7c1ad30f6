"""Command-line options, made from the dataclasses that declare them."""

import dataclasses
import typing
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Literal

import click

from collage_engine.draw.encode import DEFAULT_QUALITY
from collage_engine.options import Options
from collage_engine.runtime.backends import BACKENDS, DEVICES

Decorator = Callable[[Any], Any]

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def stacked(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def options_of(settings: Any, without: Collection[str] = (), **special: dict[str, Any]) -> Decorator:
    """An option for each field of a dataclass. `special` has click's arguments for the fields that need more."""
    hints, options = typing.get_type_hints(settings), []
    for field in dataclasses.fields(settings):
        if not field.init or field.name in without:
            continue
        hint, flag = hints[field.name], field.name.replace("_", "-")
        arguments = {
            "default": field.default,
            "help": field.metadata["help"],
            "show_default": field.default is not None,
        }
        if hint is bool:
            flag = f"{flag}/--no-{flag}"
        elif typing.get_origin(hint) is Literal:
            arguments["type"] = click.Choice(typing.get_args(hint))
        else:
            kind = (typing.get_args(hint) or [hint])[0]
            arguments["type"] = kind if kind in (int, float) else str
        options.append(click.option(f"--{flag}", **arguments | special.get(field.name, {})))
    return stacked(*options)


def _weights(context: click.Context, parameter: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(word) for word in text.split(",")]
    except ValueError:
        raise click.BadParameter("give numbers with commas between them, as 2,1,1") from None


def _focus(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[int, list[Any]] | None:
    boxes: dict[int, list[Any]] = {}
    try:
        for text in texts:
            index, box = text.split(":")
            left, top, right, bottom = map(float, box.split(","))
            boxes.setdefault(int(index), []).append((left, top, right, bottom))
    except ValueError:
        raise click.BadParameter("give INDEX:LEFT,TOP,RIGHT,BOTTOM, as 0:0.1,0.2,0.5,0.9") from None
    return boxes or None


def collage_options(**special: dict[str, Any]) -> Decorator:
    weights = {"callback": _weights, "metavar": "W,W,..."}
    focus = {"callback": _focus, "multiple": True, "default": (), "metavar": "INDEX:L,T,R,B"}
    return stacked(
        options_of(Options, without=["on_error"], weights=weights, focus=focus, **special),
        click.option(
            "--skip-bad",
            "on_error",
            is_flag=True,
            help="Leave out unreadable photos, and list them.",
            callback=lambda context, parameter, skip: "skip" if skip else "raise",
        ),
    )


engine_options = stacked(
    click.option("--device", type=click.Choice(DEVICES), default="auto", show_default=True, help="Where to run."),
    click.option("--backend", type=click.Choice(list(BACKENDS)), help="A runtime by name."),
    click.option("--models", type=FOLDER, help="A folder written by `export onnx`."),
    click.option("--threads", type=click.IntRange(1), help="By default, all available cores."),
)
file_options = stacked(
    click.option(
        "--quality",
        type=click.IntRange(1, 100),
        default=DEFAULT_QUALITY,
        show_default=True,
        help="Of JPEG, WebP and PDF.",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print the results as JSON, for scripts."),
)
output_options = stacked(
    click.option(
        "-o", "--output", type=FILE, default="collage.jpg", show_default=True, help="A .jpg, .png, .webp, .tif or .pdf."
    ),
    click.option("--layout", "layout_file", type=FILE, help="Also save the layout, for `render`."),
    file_options,
)
