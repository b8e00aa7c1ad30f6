"""`collage-engine make`"""

import json
from pathlib import Path
from typing import Any

import click
import numpy as np

from collage_engine.batch.jobs import FILE_OPTIONS
from collage_engine.batch.outputs import check_outputs, protect_inputs, without_outputs
from collage_engine.batch.variants import variants_of
from collage_engine.batch.work import EngineSettings
from collage_engine.cli.options import (
    FILE,
    StrictCommand,
    collage_options,
    engine_options,
    given_options,
    take_choices,
)
from collage_engine.cli.output import Output, output_options
from collage_engine.cli.terminal import progress_bar, report, tell
from collage_engine.draw.encode import check_fits, encode, format_named
from collage_engine.draw.explain import animation_named
from collage_engine.engine import checked_early
from collage_engine.options import Options
from collage_engine.runtime.files import write_atomically


@click.command(cls=StrictCommand)
@click.argument("photos", nargs=-1)
@output_options
@collage_options()
@click.option("--variants", type=click.IntRange(1, 100), default=1, help="Make this many, with successive seeds.")
@click.option("--explain", type=FILE, help="Also draw the subject maps, the best windows and AutoCrop's view.")
@click.option("--animate", type=FILE, help="Also write the agent's steps, as a .gif, .webp or .png.")
@engine_options
def make(
    photos: tuple[str, ...],
    output: Path,
    format: str | None,
    layout_file: Path | None,
    explain: Path | None,
    animate: Path | None,
    quality: int,
    as_json: bool,
    force: bool,
    seed: int,
    variants: int,
    settings: EngineSettings,
    **flags: Any,
) -> None:
    """Make a collage of photos, a folder or a video.

    Repeat --ratio or --style, or give --variants, to make several from one reading of the photos.
    What differs is added to each file's name.
    """
    options = given_options(flags)
    wanted = variants_of(take_choices(options) | {"seed": range(seed, seed + variants)})

    def files(*paths: Path | None) -> list[Path]:
        return [variant.named(path) for path in paths if path for variant in wanted]

    # All that can be refused is, before any photo is read.
    destination = Output.of(output, format, as_json)
    if not destination.file and len(wanted) > 1:
        raise click.UsageError("only one collage can go to standard output")
    for variant in wanted:
        check_fits(destination.format, checked_early(Options(**variant.options, **options)).page.pixels)
    if explain:
        format_named(explain.suffix)
    if animate:
        animation_named(animate.suffix)
    pictures = files(destination.file, explain, animate)
    layouts = files(layout_file)
    inputs, left_out = without_outputs(photos, pictures + layouts, options.get("recursive", False))
    protect_inputs(map(options.get, FILE_OPTIONS), pictures + layouts)
    check_outputs(pictures, layouts, force=force)

    engine = settings.open()
    with progress_bar("reading") as progress:
        album = engine.load(inputs, progress=progress, **wanted[0].options, **options)
    tell("Skipped", [*left_out, *(skipped.reason for skipped in album.skipped)])
    results = []
    for variant in wanted:
        collage = engine.generate(album, **variant.options, **options)
        collage.timings["load"] += album.milliseconds
        collage.save(destination.target(variant), destination.format, quality=quality)
        if layout_file:
            collage.layout.save(variant.named(layout_file))
        if explain:
            picture = encode(np.asarray(collage.explain()), format_named(explain.suffix))
            write_atomically(variant.named(explain), picture)
        if animate:
            collage.animate(variant.named(animate))
        described = {"ratio": Options.ratio, "style": collage.layout.style} | variant.options
        results.append(described | report(collage, variant.named(output), as_json))
    if as_json:
        click.echo(json.dumps(results if len(results) > 1 else results[0]))
