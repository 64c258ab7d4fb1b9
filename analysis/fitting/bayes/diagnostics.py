"""Whether chains agree, and how many independent draws they are worth (Vehtari et al. 2021)."""

import numpy as np

from ...common.arrays import Array


def diagnose(draws: Array) -> tuple[Array, Array]:
    """From (draws, chains, quantities): the bulk effective sample size and rank-normalised split R-hat."""
    half = len(draws) // 2
    halves = np.concatenate([draws[:half], draws[-half:]], axis=1)
    bulk, folded = _normal_scores(halves), _normal_scores(np.abs(halves - np.median(halves, axis=(0, 1))))
    return _effective_size(bulk), np.maximum(_r_hat(bulk), _r_hat(folded))


def effective_size_of_spread(draws: Array) -> Array:
    """How many draws the SD rests on. A long tail that is seldom visited makes this the smaller."""
    return _effective_size((draws - draws.mean(axis=(0, 1))) ** 2)


def _normal_scores(draws: Array) -> Array:
    from scipy.special import ndtri

    flat = draws.reshape(-1, draws.shape[-1])
    scores = np.empty(flat.shape)
    ranked = ndtri((np.arange(len(flat)) + 0.625) / (len(flat) + 0.25))
    np.put_along_axis(scores, flat.argsort(axis=0), ranked[:, None], axis=0)
    return scores.reshape(draws.shape)


def _variances(draws: Array) -> tuple[Array, Array]:
    """Within chains, and in all."""
    within = draws.var(axis=0, ddof=1).mean(axis=0)
    return within, within * (1 - 1 / len(draws)) + draws.mean(axis=0).var(axis=0, ddof=1)


def _r_hat(draws: Array) -> Array:
    within, total = _variances(draws)
    return np.sqrt(total / within)


def _effective_size(draws: Array) -> Array:
    """Autocorrelations are summed in pairs, for as long as those stay positive and fall (Geyer 1992)."""
    length, chains, _ = draws.shape
    power = np.abs(np.fft.rfft(draws - draws.mean(axis=0), 2 * length, axis=0)) ** 2
    covariances = np.fft.irfft(power.mean(axis=1), axis=0)[: length // 2 * 2] / length
    within, total = _variances(draws)
    correlations = 1 - (within - covariances) / total
    correlations[0] = 1
    pairs = np.minimum.accumulate((correlations[::2] + correlations[1::2]).clip(0), axis=0)
    return length * chains / np.maximum(2 * pairs.sum(axis=0) - 1, 1 / np.log10(length * chains))  # type: ignore[no-any-return]
