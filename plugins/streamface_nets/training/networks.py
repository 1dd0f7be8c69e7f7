"""The two architectures. Both take N x height x width x 3 bytes and give a logit and four offsets.

Plain convolutions with multiples of 32 channels are what CPUs run nearest their peak. One with
three input channels is slow for every output pixel, so the first has a wide kernel and stride.
"""

import torch
from torch import Tensor, nn


def convolution(inputs: int, outputs: int, stride: int = 1, side: int = 3) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, side, stride, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Scanner(nn.Module):
    """Answers for every 8 x 8 cell of a picture."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(3, 32, 4, side=6),
            convolution(32, 32),
            convolution(32, 64, 2),
            convolution(64, 64),
            convolution(64, 64),
            convolution(64, 64),
        )
        self.head = nn.Conv2d(64, 5, 1)
        self.head.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0, 0]))  # faces are rare

    def forward(self, pixels: Tensor) -> Tensor:
        cells: Tensor = self.head(self.body(pixels.permute(0, 3, 1, 2).float()))
        return cells.permute(0, 2, 3, 1)


class Verifier(nn.Module):
    """Answers for the middle of a 40 x 40 crop."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(3, 32, 2, side=4),
            convolution(32, 64, 2),
            convolution(64, 64),
            convolution(64, 96, 2),
            convolution(96, 96),
            convolution(96, 128, 2),
        )
        self.head = nn.Sequential(nn.Flatten(), nn.Linear(1152, 128), nn.ReLU(), nn.Linear(128, 5))

    def forward(self, pixels: Tensor) -> Tensor:
        # Levelling by the face itself makes dark skin and dim light look like any other.
        crops = pixels.float()
        middle = crops[:, 10:30, 10:30]
        mean = middle.mean((1, 2, 3), keepdim=True)
        spread = (middle - mean).abs().mean((1, 2, 3), keepdim=True)
        levelled = ((crops - mean) / (spread + 8)).clamp(-5, 5)
        answers: Tensor = self.head(self.body(levelled.permute(0, 3, 1, 2)))
        return answers
