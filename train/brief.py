"""Training that takes seconds, and so needs none of `Run`'s curves, resuming or processes."""

from collections.abc import Callable, Sequence

import torch
from torch import nn

WEIGHT_DECAY = 0.1


def fit_briefly(
    layers: nn.Module,
    batches: Sequence[torch.Tensor],
    loss_of: Callable[[torch.Tensor], torch.Tensor],
    learning_rate: float,
) -> None:
    """One step of Adam for each batch of row numbers. The layers are left frozen."""
    layers.train().requires_grad_(True)
    optimizer = torch.optim.AdamW(layers.parameters(), learning_rate, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, len(batches))
    for rows in batches:
        optimizer.zero_grad()
        loss_of(rows).backward()
        optimizer.step()
        schedule.step()
    layers.eval().requires_grad_(False)
