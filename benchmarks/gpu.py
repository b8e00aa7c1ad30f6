"""The CUDA rasterizer beside torch's grid_sample and the card's copy bandwidth, then whole collages by stage.

The kernels' part needs only torch and the extension. `--device cpu` checks that part where there is no GPU.
"""

import argparse
import math
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from collage_engine import CollageError, _native

COUNT = 8
SHARE_OF_ROUNDS_FOR_BATCHES = 0.1  # a batch is already a mean over many collages
SAMPLES = Path(__file__).parents[1] / "examples/photos"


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
    """Two rows of four, tilted each way in turn."""
    cards = np.zeros((batch, COUNT), _native.CARD)
    order = np.arange(COUNT)
    cards["centre"] = np.stack([(order % 4 + 0.5) / 4, (order // 4 + 0.5) * 0.375], -1)
    cards["size"] = 0.27, 0.39
    cards["angle"] = 0.03 * (-1) ** order
    cards["layer"] = order
    cards["crop"] = 0.29, 0, 0.71, 1
    return cards


def with_grid_sample(photos: torch.Tensor, cards: np.ndarray, width: int, height: int) -> torch.Tensor:
    """The same composite, each card sampled inside its own bounds; bilinear, so with no anti-aliasing to pay for."""
    canvas = photos.new_zeros(len(photos), 3, height, width, dtype=torch.float32)
    for k, card in enumerate(cards[0]):
        x, y = card["centre"].tolist()
        card_width, card_height = card["size"].tolist()
        left, _, right, _ = card["crop"].tolist()
        angle = card["angle"]
        columns = slice(max(int((x - 0.55 * card_width) * width), 0), min(int((x + 0.55 * card_width) * width), width))
        rows = slice(max(int((y - 0.55 * card_height) * width), 0), min(int((y + 0.55 * card_height) * width), height))
        dx = (torch.arange(columns.start, columns.stop, device=photos.device) + 0.5) / width - x
        dy = (torch.arange(rows.start, rows.stop, device=photos.device)[:, None] + 0.5) / width - y
        u = (np.cos(angle) * dx + np.sin(angle) * dy) * (2 / card_width)
        v = (np.cos(angle) * dy - np.sin(angle) * dx) * (2 / card_height)
        grid = torch.stack([u * (right - left), v], -1).expand(len(photos), -1, -1, -1)
        sampled = functional.grid_sample(photos[:, k].permute(0, 3, 1, 2).float(), grid, align_corners=False)
        cover = (torch.minimum((1 - u.abs()) * card_width, (1 - v.abs()) * card_height) * (width / 2) + 0.5).clamp(0, 1)
        canvas[:, :, rows, columns].lerp_(sampled, cover)
    return canvas.byte()


def compare(
    label: str, device: str, batch: int, photo_size: tuple[int, int], width: int, height: int, rounds: int
) -> None:
    photos = torch.randint(256, (batch, COUNT, *photo_size[::-1], 3), dtype=torch.uint8, device=device)
    out = photos.new_empty(batch, height, width, 3)
    cards = tilted_cards(batch)

    def buffer(tensor: torch.Tensor) -> Any:
        return tensor if tensor.is_cuda else tensor.numpy()

    sources = [buffer(photo) for photo in photos.flatten(0, 1)]
    views = np.tile([0, 0, 1, 0.75], (batch, 1))
    ours = milliseconds(lambda: _native.rasterize(sources, cards, views, buffer(out), draft=width < 200), rounds)
    theirs = milliseconds(lambda: with_grid_sample(photos, cards, width, height), rounds)
    copy = milliseconds(out.clone, rounds)
    print(f"| {label} | {batch} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f}x | {copy:.3f} |", flush=True)


def time_kernels(device: str, rounds: int) -> None:
    print(f"| work | collages | ours, ms | grid_sample, ms | ours is | copying the output, ms |\n|{'---|' * 6}")
    for batch in (1, 64 if device == "cuda" else 2):
        compare("working size", device, batch, (64, 64), 112, 84, rounds)
        compare("1200x900", device, batch, (900, 540), 1200, 900, rounds)


def time_collages(backends: Sequence[str], batch: int, rounds: int) -> None:
    """From decoded photos to the collage's pixels on the host. Times are for one collage."""
    from PIL import Image, ImageOps

    from collage_engine import Engine
    from collage_engine.runtime.backends import GPU_BACKENDS
    from collage_engine.runtime.timing import STAGES

    paths = sorted(SAMPLES.glob("*.jpg"))[:COUNT]
    on_host = [np.asarray(ImageOps.fit(Image.open(path), (900, 540))) for path in paths]

    def one_round(engine: Engine, photos: Sequence[Any], collages: int) -> list[float]:
        start = time.perf_counter()
        if collages == 1:
            made = [engine.generate(photos, size=1200)]
        else:
            made = list(engine.generate_many([photos] * collages, size=1200, batch_size=collages))
        whole = 1000 * (time.perf_counter() - start) / collages
        return [whole, *(statistics.mean(collage.timings[stage] for collage in made) for stage in STAGES)]

    def print_row(engine: Engine, place: str, photos: Sequence[Any], collages: int, repeats: int) -> None:
        medians = np.median([one_round(engine, photos, collages) for _ in range(repeats)], axis=0)
        times = " | ".join(f"{value:.2f}" for value in medians)
        print(f"| {engine.backend} | {place} | {collages} | {times} |", flush=True)

    # In a batch the threads overlap, so the stages add up to more than the whole.
    print(f"| backend | photos on | collages | whole, ms | {' | '.join(STAGES)} |\n|{'---|' * (4 + len(STAGES))}")
    for name in backends:
        try:
            engine = Engine(backend=name)
        except CollageError as error:
            print(f"| {name} | not run: {error} |")
            continue
        engine.warm_up()
        inputs = {"host": on_host}
        if name in GPU_BACKENDS and torch.cuda.is_available():
            inputs["device"] = [torch.tensor(photo, device="cuda") for photo in on_host]
        for place, photos in inputs.items():
            print_row(engine, place, photos, collages=1, repeats=rounds)
            print_row(engine, place, photos, collages=batch, repeats=math.ceil(rounds * SHARE_OF_ROUNDS_FOR_BATCHES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["kernels", "collages"])
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"], help="for the kernels")
    parser.add_argument("--backend", action="append", help="for the collages; by default each in turn")
    parser.add_argument("--batch", type=int, default=32, help="collages in a batch")
    parser.add_argument("--rounds", type=int, default=30)
    args = parser.parse_args()
    print(torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU")
    if args.only != "collages":
        time_kernels(args.device, args.rounds)
    if args.only != "kernels":
        from collage_engine.runtime.backends import BACKENDS

        time_collages(args.backend or list(BACKENDS), args.batch, args.rounds)


if __name__ == "__main__":
    main()
