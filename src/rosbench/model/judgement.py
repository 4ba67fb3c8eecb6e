"""A judgement says what became of a head against its base."""

from typing import Literal

from rosbench.model.base import Record
from rosbench.model.profiling import GrownFunction
from rosbench.reason import Reason

Verdict = Literal["unchanged", "improved", "regressed", "inconclusive"]
Outcome = Literal["pass", "regression", "inconclusive"]

ARM_FILES = ("base.json", "head.json")
LAST_SHARE = 0.5
"""A gate spends this share of the false-alarm rate on its check after the last pair."""
EXIT_CODES: dict[Outcome, int] = {"pass": 0, "regression": 1, "inconclusive": 3}


class Cause(Record):
    """A cause is a callback, a hop or a process whose figure moved with a finding's."""

    metric: str
    """This is the part's metric. A callback's CPU includes its publishing here."""
    subject: str
    """These words name the part."""
    function: str | None = None
    """This is the callback's function, where that is known."""
    base: float
    """This is the base's median, in the metric's unit."""
    head: float


class Mode(Record):
    """A mode is one of two levels at which a figure settles as the nodes start."""

    level: float | None
    """This is the median of the arm's trials in this mode. It is null if there are none.

    Where a wandering host blurs a gate's modes, each pair is first scaled to its median speed.
    """
    starts: int
    """This many of the arm's trials were in this mode."""


class Separator(Record):
    """A separator is a metric of another kind, whose figures fall into the same two groups."""

    metric: str
    levels: tuple[float, float]
    """These are its medians in the figure's lower mode and in its upper one."""


class Modes(Record):
    """A figure has modes if its trials fall into two clear groups, by the luck of each start."""

    base: tuple[Mode, Mode]
    """The lower mode comes first."""
    head: tuple[Mode, Mode]
    separator: Separator | None = None
    may_be_host: bool = False
    """The arms shared no core and no count separates the modes, so the host may have two speeds."""


class Finding(Record):
    """A finding is the verdict on one metric of one variant."""

    variant: str
    metric: str
    """This is a metric's name, or a word such as 'status', 'processes', 'work' or 'budget'."""
    verdict: Verdict = "inconclusive"
    reason: str | None = None
    reason_code: str | None = None
    """The code of the reason stays the same when its wording changes."""
    base: float | None = None
    """This is the base's median, in the metric's unit."""
    head: float | None = None
    trials: tuple[int, int] | None = None
    scale: Literal["percent", "difference"] = "percent"
    """The change, its interval and the threshold are in percent, or in the metric's unit."""
    change: float | None = None
    ci_low: float | None = None
    """The interval is of 95%, and is not corrected for the number of tests."""
    ci_high: float | None = None
    threshold: float | None = None
    p: float | None = None
    """The p-value is one-sided, and corrected for the number of tests and of interim checks."""
    shown_as: str | None = None
    """A latency that is mostly the wait for a timer is shown under this heading."""
    causes: list[Cause] = []
    """These parts of traced nodes moved most. They explain the change, and are not tested."""
    functions: list[GrownFunction] = []
    """These functions grew most, by the profiles that a gate takes after a regression in CPU."""
    modes: Modes | None = None
    """The figure's trials fell into these two groups."""

    def mark(self, verdict: Verdict, reason: Reason | None = None) -> "Finding":
        """Sets the verdict and its reason, and returns the finding."""
        self.verdict = verdict
        self.reason, self.reason_code = (str(reason), reason.code) if reason else (None, None)
        return self

    @property
    def heading(self) -> str:
        return self.shown_as or self.metric


class Judgement(Record):
    suite: str
    outcome: Outcome
    base: str
    """The base and the head are each named in a few words."""
    head: str
    findings: list[Finding]
    notes: list[str] = []

    def as_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


def outcome_of(findings: list[Finding]) -> Outcome:
    verdicts = {finding.verdict for finding in findings}
    if "regressed" in verdicts:
        return "regression"
    return "inconclusive" if "inconclusive" in verdicts or not verdicts else "pass"
