"""Tests how far two sets of trials lie apart, on trimmed means, which one stall cannot move.

These are Tukey and McLaughlin's test and Yuen's, and the tests check them against scipy.stats.
Importing scipy.stats would add 0.4 s of CPU time to `compare`, which is more than it takes to work.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, stdtr, stdtrit

from rosbench.analysis.stats.estimates import CONFIDENCE

TRIM = 0.1
_REFITS = 4


@dataclass(frozen=True)
class Shift:
    """A shift is a difference of trimmed means, with its standard error and degrees of freedom."""

    size: float
    error: float
    freedom: float

    @property
    def interval(self) -> tuple[float, float]:
        reach = self.error * float(stdtrit(self.freedom, (1 + CONFIDENCE) / 2))
        return self.size - reach, self.size + reach

    @property
    def p(self) -> float:
        """Returns the one-sided p-value, in the direction of the shift."""
        if not self.error:
            return 0 if self.size else 1
        return float(stdtr(self.freedom, -abs(self.size) / self.error))


def paired(base: Sequence[float], head: Sequence[float]) -> Shift:
    mean, squares, kept = _trimmed(
        [after - before for before, after in zip(base, head, strict=True)]
    )
    return Shift(mean, math.sqrt(squares / (kept * (kept - 1))), kept - 1)


def adjusted(
    base: Sequence[float], head: Sequence[float], covariates: Sequence[Sequence[float]]
) -> Shift:
    """Returns the paired shift where the covariates are 0. Least squares finds their effects.

    If they cannot be told from a shift, the pairs are taken as they are.
    """
    design, changes = np.column_stack([np.ones(len(base)), *covariates]), np.subtract(head, base)
    if np.linalg.matrix_rank(design) < design.shape[1] or not np.ptp(changes):
        return paired(base, head)
    inverse, cut = np.linalg.inv(design.T @ design), int(TRIM * len(changes))
    effects = inverse @ design.T @ changes
    for _ in range(_REFITS):  # Winsorizing the residuals keeps a stall out of the effects.
        residuals = changes - design @ effects
        effects += inverse @ design.T @ np.clip(residuals, *np.sort(residuals)[[cut, -1 - cut]])
    mean, squares, kept = _trimmed(changes - design[:, 1:] @ effects[1:])
    inflation, freedom = len(changes) * inverse[0, 0], kept - design.shape[1]
    return Shift(mean, math.sqrt(inflation * squares / (kept * freedom)), freedom)


def unpaired(base: Sequence[float], head: Sequence[float]) -> Shift:
    arms = _trimmed(base), _trimmed(head)
    parts = [(squares / (kept * (kept - 1)), kept - 1) for _, squares, kept in arms]
    variance = sum(part for part, _ in parts)
    freedom = (
        1 / sum((part / variance) ** 2 / freedom_of_arm for part, freedom_of_arm in parts)
        if variance
        else 1
    )
    return Shift(arms[1][0] - arms[0][0], math.sqrt(variance), freedom)


def sign_test(worse: int, better: int) -> float:
    """Returns the chance of at least this many worse pairs, if both ways are equally likely."""
    return float(bdtr(better, worse + better, 0.5)) if worse else 1


def spread(values: Sequence[float]) -> float:
    """Returns the standard deviation, winsorized at the outer tenths."""
    return math.sqrt(_trimmed(values)[1] / (len(values) - 1))


def _trimmed(values: Sequence[float]) -> tuple[float, float, int]:
    """Returns the trimmed mean, the winsorized sum of squares, and how many values were kept."""
    ordered, cut = np.sort(np.asarray(values, float)), int(TRIM * len(values))
    kept = ordered[cut : len(values) - cut]
    if kept[0] == kept[-1]:  # Rounding errors would otherwise make up a spread.
        return float(kept[0]), 0, len(kept)
    winsorized = np.clip(ordered, kept[0], kept[-1])
    return float(kept.mean()), float(winsorized.var()) * len(values), len(kept)
