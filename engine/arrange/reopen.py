"""A saved layout as a problem again, so that an edit is priced by the objective that made it."""

import math

import numpy as np

from collage_engine.arrange.look import Look
from collage_engine.arrange.objective import Objective
from collage_engine.arrange.poses import crops_of, upright_poses
from collage_engine.arrange.problem import Problem
from collage_engine.arrange.targets import make_targets, wish_for
from collage_engine.layout.photo import StoredPhoto
from collage_engine.layout.record import Place


def best_crop(photo: StoredPhoto, place: Place) -> np.ndarray:
    """The crop of a photo for one place."""
    targets = make_targets([photo], 0.0, True, np.random.default_rng(0))
    wish_for(targets, np.array([math.prod(place.size)]), 1, 1)
    problem = Problem([photo], targets, photo.importance_map()[None], Look(place.size), Objective())
    poses = upright_poses(np.array([[0, 0, *place.size]]), problem.aspects)
    poses, _ = problem.native.fit_crops(poses, np.minimum([place.hidden], 0.45))
    return crops_of(poses, problem.aspects)[0]
