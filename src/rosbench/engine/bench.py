"""A bench runs the trials that a schedule asks for."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Protocol

from rosbench.engine.plan import Step
from rosbench.engine.schedules import rate_search
from rosbench.engine.sliced_trials import run_sliced
from rosbench.engine.studies import Study
from rosbench.engine.timing import SHORTEST_PILOT_S
from rosbench.engine.trial import ExtraInstruments, Hooks, run_pilot, run_trial
from rosbench.instruments.base import HostTools
from rosbench.instruments.perf import Perf
from rosbench.model.program_name import shown_name
from rosbench.model.result import Phases, StudyKind, Timing, Trial, VariantResult
from rosbench.workloads.shared.launch import Job


class Bench(Protocol):
    """A bench has one arm for each result that it adds to. A gate's has two."""

    def pilot(self, variant: str, hooks: Hooks) -> list[Timing | None]:
        """Returns each arm's timing. An arm whose pilot run failed has none."""

    def run(self, step: Step, timing: Timing | None, hooks: Hooks) -> list[Trial]:
        """Returns each arm's trial."""


class LocalBench:
    """This bench runs trials from this process."""

    def __init__(
        self,
        jobs: dict[str, Job],
        host: HostTools,
        studies: Mapping[StudyKind, Study] | None = None,
    ) -> None:
        self.jobs, self.host, self._studies = jobs, host, studies or {}
        self._failed_pilots: dict[str, Trial] = {}
        self._sliced: dict[str, Trial] = {}
        """These trials have run beside an earlier step's, and wait for their own."""

    def pilot(self, variant: str, hooks: Hooks) -> list[Timing | None]:
        """Runs the pilot. If it fails, its fault becomes the outcome of the variant's trials."""
        self.host.say(
            f"watching {shown_name(self.jobs[variant].suite, variant)} for {SHORTEST_PILOT_S} s or "
            "more, to choose a warm-up and a window that suit it"
        )
        trial = Trial(round=0, kind="timing")
        self._failed_pilots.pop(variant, None)
        if not (timing := run_pilot(trial, self.jobs[variant], self.host, hooks)):
            self._failed_pilots[variant] = trial
        return [timing]

    def run(
        self, step: Step, timing: Timing | None, hooks: Hooks, cpus: list[int] | None = None
    ) -> list[Trial]:
        """Runs the step's trial, on `cpus` if given and otherwise on the plan's cores."""
        if step.turns:
            self._sliced = {
                n: Trial(round=step.round, kind=step.kind, sliced=True) for n in step.turns
            }
            trials = [(self._sliced[n], self.jobs[n].with_timing(timing)) for n in step.turns]
            run_sliced(trials, self.host, hooks)
        if sliced := self._sliced.pop(step.variant, None):
            return [sliced]
        job, host = self.jobs[step.variant].with_timing(timing), self.host
        job = replace(job, cpus=cpus or job.cpus)
        if step.group is not None:
            host = replace(host, perf=replace(host.perf, hardware=host.perf.groups[step.group]))
        if job.settings.highest_rate:
            run_step = partial(self._run, step, host=host, hooks=hooks)
            return [rate_search.search(job, run_step, hooks.heartbeat)]
        return [self._run(step, job, host, hooks)]

    def study(self, step: Step, variant: VariantResult, hooks: Hooks) -> str:
        """Adds the step's study to the variant, and returns a few words on what it found."""
        assert step.study

        def run(job: Job, extra: ExtraInstruments, perf: Perf | None = None) -> Trial:
            return self._run(
                step, job, replace(self.host, perf=perf or self.host.perf), hooks, extra
            )

        # The study goes on a copy, so that an interrupted run saves none that lacks its files.
        timing = None if variant.may_be_sliced else variant.timing
        job, copy = self.jobs[step.variant].with_timing(timing), variant.model_copy()
        outcome = self._studies[step.study].add_to(copy, job.without_tracer(), run)
        setattr(variant, step.study, getattr(copy, step.study))
        return outcome

    def _run(
        self, step: Step, job: Job, host: HostTools, hooks: Hooks, extra: ExtraInstruments = ()
    ) -> Trial:
        if failed := self._failed_pilots.get(step.variant):
            return failed.model_copy(update={"round": step.round, "kind": step.kind})
        trial = Trial(round=step.round, kind=step.kind, phases=Phases())
        return run_trial(trial, job, host, hooks, extra)
