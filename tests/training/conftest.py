import json
import shutil

import numpy as np
import pytest
from helpers import ASTRONAUT_FACE, PHOTOS, ROOT, sample
from PIL import Image

pytest.importorskip("torch")


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """A small folder with every kind of label."""
    folder, rng, rows = tmp_path_factory.mktemp("labelled"), np.random.default_rng(0), ["file,theme,beauty_mean"]
    for kind in ("images", "masks", "gaze"):
        (folder / kind).mkdir()
    blob = Image.fromarray(np.pad(np.full((60, 80), 255, np.uint8), ((30, 30), (40, 40))))
    for k in range(72):
        sample(PHOTOS[k % 9].stem, (160, 120)).rotate(rng.uniform(-9, 9)).save(folder / f"images/{k}.jpg")
        blob.save(folder / ("masks", "gaze")[k % 2] / f"{k}.png")
        rows.append(f"{k}.jpg,theme {k // 2},{k % 9 / 2}")
    (folder / "faces.json").write_text(json.dumps({f"{k}.jpg": [ASTRONAUT_FACE] for k in range(0, 72, 9)}))
    (folder / "ratings.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture
def checkpoints(tmp_path):
    return shutil.copytree(ROOT / "train/checkpoints", tmp_path / "checkpoints")
