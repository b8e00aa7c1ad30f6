import itertools
import json
import re
from pathlib import Path
from typing import Any

import click
import numpy as np

from collage_engine.batch.outputs import safe_inputs
from collage_engine.cli.options import FILE, collage_options, engine_options, given_options, output_options
from collage_engine.cli.terminal import progress_bar, report
from collage_engine.draw.encode import DEFAULT_QUALITY, encode, format_named
from collage_engine.draw.explain import animation_named
from collage_engine.engine import Engine
from collage_engine.options import Options
from collage_engine.runtime.files import write_atomically


@click.command()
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
    layout_file: Path | None,
    explain: Path | None,
    animate: Path | None,
    quality: int,
    as_json: bool,
    seed: int,
    variants: int,
    device: str,
    backend: str | None,
    models: Path | None,
    threads: int | None,
    **options: Any,
) -> None:
    """Make a collage of photos, a folder or a video.

    Repeat --ratio or --style, or give --variants, to make several from one reading of the photos.
    What differs is added to each file's name.
    """
    options = given_options(options)
    choices: dict[str, Any] = {name: options.pop(name) for name in ("ratio", "style") if name in options}
    choices["seed"] = range(seed, seed + variants)
    wanted = [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]

    def named(path: Path, variant: dict[str, Any]) -> Path:
        parts = [
            re.sub(r"[^\w.,]+", "x" if ":" in str(variant[name]) else "-", str(variant[name]))
            for name in choices
            if len(choices[name]) > 1
        ]
        return path.with_stem("-".join([path.stem, *parts]))

    # All that can be refused is, before any photo is read.
    for variant in wanted:
        Options(**variant, **options)
    for path in filter(None, (output, explain)):
        format_named(path.suffix)
    if animate:
        animation_named(animate.suffix)
    inputs = safe_inputs(
        photos, [named(path, v) for path in (output, layout_file, explain, animate) if path for v in wanted]
    )

    engine, results = Engine(device, models, threads, backend=backend), []
    with progress_bar("reading") as progress:
        album = engine.load(inputs, progress=progress, **wanted[0], **options)
    for variant in wanted:
        collage = engine.generate(album, **variant, **options)
        collage.timings["load"] += album.milliseconds
        collage.save(named(output, variant), quality=quality)
        if layout_file:
            collage.layout.save(named(layout_file, variant))
        if explain:
            picture = np.asarray(collage.explain())
            write_atomically(named(explain, variant), encode(picture, format_named(explain.suffix), DEFAULT_QUALITY))
        if animate:
            collage.animate(named(animate, variant))
        results.append(variant | report(collage, named(output, variant), as_json))
    if as_json:
        click.echo(json.dumps(results if len(results) > 1 else results[0]))
