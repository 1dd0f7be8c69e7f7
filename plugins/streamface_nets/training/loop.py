"""The optimiser's loop, with checkpoints, for either network."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Protocol

import torch
from torch import Tensor, nn

PEAK_RATE = 3e-3
WARM_UP_STEPS = 200
STEPS_PER_CHECKPOINT = 500


class Lesson(Protocol):
    network: nn.Module

    def loss(self, rng: Random) -> Tensor:
        """The loss on a fresh batch."""


def fit(lesson: Lesson, steps: int, seed: int, checkpoint: Path) -> Iterator[tuple[int, float]]:
    """Train from the checkpoint, if there is one, and yield each step's number and loss."""
    network = lesson.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    weights = [parameter for parameter in network.parameters() if parameter.ndim > 1]
    others = [parameter for parameter in network.parameters() if parameter.ndim == 1]
    groups = [{"params": weights, "weight_decay": 0.05}, {"params": others, "weight_decay": 0.0}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["step"]
    for step in range(done + 1, steps + 1):
        # Flat for the first half, so that a run can be resumed with more steps than it began with.
        for group in optimiser.param_groups:
            group["lr"] = PEAK_RATE * min(step / WARM_UP_STEPS, 1, 2 * (steps + 1 - step) / steps)
        loss = lesson.loss(Random(f"{seed} {step}"))
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimiser.step()
        if step % STEPS_PER_CHECKPOINT == 0 or step == steps:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(state | {"step": step}, unfinished := checkpoint.with_suffix(".partial"))
            unfinished.replace(checkpoint)
        yield step, loss.item()


def answers(network: nn.Module, pixels: Tensor) -> Tensor:
    """Run in bfloat16 where the CPU has it, which trains twice as fast."""
    with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
        raw: Tensor = network(pixels)
    return raw.float()
