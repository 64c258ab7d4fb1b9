"""A trained network, rearranged to predict quickly on a processor. It computes the same function.

Batch normalisation is folded into the weights. The three long convolutions of a layer become one, done by
overlap-save: the transforms and the products at each frequency are all small matrix products in single
precision, which take under half of the multiplications.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from torch import nn

from ..common.arrays import Array, Singles
from .network import KERNELS, Inception, InceptionTime, Residual

TAPS = max(KERNELS)
BEFORE = TAPS // 2 - 1  # samples of padding, as in Keras
WINDOW = 102  # cheapest near 100, and 16 steps just cover a sweep
STEP = WINDOW - TAPS + 1
# Frequencies half a bin up, so that none is purely real and all have the same shape.
_ANGLES = np.outer(np.arange(WINDOW // 2) + 0.5, np.arange(WINDOW)) * 2 * np.pi / WINDOW
FORWARD = np.stack([np.cos(_ANGLES), -np.sin(_ANGLES)], axis=1).reshape(WINDOW, WINDOW).astype(np.float32)
INVERSE = np.ascontiguousarray(FORWARD.T[:STEP] * np.float32(2 / WINDOW))


class FoldedNetwork:
    """Called like the network, on NumPy arrays. Several threads may call it at once."""

    def __init__(self, network: InceptionTime) -> None:
        self._blocks = [_Residual(block) for block in network.blocks if isinstance(block, Residual)]
        self._dense, self._bias = _array(network.dense.weight).T, _array(network.dense.bias)

    def __call__(self, slopes: Singles) -> Array:
        x = slopes[:, :, None]  # sweeps, samples, channels
        for block in self._blocks:
            x = block(x)
        means = np.full(x.shape[1], 1 / x.shape[1], np.float32) @ x
        scores: Array = np.logaddexp(0, means @ self._dense + self._bias)
        return scores


class _Residual:
    def __init__(self, block: Residual) -> None:
        self._layers = [_Inception(layer) for layer in block.layers if isinstance(layer, Inception)]
        scale, self._bias = _affine(block.norm)
        self._shortcut = _single(_taps(block.shortcut)[0] * scale)

    def __call__(self, x: Singles) -> Singles:
        y = _mix(x, self._shortcut)
        for layer in self._layers:
            x = layer(x)
        y += x
        return _activate(y, self._bias)


class _Inception:
    def __init__(self, layer: Inception) -> None:
        scale, self._bias = _affine(layer.norm)
        branches = [_taps(branch) for branch in layer.long]
        centred = [np.pad(taps, [((TAPS - len(taps)) // 2,) * 2, (0, 0), (0, 0)]) for taps in branches]
        merged = np.concatenate(centred, axis=2)
        self._long = merged.shape[2]
        spectrum = np.tensordot(np.exp(1j * _ANGLES[:, :TAPS]), merged * scale[: self._long], 1)
        self._spectrum = _single(np.block([[spectrum.real, spectrum.imag], [-spectrum.imag, spectrum.real]]))
        self._narrow = _single(np.ones((1, 1)) if layer.bottleneck is None else _taps(layer.bottleneck)[0])
        self._pooled = _single(_taps(layer.pooled)[0] * scale[self._long :])

    def __call__(self, x: Singles) -> Singles:
        sweeps, length, _ = x.shape
        steps, width = -(-length // STEP), self._narrow.shape[1]
        narrow = np.zeros((sweeps, steps * STEP + TAPS - 1, width), np.float32)
        _mix(x, self._narrow, narrow[:, BEFORE : BEFORE + length])
        windows = sliding_window_view(narrow, WINDOW, axis=1)[:, ::STEP].swapaxes(2, 3)
        spectra = (FORWARD @ windows).reshape(sweeps * steps, WINDOW // 2, 2 * width)
        products = np.empty((sweeps * steps, WINDOW // 2, 2 * self._long), np.float32)
        np.matmul(spectra.swapaxes(0, 1), self._spectrum, products.swapaxes(0, 1))
        pieces = np.empty((sweeps * steps, STEP, len(self._bias)), np.float32)
        np.matmul(INVERSE, products.reshape(-1, WINDOW, self._long), pieces[:, :, : self._long])
        y = pieces.reshape(sweeps, steps * STEP, -1)[:, :length]
        for sweep, result in zip(x, y, strict=True):  # one at a time, which stays in the cache
            _mix(_max_pool(sweep), self._pooled, result[:, self._long :])
            _activate(result, self._bias)
        return y


def _mix(x: Singles, weights: Singles, out: Singles | None = None) -> Singles:
    """A convolution of size 1. BLAS is slow for a single channel."""
    mixed: Singles = (np.multiply if len(weights) == 1 else np.matmul)(x, weights, out)
    return mixed


def _max_pool(sweep: Singles) -> Singles:
    pooled = np.empty_like(sweep)
    pooled[-1] = sweep[-1]
    np.maximum(sweep[:-1], sweep[1:], out=pooled[:-1])
    np.maximum(pooled[1:], sweep[:-1], out=pooled[1:])
    return pooled


def _activate(y: Singles, bias: Singles) -> Singles:
    y += bias
    return np.maximum(y, 0, out=y)


def _affine(norm: nn.BatchNorm2d) -> tuple[Array, Singles]:
    scale = _array(norm.weight) / np.sqrt(_array(norm.running_var) + norm.eps)
    return scale, _single(_array(norm.bias) - _array(norm.running_mean) * scale)


def _taps(convolution: nn.Module) -> Array:
    """Taps, inputs, outputs."""
    return _array(convolution.weight)[:, :, 0].T


def _array(tensor: Any) -> Array:
    return np.array(tensor.detach().cpu().numpy(), np.float64)


def _single(values: Array) -> Singles:
    return np.ascontiguousarray(values, np.float32)
