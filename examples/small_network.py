"""Layers that the examples of recipes share."""

from torch import nn


def block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def backbone() -> nn.Module:
    """From images of any size to 64 features."""
    layers = [block(3, 16, 2), block(16, 32, 2), block(32, 64)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
