"""The subject network's labels: from boxes, from the detectors, and drawn."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import PHOTOS
from PIL import Image

from collage_engine import OptionError
from collage_engine.runtime.shapes import MAPS
from collage_engine.train import subject
from collage_engine.train.data.augment import Views
from collage_engine.train.data.boxes import LABEL_SIDE, NO_BOXES, NOT_SEARCHED, labels_of
from collage_engine.train.data.captions import captioned, load_fonts
from collage_engine.train.data.drawings import drawing
from collage_engine.train.data.folders import see_folders
from collage_engine.train.data.labelled import labelled_photo, read_labelled, squared
from collage_engine.train.frozen import load_trained
from collage_engine.train.labelling.folder import Detectors, label_folder
from collage_engine.train.subject_losses import map_loss
from collage_engine.train.subject_settings import SubjectSettings

PERSON = [0.1, 0.1, 0.4, 0.9, 1]


def at(label, x, y):
    """The target and whether it is known."""
    cell = int(y * LABEL_SIDE), int(x * LABEL_SIDE)
    return label.target[cell], label.known[cell]


def test_a_person_is_the_top_of_a_large_box():
    doubtful, tiny = [0.5, 0.1, 0.7, 0.9, 0.5], [0.8, 0.1, 0.9, 0.18, 1]
    label = labels_of({"people": np.array([PERSON, doubtful, tiny])}, 1)["person"]
    assert [at(label, 0.2, y) for y in (0.4, 0.44)] == [(1, 1), (0, 1)]
    assert at(label, 0.6, 0.2) == (0, 0)
    assert at(label, 0.85, 0.115) == (0, 1)
    assert "person" not in labels_of({"people": NOT_SEARCHED}, 1)


def test_a_doubtful_face_is_believed_on_a_person_and_a_sure_one_is_not_on_an_animal():
    faces = [[0.2, 0.15, 0.3, 0.25, 0.5], [0.5, 0.15, 0.6, 0.25, 0.5], [0.7, 0.7, 0.8, 0.8, 0.9]]
    boxes = {"faces": faces, "people": [PERSON], "animals": [[0.6, 0.6, 1, 1, 1]], "animal_heads": faces[2:]}
    labels = labels_of({kind: np.array(found) for kind, found in boxes.items()}, 1)
    assert [at(labels["face"], *point) for point in ((0.25, 0.2), (0.55, 0.2), (0.75, 0.75))] == [
        (1, 1),
        (0, 0),
        (0, 0),
    ]
    assert at(labels["head"], 0.25, 0.12) == at(labels["head"], 0.75, 0.75) == (1, 1)


def test_a_person_with_no_face_is_not_taught_as_headless():
    labels = labels_of({"faces": NO_BOXES, "people": np.array([PERSON])}, 1)
    assert [at(labels["head"], 0.2, y) for y in (0.2, 0.8)] == [(0, 0), (0, 1)]


def test_only_large_text_counts():
    lines = np.array([[0.1, 0.1, 0.9, 0.2, 1], [0.1, 0.5, 0.9, 0.53, 1], [0.1, 0.8, 0.9, 0.82, 1]])
    label = labels_of({"text": lines}, 1)["text"]
    assert [at(label, 0.5, y) for y in (0.15, 0.515, 0.81)] == [(1, 1), (0, 0), (0, 1)]


def test_the_loss_ignores_cells_with_no_label():
    logits = torch.zeros(1, len(MAPS), 24, 24, requires_grad=True)
    known = torch.ones_like(logits)
    known[..., 12:] = 0
    map_loss(logits, torch.ones_like(logits), known).backward()
    assert (logits.grad[..., :12] < 0).all() and not logits.grad[..., 12:].any()


def test_drawn_text_is_marked_where_it_lies():
    blank = labelled_photo(np.full((200, 300, 3), 128, np.uint8), {})
    on_text, off_text = [], []
    for seed in range(20):
        photo = captioned(blank, load_fonts(None), np.random.default_rng(seed))
        strokes = squared(np.abs(np.diff(photo.pixels.mean(2), axis=1)), LABEL_SIDE)
        text = photo.maps[..., MAPS.index("text")]
        on_text.append(strokes[text == 255].mean())
        off_text.append(strokes[text == 0].mean())
        assert photo.has_label("text")
    assert min(on_text) > 3 and np.mean(off_text) < 0.5


def test_a_drawn_face_lies_on_its_figure():
    drawings = [drawing(np.random.default_rng(seed)) for seed in range(20)]
    maps = np.stack([picture.maps for picture in drawings])
    faces = maps[..., MAPS.index("face")] == 255
    assert maps[..., MAPS.index("subject")][faces].mean() > 0.85 * 255
    assert maps[..., MAPS.index("head")][faces].min() == 255


def test_augmentation_moves_the_mask_with_the_pixels(labelled):
    photo = read_labelled(labelled)[0]
    rng = np.random.default_rng(0)
    maps = np.roll(photo.maps, 18, 1)
    pixels = np.dstack([np.asarray(Image.fromarray(maps[..., 0]).resize(photo.pixels.shape[:2]))] * 3)
    source = Views([replace(photo, pixels=pixels, maps=maps)], torch.device("cpu"))
    plain = source.plain(np.zeros(10, int), rng)
    crowds = source.crowds(3, rng)
    for batch in (plain, *crowds):
        assert (torch.nn.functional.avg_pool2d(batch.pixels, 8)[:, 0] / 255 - batch.maps[:, 0]).abs().mean() < 0.01
    assert plain.maps[:, 0].std(0).max() > 0.3

    def known(batch):
        return [name for k, name in enumerate(MAPS) if batch.known[:, k].any()]

    assert known(plain) == ["subject", "face", "head"]
    assert [known(batch) for batch in crowds] == [["face", "head"]] * 3


def test_labelling_adds_to_a_folders_boxes_in_a_twin(tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    names = [shutil.copy(path, folder) and path.name for path in sorted(PHOTOS)[:4]]
    (folder / "faces.json").write_text(json.dumps({names[0]: [[0, 0, 0.1, 0.1]]}))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    box = np.array([[0.2, 0.2, 0.8, 0.8, 0.9]])
    detectors = Detectors(lambda _: box, lambda _: NO_BOXES, lambda _: (box, box), lambda _: box)

    label_folder(folder, tmp_path / "twin", detectors, most=2)
    assert json.loads((tmp_path / "twin/faces.json").read_text())[names[0]] == [[0, 0, 0.1, 0.1, 1], *box.tolist()]
    assert [photo.has_label("person") for photo in read_labelled(tmp_path / "twin")] == [True, False, True, False]
    with pytest.raises(OptionError, match="exists already"):
        label_folder(folder, folder, detectors, most=2)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("faces", "words"),
    [
        (None, "no photo with a label"),
        ('{"elsewhere.jpg": [[0, 0, 1, 1]]}', "names none of the folder's photos"),
        ('{"a.jpg": [[0, 0, 1]]}', "must map file names"),
        ('{"a.jpg": [[10, 20, 200, 300]]}', "in shares"),
        ('{"a.jpg": [[0.5, 0.5, 0.2, 0.2]]}', "not such a box"),
        ("[", "must map file names"),
    ],
)
def test_labels_that_teach_nothing_are_refused(tmp_path, faces, words):
    shutil.copy(PHOTOS[0], tmp_path / "a.jpg")
    if faces:
        (tmp_path / "faces.json").write_text(faces)
    with pytest.raises(OptionError, match=words):
        read_labelled(tmp_path)


def test_an_empty_folder_among_others_is_refused(labelled, tmp_path, album):
    with pytest.raises(OptionError, match="has no photos"):
        read_labelled(tmp_path)
    with pytest.raises(OptionError, match="has no photos or videos"):
        see_folders([labelled, tmp_path], album.backend)


def test_fine_tuning_on_text_alone_keeps_the_maps_that_have_no_labels(checkpoints, tmp_path):
    """The folder has no masks or gaze, so only the network's earlier self can teach those."""
    folder = tmp_path / "signs"
    folder.mkdir()
    for path in PHOTOS:
        shutil.copy(path, folder)
    (folder / "text.json").write_text(json.dumps({path.name: [[0, 0.8, 1, 1]] for path in PHOTOS}))
    photos = Views(read_labelled(folder), torch.device("cpu")).whole(np.arange(len(PHOTOS))).pixels.permute(0, 2, 3, 1)

    before = load_trained(checkpoints, "subject").network(photos)[0]
    settings = SubjectSettings(
        epochs=1, density_epochs=1, views=12, batch_size=4, learning_rate=1e-3, pretrained=False, fine_tune=True
    )
    subject.train([folder], checkpoints, settings)
    after = load_trained(checkpoints, "subject").network(photos)[0]
    assert (after - before)[:, MAPS.index("text"), -4:].mean() > 0.2
    assert (after - before)[:, MAPS.index("subject")].abs().mean() < 0.06
