"""`python -m collage_engine.train.labelling`: adds the detectors' boxes to folders of training photos."""

from pathlib import Path

import click

from collage_engine.errors import CollageError
from collage_engine.train.labelling.detectors import AnimalHeadDetector, BodyDetector, FaceDetector, TextDetector
from collage_engine.train.labelling.folder import Detectors, label_folder

MODEL_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("-o", "--output", type=click.Path(file_okay=False, path_type=Path), required=True, help="See above.")
@click.option("--faces", type=MODEL_FILE, required=True, help="YuNet, as an ONNX file.")
@click.option("--text", type=MODEL_FILE, required=True, help="PP-OCR's text detector, as an ONNX file.")
@click.option(
    "--most",
    type=click.IntRange(min=1),
    default=1500,
    show_default=True,
    help="The most photos of a folder to search for people and animals, which is slow.",
)
def main(folders: tuple[Path, ...], output: Path, faces: Path, text: Path, most: int) -> None:
    """Label the faces, text, people and animals in FOLDERS.

    Each gets a folder of its name in the output, with the boxes and with links to its other files. Train on those.
    """
    if len({folder.resolve().name for folder in folders}) < len(folders):
        raise click.UsageError("two of the folders have the same name")
    detectors = Detectors(FaceDetector(faces), TextDetector(text), BodyDetector(), AnimalHeadDetector())
    try:
        for folder in folders:
            label_folder(folder, output / folder.resolve().name, detectors, most)
    except CollageError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
