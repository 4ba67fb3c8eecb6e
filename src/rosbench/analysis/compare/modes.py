"""Finds a variant whose starts fall into two modes, and the metric that tells the modes apart.

Modes explain a finding. They can also hide a regression, which then shows within them.
"""

import functools
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rosbench.analysis.compare.metric import (
    FALSE_ALARM_RATE,
    LEAST_DIFFERENCE,
    NOISE_CODES,
    WIDE_SPREAD,
    Samples,
    is_cpu,
    judge_metric,
)
from rosbench.analysis.stats.estimates import LEAST_TRIALS
from rosbench.analysis.stats.modes import (
    Marks,
    Values,
    at_usual_speed,
    on_log_scale,
    step_with,
    upper_group,
)
from rosbench.model.judgement import Finding, Mode, Modes, Separator
from rosbench.model.metrics import more_is_better, quantity_of, unit_of
from rosbench.model.result import Pairing, Trial, VariantResult
from rosbench.reason import DISTURBANCES, Reason

TWO_MODES = Reason(
    "two-modes",
    "a change cannot be told from the luck of which mode each start took",
    "Make the nodes start in the same mode every time",
)
_WITHIN_MODES = Reason("within-modes", "the change is that between starts in the same mode")

# Each of these has the base's part and then the head's.
_Figures = list[Values]
_Groups = list[Marks]

_LEAST_AGREEMENT = 0.9
# Groups that only another metric shows must explain this share of the figure's variance.
_LEAST_EXPLAINED = 0.5
# Messages are whole, so a few more or fewer in a window make two levels and no modes.
_LEAST_MESSAGES = 3
_LEAST_STEP, _LEAST_STEP_IN_MESSAGES = 0.03, 0.25
_OF_THE_PROCESS = ("page_faults_per_s", "memory", "threads")
_OF_MESSAGES = ("lost", "lost_percent", "timeouts", "skipped_ticks", "late", "too_late")


@dataclass(frozen=True)
class _Candidate:
    """A candidate is a metric that has two clear groups of its own, which are not the host's."""

    metric: str
    figures: _Figures
    groups: _Groups


class Starts:
    """These are the trials of one variant that count, in the base and in the head."""

    def __init__(self, base: VariantResult, head: VariantResult, pairing: Pairing | None) -> None:
        arms = [
            {t.round: t for t in variant.trials if (t.kind, t.status) == ("timing", "ok")}
            for variant in (base, head)
        ]
        rounds = arms[0].keys() & arms[1].keys()
        self._paired = bool(pairing)
        self._way = pairing.way_of(base.name) if pairing else "in turn"
        self._trials: list[list[Trial]] = [
            [arm[number] for number in sorted(rounds if pairing else arm)] for arm in arms
        ]

    def explain(self, finding: Finding, samples: Samples) -> None:
        """Adds the figure's modes to its finding, where they take the place of blaming noise."""
        if min(map(len, self._trials)) >= LEAST_TRIALS:
            finding.modes = self._modes(samples)
        if finding.modes and not finding.modes.may_be_host and finding.reason_code in NOISE_CODES:
            finding.mark(finding.verdict, TWO_MODES)

    def regression_within_modes(
        self, finding: Finding, samples: Samples, correction: float
    ) -> Finding | None:
        """Judges a noisy figure again, without the luck of which mode each start took.

        Only page faults, memory or threads may say which that was. The head must also be worse
        over all its starts, since it may take the cheaper mode more often.
        """
        is_worse = samples.sign * (finding.change or 0) > 0
        is_noisy = finding.reason_code in (*NOISE_CODES, WIDE_SPREAD.code)
        if not (self._paired and is_worse and is_noisy):
            return None
        modes = self._modes(samples)
        separator = modes.separator if modes else None
        if not separator or _kind(separator.metric) not in _OF_THE_PROCESS:
            return None
        base, head = next(it.groups for it in self._candidates if it.metric == separator.metric)
        if not np.ptp(uneven := np.subtract(head, base, dtype=float)):
            return None
        covariates = [*samples.covariates, uneven.tolist()]
        found = judge_metric(replace(samples, covariates=covariates), correction)
        return found.mark("regressed", _WITHIN_MODES) if found.verdict == "regressed" else None

    def _modes(self, samples: Samples) -> Modes | None:
        figures = self._figures(samples.metric)
        if figures is None or not any(_matters(arm.min(), arm.max(), samples) for arm in figures):
            return None
        others = [it for it in self._candidates if not _restates(it.metric, samples.metric)]
        for steadied, groups, separators in self._divisions(figures, others):
            if _matters(*_levels(steadied, groups), samples):
                separator = _best_separator(separators, groups)
                is_counted = bool(separator and _is_count(separator.metric))
                return Modes(
                    base=_modes_of(steadied[0], groups[0]),
                    head=_modes_of(steadied[1], groups[1]),
                    separator=separator,
                    may_be_host=not (is_counted or self._way == "interleaved"),
                )
        return None

    def _divisions(
        self, figures: _Figures, others: list[_Candidate]
    ) -> Iterator[tuple[_Figures, _Groups, list[_Candidate]]]:
        """Yields the figures, a way to divide them, and the metrics that divide the starts alike.

        A host whose speed wanders blurs the groups of a time, but not those of a count. So the
        groups may also be another metric's, if the figure follows them.
        """

        def agreeing(groups: _Groups) -> list[_Candidate]:
            return [it for it in others if _agree(it.groups, groups)]

        if (own := _clear_groups(figures)) and (separators := agreeing(own)):
            yield figures, own, separators
        distinct = {np.concatenate(it.groups).tobytes(): it.groups for it in others}
        scaled = np.split(on_log_scale(np.concatenate(figures)), [len(figures[0])])
        for groups in distinct.values():
            marks = [arm.astype(float) for arm in groups]
            step, explained = step_with(self._compared(scaled), self._compared(marks))
            if explained < _LEAST_EXPLAINED or step.p * len(distinct) >= FALSE_ALARM_RATE / 2:
                continue
            upper, steadied = groups if step.size > 0 else [~arm for arm in groups], figures
            if self._paired:
                steadied = list(at_usual_speed(np.array(figures), np.array(upper), abs(step.size)))
            yield steadied, upper, agreeing(upper)
        if own and not self._follows_host(own):
            yield figures, own, []

    def _compared(self, figures: _Figures) -> _Figures:
        """Returns the differences within pairs, from which the host's speed cancels."""
        return [figures[1] - figures[0]] if self._paired else figures

    @functools.cached_property
    def _candidates(self) -> list[_Candidate]:
        found = []
        for metric in self._trials[0][0].metrics:
            if not ((figures := self._figures(metric)) and (groups := _clear_groups(figures))):
                continue
            kind = _kind(metric)
            least = _LEAST_STEP_IN_MESSAGES if kind == "messages" else _LEAST_STEP
            # No host gives just one of two trials that run at once more pages or threads.
            is_own = (
                kind in _OF_THE_PROCESS and self._way != "in turn" and any(groups[0] != groups[1])
            )
            if _step(figures, groups) >= least and (is_own or not self._follows_host(groups)):
                found.append(_Candidate(metric, figures, groups))
        return found

    def _figures(self, metric: str) -> _Figures | None:
        """Returns the metric's figures, unless a trial lacks it."""
        found = [np.array([t.metrics.get(metric) for t in arm], float) for arm in self._trials]
        return None if any(np.isnan(arm).any() for arm in found) else found

    def _follows_host(self, groups: _Groups) -> bool:
        """Tells whether the groups go by pair, order, stretch of rounds or the host's warnings.

        Each start takes its mode anew, so it often differs from its partner and its predecessor.
        """
        disturbed = [
            np.array([bool(DISTURBANCES.keys() & trial.warnings) for trial in arm])
            for arm in self._trials
        ]
        if _agree(groups, disturbed):
            return True
        shares = [float(arm.mean()) for arm in groups]
        if self._paired:
            is_odd = np.array([trial.round % 2 == 1 for trial in self._trials[0]])
            if _agree(groups, [is_odd, ~is_odd]):
                return True
            by_chance = shares[0] * (1 - shares[1]) + shares[1] * (1 - shares[0])
            if float((groups[0] != groups[1]).mean()) <= by_chance / 2:
                return True
        changes = [int(np.count_nonzero(arm[1:] != arm[:-1])) for arm in groups]
        by_chance = sum(2 * s * (1 - s) * len(arm) for s, arm in zip(shares, groups, strict=True))
        # One stretch makes at most two changes in each arm.
        return max(changes) <= 2 or sum(changes) <= by_chance / 2


def _clear_groups(figures: _Figures) -> _Groups | None:
    """Returns the groups of both arms together, or else of each, since their levels may differ."""
    together = upper_group(np.concatenate(figures))
    if together is not None:
        groups = np.split(together, [len(figures[0])])
        if any(min(arm.sum(), (~arm).sum()) >= 2 for arm in groups):
            return groups
    base, head = map(upper_group, figures)
    if base is not None and head is None:
        head = _like(figures[1], figures[0], base)
    elif head is not None and base is None:
        base = _like(figures[0], figures[1], head)
    return None if base is None or head is None else [base, head]


def _like(values: Values, model: Values, upper: Marks) -> Marks | None:
    """Puts a whole arm in the nearer group of the other arm, unless it is too wide for one."""
    low, high = _levels([model], [upper])
    first, middle, last = np.quantile(values, [0.15, 0.5, 0.85])
    is_narrow = last - first < (high - low) / 2
    return np.full(len(values), middle > (low + high) / 2) if is_narrow else None


def _agree(one: _Groups, other: _Groups) -> bool:
    """Tells whether both divide the trials alike, whichever group each has as the upper."""
    first, second = np.concatenate(one), np.concatenate(other)
    misplaced = min(np.count_nonzero(first != second), np.count_nonzero(first == second))
    return bool(misplaced <= (1 - _LEAST_AGREEMENT) * 2 * min(first.sum(), (~first).sum()))


def _levels(figures: _Figures, groups: _Groups) -> tuple[float, float]:
    """Returns the median of the lower group and of the upper, in the arms that have both."""
    mixed = [(v, g) for v, g in zip(figures, groups, strict=True) if g.any() and not g.all()]
    values, upper = map(np.concatenate, zip(*mixed, strict=True))
    return float(np.median(values[~upper])), float(np.median(values[upper]))


def _step(figures: _Figures, groups: _Groups) -> float:
    """Returns the distance between the groups, as a share of the larger level."""
    low, high = _levels(figures, groups)
    return abs(high - low) / (max(abs(low), abs(high)) or 1)


def _matters(low: float, high: float, samples: Samples) -> bool:
    """Tells whether two levels are further apart than the figure's threshold."""
    floor = samples.floor
    if _kind(samples.metric) == "messages":
        floor = (floor or LEAST_DIFFERENCE) / LEAST_DIFFERENCE * _LEAST_MESSAGES
    return high - low > max(floor, abs(low) * samples.threshold_percent / 100)


def _kind(metric: str) -> str:
    """Names what a metric measures. Metrics of one kind restate each other."""
    if is_cpu(metric):
        return "cpu"
    if more_is_better(metric) or quantity_of(metric) in _OF_MESSAGES:
        return "messages"
    return {"us": "time", "MiB": "memory"}.get(unit_of(metric), quantity_of(metric))


def _is_count(metric: str) -> bool:
    """Tells whether a metric counts something, and so does not scale with the host's speed."""
    return _kind(metric) not in ("cpu", "time")


def _restates(other: str, metric: str) -> bool:
    """Work that takes more CPU also takes longer, so no time tells the modes of CPU apart."""
    return _kind(other) == _kind(metric) or (_kind(other), _kind(metric)) == ("time", "cpu")


def _modes_of(values: Values, upper: Marks) -> tuple[Mode, Mode]:
    low, high = (
        Mode(level=round(statistics.median(group), 4) if group else None, starts=len(group))
        for group in (values[~upper].tolist(), values[upper].tolist())
    )
    return low, high


def _best_separator(candidates: list[_Candidate], groups: _Groups) -> Separator | None:
    """Prefers a count to a time, and then a large step. Of equal steps it takes the part's."""

    def rank(it: _Candidate) -> tuple[bool, float, bool, float]:
        low, high = _levels(it.figures, groups)
        step = round(_step(it.figures, groups), 1)
        return _is_count(it.metric), step, "." in it.metric, abs(high - low)

    if (best := max(candidates, key=rank, default=None)) is None:
        return None
    low, high = _levels(best.figures, groups)
    return Separator(metric=best.metric, levels=(round(low, 4), round(high, 4)))
