"""A new style and a new constraint, each added here with no change to any other file."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest
from helpers import areas_of, difference, swatches

from collage_engine import Layout, OptionError
from collage_engine.arrange import request, styles
from collage_engine.arrange.agent.actions import Actions
from collage_engine.arrange.constraints import CONSTRAINTS
from collage_engine.arrange.constraints.base import FIRM, Constraint
from collage_engine.arrange.look import Look
from collage_engine.arrange.objective import Objective
from collage_engine.arrange.poses import upright_poses
from collage_engine.arrange.start import Start
from collage_engine.arrange.styles.base import Style
from collage_engine.arrange.targets import wish_for, wished_areas


class Stripes(Style):
    """Upright stripes, each as wide as its photo's wish."""

    name = "stripes"
    objective = Objective(sliver=0)
    options = ()

    def look(self, options, page, count):
        return Look(page.canvas)

    def start(self, problem, threads):
        height = problem.look.canvas[1]
        edges = np.r_[0, wished_areas(problem.targets).cumsum()] / height
        boxes = np.array([(left, 0, right, height) for left, right in pairwise(edges)])
        return Start(problem.native.fit_crops(upright_poses(boxes, problem.aspects), np.zeros_like(boxes))[0])


class SlidingStripes(Stripes):
    """The agent may slide each photo under its stripe."""

    name = "sliding stripes"
    actions = Actions.with_steps(pan_x=0.2)

    def look(self, options, page, count):
        return Look(page.canvas, on_backdrop=True)

    def start(self, problem, threads):
        start = super().start(problem, threads)
        start.poses["crop_x"] = 0
        return start


@dataclass(frozen=True)
class SmallLast(Constraint):
    """The last photo gets at most half the area of any other."""

    aim: float = 0.25

    @classmethod
    def requested(cls, options, photos):
        return cls()

    def shape(self, targets):
        shares = np.r_[np.ones(len(targets) - 1), self.aim]
        wish_for(targets, shares / shares.sum() * wished_areas(targets).sum(), 0.8, 1.25, FIRM)

    def violation(self, outcome):
        *others, last = outcome.visible_areas
        return None if last <= min(others) / 2 else f"{outcome.photos[-1].name} is too large"


@pytest.fixture(autouse=True)
def toy_styles(monkeypatch):
    for style in (Stripes(), SlidingStripes()):
        monkeypatch.setitem(styles.STYLES, style.name, style)


def test_a_new_style_is_drawn_keeps_wishes_and_is_saved(engine, tmp_path):
    photos = swatches([(300, 200)] * 3)
    collage = engine.generate(photos, size=600, style="stripes", weights=[1, 2, 3])
    assert (collage.image == collage.image[0]).all()
    np.testing.assert_allclose(areas_of(collage.image, photos), np.array([100, 200, 300]) * 450, rtol=0.02)
    collage.layout.save(tmp_path / "layout.json")
    layout = Layout.load(tmp_path / "layout.json")
    assert layout.style == "stripes" and difference(engine.render(layout, photos).image, collage.image) == 0
    with pytest.raises(OptionError, match='style="stripes" has no tilt'):
        engine.generate(photos, style="stripes", tilt=3)


def test_a_new_style_with_actions_gets_the_agent(engine, album):
    start, result = (engine.generate(album, "3:1", size=300, style="sliding stripes", steps=n) for n in (0, 12))
    assert result.score > start.score + 10
    for before, after in zip(start.layout.cards, result.layout.cards, strict=True):
        np.testing.assert_allclose(after.place.centre, before.place.centre, atol=1e-5)


@pytest.mark.parametrize("style", ["overlay", "tiles", "blend", "prints", "stripes"])
def test_a_new_constraint_holds_in_every_style(engine, monkeypatch, style):
    monkeypatch.setattr(request, "CONSTRAINTS", [*CONSTRAINTS, SmallLast])
    photos = swatches([(300, 200)] * 5)
    *others, last = areas_of(engine.generate(photos, size=400, style=style).image, photos)
    assert 0 < last < min(others) / 2


def test_a_new_constraint_that_is_not_met_refuses_in_its_own_words(engine, monkeypatch):
    monkeypatch.setattr(request, "CONSTRAINTS", [SmallLast])
    monkeypatch.setattr(SmallLast, "requested", lambda options, photos: SmallLast(aim=2))
    with pytest.raises(OptionError, match="is too large"):
        engine.generate(swatches([(300, 200)] * 3), size=200)
