"""Model folders and checkpoints of format 1.

Release 0.1.0 wrote the stored files, and the outputs beside them. Their weights repeat a short pattern, so that they
compress to a few kilobytes.
"""

import hashlib
import shutil
import tarfile

import numpy as np
import pytest
from helpers import PHOTOS, ROOT

from collage_engine import Engine, ModelError
from collage_engine.export.onnx import export_onnx
from collage_engine.runtime.backends import open_backend
from collage_engine.runtime.backends.proof import example_inputs
from collage_engine.runtime.manifest import Models
from collage_engine.train import subject
from collage_engine.train.frozen import load_trained
from collage_engine.train.subject_settings import SubjectSettings

pytestmark = pytest.mark.filterwarnings("ignore:.*was trained against another")


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(ROOT / "tests/stored/models-v1.tar.xz") as archive:
        archive.extractall(tmp_path / "stored", filter="data")
    return tmp_path / "stored"


def hashes(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("source", ["models", "checkpoints"])
def test_older_weights_give_what_they_gave_and_the_shipped_models_give_the_rest(stored, tmp_path, caplog, source):
    before = hashes(stored)
    folder = stored / "models"
    if source == "checkpoints":
        folder = tmp_path / "exported"
        export_onnx(stored / "checkpoints", folder)
    with pytest.warns(UserWarning, match="policy network .* was trained against another"):
        models = Models(folder)
    shipped = Models()
    assert (
        "The shipped models give: subject_densities, aesthetic_crops, policy, the person and text maps" in caplog.text
    )

    then = np.load(stored / "outputs.npz")
    backend = open_backend(models, "cpu")
    maps, embedding, features = backend.run("subject", photos=then["photos"])
    shipped_maps, _, shipped_features = open_backend(shipped, "cpu").run("subject", photos=then["photos"])
    assert maps[:, :4] == pytest.approx(then["maps"], abs=1e-4)
    assert embedding == pytest.approx(then["embedding"], abs=1e-4)
    assert np.array_equal(maps[:, 4:], shipped_maps[:, 4:])
    assert np.array_equal(features, shipped_features)  # the shipped crop head reads them
    inputs = example_inputs("quality", batch=1) | {"patches": then["patches"], "embedding": embedding}
    quality = backend.run("quality", **inputs)[0]
    assert quality == pytest.approx(then["quality"], abs=1e-4)
    assert backend.run("aesthetic_trunk", canvases=then["canvases"])[0] == pytest.approx(then["trunk"], abs=1e-4)
    assert models.calibration == load_trained(stored / "checkpoints", "aesthetic").calibration
    assert models.read("policy") == shipped.read("policy")
    assert models.manifest.networks["policy"] == shipped.manifest.networks["policy"]

    assert len(Engine("cpu", models=folder).generate(PHOTOS[:3], size=120).placements) == 3
    assert hashes(stored) == before


def test_a_damaged_older_graph_is_refused(stored):
    (stored / "models/subject.onnx").write_bytes(b"junk")
    with pytest.raises(ModelError, match=r"subject\.onnx is damaged"):
        Engine("cpu", models=stored / "models").generate(PHOTOS[:2], size=50)


def test_fine_tuning_an_older_subject_network_brings_it_to_the_present_format(stored, labelled, tmp_path):
    shutil.copy(stored / "checkpoints/subject.safetensors", tmp_path)
    older = load_trained(tmp_path, "subject")
    settings = SubjectSettings(epochs=1, views=1, density_epochs=1, batch_size=64, pretrained=False, fine_tune=True)
    subject.train([labelled], tmp_path, settings)
    tuned = load_trained(tmp_path, "subject")
    assert (older.manifest_entry.version, tuned.manifest_entry.version) == (1, None)
    assert tuned.network.stages[0][1][0].weight.equal(older.network.stages[0][1][0].weight)
    assert tuned.network.head.weight[4:].any()
