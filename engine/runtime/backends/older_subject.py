"""Runs a subject network of format 1 beside the shipped one, which gives what the older one lacks."""

from typing import Any

import numpy as np

from collage_engine.runtime.backends.base import Backend, Buffer, is_on_gpu
from collage_engine.runtime.backends.lazy import Lazy
from collage_engine.runtime.backends.onnx_cpu import open_session
from collage_engine.runtime.graphs import GRAPHS
from collage_engine.runtime.manifest import VERSION_1_MAPS, Models

# The network that reads each of the other outputs.
READERS = {"embedding": "quality", "features": "aesthetic"}


def add_older_subject(backend: Backend, models: Models) -> None:
    """The backend's "subject" graph then gives the older network's maps. That network always runs on the CPU."""
    run_graph = backend.run
    sessions: Lazy[str, Any] = Lazy(lambda graph: open_session(models.read_own(graph)))
    networks = models.manifest.networks
    # An output comes from the older network if its reader learned from that one, or is about to.
    own_outputs = [
        output
        for output, reader in READERS.items()
        if reader not in networks or networks[reader].trained_against.get("subject") == networks["subject"].weights
    ]

    def run(graph: str, **inputs: Buffer) -> list[Buffer]:
        if graph != "subject":
            return run_graph(graph, **inputs)
        names = GRAPHS[graph].outputs
        outputs = dict(zip(names, run_graph(graph, **inputs), strict=True))
        on_host = {name: backend.download(array) if is_on_gpu(array) else array for name, array in inputs.items()}
        older = dict(zip(names, sessions[graph].run(None, on_host), strict=False))

        new_maps = backend.download(outputs["maps"])[:, VERSION_1_MAPS:]
        outputs["maps"] = backend.upload(np.concatenate([older["maps"][:, :VERSION_1_MAPS], new_maps], axis=1))
        outputs |= {name: backend.upload(older[name]) for name in own_outputs if name in older}
        return list(outputs.values())

    backend.run = run  # type: ignore[method-assign]
