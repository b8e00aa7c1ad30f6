"""What only a real driver can show."""

import numpy as np
import pytest
from helpers import difference, sample

cupy = pytest.importorskip("cupy")

CYCLES = 500_000_000  # some tenths of a second
SPIN = """
extern "C" __global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {}
}
"""


@pytest.fixture
def photos():
    return [np.asarray(sample(name, (160, 120))) for name in ("cat", "coffee", "rocket")]


def test_photos_that_another_stream_is_still_writing(engine, gpu_engine, photos):
    ready = [cupy.asarray(photo) for photo in photos]
    late = [cupy.zeros_like(photo) for photo in ready]
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        cupy.RawKernel(SPIN, "spin")((1,), (1,), (np.int64(CYCLES),))
        for target, source in zip(late, ready, strict=True):
            target[...] = source
        collage = gpu_engine.generate(late, size=200)
    assert difference(collage.image, engine.render(collage.layout, photos).image) < 0.1


def test_the_default_memory_pool_is_left_alone(gpu_engine, photos):
    runtime = cupy.cuda.runtime
    pool = runtime.deviceGetDefaultMemPool(0)
    runtime.memPoolSetAttribute(pool, runtime.cudaMemPoolAttrReleaseThreshold, 12345 << 10)
    before = runtime.memPoolGetAttribute(pool, runtime.cudaMemPoolAttrReleaseThreshold)
    gpu_engine.generate(photos, size=200)
    assert runtime.memPoolGetAttribute(pool, runtime.cudaMemPoolAttrReleaseThreshold) == before
