import shutil

import pytest
from click.testing import CliRunner
from helpers import PHOTOS, SAMPLES, write_clip

from collage_engine import Engine
from collage_engine.cli import main


@pytest.fixture(scope="session")
def engine():
    return Engine(device="cpu")


@pytest.fixture(scope="session")
def album(engine):
    return engine.load(PHOTOS)


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("video") / "clip.mp4")


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """The current folder, with the sample photos in photos/."""
    shutil.copytree(SAMPLES, tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command():
    def run(*words, status=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
