from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import click

from collage_engine.cli.options import FOLDER
from collage_engine.cli.terminal import show_log
from collage_engine.export.parity import Report
from collage_engine.runtime.backends.tensorrt_build import CACHE_VARIABLE, LIBRARIES
from collage_engine.runtime.graphs import Precision
from collage_engine.runtime.manifest import SHIPPED_MODELS, Models


@click.group()
def export() -> None:
    """Export checkpoints to ONNX, and ONNX to TensorRT."""
    show_log()


@export.command()
@click.argument("checkpoints", type=FOLDER, default="train/checkpoints")
@click.option("-o", "--output", type=FOLDER, required=True, help="The folder for Engine(models=...).")
@click.option(
    "--precision", type=click.Choice(get_args(Precision)), default="fp32", show_default=True, help="fp16 is for GPUs."
)
def onnx(checkpoints: Path, output: Path, precision: Precision) -> None:
    """Export the four networks in CHECKPOINTS, and check them against PyTorch."""
    from collage_engine.export.onnx import export_onnx

    _print_table(export_onnx(checkpoints, output, precision))


@export.command()
@click.option("-o", "--output", type=FOLDER, required=True, help=f"The folder to name in {CACHE_VARIABLE}.")
@click.option(
    "--models",
    type=FOLDER,
    default=SHIPPED_MODELS,
    help="ONNX models, which set the precision. By default the shipped ones.",
)
@click.option("--library", type=click.Choice(LIBRARIES), help="By default the first that is installed.")
def tensorrt(output: Path, models: Path, library: str | None) -> None:
    """Build TensorRT engines ahead of their first use."""
    from collage_engine.export.tensorrt import export_tensorrt

    _print_table(export_tensorrt(Models(models), output, library))


def _print_table(reports: Sequence[Report]) -> None:
    width = max(len(report.file) for report in reports)
    click.echo(f"{'file':{width}}  {'MB':>6}  parity")
    for report in reports:
        parity = "not run" if report.parity is None else f"{report.parity:.1e}"
        click.echo(f"{report.file:{width}}  {report.size / 1e6:6.2f}  {parity}")
