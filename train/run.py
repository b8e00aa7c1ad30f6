"""What every trainer shares: seeds, the optimizer step, progress, curves, resuming and `torchrun`."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import nn
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from collage_engine.errors import OptionError
from collage_engine.train import checkpoint
from collage_engine.train.settings import Settings

log = logging.getLogger(__name__)

WARM_UP = 0.03  # the share of the training in which the learning rate rises to its peak
LARGEST_GRADIENT_NORM = 2.0


def training_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def _annealed(progress: float) -> float:
    """The share of the peak learning rate: a short rise, then half a cosine down to zero."""
    return min(progress / WARM_UP, float(1 + np.cos(np.pi * progress)) / 2)


def _parameter_groups(parameters: list[nn.Parameter], rate_factors: Mapping[nn.Module, float]) -> list[dict[str, Any]]:
    factor_of = {parameter: factor for part, factor in rate_factors.items() for parameter in part.parameters()}
    groups = defaultdict(list)
    for parameter in parameters:
        groups[factor_of.get(parameter, 1.0)].append(parameter)
    return [{"params": group, "rate_factor": factor} for factor, group in groups.items()]


class Run:
    """One network's training in the folder `out`. Started again after a kill, it goes on from its last epoch."""

    def __init__(
        self,
        name: str,
        network: nn.Module,
        settings: Settings,
        out: Path,
        *,
        anneal: bool = True,
        rate_factors: Mapping[nn.Module, float] | None = None,
    ) -> None:
        """`rate_factors` multiplies the learning rate of those parts of the network."""
        if "RANK" in os.environ and not dist.is_initialized():
            dist.init_process_group()
        self.rank = dist.get_rank() if dist.is_initialized() else 0
        self.processes = dist.get_world_size() if dist.is_initialized() else 1
        self.name = name
        self.settings = settings
        self.out = out
        self.anneal = anneal
        self.device = training_device()
        self.network = network.to(self.device)
        self.trainable = [p for p in network.parameters() if p.requires_grad]
        groups = _parameter_groups(self.trainable, rate_factors or {})
        self.optimizer = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
        self.resume_file = out / f"{name}.resume.safetensors"
        self.epoch = 0
        self.progress = 0.0  # the share of the training that is done
        self._figures: dict[str, list[float | torch.Tensor]] = defaultdict(list)
        out.mkdir(parents=True, exist_ok=True)
        if self.resume_file.exists():
            self._resume()
        self._curves = SummaryWriter(out / "curves" / name, purge_step=self.epoch) if self.rank == 0 else None

    def epochs(self) -> Iterator[np.random.Generator]:
        """Yields each remaining epoch's random generator; logs and saves when the caller's loop body ends."""
        while self.epoch < self.settings.epochs:
            rng = np.random.default_rng([self.settings.seed, self.epoch, self.rank])
            torch.manual_seed(int(rng.integers(2**31)))
            yield rng
            means = {name: float(sum(values) / len(values)) for name, values in self._figures.items()}
            self._figures.clear()
            if self._curves:
                for name, value in means.items():
                    self._curves.add_scalar(name, value, self.epoch)
                self._curves.flush()
                log.info("epoch %d: %s", self.epoch + 1, ", ".join(f"{k} {v:.4g}" for k, v in means.items()))
                self._save_resume_file()
            self.epoch += 1

    def batches(self, samples: int) -> Iterator[np.ndarray]:
        """Yields this process's share of an epoch, as indices below `samples`, and sets the learning rate."""
        order = np.random.default_rng([self.settings.seed, self.epoch]).permutation(samples)
        steps = max(1, samples // (self.settings.batch_size * self.processes))
        order = np.resize(order, (steps, self.processes, self.settings.batch_size))[:, self.rank]
        label = f"{self.name} {self.epoch + 1}/{self.settings.epochs}"
        for step, indices in enumerate(tqdm(order, label, leave=False, disable=True if self.rank else None)):
            self.progress = (self.epoch + (step + 0.5) / steps) / self.settings.epochs
            rate = self.settings.learning_rate * (_annealed(self.progress) if self.anneal else 1.0)
            for group in self.optimizer.param_groups:
                group["lr"] = rate * group["rate_factor"]
            yield indices

    def descend(self, loss: torch.Tensor) -> None:
        self.optimizer.zero_grad(set_to_none=False)
        loss.backward()
        if self.processes > 1:
            for parameter in self.trainable:
                if parameter.grad is None:  # another process may have one
                    parameter.grad = torch.zeros_like(parameter)
                dist.all_reduce(parameter.grad.div_(self.processes))
        nn.utils.clip_grad_norm_(self.trainable, LARGEST_GRADIENT_NORM)
        self.optimizer.step()
        self.record(loss=loss.detach())  # reading it now would stall a GPU

    def record(self, **figures: float | torch.Tensor) -> None:
        """Adds to the figures whose means are logged at the epoch's end."""
        for name, value in figures.items():
            self._figures[name].append(value)

    def finish(self, part: nn.Module | None = None, **facts: Any) -> None:
        """Writes the checkpoint of the network, or of that part of it."""
        if self._curves:
            path = self.out / f"{self.name}.safetensors"
            checkpoint.save(path, (part or self.network).state_dict(), {"settings": asdict(self.settings), **facts})
            log.info("wrote %s: %s", path, facts)
        self.close()

    def close(self) -> None:
        """Ends the run, which can then no longer be resumed."""
        if self._curves:
            self._curves.close()
            self.resume_file.unlink(missing_ok=True)

    def _save_resume_file(self) -> None:
        tensors = {f"network/{name}": tensor for name, tensor in self.network.state_dict().items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": tensor for name, tensor in moments.items()}
        checkpoint.save(self.resume_file, tensors, {"settings": asdict(self.settings), "epoch": self.epoch + 1})

    def _resume(self) -> None:
        tensors, facts = checkpoint.load(self.resume_file)
        if facts["settings"] != asdict(self.settings):
            raise OptionError(f"{self.resume_file} is from a run with other settings: repeat those, or delete it")
        groups: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        for key, tensor in tensors.items():
            group, name = key.split("/")
            groups[group][name] = tensor
        self.network.load_state_dict(groups.pop("network"))
        moments = {int(index): state for index, state in groups.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.epoch = facts["epoch"]
        log.info("resuming after epoch %d", self.epoch)
