"""The one setting of the C allocator that the engine changes. docs/production.md states it."""

import numpy as np

KEPT_BYTES = 32 << 20


def keep_freed_memory() -> None:
    """Makes glibc keep a call's freed memory for the next. Other allocators take no notice.

    glibc keeps up to twice the largest block that it has seen freed, so freeing one large block raises that limit.
    Without it, a collage of eight camera photos has about 2,500 page faults in place of none, and takes 3% longer.
    Unlike `mallopt`, this leaves the allocator's own tuning on, and yields to any that the program has set.
    """
    np.empty(KEPT_BYTES // 2, np.uint8)
