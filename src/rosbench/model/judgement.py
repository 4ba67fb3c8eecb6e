"""What became of a head against its base."""

from typing import Literal

from rosbench.model.base import Record

Verdict = Literal["unchanged", "improved", "regressed", "inconclusive"]
Outcome = Literal["pass", "regression", "inconclusive"]

ARM_FILES = ("base.json", "head.json")
LAST_SHARE = 0.5
"""Of the false-alarm rate, for the look that a gate takes when its budget is spent."""
EXIT_CODES: dict[Outcome, int] = {"pass": 0, "regression": 1, "inconclusive": 3}


class Finding(Record):
    variant: str
    metric: str
    """Or 'status', 'delivery', 'processes', 'evidence' or 'budget'."""
    verdict: Verdict
    reason: str | None = None
    base: float | None = None
    """The median, in the metric's unit."""
    head: float | None = None
    trials: tuple[int, int] | None = None
    scale: Literal["percent", "difference"] = "percent"
    """Of the change, its interval and the threshold. A difference is in the metric's unit."""
    change: float | None = None
    ci_low: float | None = None
    """The interval is of 95%, without correction."""
    ci_high: float | None = None
    threshold: float | None = None
    p: float | None = None
    """One-sided, and corrected for the number of tests and looks."""
    shown_as: str | None = None
    """For a latency that is a timer's offset."""

    @property
    def heading(self) -> str:
        return self.shown_as or self.metric


class Judgement(Record):
    suite: str
    outcome: Outcome
    base: str
    """What was compared, in a few words each."""
    head: str
    findings: list[Finding]
    notes: list[str] = []

    def as_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


def outcome_of(findings: list[Finding]) -> Outcome:
    verdicts = {each.verdict for each in findings}
    if "regressed" in verdicts:
        return "regression"
    return "inconclusive" if "inconclusive" in verdicts or not verdicts else "pass"
