import importlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from collage_engine.cli.options import FOLDER, options_of
from collage_engine.cli.terminal import show_log
from collage_engine.runtime.backends import open_backend
from collage_engine.runtime.backends.base import Backend
from collage_engine.runtime.manifest import Models
from collage_engine.train.policy_settings import PolicySettings
from collage_engine.train.settings import AestheticSettings, QualitySettings
from collage_engine.train.subject_settings import SubjectSettings

# Each network's trainer, its settings, and the networks that must be trained before it.
TRAINERS: dict[str, tuple[str, type, tuple[str, ...]]] = {
    "subject": ("subject", SubjectSettings, ()),
    "quality": ("quality", QualitySettings, ("subject",)),
    "aesthetic": ("aesthetic", AestheticSettings, ("subject", "quality")),
    "policy": ("a2c", PolicySettings, ("subject", "quality", "aesthetic")),
}


@click.group()
def train() -> None:
    """Train the networks: subject, quality, aesthetic, then policy.

    All write to one folder, where each finds those before it. Run a killed command again to resume.
    """
    show_log()


def _add_command(name: str, module: str, settings: type, needs: Sequence[str]) -> None:
    @train.command(name, help=settings.__doc__)
    @click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
    @click.option("-o", "--output", type=FOLDER, required=True, help="The folder of checkpoints and curves.")
    @options_of(settings)
    def command(folders: tuple[Path, ...], output: Path, **values: Any) -> None:
        arguments = (folders, output, settings(**values))
        trainer = importlib.import_module(f"collage_engine.train.{module}").train
        if not needs:
            return trainer(*arguments)
        with _frozen(output, needs) as backend:
            trainer(*arguments, backend)


@contextmanager
def _frozen(checkpoints: Path, networks: Sequence[str]) -> Iterator[Backend]:
    """On a CPU the frozen networks are most of the work, and ONNX Runtime does it faster than PyTorch."""
    from collage_engine.export.onnx import export_onnx
    from collage_engine.train.frozen import TorchBackend, load_trained
    from collage_engine.train.run import training_device

    if training_device().type == "cuda":
        yield TorchBackend({name: load_trained(checkpoints, name) for name in networks}, training_device())
        return
    with tempfile.TemporaryDirectory() as folder:
        export_onnx(checkpoints, Path(folder), networks=networks)
        yield open_backend(Models(Path(folder)), "cpu")


for _name, _trainer in TRAINERS.items():
    _add_command(_name, *_trainer)
