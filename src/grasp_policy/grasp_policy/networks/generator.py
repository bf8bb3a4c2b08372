"""RCAN's generator: a U-Net from any camera image to the canonical look, a mask and depth."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

CLASSES = 5


class CanonicalImages(NamedTuple):
    """The generator's outputs.

    Each is (n, channels, size, size), and is trained toward values from 0 to 1.
    """

    colour: Tensor
    mask: Tensor
    depth: Tensor


class Generator(nn.Module):
    """A U-Net that redraws a camera image in the canonical look."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        widths = [channels * 2**level for level in (0, 1, 2, 2)]
        steps = list(zip([3, *widths], widths, strict=False))
        # The first two levels halve the image by their stride, and the others by pooling.
        self.down = nn.ModuleList(
            _block(*step, 3, stride=2)
            if level < 2
            else nn.Sequential(nn.AvgPool2d(2, ceil_mode=True), _block(*step, 3))
            for level, step in enumerate(steps)
        )
        self.up = nn.ModuleList(_block(deep, shallow, 3) for shallow, deep in steps[:0:-1])
        self.mix = nn.ModuleList(_block(2 * shallow, shallow, 1) for shallow, _ in steps[:0:-1])
        # The last level is computed as 2×2 blocks at half the size, which takes far less time.
        self.out = nn.Sequential(
            nn.Conv2d(channels + 3 * 4, 2 * channels, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(2 * channels, 4 * (3 + CLASSES + 1), 1),
            nn.PixelShuffle(2),
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, image: Tensor) -> CanonicalImages:
        """`image` is (n, size, size, 3) uint8."""
        maps = [image.permute(0, 3, 1, 2).float().div_(64).sub_(2)]
        for down in self.down:
            maps.append(down(maps[-1]))
        deep = maps.pop()
        for up, mix in zip(self.up, self.mix, strict=True):
            skip = maps.pop()
            larger = functional.interpolate(up(deep), skip.shape[2:], mode="bilinear")
            deep = mix(torch.cat([larger, skip], 1))
        blocks = torch.cat([deep, functional.pixel_unshuffle(maps.pop(), 2)], 1)
        return CanonicalImages(*(self.out(blocks) + 0.5).split([3, CLASSES, 1], 1))

    def canonical_pixels(self, image: Tensor) -> Tensor:
        """The generated colour image, of the same shape and type as `image`."""
        return as_pixels(self(image).colour)


def as_pixels(colour: Tensor) -> Tensor:
    """(n, size, size, channels) uint8, from (n, channels, size, size) between 0 and 1."""
    return (255 * colour.detach().clamp(0, 1)).round_().byte().permute(0, 2, 3, 1).contiguous()


def _block(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    """A group for each channel is instance norm, in the form that is fast on a CPU."""
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.GroupNorm(outputs, outputs), nn.ReLU(inplace=True))
