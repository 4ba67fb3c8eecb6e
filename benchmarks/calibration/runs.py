"""Runs real gates and suites, each into a folder, so that a calibration can be continued."""

import contextlib
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from calibration.subject import Subject, hogs
from rosbench import store
from rosbench.model.judgement import Judgement
from rosbench.model.result import Result

Row = tuple[str, str, str, bool | None]
"""A row has what was measured, the figure, the target, and whether it was met."""

SLOWED = "event-queue"
"""The name of the variant that gets the busy work ends with this."""


@dataclass(frozen=True)
class Run:
    seconds: float
    judgement: Judgement
    base: Result
    head: Result

    @property
    def caught(self) -> bool:
        """Tells whether the slowed variant's CPU regressed, and not another row by luck."""
        return any(
            finding.variant.endswith(SLOWED) and finding.metric == "cpu_percent"
            for finding in self.judgement.findings
            if finding.verdict == "regressed"
        )


class Runs:
    def __init__(self, subject: Subject, folder: Path) -> None:
        self._subject, self._folder = subject, folder
        self._built: set[bool] = set()

    def get(self, kind: str, number: int, percent: float, *options: str, hog: bool = False) -> Run:
        if not _is_done(out := self._folder / f"{kind}-{percent:g}-{number}"):
            self._subject.slow_down(percent)
            if bool(percent) not in self._built:
                self._subject.gate(self._subject.work / "building", "--budget", "1")
                self._built.add(bool(percent))
        return _run(out, lambda: self._subject.gate(out, *options), number if hog else None)

    def strict(self, number: int, percent: float) -> Run:
        return self.get("strict", number, percent, str(self._subject.strict_suite(2)))

    def of_suite(self, name: str, *arguments: str | Path) -> Result:
        if not (out := self._folder / name).exists() or not store.load(out).complete:
            command = [self._subject.checkout / "bench", "run", *arguments, "--out", out]
            subprocess.run(command, check=True, capture_output=True)
        result = store.load(out)
        print(f"{name}: {result.suite.repeats} rounds", file=sys.stderr, flush=True)
        return result

    def of_own_nodes(self, number: int, fault: str = "", hog: bool = False) -> Run:
        out = self._folder / f"own-{fault or 'alike'}-{number}"
        return _run(out, lambda: self._subject.gate_own_nodes(out, fault), number if hog else None)

    def of_perception(self, number: int, base: Path, head: Path) -> Run:
        out = self._folder / f"perception-{head.name}-{number}"
        return _run(out, lambda: self._subject.gate_perception(out, base, head), None)


def _is_done(out: Path) -> bool:
    return (out / "seconds").exists()


def _run(out: Path, gate: Callable[[], float], hog_seed: int | None) -> Run:
    if not _is_done(out):
        with contextlib.nullcontext() if hog_seed is None else hogs(hog_seed):
            (out / "seconds").write_text(str(gate()))
    judgement = Judgement.model_validate_json((out / "comparison.json").read_text())
    arms = store.load(out / "base.json"), store.load(out / "head.json")
    run = Run(float((out / "seconds").read_text()), judgement, *arms)
    rows = [
        row.metric for row in judgement.findings if row.verdict in ("regressed", "inconclusive")
    ]
    summary = f"{out.name}: {judgement.outcome} in {run.seconds:.0f} s"
    print(", ".join([summary, *rows]), file=sys.stderr, flush=True)
    return run
