"""Blocks of layers that several networks use."""

from torch import Tensor, nn


def convolution(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, padding: int = 1
) -> list[nn.Module]:
    layer = nn.Conv2d(inputs, outputs, size, stride, padding, bias=False)
    return [layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    sizes = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden), nn.Linear(hidden, outputs)
    return nn.Sequential(sizes[0], nn.SiLU(), sizes[1], nn.SiLU(), sizes[2])


def bounded(actions: Tensor, squash: bool) -> Tensor:
    """Within [-1, 1]: through tanh as SAC trains them, or else clipped."""
    return actions.tanh() if squash else actions.clamp(-1, 1)
