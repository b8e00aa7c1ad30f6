"""Runs subject and quality networks of format 1, whose inputs and outputs are not those that the backends know.

The backend holds the shipped graphs of those names, and the older ones run beside it, always on the CPU.
"""

from typing import Any

import numpy as np

from collage_engine.runtime.backends.base import Backend, Buffer, is_on_gpu
from collage_engine.runtime.backends.lazy import Lazy
from collage_engine.runtime.backends.onnx_cpu import open_session
from collage_engine.runtime.graphs import GRAPHS
from collage_engine.runtime.manifest import VERSION_1_MAPS, Models

# The network that depends most on each of the subject network's other outputs.
READERS = {"embedding": "quality", "features": "aesthetic"}


def add_older_networks(backend: Backend, models: Models) -> None:
    """From now on `backend.run` gives the older networks' results."""
    run_on_backend = backend.run
    sessions: Lazy[str, Any] = Lazy(lambda graph: open_session(models.read_own(graph)))

    def run(graph: str, **inputs: Buffer) -> list[Buffer]:
        if graph not in models.older_graphs:
            return run_on_backend(graph, **inputs)
        session = sessions[graph]
        wanted = {entry.name: inputs[entry.name] for entry in session.get_inputs()}
        on_host = {name: backend.download(array) if is_on_gpu(array) else array for name, array in wanted.items()}
        names = GRAPHS[graph].outputs
        older = dict(zip(names, session.run(None, on_host), strict=False))
        if graph != "subject":
            return [backend.upload(output) for output in older.values()]

        outputs = dict(zip(names, run_on_backend(graph, **inputs), strict=True))
        new_maps = backend.download(outputs["maps"])[:, VERSION_1_MAPS:]
        outputs["maps"] = backend.upload(np.concatenate([older["maps"][:, :VERSION_1_MAPS], new_maps], axis=1))
        for name, reader in READERS.items():
            if name in older and _learns_from_own_subject(models, reader):
                outputs[name] = backend.upload(older[name])
        return list(outputs.values())

    backend.run = run  # type: ignore[method-assign]


def _learns_from_own_subject(models: Models, network: str) -> bool:
    """One that the folder lacks is about to be trained on it."""
    networks = models.manifest.networks
    return network not in networks or networks[network].trained_against.get("subject") == networks["subject"].weights
