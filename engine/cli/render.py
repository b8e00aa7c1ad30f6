import json
from pathlib import Path

import click

from collage_engine.batch.outputs import safe_inputs
from collage_engine.cli.options import FILE, engine_options, output_options
from collage_engine.cli.terminal import report
from collage_engine.draw.encode import format_named
from collage_engine.draw.sources import inputs_for
from collage_engine.edit import Layout
from collage_engine.engine import Engine
from collage_engine.load.sources import FileSource


@click.command()
@click.argument("layout_path", metavar="LAYOUT", type=FILE)
@click.argument("photos", nargs=-1)
@output_options
@click.option("--size", type=int, help="The long side in pixels. By default the layout's own.")
@click.option("--dpi", type=float, help="For a layout on paper, sets the size. Written in the file.")
@click.option("--swap", type=(int, int), multiple=True, metavar="INDEX INDEX", help="Exchange two photos' places.")
@click.option(
    "--replace", type=(int, str), multiple=True, metavar="INDEX PHOTO", help="Put another photo in one's place."
)
@engine_options
def render(
    layout_path: Path,
    photos: tuple[str, ...],
    output: Path,
    layout_file: Path | None,
    quality: int,
    as_json: bool,
    size: int | None,
    dpi: float | None,
    swap: tuple[tuple[int, int], ...],
    replace: tuple[tuple[int, str], ...],
    device: str,
    backend: str | None,
    models: Path | None,
    threads: int | None,
) -> None:
    """Draw a saved layout again, at any size, from the photos that made it."""
    format_named(output.suffix)
    outputs = [output, *filter(None, [layout_file])]
    safe_inputs([str(layout_path), *(photo for _, photo in replace)], outputs)
    engine, layout = Engine(device, models, threads, backend=backend), Layout.load(layout_path)
    images = inputs_for(layout, safe_inputs(photos, outputs))
    for index, photo in replace:
        layout = layout.replace(index, photo, engine)
        if isinstance(images, list) and index < len(images):  # or else rendering names the mismatch
            images[index] = FileSource(photo)
    for first, second in swap:
        layout = layout.swap(first, second)
    collage = engine.render(layout, images, size=size, dpi=dpi)
    collage.save(output, quality=quality)
    if layout_file:
        layout.save(layout_file)
    result = report(collage, output, as_json)
    if as_json:
        click.echo(json.dumps(result))
