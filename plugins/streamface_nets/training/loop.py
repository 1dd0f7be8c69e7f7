"""The optimiser's loop, with checkpoints, for either network."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from streamface import Array
from streamface_vision.models import replacing

PEAK_RATE = 3e-3
WEIGHT_DECAY = 0.03
WARM_UP_STEPS = 200
STEPS_PER_CHECKPOINT = 500


class Lesson(Protocol):
    network: nn.Module

    def loss(self, rng: Random) -> Tensor:
        """The loss on a fresh batch."""

    def sample(self, rng: Random) -> Array:
        """A batch of typical inputs, from which 8-bit ranges are set."""


def fit(lesson: Lesson, steps: int, seed: int, checkpoint: Path) -> Iterator[tuple[int, float]]:
    """Train from the checkpoint, if there is one, and yield each step's number and loss."""
    network = lesson.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimisers, matrices = _optimisers(network)
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        done = saved["step"]
    for step in range(done + 1, steps + 1):
        loss = lesson.loss(Random(f"{seed} {step}"))
        network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        for weight, matrix in matrices:
            matrix.grad = _as_matrix(weight.grad)
        for optimiser in optimisers:
            rate = PEAK_RATE * min(step / WARM_UP_STEPS, (steps + 1 - step) / steps)
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        if step % STEPS_PER_CHECKPOINT == 0 or step == steps:
            states = [optimiser.state_dict() for optimiser in optimisers]
            with replacing(checkpoint) as unfinished:
                torch.save(
                    {"network": network.state_dict(), "optimisers": states, "step": step},
                    unfinished,
                )
        yield step, loss.item()


def _optimisers(network: nn.Module) -> tuple[list[Optimizer], list[tuple[Any, Tensor]]]:
    """Muon for the hidden layers, which learns more from each batch than Adam; Adam for the rest.

    Muon takes only matrices, so it gets views of the kernels, each paired here with its kernel.
    """
    hidden = [weight for weight in network.parameters() if weight.ndim > 1][1:-1]
    others = [each for each in network.parameters() if not any(each is weight for weight in hidden)]
    matrices = [_as_matrix(weight.detach()) for weight in hidden]
    muon = torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")
    adam = torch.optim.Adam(others, betas=(0.9, 0.99), fused=True)
    return [muon, adam], list(zip(hidden, matrices, strict=True))


def _as_matrix(weight: Tensor) -> Tensor:
    return weight.movedim(1, -1).view(len(weight), -1)


def answers(network: nn.Module, pixels: Tensor) -> Tensor:
    """Run in bfloat16 where the CPU has it, which trains twice as fast."""
    with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
        raw: Tensor = network(pixels)
    return raw.float()
