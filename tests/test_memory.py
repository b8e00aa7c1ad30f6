import gc
import weakref

import numpy as np
from helpers import sample


def test_a_collage_lets_its_inputs_go_and_still_explains_itself(engine):
    inputs = [sample("cat", (900, 600)), np.array(sample("dogs", (900, 600))), sample("fig", (90, 60))]
    references = [weakref.ref(item) for item in inputs]
    collage = engine.generate(inputs, size=300, steps=0)
    del inputs
    gc.collect()
    assert not any(reference() is not None for reference in references)
    assert np.asarray(collage.explain()).std() > 20
