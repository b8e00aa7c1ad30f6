"""The detectors. Each takes RGB pixels and gives [boxes, 5]: left, top, right and bottom in shares, and a score.

They report doubtful boxes too, so that training can leave those places out instead of calling them empty.
"""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torchvision.ops import box_convert, nms

from collage_engine.runtime.backends.onnx_cpu import open_session
from collage_engine.train.networks.pixels import Standardize


def _resized(pixels: np.ndarray, longer_side: int) -> np.ndarray:
    """To sides that are multiples of the detectors' largest stride."""
    stride = 32
    height, width = pixels.shape[:2]
    scale = longer_side / max(height, width)
    size = [stride * max(1, round(side * scale / stride)) for side in (width, height)]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def _as_shares(boxes: np.ndarray, scores: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """From left, top, width and height in pixels."""
    height, width = picture.shape[:2]
    corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]) / [width, height, width, height]
    return np.column_stack([corners.clip(0, 1), scores])


class FaceDetector:
    """YuNet, which OpenCV runs."""

    SIDE = 576  # larger than the training photos, so that it finds small faces
    LEAST_SCORE = 0.4

    def __init__(self, model: Path) -> None:
        self._detector = cv2.FaceDetectorYN.create(str(model), "", (self.SIDE, self.SIDE), self.LEAST_SCORE)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        picture = cv2.cvtColor(_resized(pixels, self.SIDE), cv2.COLOR_RGB2BGR)
        self._detector.setInputSize(picture.shape[1::-1])
        faces = self._detector.detect(picture)[1]
        if faces is None:
            return np.zeros((0, 5))
        return _as_shares(faces[:, :4], faces[:, -1], picture)


class TextDetector:
    """PP-OCR's detector. It marks the core of each line of text, which is then grown to the whole line."""

    SIDE = 320
    CORE_LEVEL = 0.3
    GROWTH = 1.5  # times the core's area over its perimeter, as the detector was trained
    THICKEST_LINE = 0.22  # of the photo. Thicker boxes are nearly all whole objects, mistaken for a letter.

    def __init__(self, model: Path) -> None:
        self._session = open_session(model.read_bytes())

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        picture = cv2.cvtColor(_resized(pixels, self.SIDE), cv2.COLOR_RGB2BGR)
        planes = picture.transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
        chances = self._session.run(None, {self._session.get_inputs()[0].name: planes})[0][0, 0]
        count, cores, statistics, _ = cv2.connectedComponentsWithStats((chances > self.CORE_LEVEL).astype(np.uint8))
        # The first component is the background.
        boxes = statistics[1:, :4].astype(float)
        areas = statistics[1:, 4]
        scores = np.bincount(cores.ravel(), chances.ravel(), count)[1:] / areas
        margins = self.GROWTH * areas / (2 * boxes[:, 2:].sum(1))
        lines = _as_shares(boxes + margins[:, None] * [-1, -1, 2, 2], scores, picture)
        return lines[(lines[:, 2:4] - lines[:, :2]).min(1) <= self.THICKEST_LINE]


class BodyDetector:
    """DETR, for the people and the animals. At this size it misses those who are far away."""

    MODEL = "facebook/detr-resnet-50"
    SIDE = 320
    LEAST_SCORE = 0.4
    ANIMALS = ("bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe")

    def __init__(self) -> None:
        from transformers import DetrForObjectDetection

        model: Any = DetrForObjectDetection.from_pretrained(self.MODEL)
        self._model = model.eval().to(torch.bfloat16, memory_format=torch.channels_last)
        self._person = model.config.label2id["person"]
        self._animals = [model.config.label2id[name] for name in self.ANIMALS]

    @torch.no_grad()
    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        planes = Standardize()(torch.from_numpy(_resized(pixels, self.SIDE))[None])
        with torch.autocast("cpu", torch.bfloat16):
            found = self._model(planes.bfloat16())
        chances = found.logits[0].float().softmax(-1)
        people = _distinct(found.pred_boxes[0], chances[:, self._person], self.LEAST_SCORE)
        animals = _distinct(found.pred_boxes[0], chances[:, self._animals].sum(1), self.LEAST_SCORE)
        return people, animals


class AnimalHeadDetector:
    """OWL-ViT, which finds what a phrase describes. Its scores are low even where it is right."""

    MODEL = "google/owlvit-base-patch32"
    SIDE = 544
    LEAST_SCORE = 0.02
    # Asked for a head alone, it also gives whole animals. A box must fit the first phrase better than the second.
    PHRASES = ("a photo of the head of an animal", "a photo of an animal")

    def __init__(self) -> None:
        from transformers import AutoTokenizer, OwlViTForObjectDetection

        model: Any = OwlViTForObjectDetection.from_pretrained(self.MODEL)
        self._model = model.eval().requires_grad_(False)
        tokenizer: Any = AutoTokenizer.from_pretrained(self.MODEL)
        phrases = model.owlvit.text_model(**tokenizer(list(self.PHRASES), padding=True, return_tensors="pt"))
        self._queries = model.owlvit.text_projection(phrases.pooler_output)[None]
        model.owlvit.vision_model.bfloat16()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        square = cv2.resize(pixels, (self.SIDE, self.SIDE), interpolation=cv2.INTER_CUBIC)
        planes = Standardize()(torch.from_numpy(square)[None])
        with torch.autocast("cpu", torch.bfloat16):
            grid = self._model.image_embedder(planes.bfloat16(), interpolate_pos_encoding=True)[0].float()
        tokens = grid.flatten(1, 2)
        head, animal = self._model.class_predictor(tokens, self._queries)[0][0].sigmoid().T
        boxes = self._model.box_predictor(tokens, grid, interpolate_pos_encoding=True)[0]
        return _distinct(boxes, head * (head > animal), self.LEAST_SCORE, overlap=0.2)


def _distinct(centred: torch.Tensor, scores: torch.Tensor, least_score: float, overlap: float = 0.7) -> np.ndarray:
    """From centres and sizes. Of boxes that overlap more than that, the best one stays."""
    corners = box_convert(centred.float(), "cxcywh", "xyxy").clamp(0, 1)
    kept = nms(corners, scores, overlap)
    kept = kept[scores[kept] >= least_score]
    return torch.column_stack([corners[kept], scores[kept]]).double().numpy()
