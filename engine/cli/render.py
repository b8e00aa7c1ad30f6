"""`collage-engine render`"""

import json
from pathlib import Path
from typing import Any

import click

from collage_engine.analyse.names import index_of
from collage_engine.batch.jobs import FILE_OPTIONS
from collage_engine.batch.outputs import check_outputs, protect_inputs, without_outputs
from collage_engine.batch.work import EngineSettings
from collage_engine.cli.options import (
    BOX,
    FILE,
    Decorator,
    StrictCommand,
    engine_options,
    given_options,
    render_options,
)
from collage_engine.cli.output import Output, output_options
from collage_engine.cli.terminal import report, tell
from collage_engine.draw.encode import check_fits
from collage_engine.draw.reprint import page_for
from collage_engine.draw.sources import inputs_for
from collage_engine.edit import Layout
from collage_engine.load.sources import FileSource
from collage_engine.options.values import checked_photo_name


def _edit(flag: str, types: Any, metavar: str, help: str) -> Decorator:
    return click.option(flag, type=types, multiple=True, metavar=metavar, help=help)


@click.command(cls=StrictCommand)
@click.argument("layout_path", metavar="LAYOUT", type=FILE)
@click.argument("photos", nargs=-1)
@output_options
@_edit("--replace", (str, str), "PHOTO FILE", "Put another photo in one's place.")
@_edit("--swap", (str, str), "PHOTO PHOTO", "Exchange two photos' places.")
@_edit("--remove", str, "PHOTO", "Take a photo out, and close the gap.")
@_edit("--enlarge", (str, float), "PHOTO FACTOR", "Multiply a photo's area.")
@_edit("--recrop", (str, BOX), "PHOTO L,T,R,B", "Show this box of a photo, in shares of it.")
@render_options
@engine_options
def render(
    layout_path: Path,
    photos: tuple[str, ...],
    output: Path,
    format: str | None,
    layout_file: Path | None,
    quality: int,
    as_json: bool,
    force: bool,
    replace: tuple[tuple[str, str], ...],
    swap: tuple[tuple[str, str], ...],
    remove: tuple[str, ...],
    enlarge: tuple[tuple[str, float], ...],
    recrop: tuple[tuple[str, tuple[float, ...]], ...],
    settings: EngineSettings,
    **flags: Any,
) -> None:
    """Draw a saved layout again, at any size, from the photos that made it.

    A PHOTO is an index or a file name. Edits are made in the order of this list of flags. What no flag
    changes stays as the layout has it.
    """
    changes = given_options(flags)
    destination = Output.of(output, format, as_json)
    layout = Layout.load(layout_path)
    check_fits(destination.format, page_for(layout, changes).pixels)
    pictures = [destination.file] if destination.file else []
    layouts = [layout_file] if layout_file else []
    other_inputs = [*(file for _, file in replace), *map(changes.get, FILE_OPTIONS)]
    protect_inputs(other_inputs, pictures + layouts)
    protect_inputs([layout_path], pictures if force else pictures + layouts)
    kept, left_out = without_outputs(photos, pictures + layouts, recursive=True)
    check_outputs(pictures, layouts, force=force)
    tell("Skipped", left_out)

    engine = settings.open()
    images = inputs_for(layout, kept)
    names = {card.photo.index: card.photo.name for card in layout.cards}
    if isinstance(images, list):
        names = {index: images[index].name for index in names}

    def index(photo: str) -> int:
        name = checked_photo_name("a photo", photo)
        return name if isinstance(name, int) else index_of(name, names)

    for photo, file in replace:
        replaced = index(photo)
        layout = layout.replace(replaced, file, engine)
        assert isinstance(images, list)  # or the layout has refused: a video's frame cannot be replaced
        images[replaced] = FileSource(file)
        names[replaced] = file
    for first, second in swap:
        layout = layout.swap(index(first), index(second))
    for photo in remove:
        layout = layout.remove(index(photo))
    for photo, factor in enlarge:
        layout = layout.enlarge(index(photo), factor)
    for photo, box in recrop:
        layout = layout.recrop(index(photo), box)

    collage = engine.render(layout, images, **changes)
    collage.save(destination.target(), destination.format, quality=quality)
    if layout_file:
        collage.layout.save(layout_file)
    result = report(collage, output, as_json)
    if as_json:
        click.echo(json.dumps(result))
