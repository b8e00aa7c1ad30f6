"""The CUDA rasterizer beside torch's grid_sample and the card's copy bandwidth, then whole calls on each backend.

The kernel part needs only torch and the extension. `--device cpu` checks the script where there is no GPU.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from collage_engine import CollageError, _native

COUNT = 8


def milliseconds(work: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def tilted_cards(batch: int) -> np.ndarray:
    cards = [
        [(k % 4 + 0.5) / 4, (k // 4 + 0.5) * 0.375, 0.27, 0.39, 0.03 * (-1) ** k, k, 0.29, 0, 0.71, 1, 0, 0, 0, 0]
        for k in range(COUNT)
    ]
    return np.tile(cards, (batch, 1, 1))


def with_grid_sample(photos: torch.Tensor, cards: np.ndarray, width: int, height: int) -> torch.Tensor:
    """The same composite, each card sampled inside its own bounds; bilinear, so with no anti-aliasing to pay for."""
    canvas = photos.new_zeros(len(photos), 3, height, width, dtype=torch.float32)
    for k, (x, y, card_width, card_height, angle, _, left, _, right, *_) in enumerate(cards[0].tolist()):
        columns = slice(max(int((x - 0.55 * card_width) * width), 0), min(int((x + 0.55 * card_width) * width), width))
        rows = slice(max(int((y - 0.55 * card_height) * width), 0), min(int((y + 0.55 * card_height) * width), height))
        dx = (torch.arange(columns.start, columns.stop, device=photos.device) + 0.5) / width - x
        dy = (torch.arange(rows.start, rows.stop, device=photos.device)[:, None] + 0.5) / width - y
        u, v = (
            (np.cos(angle) * dx + np.sin(angle) * dy) * (2 / card_width),
            (np.cos(angle) * dy - np.sin(angle) * dx) * (2 / card_height),
        )
        grid = torch.stack([u * (right - left), v], -1).expand(len(photos), -1, -1, -1)
        sampled = functional.grid_sample(photos[:, k].permute(0, 3, 1, 2).float(), grid, align_corners=False)
        cover = (torch.minimum((1 - u.abs()) * card_width, (1 - v.abs()) * card_height) * (width / 2) + 0.5).clamp(0, 1)
        canvas[:, :, rows, columns].lerp_(sampled, cover)
    return canvas.byte()


def compare(
    label: str, device: str, batch: int, photo_size: tuple[int, int], width: int, height: int, rounds: int
) -> None:
    photos = torch.randint(256, (batch, COUNT, *photo_size[::-1], 3), dtype=torch.uint8, device=device)
    out, cards = photos.new_empty(batch, height, width, 3), tilted_cards(batch)

    def buffer(tensor: torch.Tensor) -> Any:
        return tensor if tensor.is_cuda else tensor.numpy()

    sources, views = [buffer(photo) for photo in photos.flatten(0, 1)], np.tile([0, 0, 1, 0.75], (batch, 1))
    ours = milliseconds(lambda: _native.rasterize(sources, cards, views, buffer(out), draft=width < 200), rounds)
    theirs, copy = (
        milliseconds(lambda: with_grid_sample(photos, cards, width, height), rounds),
        milliseconds(out.clone, rounds),
    )
    print(f"| {label} | {batch} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f}x | {copy:.3f} |", flush=True)


def whole_calls(rounds: int) -> None:
    from collage_engine import Engine
    from collage_engine.runtime.backends import GPU_BACKENDS

    photos = list(
        functional.interpolate(255 * torch.rand(COUNT, 3, 9, 15, device="cuda"), (540, 900), mode="bilinear")
        .byte()
        .permute(0, 2, 3, 1)
        .contiguous()
    )

    def time_backend(engine: Engine) -> str:
        whole, stages = (
            milliseconds(lambda: engine.generate(photos, size=1200), rounds),
            engine.generate(photos, size=1200).timings,
        )
        batched = milliseconds(lambda: list(engine.generate_many([photos] * 64, size=1200, batch_size=32)), 3)
        rest = whole - stages["start"]
        return f"{whole:.1f} ms a call, {rest:.1f} ms without the start; {64_000 / batched:.0f} a second in batches"

    for name in GPU_BACKENDS:
        try:
            print(f"{name}: {time_backend(Engine(backend=name))}")
        except CollageError as error:
            print(f"{name}: not run: {error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--rounds", type=int, default=30)
    args = parser.parse_args()
    print(torch.cuda.get_device_name() if args.device == "cuda" else "CPU")
    print(f"| work | collages | ours, ms | grid_sample, ms | ours is | copying the output, ms |\n|{'---|' * 6}")
    for batch in (1, 64 if args.device == "cuda" else 2):
        compare("working size", args.device, batch, (64, 64), 112, 84, args.rounds)
        compare("1200x900", args.device, batch, (900, 540), 1200, 900, args.rounds)
    if args.device == "cuda":
        try:
            whole_calls(args.rounds)
        except ImportError as error:
            print(f"whole calls: not run: {error}")


if __name__ == "__main__":
    main()
