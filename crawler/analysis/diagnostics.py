"""Convergence diagnostics for walks. Each takes one row for each chain, all of one length.

They can show that chains have not converged, and never that they have.
"""

import numpy as np

from crawler.arrays import Floats

SHORTEST_CHAIN = 4


def autocorrelation_time(chains: Floats) -> float:
    """How many steps are worth one independent draw, and at least 1.

    Geyer's (1992) initial monotone sequence, on correlations that also count disagreement between
    chains (Vehtari et al. 2021).
    """
    length = chains.shape[1]
    if length < 2 or np.ptp(chains) == 0:
        return 1.0
    spectrum = np.fft.rfft(chains - chains.mean(axis=1, keepdims=True), 2 * length)
    covariance = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=0))[:length] / length
    within, total = _variances(chains)
    correlation = 1 - (within - covariance) / total
    correlation[0] = 1
    pairs = correlation[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    return max(1.0, 2 * float(np.minimum.accumulate(pairs).clip(0).sum()) - 1)


def effective_size(chains: Floats) -> float:
    return chains.size / autocorrelation_time(chains)


def gelman_rubin(chains: Floats) -> float:
    """The potential scale reduction of the chains' halves: near 1 where they agree."""
    if np.ptp(chains) == 0:
        return 1.0
    half = chains.shape[1] // 2
    within, total = _variances(np.vstack([chains[:, :half], chains[:, -half:]]))
    return float(np.sqrt(total / max(within, 1e-12 * total))) if total else 1.0


def geweke(chains: Floats) -> Floats:
    """For each chain, a z-score of its first tenth against its last half.

    The variance of both means comes from the last halves of all the chains, since a first tenth
    that has not converged would hide its own drift in its variance.
    """
    length = chains.shape[1]
    first, last = chains[:, : max(1, length // 10)], chains[:, length // 2 :]
    spectral_density = max(last.var() * autocorrelation_time(last), 1e-12)
    error = np.sqrt(spectral_density * (1 / first.shape[1] + 1 / last.shape[1]))
    scores: Floats = (first.mean(axis=1) - last.mean(axis=1)) / error
    return scores


def _variances(chains: Floats) -> tuple[float, float]:
    """The variance within a chain, and an estimate of the whole that adds that between them."""
    between = chains.mean(axis=1).var(ddof=1) if len(chains) > 1 else 0
    return chains.var(axis=1, ddof=1).mean(), chains.var(axis=1).mean() + between
