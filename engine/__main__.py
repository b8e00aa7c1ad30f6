"""The command as a process of its own. Most of one collage's time goes in starting, so this makes that short."""

import gc
import os

COLLECT_AFTER = 100_000  # new objects; Python's own threshold would scan the modules again and again while they load


def run() -> None:
    # NumPy would start a thread a core when it loads, and the engine multiplies no matrix large enough to use them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(COLLECT_AFTER)
    from collage_engine.cli import main

    try:
        main(prog_name="collage-engine")
    finally:
        gc.freeze()  # the process is ending, so its last collections may pass over all that is left


if __name__ == "__main__":
    run()
