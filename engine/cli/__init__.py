"""The `collage-engine` command. A subcommand's module is loaded only when it is called."""

import importlib
from typing import Any

import click

from collage_engine import __version__
from collage_engine.cli.terminal import in_flags, verbose_option
from collage_engine.errors import CollageError, hide_known_warnings

COMMANDS = ("make", "render", "book", "batch", "train", "export", "doctor")
TRAINING_MODULES = ("torch", "torchvision", "timm", "onnx", "onnxscript", "safetensors", "tensorboard", "cv2")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        """Turns the errors that a user can mend into one line."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CollageError, OSError) as error:
            raise click.ClickException(in_flags(" ".join(str(error).splitlines()))) from error
        except MemoryError as error:
            raise click.ClickException("there is not enough memory") from error
        except ModuleNotFoundError as error:
            if error.name not in TRAINING_MODULES:
                raise
            raise click.ClickException(f"this needs {error.name}: pip install 'collage-engine[train]'") from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="collage-engine")
@verbose_option
def main() -> None:
    """Turns photos into a collage at an exact ratio.

    \b
    collage-engine make holiday/ --ratio 16:9 -o holiday.jpg
    """
    hide_known_warnings()
